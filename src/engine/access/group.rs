//! Which fsGroup a Pod could be given, or the harm that any would do. It applies to every volume, and none can opt out.

use super::obstacles;
use crate::engine::model::{FileKind, Identity, Mode, Model, Rights, Switch};
use crate::engine::view::{ContainerIndex, Mounting, Volume, VolumeIndex, VolumeType};
use crate::engine::{Stage, annotations};

/// An fsGroup that can be added.
#[derive(Clone, Copy)]
pub struct Offer {
    pub group: i64,
    /// Where the value comes from, in words.
    pub origin: &'static str,
    /// A container that would lose its token if it switched user.
    pub assumes: Option<ContainerIndex>,
}

/// Why no fsGroup can be added.
#[derive(Clone, Copy)]
pub enum Blocker {
    OpenShift,
    Disk { volume: VolumeIndex },
    OwnerOnly { container: ContainerIndex, volume: VolumeIndex },
    TakesAway { container: ContainerIndex, volume: VolumeIndex },
    OutOfRange(i64),
    Unmapped(i64),
}

/// The fsGroup for the readers of the volumes in need, unless it would do harm.
pub fn offer(model: &Model<'_>, assume: bool, in_need: impl Iterator<Item = VolumeIndex>) -> Result<Offer, Blocker> {
    let pod = model.pod;
    if model.context.facts.openshift() || pod.annotations().any(|(key, _)| key.starts_with("openshift.io/")) {
        return Err(Blocker::OpenShift);
    }
    if let Some(volume) = pod.volumes.indices().find(|&volume| is_rewritten(&pod.volumes[volume])) {
        return Err(Blocker::Disk { volume });
    }
    if let Some((at, _)) = kept_owner_only(model, |kind| matches!(kind, FileKind::Plain | FileKind::Secret)) {
        return Err(Blocker::OwnerOnly { container: at.container_index, volume: at.volume_index });
    }
    let (group, origin) = choose(model, &obstacles::readers(model, in_need));
    if !model.context.policy.fs_group.allows(group) {
        return Err(Blocker::OutOfRange(group));
    }
    if pod.has_user_namespace && group > i64::from(u16::MAX) {
        return Err(Blocker::Unmapped(group));
    }

    let mut assumes = None;
    for at in pod.mounts() {
        let classes = model.listing(at.volume_index).classes_in(at.mount);
        let loses = |identity: Identity| {
            let rights = |class, fs_group| identity.rights(model.stat(class, fs_group));
            classes.iter().any(|&class| rights(class, None).without(rights(class, Some(group))) != Rights::NONE)
        };
        if classes.is_empty() {
            continue;
        }
        let process = model.process(at.container_index);
        let loses_later = process.after_switch().is_some_and(loses);
        if process.at_start().any(loses) || (loses_later && !assume) {
            return Err(Blocker::TakesAway { container: at.container_index, volume: at.volume_index });
        }
        assumes = assumes.or(loses_later.then_some(at.container_index));
    }
    Ok(Offer { group, origin, assumes })
}

fn choose(model: &Model<'_>, readers: &[ContainerIndex]) -> (i64, &'static str) {
    let policy = &model.context.policy.fs_group;
    let mut processes = readers.iter().map(|&reader| model.process(reader));
    let by_image = processes.clone().find_map(|process| match process.switch {
        Switch::ByImage(group) => Some(group),
        _ => None,
    });
    let first = processes.next().and_then(|process| process.group).filter(|&group| group > 0 && policy.allows(group));
    let shared = first.filter(|_| processes.all(|process| process.group == first));
    let declared = annotations::fs_group(model.pod).and_then(Result::ok);
    let candidates = [(declared, "the annotation's"), (by_image, "the image's group"), (shared, "the runAsGroup")];
    let found = candidates.into_iter().find_map(|(group, origin)| Some((group?, origin)));
    found.unwrap_or_else(|| (policy.default_group(), "the policy's default"))
}

/// Whether an fsGroup may make the kubelet change the group and mode of every file that the volume already holds.
/// A type that volwarden does not know might be a disk.
fn is_rewritten(volume: &Volume<'_>) -> bool {
    let untouched = matches!(volume.kind, Some(VolumeType::EmptyDir | VolumeType::HostPath | VolumeType::Nfs));
    !(untouched || volume.is_read_only() || volume.attached && !volume.mounted)
}

/// A mount through which a container that may be root has an owner-only file, and that file's mode.
pub fn kept_owner_only<'p>(model: &Model<'p>, counts: impl Fn(FileKind) -> bool) -> Option<(Mounting<'p>, Mode)> {
    model.pod.mounts().filter(|at| model.process(at.container_index).may_be_root()).find_map(|at| {
        let classes = model.listing(at.volume_index).classes_in(at.mount);
        classes.iter().find(|class| counts(class.kind) && class.mode.is_owner_only()).map(|class| (at, class.mode))
    })
}

impl Blocker {
    /// The end of a sentence that has just said that an fsGroup is needed.
    pub fn describe(&self, model: &Model<'_>) -> String {
        let volume_name = |volume: VolumeIndex| &model.pod.volumes[volume].name;
        match *self {
            Self::OpenShift => "which OpenShift assigns: use an SCC that sets one, or set it yourself".into(),
            Self::Disk { volume } => {
                format!(
                    "which would change every file on disk {:?}: set fsGroup yourself if that data can bear it",
                    volume_name(volume)
                )
            }
            Self::OwnerOnly { container, volume } => format!(
                "which would open the owner-only files of volume {:?} in container {:?}: set fsGroup yourself if they may be group-readable",
                volume_name(volume),
                model.container_name(container)
            ),
            Self::TakesAway { container, volume } => {
                let classes = &model.listing(volume).classes;
                let lost = match classes.iter().any(|class| class.kind == FileKind::Issued) {
                    true => "its token if it switches user: set runAsNonRoot: true on it".into(),
                    false => {
                        format!("rights to volume {:?}: give the group all that \"other\" has", volume_name(volume))
                    }
                };
                format!("which would cost container {:?} {lost}", model.container_name(container))
            }
            Self::OutOfRange(group) => {
                format!(
                    "and {group} is outside the policy's ranges: set one of {}",
                    model.context.policy.fs_group.describe_ranges()
                )
            }
            Self::Unmapped(group) => format!("and hostUsers: false does not map {group}: set one below 65536"),
        }
    }

    /// On OpenShift a template's Pods get their fsGroup later, so its absence is no ground for a denial yet.
    pub fn may_pass(&self, model: &Model<'_>) -> bool {
        model.context.facts.openshift() && model.context.stage != Stage::Pod
    }
}
