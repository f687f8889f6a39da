use volwarden::engine::Kind;

use super::*;
use crate::transcript;

fn with_script(mode: &str, fields: &str) -> Case {
    user(5, "defaultMode: 0440")
        .fs_group(5)
        .volume(&format!("{{name: scripts, configMap: {{name: scripts, defaultMode: {mode}}}}}"), "")
        .container(fields)
}

#[test]
fn says_exactly_this() {
    let ssh_key = "{name: key, secret: {secretName: key, defaultMode: 0600}}";
    let mut beside_key = non_root().sidecar("", "key");
    push(&mut beside_key.object["spec"]["volumes"], yaml(ssh_key));
    let cases = [
        ("a user that is locked out", user(5, "defaultMode: 0400")),
        ("the image's user is locked out", reader("", "defaultMode: 0400").container("image: user")),
        ("locked out beside a disk", user(5, "defaultMode: 0400").volume(DISK, "").strict()),
        ("maybe locked out beside a disk", reader("runAsUser: 5", "defaultMode: 0440").volume(DISK, "").strict()),
        ("root's file, and an image that switches", reader("", "defaultMode: 0400").container("image: db")),
        ("a command that only root may run", user(5, "defaultMode: 0500").container("command: [/certs/run]").strict()),
        ("a probe's script", with_script("0644", "readinessProbe: {exec: {command: [/scripts/ready]}}").strict()),
        ("a shell's script", with_script("0644", "command: [sh, -c], args: ['cd /tmp && exec /scripts/run']")),
        ("a sidecar that may lose its token", non_root().sidecar("", "none").keeping_token()),
        ("a sidecar that may lose its token", non_root().sidecar("", "none").keeping_token().strict()),
        (
            "the same once the token is assumed away",
            non_root().sidecar("", "none").with("spec: {automountServiceAccountToken: null}").strict(),
        ),
        ("another container's owner-only key", beside_key),
        ("an fsGroup that opens a key", reader("", "defaultMode: 0400").fs_group(9)),
        ("outside the ranges", non_root().fs_group(0).policy("fsGroup: {ranges: [{min: 1, max: 9}]}").strict()),
        ("a group outside the ranges", of_image("db").policy("fsGroup: {ranges: [{min: 1, max: 9}]}")),
        (
            "outside the user namespace",
            non_root().annotate("volwarden/fs-group", "70000").with("spec: {hostUsers: false}"),
        ),
        ("an annotation that is no group", non_root().annotate("volwarden/fs-group", "wheel")),
        ("OpenShift", non_root().cluster(|cluster| cluster.openshift = true).strict()),
    ];
    insta::assert_snapshot!(transcript::of(RULES, cases));
}

#[test]
fn is_added_only_where_a_reader_needs_it() {
    assert_eq!(reader("runAsUser: 0, capabilities: {drop: [ALL]}", "").outcome(), (0o640, None));
    assert_eq!(reader(&format!("runAsUser: 5, runAsGroup: 0, {NO_SUDO}"), "").outcome(), (0o640, None));
    assert_eq!(non_root().with("spec: {securityContext: {supplementalGroups: [0]}}").outcome(), (0o640, None));
    assert_eq!(reader("capabilities: {drop: [ALL]}", "").outcome(), (0o640, Some(65534)));
    reader("", "defaultMode: 0440").admit().is_silent();
}

#[test]
fn chooses_the_group_in_order() {
    let envoy = || reader("runAsGroup: 7", "").container("image: envoyproxy/envoy");
    assert_eq!(envoy().annotate("volwarden/fs-group", "9").outcome().1, Some(9));
    assert_eq!(envoy().outcome().1, Some(101));
    assert_eq!(user(7, "").outcome().1, Some(7));
    assert_eq!(user(7, "").sidecar("image: user", "tls").outcome().1, Some(65534));
    assert_eq!(non_root().policy("fsGroup: {default: 42}").outcome().1, Some(42));
    assert_eq!(user(7, "").policy("fsGroup: {ranges: [{min: 1000, max: 2000}]}").outcome().1, Some(1000));
    assert_eq!(user(7, "").fs_group(3).outcome(), (0o640, Some(3)));
    for nonsense in ["wheel", "-1", "4294967296"] {
        assert_eq!(non_root().annotate("volwarden/fs-group", nonsense).outcome().1, Some(65534));
    }
}

#[test]
fn never_rewrites_a_disk() {
    for kind in [
        "persistentVolumeClaim",
        "ephemeral",
        "csi",
        "iscsi",
        "fc",
        "flexVolume",
        "awsElasticBlockStore",
        "somethingNew",
    ] {
        let with_disk = non_root().volume(&format!("{{name: data, {kind}: {{}}}}"), "readOnly: true").strict();
        assert_eq!((with_disk.outcome(), with_disk.is_denied()), (OPEN, true), "{kind}");
    }
    for harmless in ["persistentVolumeClaim: {readOnly: true}", "nfs: {}", "image: {}"] {
        let outcome = non_root().volume(&format!("{{name: data, {harmless}}}"), "").outcome();
        assert_eq!(outcome, (0o640, Some(65534)), "{harmless}");
    }
    let stateful = non_root().into_template_of(Kind::StatefulSet);
    assert!(stateful.with("spec: {volumeClaimTemplates: [{metadata: {name: data}}]}").strict().is_denied());
}

