use super::*;

const POLICY: &str =
    "hostPaths: [{prefix: /var/log, readOnly: true}, {prefix: /data/}, {prefix: /data/keys, readOnly: true},
    {prefix: /var/run/app}, {prefix: /proc, readOnly: true}]";

fn verdict(path: &str, mount: &str) -> String {
    mounted(&format!("hostPath: {{path: '{path}', type: Directory}}"), mount).policy(POLICY).actions("host-path")
}

#[test]
fn compares_clean_paths_by_component() {
    for path in ["/var/log", "//var/./log/pods/", "/data/x", "/run/app", "/var/run/app/x", "/proc/1/rootless"] {
        assert_eq!(verdict(path, "/m, readOnly: true"), "", "{path}");
    }
    for path in ["/var/logs", "/var", "/", "/var/log/../lib", "/run", "/proc/1/root", "/proc/1/task/1/root/etc"] {
        assert_eq!(verdict(path, "/m, readOnly: true"), "deny", "{path}");
    }
}

#[test]
fn windows_paths_can_be_allowed() {
    let allowed = |path: &str| {
        let case = mounted(&format!("hostPath: {{path: '{path}', type: Directory}}"), "/m");
        case.policy(r"hostPaths: [{prefix: 'C:\logs'}, {prefix: '\\.\pipe\csi'}, {prefix: /data}]")
            .actions("host-path")
            .is_empty()
    };
    assert_eq!([r"c:\Logs\app\", "C:/logs", r"\\.\pipe\csi"].map(allowed), [true; 3]);
    assert_eq!([r"C:\logs2", r"C:\logs\..\Windows", r"/data/x\..\..\etc"].map(allowed), [false; 3]);
}

#[test]
fn a_read_only_prefix_cannot_be_written_even_through_its_parent() {
    assert_eq!(
        [
            verdict("/var/log", "/m"),
            verdict("/data/keys/a", "/m"),
            verdict("/data", "/m"),
            verdict("/data", "/m, subPath: keys")
        ],
        ["deny"; 4]
    );
    assert_eq!([verdict("/data/x", "/m"), verdict("/data", "/m, subPath: x")], [""; 2]);
}

#[test]
fn names_a_runtime_socket_and_its_parents() {
    let message = |path: &str| mounted(&format!("hostPath: {{path: {path}}}"), "/m").found("host-path").join("\n");
    for socket in ["/var/run/docker.sock", "/run//containerd/./containerd.sock", "/run/crio/crio.sock/"] {
        assert!(message(socket).contains(", a container runtime's socket,"), "{socket}");
    }
    for parent in ["/", "/run", "/var", "/var/run/", "/run/containerd"] {
        assert!(message(parent).contains("which holds a container runtime's socket"), "{parent}");
    }
    assert_eq!(message("/runner"), r#"deny: volume "v": hostPath "/runner" is not allowed"#);
}

#[test]
fn a_broad_read_only_prefix_does_not_allow_a_socket() {
    let under_root = |path: &str| {
        let case = mounted(&format!("hostPath: {{path: {path}, type: Socket}}"), "/m, readOnly: true");
        case.policy("hostPaths: [{prefix: /, readOnly: true}]").actions("host-path")
    };
    assert_eq!([under_root("/run/docker.sock"), under_root("/"), under_root("/etc")], ["deny", "", ""]);
}

#[test]
fn a_missing_type_is_never_denied() {
    let untyped =
        mounted("hostPath: {path: /data/x}", "/m").policy("{hostPaths: [{prefix: /data}], rules: {host-path: deny}}");
    assert_eq!(untyped.actions("host-path"), "warn");
}
