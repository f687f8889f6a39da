//! `secret-mode` and `fs-group`, which decide together.

use serde_json::json;
use volwarden::engine::Kind;

use crate::support::{Case, pod, push, yaml};

/// One container with this securityContext, which mounts one Secret with these fields.
fn reader(security: &str, secret: &str) -> Case {
    pod(&format!(
        "containers: [{{name: app, image: app, securityContext: {{{security}}}, volumeMounts: [{{name: tls, mountPath: /certs}}]}}]
volumes: [{{name: tls, secret: {{secretName: tls, {secret}}}}}]"
    ))
}

fn non_root() -> Case {
    reader("runAsNonRoot: true", "")
}

impl Case {
    /// Adds a volume, mounted in the first container with these extra fields.
    fn volume(mut self, volume: &str, mount: &str) -> Self {
        let volume = yaml(volume);
        let mut mount = yaml(&format!("{{{mount}}}"));
        (mount["name"], mount["mountPath"]) =
            (volume["name"].clone(), format!("/{}", volume["name"].as_str().unwrap()).into());
        push(&mut self.object["spec"]["containers"][0]["volumeMounts"], mount);
        push(&mut self.object["spec"]["volumes"], volume);
        self
    }

    fn sidecar(mut self, security: &str, volume: &str) -> Self {
        let mounts = format!("[{{name: {volume}, mountPath: /in}}]");
        push(
            &mut self.object["spec"]["containers"],
            yaml(&format!("{{name: side, securityContext: {{{security}}}, volumeMounts: {mounts}}}")),
        );
        self
    }

    fn image(mut self, image: &str) -> Self {
        self.object["spec"]["containers"][0]["image"] = image.into();
        self
    }

    /// The mode of the first volume, and the fsGroup, after admission.
    fn outcome(&self) -> (i64, Option<i64>) {
        let admitted = self.admit();
        (admitted.get("/volumes/0/secret/defaultMode").as_i64().unwrap_or(0o644), admitted.fs_group())
    }
}

const OPEN: (i64, Option<i64>) = (0o644, None);

#[test]
fn narrows_and_never_widens() {
    for (before, after) in
        [("0644", 0o640), ("0755", 0o750), ("0444", 0o440), ("0777", 0o750), ("0400", 0o400), ("0660", 0o660)]
    {
        assert_eq!(reader("runAsUser: 5", &format!("defaultMode: {before}")).outcome().0, after, "{before}");
    }
    assert_eq!(non_root().policy("secretMode: '0400'").outcome(), (0o400, Some(65532)));
}

#[test]
fn says_what_changed_and_why() {
    let admitted = reader("", "").image("envoyproxy/envoy:v1.31").admit();
    assert_eq!(
        admitted.warnings,
        [
            r#"fs-group: fsGroup 101 (the image's group) added for the readers of volume "tls""#,
            r#"secret-mode: volume "tls": 0644 -> 0640, with fsGroup 101 so that container "app" can read it"#,
        ]
    );
    assert_eq!(admitted.object["metadata"]["annotations"], json!({"volwarden/changed": "secret-mode,fs-group"}));
}

#[test]
fn closes_item_modes_and_leaves_an_unused_default() {
    let admitted =
        reader("runAsUser: 5", "items: [{key: a, path: a, mode: 0755}, {key: b, path: b, mode: 0600}]").admit();
    assert_eq!(
        *admitted.get("/volumes/0/secret"),
        yaml("{secretName: tls, items: [{key: a, path: a, mode: 0750}, {key: b, path: b, mode: 0600}]}")
    );
}

