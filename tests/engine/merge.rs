//! `projected-merge`.

use serde_json::json;
use volwarden::engine::Kind;

use crate::support::{Case, entries, pod, push, yaml};
use crate::transcript;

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
    two(LISTED, CONF, NESTED).strict().admit().is_untouched();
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
    let admitted = two("secret: {secretName: s}", token, SAME).container("image: user").admit();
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
fn makes_no_merge_that_the_policy_would_then_deny() {
    let no_projected = "volumeTypes: [configMap, secret, emptyDir]";
    two(CONF, LISTED, NESTED).policy(no_projected).strict().admit().is_silent();
    let over_system_folder = two(CONF, LISTED, APART).annotate("volwarden/project", "/usr: a, b");
    assert!(over_system_folder.admit().patched);
    over_system_folder.policy("rules: {hidden-directory: deny}").admit().is_untouched();
}

#[test]
fn two_unlisted_sources_merge_only_on_request_or_with_known_keys() {
    let blind = || two(CONF, "configMap: {name: more}", SAME);
    blind().strict().admit().is_untouched();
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
fn says_exactly_this() {
    let request = |request| (request, two(CONF, LISTED, APART).annotate("volwarden/project", request));
    let item = |item: &str| format!("configMap: {{name: c, items: [{{key: k, {item}}}]}}");
    let mut around_scratch = two(CONF, LISTED, ["/etc/app", "/etc/app/sub/conf"]).strict();
    push(
        &mut around_scratch.object["spec"]["containers"][0]["volumeMounts"],
        yaml("{name: work, mountPath: /etc/app/sub/work}"),
    );
    push(&mut around_scratch.object["spec"]["volumes"], yaml("{name: work, emptyDir: {sizeLimit: 1Mi}}"));
    let future_field = "downwardAPI: {items: [{path: p, fieldRef: {fieldPath: metadata.name, fromTheFuture: 1}}]}";
    let cases = [
        ("one path", two(CONF, LISTED, SAME)),
        (
            "one path, spelt in two ways",
            two(CONF, LISTED, ["/etc/app", "/etc/app/"]).policy("rules: {projected-merge: warn}"),
        ),
        ("nested, with unseen keys", two(CONF, LISTED, NESTED).strict()),
        ("nested, without items", two(LISTED, CONF, NESTED).strict()),
        ("two without items", two(CONF, "configMap: {name: more}", SAME)),
        ("a subPath", two(CONF, LISTED, ["/etc/app", "/etc/app, subPath: more.conf"])),
        ("an owner", two("configMap: {name: conf, defaultUser: 5}", LISTED, SAME)),
        ("an item's owner", two(CONF, &item("path: p, user: 5"), SAME)),
        ("a trust bundle", two(CONF, "projected: {sources: [{clusterTrustBundle: {name: b, path: p}}]}", SAME)),
        ("mount options", two(CONF, LISTED, ["/etc/app", "/etc/app, bindMountOptions: [noexec]"])),
        ("an unknown field, deep down", two(CONF, future_field, SAME)),
        ("one file twice", two(LISTED, &item("path: ./more.conf"), SAME)),
        ("a file and a folder", two(LISTED, &item("path: more.conf/x"), SAME)),
        ("modes", two(CONF, "projected: {defaultMode: 0444, sources: [{serviceAccountToken: {path: t}}]}", SAME)),
        ("a mount that stays inside", around_scratch),
        ("not allowed", two(CONF, LISTED, SAME).policy("volumeTypes: [configMap]")),
        request("a, b"),
        request("etc: a, b"),
        request("/etc/app:"),
        request("/etc/app: a, b=../up"),
        request("/etc/app: a, a"),
        request("/etc/app: a, missing"),
        request("/etc/app: a=sub, b"),
        request("/etc/other: a"),
    ];
    insta::assert_snapshot!(transcript::of(&["projected-merge"], cases));
}

#[test]
fn a_mount_that_keeps_the_api_token_out_stays_there() {
    const TOKEN: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
    let moving = [
        two(CONF, LISTED, ["/etc/app", TOKEN]).annotate("volwarden/project", "/etc/app: a, b"),
        two(CONF, LISTED, ["/var/run/secrets", TOKEN]).policy("rules: {projected-merge: force}"),
        two(CONF, LISTED, [&format!("{TOKEN}/"), TOKEN]),
    ];
    for case in moving {
        case.admit().warns("would let the API token take the place").is_untouched();
    }
    let staying = two(CONF, LISTED, [TOKEN, &format!("{TOKEN}/sub")]).strict().admit();
    assert_eq!(*staying.get("/containers/0/volumeMounts"), json!([{"name": "merged-a", "mountPath": TOKEN}]));
}

#[test]
fn says_so_when_it_runs_out_of_repeats() {
    // Each request can be met only once the one before it has moved its volume out of the way.
    let steps = 0..20;
    let mounts: Vec<_> =
        steps.clone().map(|step| json!({"name": format!("v{step}"), "mountPath": format!("/p{}", step + 1)})).collect();
    let volumes: Vec<_> =
        steps.clone().map(|step| json!({"name": format!("v{step}"), "configMap": {"name": "c"}})).collect();
    let requests: Vec<_> = steps.map(|step| format!("/p{step}: v{step}")).collect();
    let mut chain = pod("{}").annotate("volwarden/project", &requests.join(";"));
    chain.object["spec"] = json!({"containers": [{"name": "app", "volumeMounts": mounts}], "volumes": volumes});
    assert_eq!(chain.check().iter().filter(|finding| finding.code == "projected-merge/unsettled").count(), 1);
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
