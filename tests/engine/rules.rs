//! The rules that stand alone.

use crate::support::{Case, pod};

/// One container that mounts the volume `v`. `mount` holds the mount's path and maybe more fields.
fn mounted(volume: &str, mount: &str) -> Case {
    in_container(volume, &format!("volumeMounts: [{{name: v, mountPath: {mount}}}]"))
}

fn in_container(volume: &str, fields: &str) -> Case {
    pod(&format!("{{automountServiceAccountToken: false, containers: [{{name: app, {fields}}}], volumes: [{{name: v, {volume}}}]}}")).strict()
}

fn safe(case: Case) -> Case {
    case.at(volwarden::policy::Level::Safe)
}

fn config_map(name: &str, fields: &str) -> String {
    format!("---\n{{kind: ConfigMap, metadata: {{name: {name}}}, {fields}}}\n")
}

mod mode_typo {
    use super::*;

    fn with_mode(mode: i64) -> Case {
        mounted(&format!("configMap: {{name: c, defaultMode: {mode}}}"), "/c")
    }

    #[test]
    fn real_modes_are_never_typos() {
        for mode in [0, 256, 288, 292, 320, 365, 384, 416, 420, 432, 436, 438, 448, 488, 493, 504, 509, 511] {
            assert_eq!(with_mode(mode).actions("mode-typo"), "", "{mode}");
        }
    }

    #[test]
    fn safe_fixes_only_what_the_api_would_refuse() {
        assert_eq!(*safe(with_mode(755)).admit().get("/volumes/0/configMap/defaultMode"), 0o755);
        safe(with_mode(440))
            .admit()
            .is_untouched()
            .warns("mode 440 is decimal and means 0670; write 0440, or 288 in JSON");
        assert_eq!(*with_mode(440).admit().get("/volumes/0/configMap/defaultMode"), 0o440);
    }

    #[test]
    fn what_is_no_mode_in_either_base_is_denied() {
        for mode in [999, 1777, -1, i64::MIN, 670, 764] {
            assert_eq!(with_mode(mode).actions("mode-typo"), "deny", "{mode}");
        }
    }

    #[test]
    fn the_mended_mode_is_what_secret_mode_sees() {
        let case = mounted("projected: {sources: [{secret: {name: s, items: [{key: k, path: k, mode: 644}]}}]}", "/s");
        assert_eq!(*case.admit().get("/volumes/0/projected/sources/0/secret/items/0/mode"), 0o640);
    }
}

mod path_collision {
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
        let overlap = || {
            mounted("configMap: {name: c, items: [{key: a, path: x}, {key: z, path: x-y}, {key: b, path: x/y}]}", "/c")
        };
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
}

mod sub_path {
    use super::*;

    #[test]
    fn warns_once_for_a_volume_whose_files_can_change() {
        let mounts =
            "volumeMounts: [{name: v, mountPath: /b, subPath: b}, {name: v, mountPath: /a, subPathExpr: $(A)}]";
        assert_eq!(
            in_container("configMap: {name: c}", mounts).found("sub-path"),
            [r#"warn: volume "v": subPath "$(A)", "b" never refreshes in a running container"#]
        );
    }

    #[test]
    fn is_silent_where_nothing_can_go_stale() {
        let file = |volume| mounted(volume, "/f, subPath: f");
        let mut in_init = file("configMap: {name: c}");
        in_init.object["spec"]["initContainers"] = in_init.object["spec"]["containers"].take();
        let mut in_sidecar = in_init.clone();
        in_sidecar.object["spec"]["initContainers"][0]["restartPolicy"] = "Always".into();
        assert_eq!(in_sidecar.actions("sub-path"), "warn");
        let cases = [
            in_init,
            file("emptyDir: {}"),
            file("configMap: {name: conf-7h5b9kt2mf}"),
            file("configMap: {name: c}").objects(&config_map("c", "immutable: true, data: {f: ''}")),
            file("downwardAPI: {items: [{path: f, fieldRef: {fieldPath: metadata.name}}]}"),
        ];
        cases.iter().for_each(|case| assert_eq!(case.actions("sub-path"), "", "{}", case.object));
    }

    #[test]
    fn denies_one_that_names_no_file() {
        let listed = "projected: {sources: [{configMap: {name: c, items: [{key: k, path: d/f}]}}]}";
        let verdicts = [("k", "deny"), ("d/g", "deny"), ("d", "warn"), ("./d/f", "warn"), ("..data/d", "warn")];
        for (sub_path, action) in verdicts {
            assert_eq!(mounted(listed, &format!("/f, subPath: {sub_path}")).actions("sub-path"), action, "{sub_path}");
        }
        assert_eq!(mounted("configMap: {name: c}", "/f, subPath: d/f").actions("sub-path"), "deny");
        assert_eq!(
            mounted("configMap: {name: c}", "/f, subPath: g")
                .objects(&config_map("c", "data: {f: ''}"))
                .actions("sub-path"),
            "deny"
        );
    }
}

mod host_path {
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
        let untyped = mounted("hostPath: {path: /data/x}", "/m")
            .policy("{hostPaths: [{prefix: /data}], rules: {host-path: deny}}");
        assert_eq!(untyped.actions("host-path"), "warn");
    }
}

