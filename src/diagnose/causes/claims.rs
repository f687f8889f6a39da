//! A claim that has no disk, or whose disk the Pod cannot get to.

use k8s_openapi::api::storage::v1::StorageClass;
use kube::ResourceExt;

use super::missing::nearest_first;
use crate::diagnose::cause::{Cause, Certainty, Code};
use crate::diagnose::fetch::{Answer, Claim};
use crate::diagnose::scene::Scene;
use crate::diagnose::spec;
use crate::engine::Quoted;

/// The scheduler's words for nodes that a disk rules out, what they mean, and the cure.
const OUT_OF_REACH: [(&[&str], Code, &str, &str); 5] = [
    (
        &["ReadWriteOncePod"],
        Code::ClaimInUse,
        "is ReadWriteOncePod, and another Pod has it",
        "end that Pod; in a Deployment, keep one replica and set strategy.type: Recreate",
    ),
    (
        &["volume node affinity conflict", "PersistentVolume's node affinity", "no available volume zone"],
        Code::ClaimOutOfReach,
        "is bound to a disk in a zone or on a node where the Pod cannot run",
        "make room there, or let the Pod's selector and tolerations allow it: see `kubectl describe pv`",
    ),
    (
        &["didn't find available persistent volumes"],
        Code::UnboundClaim,
        "is unbound, and no PersistentVolume on a node that fits can be bound to it",
        "create a PersistentVolume with its class, size and access mode, or give it a class that makes disks",
    ),
    (
        &["exceed max volume count"],
        Code::ClaimOutOfReach,
        "cannot be attached, as the nodes that fit have as many disks as they can take",
        "add a node, or move Pods with disks away",
    ),
    (
        &["not have enough free storage"],
        Code::UnboundClaim,
        "is unbound, as no node that fits has room for a disk of its size",
        "ask for less storage, or add capacity",
    ),
];

/// Each volume that has a claim, with the claim's name.
fn claims<'s>(scene: &Scene<'s>) -> impl Iterator<Item = (&'s str, String)> {
    let pod = &scene.case.pod;
    spec::volumes(pod).filter_map(move |volume| Some((volume.name.as_str(), spec::claim_name(pod, volume)?)))
}

/// `said` is the scheduler's message, which stands in for a claim that the caller may not read.
pub fn unusable(scene: &Scene<'_>, said: &str) -> Vec<Cause> {
    let of_claim = |(volume, name): (&str, String)| {
        let title = format!("claim {:?} of volume {volume:?}", Quoted(&name));
        let absent = || {
            let cure = format!("create it in namespace {}, or correct claimName", scene.case.namespace);
            Cause::new(Code::MissingClaim, format!("{title} does not exist"), cure)
        };
        let cause = match scene.case.references.claims.get(&name)? {
            Answer::Found(claim) => unready(scene, &title, claim, said)?,
            Answer::Absent => absent(),
            Answer::Forbidden if said.contains(&format!("{name:?} not found")) => absent(),
            Answer::Forbidden if said.contains("unbound immediate") => {
                let cure = "`kubectl describe pvc` shows what it waits for";
                Cause::new(Code::UnboundClaim, format!("{title} is unbound"), cure).at_most(Certainty::Likely)
            }
            Answer::Forbidden => return None,
        };
        Some(cause.in_volume(volume))
    };
    claims(scene).filter_map(of_claim).collect()
}

