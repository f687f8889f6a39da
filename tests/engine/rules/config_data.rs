use super::*;

fn actions(fields: &str, name: &str, object: &str) -> String {
    let case = in_container(&format!("configMap: {{name: {name}}}"), fields).objects(&config_map(name, object));
    assert!(!case.admit().warnings.concat().contains("config-data"));
    case.actions("config-data")
}

const MOUNT: &str = "volumeMounts: [{name: v, mountPath: /m}]";

#[test]
fn finds_data_near_the_limit() {
    let sized = |bytes| actions(MOUNT, "c", &format!("data: {{k: {}}}", "x".repeat(bytes)));
    assert_eq!([sized(1_000_000), sized(900_000)], ["warn", ""]);
}

#[test]
fn finds_keys_that_a_shell_cannot_read() {
    let from = |prefix: &str, key: &str| {
        actions(
            &format!("envFrom: [{{prefix: '{prefix}', configMapRef: {{name: c}}}}]"),
            "c",
            &format!("data: {{{key}: ''}}"),
        )
    };
    assert_eq!([from("", "a.b"), from("", "2FA"), from("my-", "A")], ["warn"; 3]);
    assert_eq!([from("", "_a2"), from("APP_", "2FA")], [""; 2]);
}

#[test]
fn finds_a_key_that_is_both_a_variable_and_a_file() {
    let both = format!("{MOUNT}, env: [{{name: K, valueFrom: {{configMapKeyRef: {{name: c, key: k}}}}}}]");
    assert_eq!(
        [actions(&both, "c", "data: {k: ''}"), actions(&both, "c", "immutable: true, data: {k: ''}")],
        ["warn", ""]
    );
}

#[test]
fn finds_a_hash_named_object_that_can_change() {
    assert_eq!(["conf-7h5b9kt2mf", "conf-3fa85f64"].map(|name| actions(MOUNT, name, "")), ["warn"; 2]);
    assert_eq!(["conf-production", "conf-20260101", "conf-deadbeef"].map(|name| actions(MOUNT, name, "")), [""; 3]);
    assert_eq!(actions(MOUNT, "conf-7h5b9kt2mf", "immutable: true"), "");
}
