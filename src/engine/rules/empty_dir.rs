use std::cell::LazyCell;

use super::Rule;
use crate::engine::Severity;
use crate::engine::model::Model;
use crate::engine::run::Run;
use crate::engine::view::{Container, Content, EmptyDir, Limits, Pod, Quantity, Role, Volume};

pub const RULE: Rule = Rule {
    id: "empty-dir",
    summary: "an emptyDir without a bound, or with a misspelt medium",
    at_safe: "warn",
    at_strict: "deny; warn of one on disk",
    what: "Finds an emptyDir in memory with no `sizeLimit`, or with one above the Pod's memory limit, and a `medium` that \
        the kubelet does not know. At `strict` it also warns of one on disk that neither a `sizeLimit` nor an \
        `ephemeral-storage` limit bounds.",
    why: "Files in a memory-backed volume count against the memory limit, and outlive the container that is killed for \
        them; without a limit they can fill the node. The API server accepts any `medium`, and with `memory` for `Memory` \
        the Pod never starts.",
    bad: "\
apiVersion: v1
kind: Pod
metadata: {name: collector}
spec:
  automountServiceAccountToken: false
  containers:
    - {name: collector, image: collector, volumeMounts: [{name: spool, mountPath: /spool}]}
  volumes:
    - {name: spool, emptyDir: {medium: Memory}}
",
    good: "\
apiVersion: v1
kind: Pod
metadata: {name: collector}
spec:
  automountServiceAccountToken: false
  containers:
    - {name: collector, image: collector, volumeMounts: [{name: spool, mountPath: /spool}]}
  volumes:
    - {name: spool, emptyDir: {medium: Memory, sizeLimit: 64Mi}}
",
    fix: "None: only the author knows how much the Pod writes.",
    check,
};

fn check(model: &Model<'_>, run: &mut Run) {
    let pod = model.pod;
    let memory_limit = LazyCell::new(|| memory_limit(pod));
    // The kubelet holds a Pod's emptyDirs to the sum of whatever storage limits its containers have.
    let storage_limit = |limits: &Limits<'_>| limits.ephemeral_storage.as_ref().and_then(Quantity::limit);
    let disk_is_bounded =
        LazyCell::new(|| pod.containers.iter().any(|it| it.limits().and_then(storage_limit).is_some()));
    for volume in &pod.volumes {
        let Content::EmptyDir(dir) = &volume.content else { continue };
        let name = &volume.name;
        match &*dir.medium {
            "Memory" => in_memory(run, volume, dir, *memory_limit),
            "" if run.is_strict() && volume.mounted && size_limit(dir).is_none() && !*disk_is_bounded => {
                let message = format!("volume {name:?} has no sizeLimit, so it can fill the node's disk");
                run.report(
                    Severity::Advice,
                    volume.source_pointer(""),
                    message,
                    "set sizeLimit, or an ephemeral-storage limit",
                );
            }
            "" | "HugePages" => {}
            sized if sized.starts_with("HugePages-") => {}
            _ => {
                let message =
                    format!("volume {name:?}: the kubelet knows no medium {:?}, so the Pod never starts", dir.medium);
                run.report(
                    Severity::Fault,
                    volume.source_pointer("/medium"),
                    message,
                    "write Memory or HugePages, or leave it out for disk",
                );
            }
        }
    }
}

fn size_limit(dir: &EmptyDir<'_>) -> Option<f64> {
    dir.size_limit.as_ref()?.limit()
}

fn in_memory(run: &mut Run, volume: &Volume<'_>, dir: &EmptyDir<'_>, memory_limit: Option<f64>) {
    let name = &volume.name;
    let mebibytes = |bytes: f64| (bytes / f64::from(1 << 20)).ceil();
    match (size_limit(dir), memory_limit) {
        (None, _) => {
            let message = format!("volume {name:?} is in memory and has no sizeLimit");
            run.report(
                Severity::Fault,
                volume.source_pointer("/medium"),
                message,
                "its files count as the Pod's memory: set sizeLimit",
            );
        }
        (Some(size), Some(limit)) if size > limit => {
            let (size, limit) = (mebibytes(size), mebibytes(limit));
            let message = format!(
                "volume {name:?} is in memory, and its sizeLimit of {size}Mi is above the Pod's memory limit of {limit}Mi"
            );
            run.report(
                Severity::Fault,
                volume.source_pointer("/sizeLimit"),
                message,
                "lower sizeLimit, or raise the limit",
            );
        }
        _ => {}
    }
}

/// The Pod's own limit or else, if every container has one, the most that they can use at one time.
fn memory_limit(pod: &Pod<'_>) -> Option<f64> {
    let memory = |limits: &Limits<'_>| limits.memory.as_ref()?.limit();
    let of = |container: &Container<'_>| container.limits().and_then(memory);
    pod.limits.as_deref().and_then(memory).or_else(|| {
        let (mut running, mut peak) = (0.0, 0.0_f64);
        for container in pod.containers.iter().filter(|container| container.role != Role::Ephemeral) {
            // Where an init container has no limit, the others' still bound what they can write.
            let limit = if container.runs_once() { of(container).unwrap_or(0.0) } else { of(container)? };
            peak = peak.max(running + limit);
            running += if container.runs_once() { 0.0 } else { limit };
        }
        Some(peak).filter(|&peak| peak > 0.0)
    })
}
