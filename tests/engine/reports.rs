//! Small manifests after public bug reports. `# finds:` is the least that `strict` must report,
//! and `# keeps:` lists what `safe` must leave alone.

use serde_json::Value;
use volwarden::engine::{self, Kind, Stage};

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
fn each_report_gives_its_finds_and_respects_its_keeps() {
    let files: Vec<_> =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/engine/reports")).unwrap().collect();
    assert!(files.len() >= 16);
    for file in files {
        let path = file.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap();
        let objects = documents(&text);
        let workload = case(objects.last().unwrap().clone()).cluster(|cluster| cluster.learn(&objects));
        let kind = Kind::of(workload.object["apiVersion"].as_str().unwrap(), workload.object["kind"].as_str().unwrap())
            .unwrap();

        let found: Vec<&str> = workload.clone().strict().check().iter().map(|finding| finding.rule.as_str()).collect();
        for rule in listed(&text, "# finds:") {
            assert!(found.contains(&rule), "{path:?}: {rule} is not among {found:?}");
        }

        let pod = pod_of(&workload, kind);
        let is_stored = pod.object["metadata"].get("uid").is_some();
        let admitted = if is_stored { pod.update_from(&pod) } else { pod.admit() };
        let edits = if is_stored {
            Vec::new()
        } else {
            workload.run(Stage::Files, |pod, context| engine::mend(pod, context, engine::Fixes::Proved))
        };
        for kept in listed(&text, "# keeps:") {
            assert_eq!(
                admitted.get(kept),
                pod.object["spec"].pointer(kept).unwrap_or(&Value::Null),
                "{path:?}: {kept}"
            );
            assert!(
                engine::edits(&edits).iter().all(|edit| edit.pointer() != format!("/spec{kept}")),
                "{path:?}: {kept}"
            );
        }
    }
}
