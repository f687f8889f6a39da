use std::cell::LazyCell;

use crate::engine::case::{About, Case};
use crate::engine::model::Model;
use crate::engine::phases::Check;
use crate::engine::run::Run;
use crate::engine::view::{
    Container, Content, EmptyDir, Indexed, Limits, Mounting, Pod, Quantity, Role, Volume, VolumeIndex,
};

pub const CHECK: Check = Check::Look(check);

const UNBOUNDED_DISK: Case = Case::advice("empty-dir/unbounded-disk");
const UNKNOWN_MEDIUM: Case = Case::fault("empty-dir/medium").denied_at_strict();
const UNBOUNDED_MEMORY: Case = Case::risk("empty-dir/unbounded-memory").denied_at_strict();
// One code for both, so that a higher limit, which may turn the first into the second, is no new finding.
const ABOVE_POD: Case = Case::risk("empty-dir/above-limit").denied_at_strict();
const ABOVE_WRITERS: Case = Case::risk(ABOVE_POD.code);
const INVALID_SIZE: Case = Case::fault("empty-dir/invalid-size").refused_by_api();
const TINY_SIZE: Case = Case::fault("empty-dir/tiny-size").denied_at_strict();

/// A block of a disk, or a page of memory.
const SMALLEST_FILE: f64 = 4096.0;

fn check(model: &Model<'_>, run: &mut Run<'_>) {
    let pod = model.pod;
    let memory_limit = LazyCell::new(|| memory_limit(pod));
    // The kubelet holds a Pod's emptyDirs to the sum of whatever storage limits its containers have.
    let storage_limit = |limits: &Limits<'_>| limits.ephemeral_storage.as_ref().and_then(Quantity::limit);
    let disk_is_bounded =
        LazyCell::new(|| pod.containers.iter().any(|container| container.limits().and_then(storage_limit).is_some()));
    let writers_limits = LazyCell::new(|| writers_limits(pod));
    for (index, volume) in pod.volumes.indexed() {
        let Content::EmptyDir(dir) = &volume.content else { continue };
        let name = &volume.name;
        if misspelt_size(run, volume, dir) {
            continue;
        }
        match &*dir.medium {
            "Memory" => in_memory(run, volume, dir, *memory_limit, writers_limits[index]),
            "" if run.pass.is_strict && volume.mounted && size_limit(dir).is_none() && !*disk_is_bounded => {
                let message = format!("volume {name:?} has no sizeLimit, so it can fill the node's disk");
                run.report(
                    UNBOUNDED_DISK,
                    About::volume(volume),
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
                    UNKNOWN_MEDIUM,
                    About::volume(volume),
                    volume.source_pointer("/medium"),
                    message,
                    "write Memory or HugePages, or leave it out for disk",
                );
            }
        }
    }
}

/// Reports a `sizeLimit` that is not the size that it looks like, and says whether it did.
fn misspelt_size(run: &mut Run<'_>, volume: &Volume<'_>, dir: &EmptyDir<'_>) -> bool {
    let Some(size) = &dir.size_limit else { return false };
    let (case, wrong) = match size.amount() {
        None => (INVALID_SIZE, "is not a quantity"),
        Some(bytes) if bytes < 0.0 => (INVALID_SIZE, "is negative"),
        // The API server rewrites `1000m` as `1`.
        Some(bytes) if bytes > 0.0 && size.0.ends_with('m') => (TINY_SIZE, "is in thousandths of a byte"),
        Some(bytes) if bytes > 0.0 && bytes < SMALLEST_FILE => (TINY_SIZE, "is in bytes, and too few for one file"),
        Some(_) => return false,
    };
    let message = format!("volume {:?}: sizeLimit {:?} {wrong}", volume.name, size.0);
    let help = "write a number and Ki, Mi or Gi, such as 64Mi";
    run.report(case, About::name(&volume.name), volume.source_pointer("/sizeLimit"), message, help);
    true
}

fn size_limit(dir: &EmptyDir<'_>) -> Option<f64> {
    dir.size_limit.as_ref()?.limit()
}

fn in_memory(run: &mut Run<'_>, volume: &Volume<'_>, dir: &EmptyDir<'_>, pod_limit: Option<f64>, writers_limit: f64) {
    let name = &volume.name;
    let Some(size) = size_limit(dir) else {
        let message = format!("volume {name:?} is in memory and has no sizeLimit");
        run.report(
            UNBOUNDED_MEMORY,
            About::volume(volume),
            volume.source_pointer("/medium"),
            message,
            "its files count as the Pod's memory: set sizeLimit",
        );
        return;
    };
    let (case, whose, limit) = match pod_limit {
        Some(limit) if size > limit => (ABOVE_POD, "the Pod's", limit),
        // The Pod has the room, but a file counts against the container that wrote it.
        _ if size > writers_limit && writers_limit > 0.0 => (ABOVE_WRITERS, "its writers'", writers_limit),
        _ => return,
    };
    let [size, limit] = [size, limit].map(|bytes| (bytes / f64::from(1 << 20)).ceil());
    let message = format!(
        "volume {name:?} is in memory, and its sizeLimit of {size}Mi is above {whose} memory limit of {limit}Mi"
    );
    run.report(
        case,
        About::volume(volume),
        volume.source_pointer("/sizeLimit"),
        message,
        "lower sizeLimit, or raise the limit",
    );
}

fn memory(limits: &Limits<'_>) -> Option<f64> {
    limits.memory.as_ref()?.limit()
}

/// For each volume, the sum of the memory limits of the containers that can write to it.
fn writers_limits(pod: &Pod<'_>) -> Indexed<VolumeIndex, f64> {
    let mut sums = pod.volumes.map(|_| 0.0);
    for mounting in pod.mounts().filter(Mounting::is_writable) {
        sums[mounting.volume_index] += mounting.container.limits().and_then(memory).unwrap_or(f64::INFINITY);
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
        (peak > 0.0).then_some(peak)
    })
}
