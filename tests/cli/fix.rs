use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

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
fn the_token_is_turned_off_only_with_unsafe_fixes() {
    let pod = fixed_pod().replace("  automountServiceAccountToken: false\n", "");
    let ran = pipe("check --fix --level strict -", &pod);
    assert!(ran.out == pod && ran.err.contains("only with --unsafe-fixes"), "{}{}", ran.out, ran.err);
    let fix = |text: &str| pipe("check --fix --unsafe-fixes --level strict -", text).out;
    assert_eq!(fix(&pod), format!("{pod}  automountServiceAccountToken: false\n"));

    let beside_a_broken_binding = format!("{pod}---\nkind: RoleBinding\nsubjects: [\n");
    assert_eq!(fix(&beside_a_broken_binding), beside_a_broken_binding);
}

#[test]
fn at_audit_it_makes_the_fixes_of_safe() {
    assert_eq!(pipe("check --fix --level audit -", POD).out, fixed_pod());
    assert_eq!(pipe("check --fix --level ignore -", POD).out, POD);
}

#[test]
fn what_is_plainly_not_the_whole_pod_is_left_with_a_note() {
    let with_a_lost_disk =
        POD.replace("  volumes:\n", "  volumes: [{name: a, persistentVolumeClaim: {}}]\n  volumes:\n");
    for text in [with_a_lost_disk, POD.replace(" image: web,", ""), POD.replace("image: web", "image: '{{ image }}'")] {
        let ran = pipe("check --fix -", &text);
        assert!(ran.out == text && ran.err.contains("note: <stdin>:1:1: not fixed"), "{}", ran.err);
    }
}

/// As the kernel stores it: the owner and user 1234 may write, and the owning group only read.
fn acl() -> Vec<u8> {
    let entries = [(1u16, 6u16, u32::MAX), (2, 6, 1234), (4, 4, u32::MAX), (16, 6, u32::MAX), (32, 0, u32::MAX)];
    let entry = |(tag, rights, id): (u16, u16, u32)| {
        [&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat()
    };
    [2, 0, 0, 0].into_iter().chain(entries.into_iter().flat_map(entry)).collect()
}

#[test]
fn a_file_keeps_its_acl_and_attributes_and_gains_none() {
    const ACL: &str = "system.posix_acl_access";
    let folder = Folder::with(&[("with.yaml", POD), ("inheriting/without.yaml", POD)]);
    xattr::set(folder.path("with.yaml"), ACL, &acl()).unwrap();
    xattr::set(folder.path("with.yaml"), "user.team", b"shop").unwrap();
    xattr::set(folder.path("inheriting"), "system.posix_acl_default", &acl()).unwrap();
    assert!(folder.run("check --fix").out.ends_with("Fixed 2 findings in 2 files.\n"));
    let attribute = |file: &str, name: &str| xattr::get(folder.path(file), name).unwrap();
    assert_eq!([attribute("with.yaml", ACL), attribute("with.yaml", "user.team")], [Some(acl()), Some(b"shop".into())]);
    assert_eq!(attribute("inheriting/without.yaml", ACL), None);
}

#[test]
fn an_interrupt_leaves_whole_files_and_no_others() {
    const FILES: usize = 400;
    let folder = Folder::with(&[]);
    (0..FILES).for_each(|number| folder.write(&format!("{number:03}.yaml"), POD));
    let mut fixing = command(BINARY, folder.0.path()).args(["check", "--fix"]).stdout(Stdio::null()).spawn().unwrap();
    while folder.read("000.yaml") == POD {
        assert!(fixing.try_wait().unwrap().is_none() || folder.read("000.yaml") != POD, "it ended without a fix");
    }
    // It may have ended by now, which leaves nothing either.
    let _ = kill_process(Pid::from_child(&fixing), Signal::INT);
    fixing.wait().unwrap();
    let texts = fs::read_dir(folder.0.path()).unwrap().map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap());
    let are_whole: Vec<_> = texts.map(|text| text == POD || text == fixed_pod()).collect();
    assert_eq!(are_whole, [true; FILES]);
}

#[test]
fn a_long_list_is_fixed_item_by_item() {
    let list = |pod: &str| {
        format!(
            "apiVersion: v1\nitems:\n{}kind: List\n",
            format!("- {}\n", pod.trim_end().replace('\n', "\n  ")).repeat(700)
        )
    };
    let ran = pipe("check --fix -", list(POD));
    assert!(ran.code == 0 && ran.out == list(&fixed_pod()), "{}", ran.err);
}

#[test]
fn an_anchor_that_another_object_shares_is_left_and_named() {
    let pod = POD.replace("0644", "&mode 0644").replace('\n', "\n  ");
    let list =
        format!("apiVersion: v1\nkind: List\nitems:\n- {pod}\n- {{apiVersion: a/v1, kind: Other, mode: *mode}}\n");
    let ran = pipe("check --fix -", &list);
    assert_eq!((ran.code, ran.out), (1, list));
    assert!(
        ran.err.contains("note: <stdin>:17:30: not fixed, and left as it is: the fix goes through an anchor"),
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
        ran.err.contains("note: <stdin>:17:6: not fixed, and left as it is: these bytes are not UTF-8"),
        "{}",
        ran.err
    );
    assert_eq!((ran.code, ran.bytes), (1, latin1));
}
