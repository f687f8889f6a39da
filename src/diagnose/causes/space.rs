//! A volume that has no more room.

use super::output::Clue;
use crate::diagnose::cause::{Cause, Certainty, Code};
use crate::diagnose::scene::{Scene, Suspect};
use crate::diagnose::spec;
use crate::engine::explain::MountFiles;
use crate::engine::path;

const DISK_CURE: &str = "raise its sizeLimit, make the program write less there, or use an ephemeral claim";

fn size_limit<'s>(scene: &Scene<'s>, volume: &str) -> Option<&'s str> {
    Some(&scene.volume(volume)?.empty_dir.as_ref()?.size_limit.as_ref()?.0)
}

fn is_in_memory(scene: &Scene<'_>, volume: &str) -> bool {
    scene.volume(volume).and_then(|volume| volume.empty_dir.as_ref()?.medium.as_deref()) == Some("Memory")
}

pub fn eviction(scene: &Scene<'_>, reason: &str) -> Option<Cause> {
    let mut scratch =
        spec::volumes(&scene.case.pod).filter(|volume| volume.empty_dir.is_some()).map(|volume| &volume.name);
    let cause = if reason.contains("EmptyDir volume") {
        let name = scratch.find(|name| reason.contains(&format!("volume {name:?}")))?;
        let limit = size_limit(scene, name).unwrap_or_default();
        let message =
            format!("{} grew past its sizeLimit of {limit}, so the kubelet evicted the Pod", scene.describe(name));
        Cause::new(Code::Evicted, message, DISK_CURE).in_volume(name)
    } else if reason.contains("Pod ephemeral local storage") || reason.contains("resource: ephemeral-storage") {
        let name = scratch.find(|name| !is_in_memory(scene, name))?;
        let message = format!("it was evicted for its use of the node's disk, which counts {}", scene.describe(name));
        let cure = "raise its ephemeral-storage request and limit, or move what grows to a claim";
        Cause::new(Code::Evicted, message, cure).in_volume(name).at_most(Certainty::Likely)
    } else {
        return None;
    };
    Some(cause.or_said_by("the kubelet", reason))
}

/// Their files count as the container's memory, and outlast its restart.
pub fn memory_volumes(suspect: Suspect<'_>) -> Vec<Cause> {
    let cause = |mount: &MountFiles| {
        let message =
            format!("the files of {} are in memory, and count towards the limit of {}", mount.title(), suspect.title());
        let cure = "give it a sizeLimit well below the memory limit, or remove medium: Memory";
        Cause::new(Code::VolumeFull, message, cure).in_volume(&mount.volume).at_most(Certainty::Possible)
    };
    suspect.mounts().filter(|mount| is_in_memory(suspect.scene, &mount.volume)).map(cause).collect()
}

pub fn full(clue: &Clue<'_>) -> Option<Cause> {
    let Clue { suspect, .. } = *clue;
    if clue.mount.is_none() && clue.path.is_some_and(|file| path::within(file, "/dev/shm").is_some()) {
        let message = format!("{} has filled /dev/shm, which holds 64 MiB", suspect.title());
        return Some(Cause::new(
            Code::VolumeFull,
            message,
            "mount an emptyDir with medium: Memory and a sizeLimit there",
        ));
    }
    let mount = clue.mount_or_guess(|mount| !mount.read_only)?;
    let (scene, name) = (suspect.scene, &mount.volume);
    let title = scene.describe(name);
    let (message, cure) = match &*mount.r#type {
        "emptyDir" if is_in_memory(scene, name) => {
            let size =
                size_limit(scene, name).map_or("the memory limit".into(), |limit| format!("its sizeLimit of {limit}"));
            (format!("{title} is full, at {size}"), "raise that, or make the program write less there")
        }
        "emptyDir" | "hostPath" => {
            (format!("the node's disk under {title} is full"), "free space on the node, or use a claim")
        }
        _ => (
            format!("{title} is full"),
            "raise the claim's resources.requests.storage, if its class can expand, or remove files",
        ),
    };
    Some(Cause::new(Code::VolumeFull, message, cure).in_volume(name))
}