#[test]
fn a_key_with_an_owner_is_read_by_that_owner_and_never_opened() {
    for secret in ["defaultMode: 0400, defaultUser: 5", "items: [{key: k, path: k, mode: 0400, user: 5}]"] {
        user(5, secret).volume(DISK, "").strict().admit().is_silent();
        assert_eq!(user(5, secret).volume("{name: more, secret: {secretName: more}}", "").outcome().1, None);
        assert_eq!(user(6, secret).outcome().1, Some(6));
    }
    let certificate =
        |file| format!("{{name: id, projected: {{sources: [{{podCertificate: {{keyType: ED25519, {file}: f}}}}]}}}}");
    assert_eq!(user(5, "").volume(&certificate("keyPath"), "").outcome(), OPEN);
    assert_eq!(user(5, "").volume(&certificate("credentialBundlePath"), "").outcome(), OPEN);
    assert_eq!(user(5, "").volume(&certificate("certificateChainPath"), "").outcome(), (0o640, Some(5)));
}

#[test]
fn an_unknown_field_holds_back_the_group_and_the_denial() {
    let locked_out = |secret: &str| user(5, &format!("defaultMode: 0400, {secret}"));
    let cases = [
        locked_out("fromTheFuture: 1"),
        locked_out("items: [{key: k, path: k, fromTheFuture: 1}]"),
        locked_out("").container("volumeMounts: [{name: tls, mountPath: /certs, fromTheFuture: 1}]"),
        user(5, "").volume("{name: work, emptyDir: {sizeLimit: 1Mi, fromTheFuture: 1}}", ""),
    ];
    for case in cases {
        case.strict().admit().is_untouched();
    }
    assert_eq!(user(5, "").volume("{name: work, emptyDir: {mode: 01777}}", "").outcome(), OPEN);
    assert_eq!(user(5, "").volume("{name: work, emptyDir: {}}", "bindMountOptions: [noexec]").outcome().1, Some(5));
}

#[test]
fn safe_does_not_cost_a_switching_container_its_token() {
    let beside = |fields| non_root().sidecar(fields, "none").keeping_token();
    assert_eq!([beside("").outcome(), beside("image: db").outcome()], [OPEN; 2]);
    assert_eq!(beside("image: root").outcome(), (0o640, Some(65534)));
    assert_eq!(beside("").annotate("volwarden/fs-group", "101").outcome(), (0o640, Some(101)));
    assert_eq!(beside("").policy("rules: {secret-mode: force}").outcome(), (0o640, Some(65534)));
}

#[test]
fn openshift_denies_a_pod_without_one_but_no_template() {
    assert_eq!(non_root().annotate("openshift.io/scc", "anyuid").outcome(), OPEN);
    let on_openshift = non_root().cluster(|cluster| cluster.openshift = true).strict();
    assert!(on_openshift.is_denied());
    assert!(!on_openshift.into_template_of(Kind::Deployment).is_denied());
}

#[test]
fn lets_in_a_locked_out_reader() {
    let may_have_sudo = reader("runAsUser: 5, runAsGroup: 5", "defaultMode: 0400").keeping_token();
    assert_eq!(may_have_sudo.outcome(), (0o400, Some(5)));
    assert_eq!(reader("runAsNonRoot: true", "defaultMode: 0440").outcome(), (0o440, Some(65534)));
    assert_eq!(reader("", "defaultMode: 0440").container("image: db").outcome(), (0o440, Some(999)));
    assert_eq!(reader("", "defaultMode: 0400").container("image: root-group").outcome(), (0o400, Some(65534)));
    assert_eq!(user(5, "defaultMode: 0750").container("command: [/certs/run]").outcome(), (0o750, Some(5)));
}

#[test]
fn a_script_that_is_only_read_or_may_be_passed_over_is_no_finding() {
    let quiet = [
        "command: [sh, /scripts/run]",
        "command: [sh, -c, '. /scripts/run; cat /scripts/run']",
        "command: [sh, -c, '/scripts/run || true']",
        "command: [sh, -c, '[ -x /scripts/run ] && /scripts/run']",
        "command: [sh, -c, \"cat <<END\\n/scripts/run\\nEND\"]",
        "args: [/scripts/run]",
    ];
    for fields in quiet {
        assert_eq!(with_script("0644", fields).actions("fs-group"), "", "{fields}");
    }
    assert_eq!(
        with_script("0755", "lifecycle: {postStart: {exec: {command: [/scripts/run]}}}").actions("fs-group"),
        ""
    );
}