mod empty_dir {
    use super::*;

    fn scratch(fields: &str, limits: &str) -> Case {
        in_container(
            &format!("emptyDir: {{{fields}}}"),
            &format!("resources: {{limits: {{{limits}}}}}, volumeMounts: [{{name: v, mountPath: /m}}]"),
        )
    }

    #[test]
    fn memory_needs_a_bound_that_the_pod_can_reach() {
        let verdicts = [
            ("medium: Memory", "memory: 1Gi", "deny"),
            ("medium: Memory, sizeLimit: 0", "", "deny"),
            ("medium: Memory, sizeLimit: 1Gi", "memory: 1G", "deny"),
            ("medium: Memory, sizeLimit: 1Gi", "memory: 1073741824", ""),
            ("medium: Memory, sizeLimit: 1Gi", "", ""),
            ("medium: memory, sizeLimit: 1Mi", "", "deny"),
            ("medium: HugePages-2Mi", "", ""),
        ];
        for (fields, limits, actions) in verdicts {
            assert_eq!(scratch(fields, limits).actions("empty-dir"), actions, "{fields}; {limits}");
        }
    }

    #[test]
    fn only_the_whole_pods_limit_is_ground_for_a_denial() {
        let with = |spec: &str| {
            scratch("medium: Memory, sizeLimit: 150Mi", "memory: 100Mi")
                .with(&format!("spec: {{{spec}}}"))
                .actions("empty-dir")
        };
        assert_eq!(with("initContainers: [{restartPolicy: Always, resources: {limits: {memory: 100Mi}}}]"), "warn");
        assert_eq!(with("initContainers: [{resources: {limits: {memory: 100Mi}}}]"), "deny");
        assert_eq!(with("resources: {limits: {memory: 200Mi}}"), "warn");
        let writer = "{resources: {limits: {memory: 100Mi}}, volumeMounts: [{name: v, mountPath: /m}]}";
        assert_eq!(with(&format!("containers: [{writer}, {writer}]")), "");
    }

    #[test]
    fn an_unbounded_disk_is_a_warning_at_strict_only() {
        assert_eq!(scratch("", "").actions("empty-dir"), "warn");
        assert_eq!(mounted("", "/m").actions("empty-dir"), "warn");
        assert_eq!(
            [safe(scratch("", "")).actions("empty-dir"), scratch("", "ephemeral-storage: 1Gi").actions("empty-dir")],
            [""; 2]
        );
    }
}

mod volume_type {
    use super::*;

    #[test]
    fn dead_depends_on_the_clusters_version() {
        let rbd =
            |minor| mounted("rbd: {}", "/m").cluster(|cluster| cluster.minor_version = minor).actions("volume-type");
        assert_eq!([rbd(Some(30)), rbd(Some(31)), rbd(None)], ["warn", "deny", "deny"]);
    }

