use super::*;

#[test]
fn finds_system_folders_however_they_are_spelt() {
    let at = |volume, path| mounted(volume, path).actions("hidden-directory");
    for path in ["/etc", "/etc/", "//usr/./bin", "/usr/local/bin"] {
        assert_eq!(at("secret: {secretName: s}", path), "warn", "{path}");
    }
    assert_eq!([at("configMap: {name: c}", "/etc/app"), at("emptyDir: {}", "/etc")], [""; 2]);
}

#[test]
fn finds_a_hidden_command_unless_the_volume_may_supply_it() {
    let runs = |items: &str, command: &str| {
        let fields = format!("{command}, volumeMounts: [{{name: v, mountPath: /app}}]");
        in_container(&format!("configMap: {{name: c, defaultMode: 0755, items: [{items}]}}"), &fields)
            .actions("hidden-directory")
    };
    assert_eq!(runs("{key: k, path: conf}", "command: [/app/server]"), "warn");
    assert_eq!(runs("{key: k, path: conf}", "command: [./server], workingDir: /app"), "warn");
    assert_eq!(runs("", "command: [/app/bin/server]"), "warn");
    assert_eq!([runs("", "command: [/app/server]"), runs("{key: k, path: server}", "command: [/app/server]")], [""; 2]);
}
