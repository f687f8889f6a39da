use std::cell::LazyCell;

use super::Rule;
use crate::engine::Severity;
use crate::engine::model::Model;
use crate::engine::run::Run;
use crate::engine::view::{Container, Content, EmptyDir, Limits, Mounting, Pod, Quantity, Role, Volume};

pub const RULE: Rule = Rule {
    id: "empty-dir",
    summary: "an emptyDir without a bound, or with a misspelt medium",
    at_safe: "warn",
    at_strict: "deny; warn of one on disk",
    what: "Finds an emptyDir in memory with no `sizeLimit`, or with one above the Pod's memory limit, and a `medium` that \
        the kubelet does not know. One above the limits of only the containers that write to it is a warning. At \
        `strict` it also warns of one on disk that neither a `sizeLimit` nor an `ephemeral-storage` limit bounds.",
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
    let writers_limits = LazyCell::new(|| writers_limits(pod));
    for (index, volume) in pod.volumes.iter().enumerate() {
        let Content::EmptyDir(dir) = &volume.content else { continue };
        let name = &volume.name;
        match &*dir.medium {
            "Memory" => in_memory(run, volume, dir, *memory_limit, writers_limits[index]),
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

fn in_memory(run: &mut Run, volume: &Volume<'_>, dir: &EmptyDir<'_>, pod_limit: Option<f64>, writers_limit: f64) {
    let name = &volume.name;
    let Some(size) = size_limit(dir) else {
        let message = format!("volume {name:?} is in memory and has no sizeLimit");
        run.report(
            Severity::Fault,
            volume.source_pointer("/medium"),
            message,
            "its files count as the Pod's memory: set sizeLimit",
        );
        return;
    };
    let (severity, whose, limit) = match pod_limit {
        Some(limit) if size > limit => (Severity::Fault, "the Pod's", limit),
        // The Pod has the room, but a file counts against the container that wrote it.
        _ if size > writers_limit && writers_limit > 0.0 => (Severity::Risk, "its writers'", writers_limit),
        _ => return,
    };
    let [size, limit] = [size, limit].map(|bytes| (bytes / f64::from(1 << 20)).ceil());
    let message = format!(
        "volume {name:?} is in memory, and its sizeLimit of {size}Mi is above {whose} memory limit of {limit}Mi"
    );
    run.report(severity, volume.source_pointer("/sizeLimit"), message, "lower sizeLimit, or raise the limit");
}

fn memory(limits: &Limits<'_>) -> Option<f64> {
    limits.memory.as_ref()?.limit()
}

/// For each volume, the sum of the memory limits of the containers that can write to it.
fn writers_limits(pod: &Pod<'_>) -> Vec<f64> {
    let mut sums = vec![0.0; pod.volumes.len()];
    for it in pod.mounts().filter(Mounting::is_writable) {
        sums[it.volume_index] += it.container.limits().and_then(memory).unwrap_or(f64::INFINITY);
    }
    sums
}

/// The Pod's own limit or else, if every container has one, the most that they can use at one time.
fn memory_limit(pod: &Pod<'_>) -> Option<f64> {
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
