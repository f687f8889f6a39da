use std::os::unix::fs::symlink;

use super::*;

const FLAGS: &str = "--level strict --unsafe-fixes";

/// Applies the diff of `argument` to `file` with git and with patch, and compares each result with what `--fix` writes.
#[track_caller]
fn applies(folder: &Folder, argument: &str, file: &str) {
    let before = fs::read(folder.path(file)).unwrap();
    let fixed = pipe(&format!("check {FLAGS} --fix -"), &before).bytes;
    let diff = folder.run(&format!("check {FLAGS} --diff {argument}"));
    assert!(diff.code == 1 && fixed != before && fs::read(folder.path(file)).unwrap() == before, "{}", diff.err);
    for program in [["git", "apply", "-"], ["patch", "-p1", "--binary"]] {
        let applied = finish(Command::new(program[0]).args(&program[1..]).current_dir(folder.0.path()), &diff.bytes);
        assert_eq!(applied.code, 0, "{}{}{}", applied.out, applied.err, diff.out);
        assert!(fs::read(folder.path(file)).unwrap() == fixed, "{program:?}: {}", diff.out);
        folder.write(file, &before);
    }
}

#[test]
fn a_diff_changes_nothing_and_applies_to_what_fix_writes() {
    let envoy = include_str!("../../examples/envoy-sidecar.yaml");
    let beside_a_value = format!("{POD}  value: a\n");
    for text in [envoy, &envoy.replace('\n', "\r\n"), envoy.trim_end(), &format!("{POD}---\n{POD}"), &beside_a_value] {
        applies(&Folder::with(&[("my dir/a.yaml", text)]), ".", "my dir/a.yaml");
    }
}

#[test]
fn it_applies_however_the_file_is_saved() {
    let at_the_end = POD.replace("        defaultMode: 0644 # for now\n", "");
    for (_, save) in ways_to_save() {
        for text in [POD, &at_the_end] {
            let folder = Folder::with(&[]);
            folder.write("a.yaml", save(text));
            applies(&folder, "a.yaml", "a.yaml");
        }
    }
}

#[test]
fn it_names_the_file_that_a_link_leads_to() {
    let folder = Folder::with(&[("real/pod.yaml", POD)]);
    symlink("real/pod.yaml", folder.path("link.yaml")).unwrap();
    symlink("real", folder.path("linked")).unwrap();
    applies(&folder, "link.yaml", "real/pod.yaml");
    applies(&folder, "linked/pod.yaml", "real/pod.yaml");
}

#[test]
fn one_that_cannot_apply_says_so_and_is_readable() {
    let with_a_value = POD.replace("image: web", "image: web, env: [{name: A, value: hunter2}]");
    let wide: Vec<_> = format!("\u{feff}# \u{4e0a}\n{POD}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [with_a_value.replace('\n', "\r").into_bytes(), wide] {
        let ran = pipe("check --diff -", bytes);
        assert!(ran.err.starts_with("note: <stdin>: this diff will not apply, so use --fix: "), "{}", ran.err);
        assert!(ran.out.contains("\n+        defaultMode: 0640 # for now\n") && !ran.out.contains("hunter2"));
    }
}
