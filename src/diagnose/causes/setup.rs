//! A volume that cannot be attached to the node, or that the kubelet cannot set up.

use std::collections::HashSet;

use super::{claims, findings};
use crate::diagnose::cause::{Cause, Certainty, Code};
use crate::diagnose::fetch::Event;
use crate::diagnose::scene::Scene;
use crate::engine::{Quoted, Severity};

/// The kubelet's words, what they mean for the volume, and the cure.
const MOUNT_FAILURES: [(&[&str], &str, &str); 7] = [
    (
        &["unknown storage medium"],
        "has a medium that the kubelet does not know",
        "write medium: Memory, with a capital, or leave it out",
    ),
    (
        &["not found in the list of registered CSI drivers"],
        "needs a CSI driver that does not run on the node",
        "install the driver, or let its DaemonSet run on that node",
    ),
    (
        &["no volume plugin matched", "plugin has been disabled"],
        "is of a type that this kubelet no longer has",
        "use a claim on the type's CSI driver; `volwarden rules volume-type` lists the replacements",
    ),
    (
        &["bad option", "helper program"],
        "needs a mount program that the node lacks, or has a wrong mount option",
        "install that file system's tools on the node, or correct mountOptions",
    ),
    (
        &["NewMounter initialization failed"],
        "is a local disk whose path is not on the node",
        "make the folder or mount the disk there, or correct the PersistentVolume's path and nodeAffinity",
    ),
    (&["access denied by server"], "is on a server that refuses the node", "export that path to the node's address"),
    (
        &["non-existent", "\" not found"],
        "waited for an object or a key that was missing",
        "if it is there now, wait: the kubelet tries again within about two minutes",
    ),
];

/// The latest word on each volume.
pub fn failures(scene: &Scene<'_>) -> Vec<Cause> {
    let mut settled = HashSet::new();
    let mut causes = Vec::new();
    for event in &scene.case.events {
        let Some(named) = event.message.split("for volume \"").nth(1).and_then(|rest| rest.split('"').next()) else {
            continue;
        };
        let is_attachment = event.reason.ends_with("AttachVolume");
        if !settled.insert((named, is_attachment)) {
            continue;
        }
        let volume = claims::volume_named(scene, named);
        let title = volume.map_or_else(|| format!("PersistentVolume {:?}", Quoted(named)), |name| scene.describe(name));
        let cause = match &*event.reason {
            "FailedAttachVolume" => attach_failure(&title, event),
            "FailedMount" | "FailedMapVolume" => mount_failure(scene, volume, &title, event),
            "VolumePermissionChangeInProgress" => Cause::new(
                Code::MountFailed,
                format!("the kubelet is giving every file of {title} to the fsGroup"),
                "wait; set fsGroupChangePolicy: OnRootMismatch, so that later starts skip it",
            ),
            _ => continue,
        };
        let speaker = if is_attachment { "the controller" } else { "the kubelet" };
        causes.push(Cause { volume: volume.map(str::to_owned), ..cause.or_said_by(speaker, &event.message) });
    }
    if causes.is_empty() {
        causes.extend(unexplained(scene));
    }
    causes
}

fn attach_failure(title: &str, event: &Event) -> Cause {
    if !event.message.contains("Multi-Attach") {
        let cure = "see that its CSI driver runs, and that the disk exists in the node's zone";
        return Cause::new(Code::AttachFailed, format!("{title} cannot be attached to the node"), cure);
    }
    let (holder, first_step) = match event.message.split("used by pod(s) ").nth(1) {
        Some(pods) => (format!(", for Pod {:?}", Quoted(pods)), "end that Pod"),
        None => (String::new(), "wait until it is detached there, which takes 6 minutes if that node is down"),
    };
    Cause::new(
        Code::ClaimInUse,
        format!("Multi-Attach: {title} is ReadWriteOnce, and is attached to another node{holder}"),
        format!(
            "{first_step}; in a Deployment, keep one replica and set strategy.type: Recreate, or use a StatefulSet"
        ),
    )
}

fn mount_failure(scene: &Scene<'_>, volume: Option<&str>, title: &str, event: &Event) -> Cause {
    if let Some(host) = volume.and_then(|name| scene.volume(name)?.host_path.as_ref()) {
        let wanted = host.type_.as_deref().unwrap_or_default();
        let (what, other_way) = match wanted {
            "Directory" => ("a folder", "set type: DirectoryOrCreate"),
            "DirectoryOrCreate" => ("a folder, and cannot be made one,", "correct the type"),
            "File" => ("a file", "set type: FileOrCreate"),
            "FileOrCreate" => ("a file, and cannot be made one,", "make its parent folder"),
            "Socket" => ("a socket", "run the Pod only on nodes whose software has that socket"),
            _ => ("such a device", "run the Pod only on nodes that have it"),
        };
        let message = format!("{title} has type {wanted}, but that path is not {what} on the node");
        return Cause::new(Code::HostPathType, message, format!("correct the path, or {other_way}"));
    }
    let known = MOUNT_FAILURES.iter().find(|(phrases, ..)| phrases.iter().any(|phrase| event.message.contains(phrase)));
    let (what, cure) = known.map_or(
        ("cannot be mounted", "mend what the kubelet names; the storage driver's log on that node may say more"),
        |(_, what, cure)| (*what, *cure),
    );
    Cause::new(Code::MountFailed, format!("{title} {what}"), cure)
}

/// Where no event gives a reason: what a rule foresees, and the kubelet's word that it has waited in vain.
fn unexplained(scene: &Scene<'_>) -> Vec<Cause> {
    const CURE: &str = "read the log of the storage driver on that node; a large disk with an fsGroup needs \
        fsGroupChangePolicy: OnRootMismatch";
    let mut causes = findings::from(scene, Severity::Risk, Certainty::Likely);
    causes.retain(|cause| cause.code == Code::MountFailed);
    if let Some(event) = scene.case.events.iter().find(|event| event.message.starts_with("Unable to attach or mount")) {
        let vague = Cause::new(Code::MountFailed, "the kubelet cannot set up its volumes", CURE);
        causes.push(vague.at_most(Certainty::Likely).or_said_by("the kubelet", &event.message));
    }
    causes
}
