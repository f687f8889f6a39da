//! Random Pods from small pools of names, paths and modes, so that they often collide.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use volwarden::engine::RuleId;

use crate::support::{Case, case};

/// A field that no version of Kubernetes has. It must come through every patch.
pub const UNKNOWN: &str = "fromTheFuture";
const VOLUMES: usize = 5;

fn without_nulls(mut object: Value) -> Value {
    object.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    object
}

fn mode() -> impl Strategy<Value = Option<i64>> {
    option::of(select(vec![0o644, 0o644, 0o755, 0o444, 0o640, 0o440, 0o600, 0o400, 0o500, 0o705, 0o604, 0o777]))
}

/// The fields of a ConfigMap or Secret source, the object's name aside.
fn source() -> impl Strategy<Value = Value> {
    let item = (select(vec!["a", "b", "c", "d", "e", "sub/a", "certs/b", "certs"]), mode());
    (vec(item, 0..3), option::weighted(0.2, any::<bool>())).prop_map(|(items, optional)| {
        let item =
            |(index, (path, mode))| without_nulls(json!({"key": format!("key{index}"), "path": path, "mode": mode}));
        let items: Vec<Value> = items.into_iter().enumerate().map(item).collect();
        without_nulls(json!({"items": (!items.is_empty()).then_some(items), "optional": optional}))
    })
}

fn volume(index: usize) -> impl Strategy<Value = Value> {
    let owner = option::weighted(0.05, select(vec![101, 500]));
    (0..14, source(), source(), mode(), owner).prop_map(move |(kind, mut first, mut second, mode, owner)| {
        let name = format!("v{index}");
        first[if kind < 4 { "secretName" } else { "name" }] = format!("{name}-first").into();
        second["name"] = format!("{name}-second").into();
        let token = json!({"serviceAccountToken": {"path": "token", "audience": "cloud"}});
        let (key, mut content) = match kind {
            0..4 => ("secret", first),
            4..7 => ("configMap", first),
            7 => ("projected", json!({"sources": [{"configMap": first}, {"secret": second}]})),
            8 => ("projected", json!({"sources": [{"secret": first}, token]})),
            9 => ("downwardAPI", json!({"items": [{"path": "labels", "fieldRef": {"fieldPath": "metadata.labels"}}]})),
            10 | 11 => return json!({"name": name, "emptyDir": {"sizeLimit": "1Mi"}}),
            12 => return json!({"name": name, "hostPath": {"path": "/data"}}),
            _ => return json!({"name": name, "persistentVolumeClaim": {"claimName": "disk"}}),
        };
        content["defaultMode"] = mode.into();
        content["defaultUser"] = owner.into();
        json!({"name": name, key: without_nulls(content)})
    })
}

fn security() -> impl Strategy<Value = Value> {
    let capabilities = select(vec![
        json!({"drop": ["ALL"]}),
        json!({"drop": ["SETGID"]}),
        json!({"drop": ["ALL"], "add": ["SETGID", "SETUID"]}),
    ]);
    let fields = (
        option::of(select(vec![0, 101, 2000])),
        option::of(select(vec![0, 101, 2000])),
        option::weighted(0.4, capabilities),
    );
    (fields, any::<bool>(), option::of(Just(false))).prop_map(|((user, group, capabilities), non_root, escalation)| {
        let non_root = (non_root && user != Some(0)).then_some(true);
        without_nulls(
            json!({"runAsUser": user, "runAsGroup": group, "runAsNonRoot": non_root, "capabilities": capabilities, "allowPrivilegeEscalation": escalation}),
        )
    })
}

fn container(name: &'static str) -> impl Strategy<Value = Value> {
    let paths = select(vec![
        "/app",
        "/app",
        "/app/",
        "/app/certs",
        "/app/certs/old",
        "/app/sub",
        "/other",
        "/data",
        "/x",
        "/y",
        "/usr",
    ]);
    let mount =
        (0..VOLUMES, paths, option::weighted(0.1, select(vec!["a", "sub"])), option::weighted(0.3, any::<bool>()));
    let image =
        select(vec!["app", "app", "listed", "root", "root-group", "user", "db", "cache", "supervisor", "private"]);
    (vec(mount, 0..4), security(), image).prop_map(move |(mounts, security, image)| {
        let mount = |(volume, path, sub_path, read_only)| {
            without_nulls(
                json!({"name": format!("v{volume}"), "mountPath": path, "subPath": sub_path, "readOnly": read_only}),
            )
        };
        let mounts: Vec<Value> = mounts.into_iter().map(mount).collect();
        json!({"name": name, "image": image, "volumeMounts": mounts, "securityContext": security, UNKNOWN: name})
    })
}

