//! Small manifests after public bug reports, at admission: `# keeps:` lists what `safe` must leave alone.

use serde_json::Value;
use volwarden::engine::Kind;

use crate::support::{Case, case, documents};

fn listed<'t>(text: &'t str, label: &str) -> Vec<&'t str> {
    text.lines().filter_map(|line| line.strip_prefix(label)).flat_map(str::split_whitespace).collect()
}

/// The Pod that the workload's controller, and then the API server, would make of it.
fn pod_of(workload: &Case, kind: Kind) -> Case {
    let template = workload.object.pointer(kind.template_pointer()).unwrap();
    let mut pod = serde_json::json!({"apiVersion": "v1", "kind": "Pod", "metadata": template["metadata"], "spec": template["spec"]});
    for claim in crate::support::entries(&workload.object["spec"]["volumeClaimTemplates"]) {
        let volume =
            serde_json::json!({"name": claim["metadata"]["name"], "persistentVolumeClaim": {"claimName": "claim"}});
        crate::support::push(&mut pod["spec"]["volumes"], volume);
    }
    let pod = Case { object: pod, ..workload.clone() };
    if pod.object["spec"]["automountServiceAccountToken"] == false { pod } else { pod.with_token() }
}

#[test]
fn admission_keeps_what_each_report_lists() {
    let mut tried = 0;
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/engine/reports")).unwrap() {
        let path = file.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap();
        for kept in listed(&text, "# keeps:") {
            let objects = documents(&text);
            let workload = case(objects.last().unwrap().clone()).cluster(|cluster| cluster.learn(&objects));
            let field = |name: &str| workload.object[name].as_str().unwrap();
            let pod = pod_of(&workload, Kind::of(field("apiVersion"), field("kind")).unwrap());
            let is_stored = pod.object["metadata"].get("uid").is_some();
            let admitted = if is_stored { pod.update_from(&pod) } else { pod.admit() };
            assert_eq!(
                admitted.get(kept),
                pod.object["spec"].pointer(kept).unwrap_or(&Value::Null),
                "{path:?}: {kept}"
            );
            tried += 1;
        }
    }
    assert!(tried >= 5, "only {tried} fields were tried");
}
