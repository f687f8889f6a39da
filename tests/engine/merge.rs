//! `projected-merge`.

use serde_json::json;
use volwarden::engine::Kind;

use crate::support::{Case, entries, pod, push, yaml};

const CONF: &str = "configMap: {name: conf}";
const LISTED: &str = "configMap: {name: more, optional: true, items: [{key: k, path: more.conf}]}";

/// Volumes `a` and `b`, mounted at these paths. A path may be followed by more fields of its mount.
fn two(a: &str, b: &str, paths: [&str; 2]) -> Case {
    pod(&format!(
        "containers: [{{name: app, volumeMounts: [{{name: a, mountPath: {}}}, {{name: b, mountPath: {}}}]}}]
volumes: [{{name: a, {a}}}, {{name: b, {b}}}]",
        paths[0], paths[1]
    ))
}

const SAME: [&str; 2] = ["/etc/app", "/etc/app"];
const NESTED: [&str; 2] = ["/etc/app", "/etc/app/sub"];
const APART: [&str; 2] = ["/etc/app", "/etc/other"];

#[test]
fn mounts_at_one_path_become_one_volume_with_the_unlisted_source_first() {
    for paths in [SAME, ["/etc/app", "/etc//app/"]] {
        let admitted = two(LISTED, CONF, paths).admit();
        assert_eq!(
            *admitted.get("/volumes"),
            yaml(&format!("[{{name: merged-a, projected: {{sources: [{{{CONF}}}, {{{LISTED}}}]}}}}]"))
        );
        assert_eq!(*admitted.get("/containers/0/volumeMounts"), yaml("[{name: merged-a, mountPath: /etc/app}]"));
    }
}

#[test]
fn every_file_keeps_its_mode() {
    let admitted = two(
        "configMap: {name: conf, defaultMode: 0755}",
        "downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}",
        SAME,
    )
    .admit();
    assert_eq!(*admitted.get("/volumes/0/projected/defaultMode"), 0o755);
    assert_eq!(
        *admitted.get("/volumes/0/projected/sources/1/downwardAPI/items/0"),
        yaml("{path: name, fieldRef: {fieldPath: metadata.name}, mode: 0644}")
    );
}