fn init_container() -> impl Strategy<Value = Value> {
    (container("init"), any::<bool>()).prop_map(|(mut init, is_sidecar)| {
        if is_sidecar {
            init["restartPolicy"] = "Always".into();
        }
        init
    })
}

fn pod_security() -> impl Strategy<Value = Value> {
    let id = || option::weighted(0.2, select(vec![101, 2000]));
    let fs_group = option::weighted(0.3, select(vec![101, 999, 3000]));
    (id(), id(), fs_group, option::weighted(0.1, Just([0]))).prop_map(|(user, group, fs_group, groups)| {
        without_nulls(json!({
            "runAsUser": user, "runAsGroup": group, "fsGroup": fs_group, "supplementalGroups": groups, UNKNOWN: true,
        }))
    })
}

/// The pointers of the maps at and below one.
fn maps(value: &Value, pointer: String, found: &mut Vec<String>) {
    match value {
        Value::Object(map) => {
            map.iter().for_each(|(key, inner)| maps(inner, format!("{pointer}/{key}"), found));
            found.push(pointer);
        }
        Value::Array(list) => {
            list.iter().enumerate().for_each(|(at, inner)| maps(inner, format!("{pointer}/{at}"), found))
        }
        _ => {}
    }
}

pub fn pods() -> impl Strategy<Value = Value> {
    let containers = (container("app"), option::of(container("side")), option::weighted(0.3, init_container()));
    let requests =
        select(vec!["/app: v0, v1", "/gathered: v1, v2=certs", "/app: v0; /other: v3, v4=sub", "/etc: v0, v1"]);
    let annotations = (option::weighted(0.2, Just("101")), option::weighted(0.3, requests));
    let volumes: Vec<_> = (0..VOLUMES).map(volume).collect();
    let unknown = option::weighted(0.3, any::<prop::sample::Index>());
    (containers, volumes, annotations, pod_security(), any::<bool>(), unknown).prop_map(
        |((app, side, init), volumes, (group, request), security, token, unknown)| {
            let annotations = without_nulls(json!({"volwarden/fs-group": group, "volwarden/project": request}));
            let containers: Vec<Value> = [Some(app), side].into_iter().flatten().collect();
            let mut spec = without_nulls(json!({
                "initContainers": init.map(|init| [init]), "containers": containers, "volumes": volumes,
                "securityContext": security, UNKNOWN: [1],
            }));
            if let Some(choice) = unknown {
                let mut all = Vec::new();
                maps(&spec, String::new(), &mut all);
                spec.pointer_mut(choice.get::<String>(&all)).unwrap()[UNKNOWN] = 1.into();
            }
            let pod: Case = case(
                json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": annotations}, "spec": spec}),
            );
            if token { pod.with_token().object } else { pod.object }
        },
    )
}

/// `settings` are those that a rule may be given. The image `listed` never switches user.
pub fn policies(settings: &[&'static str]) -> impl Strategy<Value = Value> + use<> {
    let rule = select(RuleId::ALL.map(RuleId::as_str).to_vec());
    let rules = proptest::collection::btree_map(rule, select(settings.to_vec()), 0..5);
    let types =
        select(vec![json!(["configMap", "secret", "downwardAPI", "emptyDir", "hostPath", "persistentVolumeClaim"])]);
    let ranges = select(vec![json!([]), json!([]), json!([{"min": 100, "max": 1000}])]);
    let mode = select(vec!["0640", "0640", "0440", "0400", "0600"]);
    (rules, option::weighted(0.2, types), ranges, mode, any::<bool>()).prop_map(
        |(rules, types, ranges, mode, allows_host)| {
            without_nulls(json!({
                "rules": rules, "volumeTypes": types, "secretMode": mode,
                "fsGroup": {"ranges": ranges, "images": {"listed": "never"}},
                "hostPaths": allows_host.then(|| json!([{"prefix": "/data"}])),
            }))
        },
    )
}
