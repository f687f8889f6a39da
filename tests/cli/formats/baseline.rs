use serde_json::json;

use crate::*;

fn named(name: &str) -> String {
    POD.replace("{name: web}", &format!("{{name: {name}}}"))
}

/// A folder with these files, and the baseline of them all.
fn adopted(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::with(files);
    folder.write(".baseline", folder.run("check -o json").out);
    folder
}

/// The files of the new findings, and the counts of new, mended and known ones.
fn since(folder: &Folder, arguments: &str) -> (Vec<String>, [u64; 3]) {
    let ran = folder.run(&format!("check --baseline .baseline -o json {arguments}"));
    let counts = ["new", "mended", "known"].map(|key| ran.json()["baseline"][key].as_u64().unwrap());
    (ran.findings(&["file"]), counts)
}

#[test]
fn a_finding_stays_known_when_it_moves_or_its_numbers_change() {
    let folder = adopted(&[("a.yaml", POD)]);
    fs::remove_file(folder.path("a.yaml")).unwrap();
    folder.write("b.yaml", format!("# moved\n{}", POD.replace("0644", "0444")));
    let ran = folder.run("check --baseline .baseline");
    let totals = "Checked 1 workload in 1 file at level safe: no new findings.\n\
                  Since the baseline: 0 new, 0 mended, 1 known and not shown.\n";
    assert!(ran.code == 0 && ran.out.starts_with(totals), "{}", ran.out);
}

#[test]
fn another_object_or_volume_is_new_and_a_fixed_or_deleted_one_is_mended() {
    let folder = adopted(&[("a.yaml", &named("a")), ("b.yaml", &named("b")), ("c.yaml", &named("c"))]);
    folder.write("a.yaml", named("a").replace("0644", "0640"));
    folder.write("b.yaml", named("b").replace("name: tls", "name: other"));
    fs::remove_file(folder.path("c.yaml")).unwrap();
    folder.write("d.yaml", named("d"));
    assert_eq!(since(&folder, "."), (vec!["b.yaml".into(), "d.yaml".into()], [2, 3, 0]));
    assert_eq!(folder.run("check --baseline .baseline").code, 1);
}

#[test]
fn a_copy_of_a_known_object_is_new() {
    let folder = adopted(&[("prod/web.yaml", POD)]);
    folder.write("dev/web.yaml", POD);
    assert_eq!(since(&folder, "."), (vec!["dev/web.yaml".into()], [1, 0, 1]));
}

#[test]
fn what_is_unread_broken_or_skipped_is_not_mended() {
    let folder = adopted(&[("a.yaml", &named("a")), ("b.yaml", &named("b")), ("c.yaml", &named("c"))]);
    assert_eq!(since(&folder, "a.yaml").1, [0, 0, 1]);
    folder.write("b.yaml", named("b") + "]");
    folder.write("c.yaml", named("c, annotations: {volwarden/skip: secret-mode}"));
    assert_eq!(since(&folder, ".").1, [0, 0, 1]);
}

#[test]
fn output_made_with_a_baseline_serves_as_the_next() {
    let folder = adopted(&[("a.yaml", &named("a"))]);
    folder.write("b.yaml", named("b"));
    folder.write(".baseline", folder.run("check --baseline .baseline -o json").out);
    assert_eq!(since(&folder, "."), (vec![], [0, 0, 2]));
}

#[test]
fn a_baseline_is_read_however_it_was_saved() {
    let folder = adopted(&[("a.yaml", POD)]);
    let text = folder.read(".baseline");
    for (way, save) in ways_to_save().into_iter().filter(|(way, _)| *way != "empty documents") {
        folder.write(".baseline", save(&text));
        assert_eq!(since(&folder, ".").1, [0, 0, 1], "{way}");
    }
}

#[test]
fn a_broken_baseline_is_named_before_anything_is_fixed() {
    let folder = adopted(&[("a.yaml", POD)]);
    let whole = folder.read(".baseline");
    for (text, cause) in [
        ("", "it is empty"),
        (&whole[..whole.len() / 2], "EOF while parsing"),
        (&folder.run("check -o sarif").out, "missing field `findings`"),
        (&json!({"findings": [7]}).to_string(), "expected a finding"),
        (&whole.replace("\"code\"", "\"other\""), "missing field `code`"),
    ] {
        folder.write(".baseline", text);
        let ran = folder.run("check --fix --baseline .baseline");
        assert_eq!((ran.code, &*ran.out, &*folder.read("a.yaml")), (2, "", POD));
        assert!(
            ran.err.starts_with("error: cannot use the baseline .baseline: ") && ran.err.contains(cause),
            "{}",
            ran.err
        );
    }
    assert!(
        folder.run("check --baseline absent.json").err.starts_with("error: cannot read the baseline absent.json: ")
    );
}