#[test]
fn nested_mounts_merge_only_at_strict() {
    two(CONF, LISTED, NESTED).admit().is_silent();
    let admitted = two(CONF, LISTED, NESTED).strict().admit();
    assert_eq!(*admitted.get("/volumes/0/projected/sources/1/configMap/items/0/path"), "sub/more.conf");
    two(LISTED, CONF, NESTED).strict().admit().is_untouched().warns(r#"name the files of volume "b" in items"#);
}

#[test]
fn a_request_gathers_and_moves() {
    let admitted = two(CONF, LISTED, APART).annotate("volwarden/project", " /srv/all/ : a , b = x/y ; ").admit();
    assert_eq!(*admitted.get("/containers/0/volumeMounts"), yaml("[{name: merged-a, mountPath: /srv/all}]"));
    assert_eq!(*admitted.get("/volumes/0/projected/sources/1/configMap/items/0/path"), "x/y/more.conf");
    Case { object: admitted.object, ..pod("{}") }.admit().is_silent();
}

#[test]
fn one_request_can_clear_the_way_for_another() {
    let admitted = two(CONF, LISTED, APART).annotate("volwarden/project", "/etc/other: a; /etc/third: b").admit();
    let paths: Vec<_> =
        entries(admitted.get("/containers/0/volumeMounts")).iter().map(|mount| &mount["mountPath"]).collect();
    assert_eq!(paths, ["/etc/other", "/etc/third"]);
    assert_eq!(admitted.warnings.len(), 2);
}

#[test]
fn a_closed_mode_can_clear_the_way_for_a_merge() {
    let token = "projected: {defaultMode: 0640, sources: [{serviceAccountToken: {path: t}}]}";
    let admitted = two("secret: {secretName: s}", token, SAME).with("spec: {securityContext: {runAsUser: 5}}").admit();
    assert_eq!(entries(admitted.get("/volumes")).len(), 1);
    assert!(!admitted.warnings.concat().contains("refuses"));
}

#[test]
fn a_request_inside_a_merged_volume_is_still_met() {
    let admitted = two(CONF, LISTED, SAME).annotate("volwarden/project", "/etc/app/sub: b").strict().admit();
    assert_eq!(*admitted.get("/volumes/0/projected/sources/1/configMap/items/0/path"), "sub/more.conf");
    Case { object: admitted.object, ..pod("{}") }.strict().admit().is_silent();
}

#[test]
fn a_bad_request_is_named_and_changes_nothing() {
    let problems = [
        ("a, b", "has no colon"),
        ("etc: a, b", "is not an absolute path"),
        ("/etc/app:", "names no volume"),
        ("/etc/app: a, b=../up", "is not a plain relative path"),
        ("/etc/app: a, a", "twice"),
        ("/etc/app: a, missing", "no container has mounts of"),
        ("/etc/app: a=sub, b", r#"name the files of volume "a" in items"#),
        ("/etc/other: a", r#"the mount of volume "b" at "/etc/other" is in the way"#),
    ];
    for (request, problem) in problems {
        two(CONF, LISTED, APART).annotate("volwarden/project", request).admit().is_untouched().warns(problem);
    }
}

#[test]
fn two_unlisted_sources_merge_only_on_request_or_with_known_keys() {
    let blind = || two(CONF, "configMap: {name: more}", SAME);
    blind().strict().admit().is_untouched().warns("keys may clash");
    assert!(blind().annotate("volwarden/project", "/etc/app: a, b").admit().patched);
    let keys = |key| {
        format!(
            "{{kind: ConfigMap, metadata: {{name: conf}}, data: {{a: ''}}}}\n---\n{{kind: ConfigMap, metadata: {{name: more}}, data: {{{key}: ''}}}}"
        )
    };
    assert_eq!(blind().objects(&keys("b")).actions("projected-merge"), "fix");
    assert_eq!(blind().objects(&keys("a")).actions("projected-merge"), "warn");
}

#[test]
fn holds_back_and_says_what_would_allow_it() {
    let refusals = [
        (two(CONF, LISTED, ["/etc/app", "/etc/app, subPath: more.conf"]), "in place of subPath"),
        (two("configMap: {name: conf, defaultUser: 5}", LISTED, SAME), "a field that volwarden does not know"),
        (
            two(CONF, "configMap: {name: more, items: [{key: k, path: p, user: 5}]}", SAME),
            "a field that volwarden does not know",
        ),
        (
            two(CONF, "projected: {sources: [{clusterTrustBundle: {name: b, path: p}}]}", SAME),
            "a field that volwarden does not know",
        ),
        (
            two(CONF, LISTED, ["/etc/app", "/etc/app, bindMountOptions: [noexec]"]),
            "a field that volwarden does not know",
        ),
        (two(LISTED, "configMap: {name: c, items: [{key: k, path: ./more.conf}]}", SAME), r#"both write "more.conf""#),
        (two(LISTED, "configMap: {name: c, items: [{key: k, path: more.conf/x}]}", SAME), r#"both write "more.conf""#),
        (
            two(CONF, "projected: {defaultMode: 0444, sources: [{serviceAccountToken: {path: t}}]}", SAME),
            "cannot keep the modes",
        ),
    ];
    for (case, reason) in refusals {
        case.admit().is_untouched().warns("which Kubernetes refuses").warns(reason);
    }
}

#[test]
fn a_mount_that_stays_inside_must_not_hide_merged_files() {
    let mut case = two(CONF, LISTED, ["/etc/app", "/etc/app/sub/conf"]).strict();
    push(&mut case.object["spec"]["containers"][0]["volumeMounts"], yaml("{name: work, mountPath: /etc/app/sub/work}"));
    push(&mut case.object["spec"]["volumes"], yaml("{name: work, emptyDir: {sizeLimit: 1Mi}}"));
    case.admit().is_untouched().warns(r#"the mount of volume "work" at "/etc/app/sub/work" is in the way"#);
}

#[test]
fn each_container_keeps_to_its_own_volumes() {
    let mut case = two(CONF, LISTED, SAME);
    let first = case.object["spec"]["containers"][0].clone();
    case.object["spec"]["initContainers"] =
        json!([first, yaml("{name: other, volumeMounts: [{name: b, mountPath: /b}]}")]);
    let admitted = case.admit();
    let names: Vec<_> = entries(admitted.get("/volumes")).iter().map(|volume| &volume["name"]).collect();
    assert_eq!(names, ["b", "merged-a"]);
    assert_eq!(*admitted.get("/initContainers/1/volumeMounts/0/name"), "b");
}

#[test]
fn a_small_pod_cannot_ask_for_a_huge_patch() {
    let items: Vec<_> = (0..300).map(|index| json!({"key": "k", "path": format!("f{index}")})).collect();
    let container = |index| json!({"volumeMounts": [{"name": "a", "mountPath": "/m"}, {"name": "b", "mountPath": format!("/m/{index}")}]});
    let mut case = two(CONF, LISTED, SAME).strict();
    case.object["spec"]["volumes"][1]["configMap"]["items"] = items.into();
    case.object["spec"]["containers"] = (0..300).map(container).collect();
    let admitted = case.admit();
    assert!(entries(admitted.get("/volumes")).len() < 25);
    assert!(case.found("projected-merge").last().unwrap().starts_with("warn"));
    assert!(!Case { object: admitted.object, ..case }.admit().patched);
}

#[test]
fn the_new_name_is_valid_and_free() {
    let long = format!("{}-{}", "a".repeat(47), "b".repeat(15));
    let text = two(CONF, LISTED, SAME).object.to_string().replace(r#""a""#, &format!("{long:?}"));
    let mut case = crate::support::case(serde_json::from_str(&text).unwrap());
    push(&mut case.object["spec"]["volumes"], yaml(&format!("{{name: merged-{}}}", "a".repeat(47))));
    assert_eq!(*case.admit().get("/volumes/1/name"), format!("merged-{}-2", "a".repeat(47)));
}

#[test]
fn a_template_that_the_api_refuses_is_told_how_to_mend_it() {
    two(CONF, LISTED, SAME)
        .into_template_of(Kind::Deployment)
        .admit()
        .is_untouched()
        .warns("`volwarden check --fix` makes this change");
}
