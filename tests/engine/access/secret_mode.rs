use volwarden::engine::policy::Level;

use super::*;
use crate::transcript;

#[test]
fn says_exactly_this() {
    let scratch = "{name: work, emptyDir: {sizeLimit: 1Mi}}";
    let certificate = "{name: id, projected: {sources: [{podCertificate: {signerName: a.b/c, keyPath: tls.key}}]}}";
    let cases = [
        ("a user that cannot switch", user(5, "")),
        ("the same at audit", user(5, "").at(Level::Audit)),
        ("no securityContext", reader("", "")),
        ("no securityContext", reader("", "").strict()),
        ("no securityContext, forced", reader("", "").policy("rules: {secret-mode: force}")),
        ("root by the Pod", reader("runAsUser: 0", "")),
        ("a user that may have sudo", reader("runAsUser: 5, runAsGroup: 5", "")),
        ("an fsGroup, and an unknown reader", reader("", "").fs_group(7)),
        ("an unknown reader and a disk", reader("", "").volume(DISK, "")),
        ("a known reader and a disk", user(5, "").volume(DISK, "").strict()),
        ("an image that switches", of_image("db")),
        ("an image that switches, and a disk", of_image("db").volume(DISK, "")),
        ("an image that switches, and another fsGroup", of_image("db").fs_group(7).strict()),
        ("two images that end in different groups", of_image("db").sidecar("image: cache", "tls")),
        ("an image that stays root", of_image("root")),
        ("an image with a user", of_image("user")),
        ("an image that cannot tell", of_image("supervisor")),
        ("an image that cannot be read", of_image("private")),
        ("an image and a policy that disagree", of_image("db").policy("fsGroup: {images: {db: 70}}")),
        ("a copy on the node", user(5, "").volume("{name: host, hostPath: {path: /data}}", "")),
        ("a copy for another user", of_image("root").volume(scratch, "").sidecar("image: user", "work")),
        ("a script that the group may not run", user(5, "defaultMode: 0745")),
        ("a field from the future", user(5, "fromTheFuture: 1").strict()),
        ("a certificate's key", reader("", "defaultMode: 0440").volume(certificate, "")),
    ];
    insta::assert_snapshot!(transcript::of(RULES, cases));
}

#[test]
fn narrows_and_never_widens() {
    let modes = [("0644", 0o640), ("0755", 0o750), ("0444", 0o440), ("0777", 0o750), ("0400", 0o400), ("0660", 0o660)];
    for (before, after) in modes {
        assert_eq!(user(5, &format!("defaultMode: {before}")).outcome().0, after, "{before}");
    }
    assert_eq!(non_root().policy("secretMode: '0400'").outcome(), (0o400, Some(65534)));
}

#[test]
fn records_the_rules_that_changed_the_pod() {
    let annotations = &of_image("envoyproxy/envoy:v1.31").admit().object["metadata"]["annotations"];
    assert_eq!(*annotations, yaml("volwarden/changed: secret-mode,fs-group"));
}

#[test]
fn closes_item_modes_and_leaves_an_unused_default() {
    let admitted = user(5, "items: [{key: a, path: a, mode: 0755}, {key: b, path: b, mode: 0600}]").admit();
    assert_eq!(
        *admitted.get("/volumes/0/secret"),
        yaml("{secretName: tls, items: [{key: a, path: a, mode: 0750}, {key: b, path: b, mode: 0600}]}")
    );
}

#[test]
fn in_a_projected_volume_only_the_secret_files_close() {
    let projected = |sources: &str| {
        let volumes = format!("spec: {{volumes: [{{name: tls, projected: {{sources: [{sources}]}}}}]}}");
        non_root().with(&volumes).admit().get("/volumes/0/projected").clone()
    };
    assert_eq!(
        projected("{configMap: {name: c}}, {secret: {name: s, items: [{key: a, path: a}]}}"),
        yaml("sources: [{configMap: {name: c}}, {secret: {name: s, items: [{key: a, path: a, mode: 0640}]}}]")
    );
    assert_eq!(
        projected("{secret: {name: s}}, {configMap: {name: c, items: [{key: a, path: a}]}}"),
        yaml(
            "{defaultMode: 0640, sources: [{secret: {name: s}}, {configMap: {name: c, items: [{key: a, path: a, mode: 0644}]}}]}"
        )
    );
}

#[test]
fn copies_have_readers_too() {
    let work = "{name: work, emptyDir: {}}";
    let other_user = &format!("securityContext: {{runAsUser: 5, {NO_SUDO}}}");
    assert_eq!(non_root().volume(work, "").sidecar("", "work").outcome(), OPEN);
    assert_eq!(non_root().volume(work, "readOnly: true").sidecar("", "work").outcome(), (0o640, Some(65534)));
    let root = |dropped| reader(&format!("runAsUser: 0, capabilities: {{drop: [{dropped}]}}"), "").volume(work, "");
    assert_eq!(root("ALL").sidecar(other_user, "work").outcome(), (0o640, Some(65534)));
    assert_eq!(root("SETGID").sidecar(other_user, "work").outcome(), OPEN);
    let host = |mount| non_root().volume("{name: host, hostPath: {path: /data}}", mount);
    assert_eq!([host("").outcome().0, host("readOnly: true").outcome().0], [0o644, 0o640]);
}

#[test]
fn a_copy_of_a_copy_counts() {
    let relay = format!("securityContext: {{runAsUser: 5, {NO_SUDO}}}");
    let mut chain = non_root().volume("{name: one, emptyDir: {}}", "").sidecar(&relay, "one");
    push(&mut chain.object["spec"]["containers"][1]["volumeMounts"], yaml("{name: two, mountPath: /out}"));
    push(&mut chain.object["spec"]["volumes"], yaml("{name: two, emptyDir: {}}"));
    assert_eq!(chain.outcome(), (0o640, Some(65534)));
    assert_eq!(chain.sidecar("", "two").outcome(), OPEN);
}

#[test]
fn a_volume_that_nothing_mounts_is_closed_only_at_strict() {
    let unused = non_root().with("spec: {containers: [{name: app}]}");
    assert_eq!([unused.outcome(), unused.strict().outcome()], [OPEN, (0o640, None)]);
}

#[test]
fn does_not_apply_on_windows() {
    for windows in ["os: {name: windows}", "nodeSelector: {kubernetes.io/os: windows}"] {
        non_root().with(&format!("spec: {{{windows}}}")).strict().admit().is_silent();
    }
}

#[test]
fn a_secret_stays_open_where_either_rule_may_not_act() {
    for rule in ["fs-group", "secret-mode"] {
        assert_eq!(non_root().annotate("volwarden/skip", rule).outcome(), OPEN);
        for setting in ["ignore", "warn", "deny"] {
            assert_eq!(non_root().policy(&format!("rules: {{{rule}: {setting}}}")).outcome(), OPEN, "{rule} {setting}");
        }
    }
}

#[test]
fn nothing_rests_on_the_passing_group_of_a_new_disk() {
    let first_pod = user(5, "").volume(DISK, "").fs_group(5);
    assert_eq!(first_pod.outcome(), (0o640, Some(5)));
    assert_eq!(first_pod.annotate("volwarden/changed", "volume-write").outcome(), (0o644, Some(5)));
}

#[test]
fn a_mode_that_the_api_refuses_is_not_overwritten() {
    assert_eq!(user(5, "defaultMode: 999").outcome(), (999, None));
}