    #[test]
    fn admission_does_not_repeat_the_api_servers_warning() {
        safe(mounted("glusterfs: {}", "/m")).admit().is_silent();
        mounted("glusterfs: {}", "/m")
            .admit()
            .denies("does not work since Kubernetes 1.26; use a PersistentVolumeClaim");
        mounted("azureFile: {}", "/m")
            .admit()
            .is_untouched()
            .warns("is deprecated; use a PersistentVolumeClaim on file.csi.azure.com");
    }

    #[test]
    fn the_allow_list_covers_unknown_types_but_not_the_api_token() {
        let listed = |volume| {
            mounted(volume, "/m").policy("volumeTypes: [configMap]").with("spec: {automountServiceAccountToken: true}")
        };
        listed("configMap: {name: c}").with_token().admit().is_silent();
        for volume in ["nfs: {}", "somethingNew: {}", "", "projected: {}"] {
            listed(volume).admit().denies("is not allowed by the policy");
        }
    }
}

mod missing_reference {
    use super::*;

    fn found(case: Case) -> Vec<String> {
        case.objects(&config_map("here", "data: {k: ''}"))
            .cluster(|cluster| cluster.complete = true)
            .found("missing-reference")
    }

    #[test]
    fn finds_objects_and_keys_in_volumes_and_env() {
        assert_eq!(
            found(mounted("secret: {secretName: here}", "/m")),
            [r#"warn: volume "v" needs Secret "here", which does not exist"#]
        );
        let projected =
            "projected: {sources: [{configMap: {name: here, items: [{key: k, path: k}, {key: x, path: x}]}}]}";
        assert_eq!(
            found(mounted(projected, "/m")),
            [r#"warn: volume "v" needs key "x", which ConfigMap "here" lacks"#]
        );
        let env = "env: [{name: A, valueFrom: {configMapKeyRef: {name: here, key: x}}}], envFrom: [{secretRef: {name: gone}}]";
        assert_eq!(found(in_container("", env)).len(), 2);
    }

    #[test]
    fn passes_over_what_blocks_nothing() {
        let cases = [
            mounted("configMap: {name: gone, optional: true}", "/m"),
            mounted("configMap: {name: here, optional: true, items: [{key: x, path: x}]}", "/m"),
            in_container("configMap: {name: gone}", "envFrom: [{secretRef: {name: gone, optional: true}}]"),
            in_container("", "").with("spec: {automountServiceAccountToken: true}"),
        ];
        cases.into_iter().for_each(|case| assert_eq!(found(case), [""; 0]));
        assert_eq!(mounted("configMap: {name: gone}", "/m").actions("missing-reference"), "");
    }
}

mod hidden_directory {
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
        assert_eq!(
            [runs("", "command: [/app/server]"), runs("{key: k, path: server}", "command: [/app/server]")],
            [""; 2]
        );
    }
}

mod downward_api {
    use super::*;

    fn with_item(item: &str) -> Case {
        mounted(&format!("projected: {{sources: [{{downwardAPI: {{items: [{{path: p, {item}}}]}}}}]}}"), "/m")
    }

    #[test]
    fn names_the_container_where_only_one_can_be_meant() {
        let nameless = || with_item("resourceFieldRef: {resource: limits.cpu}");
        assert_eq!(
            *nameless()
                .admit()
                .get("/volumes/0/projected/sources/0/downwardAPI/items/0/resourceFieldRef/containerName"),
            "app"
        );
        assert_eq!(nameless().with("spec: {containers: [{name: a}, {name: b}]}").actions("downward-api"), "warn");
        assert_eq!(
            nameless()
                .with("spec: {initContainers: [{volumeMounts: [{name: v, mountPath: /m}]}]}")
                .actions("downward-api"),
            "warn"
        );
    }

    #[test]
    fn finds_what_volumes_do_not_offer() {
        let field = |path: &str| with_item(&format!("fieldRef: {{fieldPath: \"{path}\"}}")).actions("downward-api");
        assert_eq!(["spec.nodeName", "status.podIP", "metadata.name['a']"].map(field), ["warn"; 3]);
        assert_eq!(["metadata.uid", "metadata.labels", "metadata.annotations['a']"].map(field), [""; 3]);
        assert_eq!(
            with_item("resourceFieldRef: {containerName: app, resource: limits.gpu}").actions("downward-api"),
            "warn"
        );
    }
}

mod config_data {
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
}
