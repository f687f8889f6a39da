//! Random Pods from small pools of names, paths and modes, so that they often collide.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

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
    (0..14, source(), source(), mode()).prop_map(move |(kind, mut first, mut second, mode)| {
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
            10 | 11 => return json!({"name": name, "emptyDir": {UNKNOWN: 1}}),
            12 => return json!({"name": name, "hostPath": {"path": "/data"}}),
            _ => return json!({"name": name, "persistentVolumeClaim": {"claimName": "disk"}}),
        };
        content["defaultMode"] = mode.into();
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
    (fields, any::<bool>()).prop_map(|((user, group, capabilities), non_root)| {
        let non_root = (non_root && user != Some(0)).then_some(true);
        without_nulls(
            json!({"runAsUser": user, "runAsGroup": group, "runAsNonRoot": non_root, "capabilities": capabilities}),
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
    ]);
    let mount =
        (0..VOLUMES, paths, option::weighted(0.1, select(vec!["a", "sub"])), option::weighted(0.3, any::<bool>()));
    (vec(mount, 0..4), security()).prop_map(move |(mounts, security)| {
        let mount = |(volume, path, sub_path, read_only)| {
            without_nulls(
                json!({"name": format!("v{volume}"), "mountPath": path, "subPath": sub_path, "readOnly": read_only}),
            )
        };
        let mounts: Vec<Value> = mounts.into_iter().map(mount).collect();
        json!({"name": name, "image": "app", "volumeMounts": mounts, "securityContext": security, UNKNOWN: name})
    })
}

pub fn pods() -> impl Strategy<Value = Value> {
    let containers = (container("app"), option::of(container("side")), option::weighted(0.3, container("init")));
    let requests = select(vec!["/app: v0, v1", "/gathered: v1, v2=certs", "/app: v0; /other: v3, v4=sub"]);
    let annotations = (option::weighted(0.2, Just("101")), option::weighted(0.3, requests));
    let volumes: Vec<_> = (0..VOLUMES).map(volume).collect();
    (containers, volumes, annotations, option::weighted(0.3, select(vec![101, 3000])), any::<bool>()).prop_map(
        |((app, side, init), volumes, (group, request), fs_group, token)| {
            let annotations = without_nulls(json!({"volwarden/fs-group": group, "volwarden/project": request}));
            let containers: Vec<Value> = [Some(app), side].into_iter().flatten().collect();
            let spec = json!({
                "initContainers": init.map(|init| [init]), "containers": containers, "volumes": volumes,
                "securityContext": without_nulls(json!({"fsGroup": fs_group, UNKNOWN: true})), UNKNOWN: [1],
            });
            let pod: Case = case(json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": annotations}, "spec": without_nulls(spec)}));
            if token { pod.with_token().object } else { pod.object }
        },
    )
}
