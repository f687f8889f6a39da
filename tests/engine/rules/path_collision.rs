use super::*;

fn nested(outer: &str, outer_mount: &str, inner: &str, inner_mount: &str) -> Case {
    pod(&format!(
        "containers: [{{name: app, volumeMounts: [{{name: a, mountPath: {outer_mount}}}, {{name: b, mountPath: {inner_mount}}}]}}]
volumes: [{{name: a, {outer}}}, {{name: b, {inner}}}]"
    ))
    .strict()
}

#[test]
fn shared_keys_are_found_where_they_are_known() {
    let sources = |extra| {
        mounted(
            &format!("projected: {{sources: [{{configMap: {{name: a}}}}, {{configMap: {{name: b{extra}}}}}]}}"),
            "/c",
        )
    };
    let objects = config_map("a", "data: {k: ''}") + &config_map("b", "data: {k: ''}");
    assert_eq!(sources("").actions("path-collision"), "");
    assert_eq!(
        sources("").objects(&objects).found("path-collision"),
        [r#"deny: volume "v": ConfigMap "a" and ConfigMap "b" both write "k", and the last wins"#]
    );
    assert_eq!(sources(", optional: true").objects(&objects).actions("path-collision"), "warn");
}

#[test]
fn admission_leaves_overlapping_items_to_an_api_server_that_warns_of_them() {
    let overlap =
        || mounted("configMap: {name: c, items: [{key: a, path: x}, {key: z, path: x-y}, {key: b, path: x/y}]}", "/c");
    safe(overlap()).admit().is_silent();
    safe(overlap()).cluster(|cluster| cluster.minor_version = Some(29)).admit().warns("needs a folder");
    overlap().admit().denies("path-collision");
}

#[test]
fn mounts_that_cannot_be_made() {
    let (conf, scratch) = ("configMap: {name: c}", "emptyDir: {sizeLimit: 1Mi}");
    let folder = "configMap: {name: c, items: [{key: k, path: d/k}]}";
    let verdicts = [
        (nested(conf, "/a", conf, "/a/f, subPath: f"), "deny"),
        (nested(conf, "/a", "hostPath: {path: /f, type: File}", "/a/f"), "deny"),
        (nested(folder, "/a, subPath: d", scratch, "/a/work"), "deny"),
        (nested(scratch, "/a, readOnly: true", conf, "/a/conf"), "deny"),
        (nested(scratch, "/a", conf, "/a/"), "deny"),
        (nested(folder, "/a", scratch, "/a/d/work"), "warn"),
        (nested(conf, "/a", folder, "/a/d, subPath: d"), ""),
        (nested(conf, "/a", scratch, "/a/work"), ""),
        (nested(scratch, "/a", conf, "/a/f, subPath: f"), ""),
        (nested(conf, "/a", conf, "/ab/f, subPath: f"), ""),
    ];
    for (case, actions) in verdicts {
        assert_eq!(case.actions("path-collision"), actions, "{}", case.object);
    }
}

#[test]
fn a_secret_at_run_secrets_blocks_the_token() {
    let at = |path| {
        mounted("secret: {secretName: s}", path)
            .with("spec: {automountServiceAccountToken: true}")
            .actions("path-collision")
    };
    assert_eq!([at("/run/secrets"), at("/run/secrets/app"), at("/var/run/secrets")], ["warn", "", ""]);
    assert_eq!(mounted("secret: {secretName: s}", "/run/secrets").actions("path-collision"), "");
}
