//! The fsGroup that a Pod gets only while its disks are new. Later Pods lack it, so nothing else may rely on it.

use super::{Plan, group};
use crate::engine::RuleId;
use crate::engine::model::Model;
use crate::engine::model::disk::{Disk, Newness};
use crate::engine::model::writing::ByVolume;
use crate::engine::run::Run;
use crate::engine::view::{ContainerIndex, Mounting};

#[derive(Clone, Copy)]
pub struct NewDiskGroup {
    pub group: i64,
    /// That of the least certain disk.
    pub newness: Newness,
}

/// `claims` are the writable mounts of all the Pod's claims.
pub fn group(model: &Model<'_>, plan: &Plan<'_>, run: &Run<'_>, claims: &ByVolume<'_>) -> Option<NewDiskGroup> {
    // A template or a file would keep the fsGroup for good.
    if !run.pass.is_incoming_pod || !run.may_fix() || !run.pass.permit(RuleId::FsGroup).may_fix() {
        return None;
    }
    if claims.all().iter().any(|at| model.process(at.container_index).may_be_root()) {
        return None;
    }
    let group = common_group(model, claims.all())?;
    if !plan.has_room_for(model, group) {
        return None;
    }
    let mut newness = Newness::Proved;
    for volume in model.pod.volumes.iter().filter(|volume| group::is_rewritten(volume)) {
        newness = newness.min(Disk::of(model, volume)?.newness(model)?);
    }
    (newness == Newness::Proved || run.permit().may_assume()).then_some(NewDiskGroup { group, newness })
}

fn common_group(model: &Model<'_>, mounts: &[Mounting<'_>]) -> Option<i64> {
    let mut groups = mounts.iter().map(|at| primary_group(model, at.container_index));
    let first = groups.next()??;
    groups.all(|group| group == Some(first)).then_some(first)
}

/// The group that the container's next Pod has too, whichever runtime starts it.
fn primary_group(model: &Model<'_>, index: ContainerIndex) -> Option<i64> {
    model.pod.security_of(&model.pod.containers[index], |security| security.run_as_group).or_else(|| {
        let start = model.sight(index)?.start.as_ref()?;
        start.other_group.is_none().then_some(start.group)
    })
}
