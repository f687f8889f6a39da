//! Which fsGroup a Pod could be given, or the harm that any would do. It applies to every volume, and none can opt out.

use std::cmp::Reverse;

use super::keys::Keys;
use crate::engine::annotations;
use crate::engine::case::{About, Case};
use crate::engine::facts::image::TokenSign;
use crate::engine::model::api_token::ApiVolume;
use crate::engine::model::{Class, FileKind, Identity, Mode, Model, Progress, Rights, Switch, User, Witness};
use crate::engine::pass::Pass;
use crate::engine::view::{ContainerIndex, Content, Indexed, Mounting, Volume, VolumeIndex, VolumeType};

/// The fsGroup that suits some readers.
#[derive(Clone, Copy)]
pub struct Offer {
    pub group: i64,
    /// Where the value comes from, in words.
    pub origin: &'static str,
    pub blocker: Option<Blocker>,
}

/// Why it cannot be added.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Blocker {
    OpenShift,
    Disk(VolumeIndex),
    /// The volume has a field that volwarden does not know, or a mode that an fsGroup would override.
    Opaque(VolumeIndex),
    OwnerOnly {
        container: ContainerIndex,
        volume: VolumeIndex,
    },
    OutOfRange,
    Unmapped,
    TakesAway {
        container: ContainerIndex,
        volume: VolumeIndex,
    },
    /// The same, but only if the container switches user and then reads that volume. An assumed fix may risk it.
    MayTakeAway {
        container: ContainerIndex,
        volume: VolumeIndex,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Disks {
    MayHoldData,
    AreNew,
}

impl Offer {
    /// A finding that this fsGroup would have cured, as what blocks the fsGroup leaves it.
    pub fn qualify(&self, model: &Model<'_>, pass: &Pass<'_>, case: Case, about: About) -> (Case, About) {
        match self.blocker {
            // A template's Pods get their fsGroup from OpenShift.
            Some(Blocker::OpenShift) if model.context.facts.openshift() && !pass.is_incoming_pod => {
                (case.as_advice(), about)
            }
            Some(Blocker::Opaque(volume)) if model.pod.volumes[volume].is_opaque() => (case.never_denied(), about),
            Some(
                Blocker::OwnerOnly { container, .. }
                | Blocker::TakesAway { container, .. }
                | Blocker::MayTakeAway { container, .. },
            ) => (case, about.by_images(model.process(container).image)),
            _ => (case, about),
        }
    }

    pub fn new(model: &Model<'_>, keys: &Keys<'_>, readers: &Indexed<ContainerIndex, bool>) -> Self {
        let (group, origin) = choose(model, readers);
        Self { group, origin, blocker: blocker(model, keys, group, Disks::MayHoldData) }
    }

    /// Whether all that stands in its way is that a user other than root might use sudo.
    pub fn fears_only_sudo(&self, model: &Model<'_>) -> bool {
        let Some(Blocker::MayTakeAway { container, .. }) = self.blocker else { return false };
        let process = model.process(container);
        !process.may_be_root() && process.switch == Switch::Possible
    }

    pub fn can_be_taken(&self, model: &Model<'_>, may_assume: bool) -> bool {
        match self.blocker {
            None => true,
            Some(Blocker::MayTakeAway { container, .. }) => {
                may_assume && model.process(container).image != Progress::Awaited
            }
            Some(_) => false,
        }
    }
}

fn choose(model: &Model<'_>, readers: &Indexed<ContainerIndex, bool>) -> (i64, &'static str) {
    if let Some(Ok(declared)) = annotations::fs_group(model.pod) {
        return (declared, "the annotation's");
    }
    let readers = readers.indices().filter(|&container| readers[container]);
    for reader in readers.clone() {
        if let Switch::To { group, .. } = model.process(reader).switch {
            return (group, "the image's group");
        }
    }
    // Root needs no group. Root's group is never chosen, since every container would get it.
    let policy = &model.context.policy.fs_group;
    let mut others = readers.filter(|&reader| model.process(reader).user != User::Id(0));
    if let Some(first) = others.next()
        && let Some(group) = model.process(first).group
        && group > 0
        && policy.allows(group)
        && others.all(|reader| model.process(reader).group == Some(group))
    {
        let is_given = model.pod.security_of(&model.pod.containers[first], |security| security.run_as_group).is_some();
        return (group, if is_given { "the runAsGroup" } else { "the image's group" });
    }
    (policy.default_group(), "the policy's default")
}

pub fn blocker(model: &Model<'_>, keys: &Keys<'_>, group: i64, disks: Disks) -> Option<Blocker> {
    let pod = model.pod;
    if model.context.facts.openshift() || pod.annotations().any(|(key, _)| key.starts_with("openshift.io/")) {
        return Some(Blocker::OpenShift);
    }
    if let Some((volume, _)) = pod.volumes.indexed().find(|(_, volume)| is_unforeseeable(volume)) {
        return Some(Blocker::Opaque(volume));
    }
    if disks == Disks::MayHoldData
        && let Some((volume, _)) = pod.volumes.indexed().find(|(_, volume)| is_rewritten(volume))
    {
        return Some(Blocker::Disk(volume));
    }
    let kept = kept_owner_only(model, keys, |kind| kind != FileKind::Issued);
    if let Some((container, volume)) = kept.map(|(at, _)| (at.container_index, at.volume_index)).or(keys.first_sealed())
    {
        return Some(Blocker::OwnerOnly { container, volume });
    }
    if !model.context.policy.fs_group.allows(group) {
        return Some(Blocker::OutOfRange);
    }
    if pod.has_user_namespace && group > i64::from(u16::MAX) {
        return Some(Blocker::Unmapped);
    }
    loss(model, group)
}

/// A right that some container has without an fsGroup, and would lose with this one.
fn loss(model: &Model<'_>, group: i64) -> Option<Blocker> {
    let api_volume = ApiVolume::find(model.pod).map(|api| api.volume);
    let mut possible = Vec::new();
    for at in model.pod.mounts() {
        let classes = model.listing(at.volume_index).classes_in(at.mount);
        let stays_open = |&class: &Class| model.stat(class, Some(group)).mode.treats_all_alike();
        if classes.iter().all(stays_open) {
            continue;
        }
        let loses = |identity: Identity| {
            let rights = |class, fs_group| identity.rights(model.stat(class, fs_group));
            classes.iter().any(|&class| rights(class, None).without(rights(class, Some(group))) != Rights::NONE)
        };
        let (container, volume) = (at.container_index, at.volume_index);
        let process = model.process(container);
        if process.at_start().any(loses) {
            return Some(Blocker::TakesAway { container, volume });
        }
        if !process.after_switch().is_some_and(loses) {
            continue;
        }
        let does_switch = matches!(process.switch, Switch::To { witness: Witness::Policy | Witness::Image, .. });
        let names_token = || model.sight(container).is_some_and(|sight| sight.token == TokenSign::Named);
        if does_switch && (Some(volume) != api_volume || names_token()) {
            return Some(Blocker::TakesAway { container, volume });
        }
        possible.push((container, volume));
    }
    // The one to name is the one that holds the fsGroup back most often.
    let weight = |&(container, _): &(ContainerIndex, VolumeIndex)| {
        let process = model.process(container);
        Reverse((process.may_be_root(), process.image == Progress::Awaited))
    };
    possible.into_iter().min_by_key(weight).map(|(container, volume)| Blocker::MayTakeAway { container, volume })
}

fn is_unforeseeable(volume: &Volume<'_>) -> bool {
    let has_own_mode = matches!(&volume.content, Content::EmptyDir(dir) if dir.mode.is_some());
    volume.mounted && (volume.is_opaque() || has_own_mode)
}

/// Whether an fsGroup may make the kubelet change the group and mode of every file that the volume already holds.
/// A type that volwarden does not know might be a disk.
pub fn is_rewritten(volume: &Volume<'_>) -> bool {
    let is_no_disk = matches!(volume.kind, Some(VolumeType::EmptyDir | VolumeType::HostPath | VolumeType::Nfs));
    let is_block_device = volume.attached && !volume.mounted;
    !is_no_disk && !volume.is_read_only() && !is_block_device
}

/// A mount through which a container may be reading an owner-only file, and that file's mode.
/// Programs such as ssh refuse such a file once an fsGroup has opened it.
pub fn kept_owner_only<'p>(
    model: &Model<'p>,
    keys: &Keys<'_>,
    counts: impl Fn(FileKind) -> bool,
) -> Option<(Mounting<'p>, Mode)> {
    for at in model.pod.mounts() {
        for &class in model.listing(at.volume_index).classes_in(at.mount).iter().filter(|class| counts(class.kind)) {
            let file = model.stat(class, None);
            if !file.mode.is_owner_only() || keys.wants_group(&at) {
                continue;
            }
            let process = model.process(at.container_index);
            let may_own = process.user == User::Id(file.owner) || (process.user == User::NonRoot && file.owner != 0);
            if process.may_be_root() || may_own {
                return Some((at, file.mode));
            }
        }
    }
    None
}