fn unready(scene: &Scene<'_>, title: &str, claim: &Claim, said: &str) -> Option<Cause> {
    if claim.object.metadata.deletion_timestamp.is_some() {
        let cure = "end the Pods that still use it, so that it can go, and then create it again";
        return Some(Cause::new(Code::MissingClaim, format!("{title} is being deleted"), cure));
    }
    if claim.is_bound() {
        return None;
    }
    let unbound = |why: String, cure: String| {
        Cause::new(Code::UnboundClaim, format!("{title} is unbound (Pending): {why}"), cure)
    };
    let spec = claim.object.spec.as_ref()?;
    let warning = claim.events.iter().find(|event| event.reason.contains("Fail") || event.reason == "VolumeMismatch");
    let classes = scene.case.references.classes.as_deref();
    let class_name = spec.storage_class_name.as_deref().unwrap_or_default();
    let class = classes.into_iter().flatten().find(|class| class.name_any() == class_name);
    let cause = match (&spec.volume_name, class, classes) {
        (Some(volume), ..) => unbound(
            format!("it names PersistentVolume {:?}, which is absent, taken or does not fit", Quoted(volume)),
            "compare the two's class, size and access modes; clear the claimRef of a Released volume".into(),
        ),
        _ if class_name.is_empty() => unbound(
            "it has no StorageClass, and no PersistentVolume fits it".into(),
            "create it again with a storageClassName, mark a class as the default, or create a PersistentVolume".into(),
        ),
        (None, None, Some(classes)) => {
            let names = classes.iter().filter_map(|class| class.metadata.name.as_deref());
            unbound(
                format!("StorageClass {:?} does not exist", Quoted(class_name)),
                format!(
                    "create the class, or the claim again with another; the cluster has {}",
                    nearest_first(names, class_name)
                ),
            )
        }
        (None, Some(class), _) if warning.is_none() && waits_for_scheduler(scene, claim, class) => return None,
        (None, Some(class), _) if class.provisioner == "kubernetes.io/no-provisioner" => unbound(
            format!("StorageClass {:?} makes no disks, and no PersistentVolume fits", Quoted(class_name)),
            "create a PersistentVolume with that class, and the claim's size and access mode".into(),
        ),
        (None, Some(class), _) => unbound(
            format!(
                "provisioner {:?} of StorageClass {:?} has made no disk",
                Quoted(&class.provisioner),
                Quoted(class_name)
            ),
            "see that this provisioner is installed and running, and read its log".into(),
        ),
        (None, None, None) if warning.is_some() || said.contains("unbound immediate") => unbound(
            format!("StorageClass {:?} has given it no disk", Quoted(class_name)),
            "see that the class exists, and that its provisioner runs".into(),
        ),
        (None, None, None) => return None,
    };
    Some(match warning {
        Some(event) => cause.or_said_by("the claim's event", &event.message),
        None => cause,
    })
}

/// Such a claim is meant to be unbound until its Pod has a node.
fn waits_for_scheduler(scene: &Scene<'_>, claim: &Claim, class: &StorageClass) -> bool {
    let has_node = scene.case.pod.spec.as_ref().is_some_and(|spec| spec.node_name.is_some())
        || claim.object.annotations().contains_key("volume.kubernetes.io/selected-node");
    class.volume_binding_mode.as_deref() == Some("WaitForFirstConsumer") && !has_node
}

/// The scheduler does not say which claim it means.
pub fn out_of_reach(scene: &Scene<'_>, said: &str) -> Option<Cause> {
    let (_, code, what, cure) =
        OUT_OF_REACH.iter().find(|(phrases, ..)| phrases.iter().any(|phrase| said.contains(phrase)))?;
    Some(match &claims(scene).collect::<Vec<_>>()[..] {
        [(volume, name)] => Cause::new(*code, format!("claim {:?} {what}", Quoted(name)), *cure).in_volume(volume),
        _ => Cause::new(*code, format!("one of its claims {what}"), *cure),
    })
}

/// The Pod's volume that an event means, which names a claim's by its PersistentVolume.
pub fn volume_named<'s>(scene: &Scene<'s>, name: &str) -> Option<&'s str> {
    let is_bound_to_it = |claim: &str| {
        let claim = scene.case.references.claims.get(claim).and_then(Answer::found);
        claim.and_then(|claim| claim.object.spec.as_ref()?.volume_name.as_deref()) == Some(name)
    };
    let by_claim = claims(scene).find(|(_, claim)| is_bound_to_it(claim)).map(|(volume, _)| volume);
    by_claim.or_else(|| Some(scene.volume(name)?.name.as_str()))
}