#[test]
fn in_a_projected_volume_only_the_secret_files_close() {
    let projected = |sources: &str| {
        let admitted = non_root()
            .with(&format!("spec: {{volumes: [{{name: tls, projected: {{sources: [{sources}]}}}}]}}"))
            .admit();
        admitted.get("/volumes/0/projected").clone()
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
fn adds_an_fs_group_only_where_a_reader_needs_it() {
    assert_eq!(reader("runAsUser: 0, capabilities: {drop: [ALL]}", "").outcome(), (0o640, None));
    assert_eq!(reader("runAsUser: 5, runAsGroup: 0", "").outcome(), (0o640, None));
    assert_eq!(non_root().with("spec: {securityContext: {supplementalGroups: [0]}}").outcome(), (0o640, None));
    assert_eq!(reader("capabilities: {drop: [ALL]}", "").outcome(), (0o640, Some(65532)));
    reader("", "defaultMode: 0440").admit().is_silent();
}

#[test]
fn chooses_the_group_in_order() {
    let envoy = || reader("runAsGroup: 7", "").image("envoyproxy/envoy");
    assert_eq!(envoy().annotate("volwarden/fs-group", "9").outcome().1, Some(9));
    assert_eq!(envoy().outcome().1, Some(101));
    let seven = || reader("runAsUser: 7, runAsGroup: 7", "");
    assert_eq!(seven().outcome().1, Some(7));
    assert_eq!(seven().sidecar("runAsUser: 8, runAsGroup: 8", "tls").outcome().1, Some(65532));
    assert_eq!(non_root().policy("fsGroup: {default: 42}").outcome().1, Some(42));
    assert_eq!(seven().policy("fsGroup: {ranges: [{min: 1000, max: 2000}]}").outcome().1, Some(1000));
    assert_eq!(seven().with("spec: {securityContext: {fsGroup: 3}}").outcome(), (0o640, Some(3)));
}

#[test]
fn safe_holds_back_where_a_reader_may_switch_user() {
    let can_switch = [
        "",
        "runAsUser: 0",
        "privileged: true, capabilities: {drop: [ALL]}",
        "capabilities: {drop: [ALL], add: [SETGID]}",
        "capabilities: {drop: [CAP_SETGID]}",
    ];
    for security in can_switch {
        reader(security, "")
            .admit()
            .is_untouched()
            .warns("if it starts as root and switches user: set runAsNonRoot: true");
        let forced = reader(security, "").strict().admit();
        forced.warns(r#"0644 -> 0640"#).warns(r#"strict assumes that container "app" does not switch user"#);
        assert_eq!(forced.denial, None);
    }
    assert_eq!(reader("capabilities: {drop: [setgid]}", "").outcome(), (0o640, Some(65532)));
    assert_eq!(non_root().sidecar("", "tls").outcome(), OPEN);
}

#[test]
fn a_known_image_counts_only_while_it_ends_in_the_fs_group() {
    for image in ["docker.io/envoyproxy/envoy:v1", "mirror.example:5000/envoyproxy/envoy@sha256:00", "envoyproxy/envoy"]
    {
        assert_eq!(reader("", "").image(image).outcome(), (0o640, Some(101)), "{image}");
    }
    for image in ["envoyproxy/envoy-tools", "other/envoyproxy/envoy", "envoy"] {
        assert_eq!(reader("", "").image(image).outcome(), OPEN, "{image}");
    }
    for env in
        [json!({"env": [{"name": "ENVOY_UID"}]}), json!({"env": [{"name": "ENVOY_GID"}]}), json!({"envFrom": [{}]})]
    {
        let mut envoy = reader("", "").image("envoyproxy/envoy");
        json_patch::merge(&mut envoy.object["spec"]["containers"][0], &env);
        assert_eq!(envoy.outcome(), OPEN, "{env}");
    }
    let other_group = reader("", "").image("envoyproxy/envoy").with("spec: {securityContext: {fsGroup: 5}}");
    other_group.admit().is_untouched().warns("switches to group 101: set fsGroup: 101");
    assert_eq!(
        reader("", "").image("docker.io/library/postgres:17").policy("fsGroup: {images: {postgres: 999}}").outcome().1,
        Some(999)
    );
}

#[test]
fn copies_have_readers_too() {
    let scratch = |mount| non_root().volume("{name: work, emptyDir: {}}", mount);
    assert_eq!(scratch("").sidecar("", "work").outcome(), OPEN);
    assert_eq!(scratch("readOnly: true").sidecar("", "work").outcome(), (0o640, Some(65532)));
    let root = |capabilities| {
        reader(&format!("runAsUser: 0, capabilities: {{{capabilities}}}"), "").volume("{name: work, emptyDir: {}}", "")
    };
    assert_eq!(root("drop: [ALL]").sidecar("runAsUser: 5", "work").outcome(), (0o640, Some(65532)));
    root("drop: [SETGID]").sidecar("runAsUser: 5", "work").admit().is_untouched().warns("drop its CHOWN capability");
    let host = |mount| non_root().volume("{name: host, hostPath: {path: /data}}", mount);
    host("").admit().is_untouched().warns(r#"could copy it to volume "host" for unknown readers"#);
    assert_eq!(host("readOnly: true").outcome().0, 0o640);
}

#[test]
fn a_copy_of_a_copy_counts() {
    let mut chain =
        non_root().volume("{name: one, emptyDir: {}}", "").sidecar("runAsUser: 5", "one").sidecar("", "two");
    push(&mut chain.object["spec"]["containers"][1]["volumeMounts"], yaml("{name: two, mountPath: /out}"));
    push(&mut chain.object["spec"]["volumes"], yaml("{name: two, emptyDir: {}}"));
    assert_eq!(chain.outcome(), OPEN);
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
        let with_disk = non_root().volume(&format!("{{name: data, {kind}: {{}}}}"), "readOnly: true");
        with_disk.admit().is_untouched().warns(r#"would change every file on disk "data""#);
        with_disk.strict().admit().denies("secret-mode");
    }
    for harmless in ["persistentVolumeClaim: {readOnly: true}", "nfs: {}", "image: {}"] {
        assert_eq!(
            non_root().volume(&format!("{{name: data, {harmless}}}"), "").outcome(),
            (0o640, Some(65532)),
            "{harmless}"
        );
    }
    let stateful =
        non_root().into_template_of(Kind::StatefulSet).with("spec: {volumeClaimTemplates: [{metadata: {name: data}}]}");
    stateful.strict().admit().denies(r#"on disk "data""#);
}

#[test]
fn never_opens_a_key_that_root_keeps_to_itself() {
    let mut with_ssh = non_root().sidecar("", "key");
    push(&mut with_ssh.object["spec"]["volumes"], yaml("{name: key, configMap: {name: key, defaultMode: 0600}}"));
    with_ssh.admit().is_untouched().warns(r#"would open the owner-only files of volume "key" in container "side""#);
    with_ssh.strict().admit().denies("owner-only");
}

#[test]
fn warns_of_an_existing_fs_group_that_opens_such_a_key() {
    let with_group =
        |security| reader(security, "defaultMode: 0400").with("spec: {securityContext: {fsGroup: 9}}").strict().admit();
    with_group("").is_untouched().warns(r#"fs-group: fsGroup 9 turns mode 0400 of volume "tls" into 0440"#);
    with_group("runAsUser: 9").is_silent();
}

#[test]
fn safe_does_not_cost_a_switching_container_its_token() {
    let mut case = non_root().with("spec: {automountServiceAccountToken: true}").with_token();
    // As an injector adds it: the API server mounts the token only after all webhooks have had their turn.
    push(&mut case.object["spec"]["containers"], yaml("{name: side}"));
    case.admit().is_untouched().warns(r#"would cost container "side" its token"#);
    case.clone().strict().admit().warns(r#"strict assumes that container "side" does not switch user"#);
    assert_eq!(case.annotate("volwarden/fs-group", "101").outcome(), (0o640, Some(101)));
}

#[test]
fn leaves_the_group_to_openshift() {
    non_root().annotate("openshift.io/scc", "anyuid").admit().is_untouched().warns("which OpenShift assigns");
    let on_openshift = non_root().cluster(|cluster| cluster.openshift = true).strict();
    on_openshift.admit().denies("OpenShift");
    on_openshift.into_template_of(Kind::Deployment).admit().is_untouched();
}

#[test]
fn adds_no_group_that_the_pod_cannot_have() {
    let declared = |group| non_root().annotate("volwarden/fs-group", group);
    declared("70000").with("spec: {hostUsers: false}").admit().is_untouched().warns("does not map 70000");
    declared("5")
        .policy("fsGroup: {ranges: [{min: 10, max: 20}]}")
        .admit()
        .is_untouched()
        .warns("5 is outside the policy's ranges");
    for nonsense in ["wheel", "-1", "4294967296"] {
        assert_eq!(declared(nonsense).admit().warns("is not a group id").fs_group(), Some(65532));
    }
}

#[test]
fn an_fs_group_outside_the_ranges_is_a_finding() {
    let case = non_root().with("spec: {securityContext: {fsGroup: 0}}").policy("fsGroup: {ranges: [{min: 1, max: 9}]}");
    assert_eq!(case.admit().warns("fsGroup 0 is outside the policy's ranges; choose one of 1-9").fs_group(), Some(0));
    case.strict().admit().denies("fs-group");
}

#[test]
fn lets_in_a_locked_out_reader() {
    assert_eq!(reader("runAsUser: 5, runAsGroup: 5", "defaultMode: 0400").outcome(), (0o400, Some(5)));
    assert_eq!(reader("runAsNonRoot: true", "defaultMode: 0440").outcome(), (0o440, Some(65532)));
    assert_eq!(reader("", "defaultMode: 0440").image("envoyproxy/envoy").outcome(), (0o440, Some(101)));
    let disk = "{name: data, persistentVolumeClaim: {}}";
    reader("runAsUser: 5", "defaultMode: 0400")
        .volume(disk, "")
        .strict()
        .admit()
        .denies(r#"container "app" cannot read volume "tls""#);
    reader("runAsUser: 5", "defaultMode: 0440")
        .volume(disk, "")
        .strict()
        .admit()
        .is_untouched()
        .warns("may be unable to read");
}

#[test]
fn a_command_needs_execute() {
    let runs = |security, mode: &str| {
        let mut case = reader(security, &format!("defaultMode: {mode}"));
        case.object["spec"]["containers"][0]["command"] = json!(["/certs/run.sh"]);
        case.strict().admit()
    };
    assert_eq!(runs("runAsUser: 5, runAsGroup: 5", "0750").fs_group(), Some(5));
    runs("runAsUser: 5", "0500").denies("cannot run its command").denies("set mode 0750");
    runs("", "0640").denies("cannot run its command");
    runs("", "0500").is_silent();
}

#[test]
fn a_volume_that_nothing_mounts_is_closed_only_at_strict() {
    let unused = non_root().with("spec: {containers: [{name: app}]}");
    unused.admit().is_silent();
    assert_eq!(unused.strict().outcome(), (0o640, None));
}

#[test]
fn neither_applies_on_windows() {
    for windows in ["os: {name: windows}", "nodeSelector: {kubernetes.io/os: windows}"] {
        non_root().with(&format!("spec: {{{windows}}}")).strict().admit().is_silent();
    }
}

#[test]
fn a_secret_stays_open_where_fs_group_may_not_act() {
    assert_eq!(non_root().annotate("volwarden/skip", "fs-group").outcome(), OPEN);
    non_root().policy("rules: {fs-group: warn}").admit().is_untouched().warns("set mode 0640 and fsGroup: 65532");
    assert_eq!(non_root().annotate("volwarden/skip", "secret-mode").outcome(), OPEN);
}

#[test]
fn a_mode_that_the_api_refuses_is_not_overwritten() {
    assert_eq!(reader("runAsUser: 5", "defaultMode: 999").outcome(), (999, None));
}
