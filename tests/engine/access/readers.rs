//! Who is taken to read a file, by the Pod, the policy and the image.

use volwarden::engine::Kind;

use super::*;

#[test]
fn safe_holds_back_where_a_reader_may_switch_user_and_strict_assumes_that_it_does_not() {
    let can_switch = [
        "",
        "runAsUser: 0",
        "runAsUser: 5",
        "runAsNonRoot: true",
        "privileged: true, capabilities: {drop: [ALL]}",
        "capabilities: {drop: [ALL], add: [SETGID]}",
        "capabilities: {drop: [CAP_SETGID]}",
        NO_SUDO,
    ];
    for security in can_switch {
        assert_eq!(reader(security, "").outcome(), OPEN, "{security}");
        let strict = reader(security, "").strict();
        assert_eq!((strict.outcome().0, strict.is_denied()), (0o640, false), "{security}");
        assert!(strict.check().iter().all(|finding| finding.assumes.is_some()), "{security}");
    }
    assert_eq!(non_root().sidecar("", "tls").outcome(), OPEN);
}

#[test]
fn the_pod_the_policy_or_the_image_proves_that_a_user_has_no_sudo() {
    let proved = [
        non_root(),
        reader("runAsUser: 5, capabilities: {drop: [setgid]}", ""),
        reader("runAsUser: 5", "").policy("fsGroup: {images: {app: never}}"),
        reader("runAsUser: 5, runAsGroup: 65534", "").container("image: user"),
    ];
    for case in proved {
        assert_eq!(case.outcome(), (0o640, Some(65534)), "{}", case.object);
    }
}

#[test]
fn the_image_gives_the_group_and_often_none_is_needed() {
    let outcomes =
        ["root", "root-group", "user", "db", "supervisor", "private", "slow"].map(|image| of_image(image).outcome());
    assert_eq!(outcomes, [(0o640, None), (0o640, None), (0o640, Some(600)), (0o640, Some(999)), OPEN, OPEN, OPEN]);
    assert_eq!(of_image("root-group").volume(DISK, "").outcome(), (0o640, None));
    assert_eq!(of_image("root").sidecar("image: db", "tls").outcome(), (0o640, Some(999)));
    assert_eq!(of_image("user").sidecar("image: db", "tls").outcome(), (0o640, Some(999)));
}

#[test]
fn not_even_strict_locks_out_a_reader_that_is_known_to_switch() {
    let cases = [
        of_image("db").sidecar("image: cache", "tls"),
        of_image("db").policy("fsGroup: {images: {db: 70}}"),
        of_image("db").policy("fsGroup: {images: {db: never}}"),
        of_image("root").policy("fsGroup: {images: {root: 70}}"),
        of_image("db").annotate("volwarden/fs-group", "70"),
    ];
    for case in cases {
        assert_eq!(case.strict().outcome(), OPEN);
    }
    assert_eq!(of_image("db").fs_group(7).strict().outcome(), (0o644, Some(7)));
}

#[test]
fn strict_assumes_nothing_that_an_image_is_about_to_show() {
    assert_eq!(of_image("slow").strict().outcome(), OPEN);
    assert_eq!(of_image("private").strict().outcome(), (0o640, Some(65534)));
    assert_eq!(non_root().container("image: slow").strict().outcome(), (0o640, Some(65534)));
}

#[test]
fn a_workload_is_not_denied_for_what_its_image_may_settle() {
    let with_disk = |image| of_image(image).volume(DISK, "").strict().into_template_of(Kind::Deployment);
    assert_eq!(["root-group", "slow", "app"].map(|image| with_disk(image).is_denied()), [false, false, true]);
}

#[test]
fn no_denial_rests_on_an_image() {
    let locked_out = reader("", "defaultMode: 0400").container("image: user").volume(DISK, "").strict();
    assert_eq!((locked_out.is_denied(), locked_out.actions("fs-group")), (false, "warn".into()));
}

#[test]
fn the_most_specific_entry_of_the_policy_wins() {
    let policy = r#"fsGroup: {images: {"postgres:*alpine*": 70, postgres: 999, "postgres:16-alpine": 71,
        docker.io/library/redis: 1000, "corp.example/*": never, corp.example/cache: 5, "other.example:5000/a": 6}}"#;
    let groups = [
        ("postgres", Some(999)),
        ("docker.io/library/postgres:17", Some(999)),
        ("mirror.example:5000/library/postgres:17-alpine3.20", Some(70)),
        ("postgres:16-alpine@sha256:00", Some(71)),
        ("redis:7", Some(1000)),
        ("index.docker.io/redis", Some(1000)),
        ("quay.example/library/redis", None),
        ("corp.example/team/web:1", Some(65534)),
        ("corp.example/cache:1", Some(5)),
        ("other.example:5000/a", Some(6)),
        ("other/postgres", None),
    ];
    for (image, group) in groups {
        assert_eq!(of_image(image).policy(policy).outcome().1, group, "{image}");
    }
}

#[test]
fn envoy_is_known_unless_its_ids_may_be_changed() {
    for image in ["docker.io/envoyproxy/envoy:v1", "mirror.example:5000/envoyproxy/envoy@sha256:00"] {
        assert_eq!(of_image(image).outcome(), (0o640, Some(101)), "{image}");
    }
    for image in ["envoyproxy/envoy-tools", "other/envoyproxy/envoy", "envoy"] {
        assert_eq!(of_image(image).outcome(), OPEN, "{image}");
    }
    for env in ["env: [{name: ENVOY_UID}]", "env: [{name: ENVOY_GID}]", "envFrom: [{}]"] {
        assert_eq!(of_image("envoyproxy/envoy").container(env).outcome(), OPEN, "{env}");
    }
}
