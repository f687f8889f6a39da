use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

#[test]
fn a_file_keeps_the_way_it_was_saved() {
    let before = POD.replace("        defaultMode: 0644 # for now\n", "");
    let after = format!("{before}        defaultMode: 0640\n");
    for (way, save) in ways_to_save() {
        let folder = Folder::with(&[]);
        folder.write("pod.yaml", save(&before));
        assert_eq!(folder.run("check --fix").code, 0, "{way}");
        assert_eq!(fs::read(folder.path("pod.yaml")).unwrap(), save(&after), "{way}");
        assert_eq!(pipe("check --fix -", save(&before)).bytes, save(&after), "{way}");
    }
}

#[test]
fn a_link_stays_a_link_and_a_file_keeps_its_permissions() {
    let folder = Folder::with(&[("real/pod.yaml", POD)]);
    fs::set_permissions(folder.path("real/pod.yaml"), PermissionsExt::from_mode(0o751)).unwrap();
    symlink("real/pod.yaml", folder.path("link.yaml")).unwrap();
    let ran = folder.run("check --fix link.yaml");
    assert_eq!(ran.out, "Checked 1 workload in 1 file at level safe: no findings.\nFixed 1 finding in 1 file.\n");
    assert_eq!(folder.read("real/pod.yaml"), fixed_pod());
    assert!(folder.path("link.yaml").is_symlink());
    assert_eq!(folder.path("link.yaml").metadata().unwrap().permissions().mode() & 0o7777, 0o751);
    assert_eq!(fs::read_dir(folder.path("real")).unwrap().count(), 1, "a draft was left behind");
}

#[test]
fn a_file_that_cannot_be_written_is_an_error_and_keeps_its_findings() {
    let ran = pipe("check --fix -o json /dev/stdin", POD);
    assert!(ran.err.starts_with("error: /dev/stdin: cannot be written: "), "{}", ran.err);
    assert_eq!((ran.code, ran.findings(&["rule"]).concat()), (2, "secret-mode".into()));
}

#[test]
fn what_remains_is_reported_at_its_new_line() {
    let pod =
        POD.replace("        defaultMode: 0644 # for now\n", "") + "    - {name: old, flocker: {datasetName: a}}\n";
    let ran = Folder::with(&[("pod.yaml", &pod)]).run("check --fix -o json");
    assert_eq!((ran.code, ran.findings(&["rule", "line"]).concat()), (1, "volume-type 17".into()));
}

#[test]
fn the_token_is_turned_off_only_at_strict() {
    let pod = fixed_pod().replace("  automountServiceAccountToken: false\n", "");
    assert_eq!(pipe("check --fix -", &pod).out, pod);
    assert_eq!(pipe("check --fix --level strict -", &pod).out, format!("{pod}  automountServiceAccountToken: false\n"));

    let beside_a_broken_binding = format!("{pod}---\nkind: RoleBinding\nsubjects: [\n");
    assert_eq!(pipe("check --fix --level strict -", &beside_a_broken_binding).out, beside_a_broken_binding);
}

#[test]
fn an_anchor_that_another_object_shares_is_left_and_named() {
    let pod = POD.replace("0644", "&mode 0644").replace('\n', "\n  ");
    let list =
        format!("apiVersion: v1\nkind: List\nitems:\n- {pod}\n- {{apiVersion: a/v1, kind: Other, mode: *mode}}\n");
    let ran = pipe("check --fix -", &list);
    assert_eq!((ran.code, ran.out), (1, list));
    assert!(
        ran.err.starts_with("note: <stdin>:17:30: not fixed, and left as it is: the fix goes through an anchor"),
        "{}",
        ran.err
    );
}

#[test]
fn what_cannot_be_read_passes_through_untouched() {
    let ran = pipe("check --fix -", format!("a: [\n---\n{POD}"));
    assert_eq!((ran.code, ran.out), (2, format!("a: [\n---\n{}", fixed_pod())));

    let latin1 = [POD.as_bytes(), b"# caf\xe9\n"].concat();
    let ran = pipe("check --fix -", &latin1);
    assert!(
        ran.err.starts_with("note: <stdin>:17:6: not fixed, and left as it is: these bytes are not UTF-8"),
        "{}",
        ran.err
    );
    assert_eq!((ran.code, ran.bytes), (1, latin1));
}

#[test]
fn a_diff_changes_nothing_and_applies_to_what_fix_writes() {
    let envoy = include_str!("../../examples/envoy-sidecar.yaml");
    let beside_a_value = POD.replace("    - name: tls\n", "      # above\n    - name: tls\n      value: a\n");
    let texts = [envoy, &envoy.replace('\n', "\r\n"), envoy.trim_end(), &format!("{POD}---\n{POD}"), &beside_a_value];
    for text in texts {
        let folder = Folder::with(&[("my dir/a.yaml", text)]);
        let diff = folder.run("check --level strict --diff");
        assert_eq!((diff.code, &*folder.read("my dir/a.yaml")), (1, text));
        let applied = finish(Command::new("git").arg("apply").current_dir(folder.0.path()), &diff.bytes);
        assert_eq!(applied.code, 0, "{}{}", applied.err, diff.out);
        assert_eq!(folder.read("my dir/a.yaml"), pipe("check --level strict --fix -", text).out);
    }
}
