//! What stands in the way of closing a volume's secret files: each reader that might then be locked out.
//!
//! A file's readers are the containers that mount it and, because a copy inherits the mode,
//! those that share a writable volume with one of them.

use super::shares::Shares;
use crate::engine::model::{Class, Identity, Model, Process, Rights, Switch};
use crate::engine::view::{ContainerIndex, Indexed, Mounting, VolumeIndex, VolumeType};

/// A loss that follows from the Pod as it is written. Each names a container.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Certain {
    NeedsFsGroup(ContainerIndex),
    /// It may run a file that its group may not.
    LosesExecute(ContainerIndex),
}

/// A loss that depends on what a process does, and which `strict` assumes away.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Possible {
    MaySwitch(ContainerIndex),
    EndsInOtherGroup {
        container: ContainerIndex,
        group: i64,
    },
    /// It can write to a volume whose readers the Pod does not show.
    CopyMayLeave {
        container: ContainerIndex,
        volume: VolumeIndex,
    },
    /// It can give a copy in a shared volume to another owner and group.
    CopyMayChangeHands {
        container: ContainerIndex,
        volume: VolumeIndex,
    },
}

/// The first obstacle of each sort.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Obstacles {
    pub certain: Option<Certain>,
    pub possible: Option<Possible>,
}

impl Obstacles {
    pub fn allow_closing(self, assume: bool) -> bool {
        self.certain.is_none() && self.tolerated(assume)
    }

    /// Whether only the lack of an fsGroup stands in the way.
    pub fn await_group(self, assume: bool) -> bool {
        matches!(self.certain, Some(Certain::NeedsFsGroup(_))) && self.tolerated(assume)
    }

    /// Whether the level would close the files despite the possible losses.
    pub fn tolerated(self, assume: bool) -> bool {
        self.possible.is_none() || assume
    }

    /// Takes on what it lacks, and tells whether that changed it.
    fn absorb(&mut self, other: Self) -> bool {
        let before = *self;
        *self = Self { certain: self.certain.or(other.certain), possible: self.possible.or(other.possible) };
        *self != before
    }

    /// `loses` gives the rights that an identity would lose.
    fn of(
        container: ContainerIndex,
        process: &Process,
        fs_group: Option<i64>,
        loses: impl Fn(Identity) -> Rights,
    ) -> Self {
        let mut lost = process.at_start().map(&loses).fold(Rights::NONE, Rights::with);
        let mut possible = None;
        let lost_later = process.after_switch().map_or(Rights::NONE, loses);
        match process.switch {
            _ if lost_later == Rights::NONE => {}
            Switch::Possible => possible = Some(Possible::MaySwitch(container)),
            Switch::Declared(group) | Switch::ByImage(group) if fs_group.is_some_and(|given| given != group) => {
                possible = Some(Possible::EndsInOtherGroup { container, group });
            }
            _ => lost = lost.with(lost_later),
        }
        let certain = match lost {
            Rights::NONE => None,
            Rights { read: false, .. } => Some(Certain::LosesExecute(container)),
            _ => Some(Certain::NeedsFsGroup(container)),
        };
        Self { certain, possible }
    }
}

pub fn find(model: &Model<'_>, fs_group: Option<i64>) -> Indexed<VolumeIndex, Obstacles> {
    let limit = model.context.policy.secret_mode.0;
    let through_copies = copy_obstacles(model, fs_group);
    let mut by_volume = model.pod.volumes.map(|_| Obstacles::default());
    for at in model.pod.mounts() {
        let listing = model.listing(at.volume_index);
        if !listing.classes.iter().any(|class| class.is_open_secret()) {
            continue;
        }
        // Where the secret files take the default mode, other files without a mode of their own may close with them.
        let classes = listing.classes_in(at.mount);
        let loses = |identity: Identity| {
            classes.iter().filter(|class| class.mode.others_read()).fold(Rights::NONE, |lost, &class| {
                let closed = Class { mode: class.mode.narrowed(limit), ..class };
                let rights = |class| identity.rights(model.stat(class, fs_group));
                lost.with(rights(class).without(rights(closed)))
            })
        };
        let found = &mut by_volume[at.volume_index];
        found.absorb(Obstacles::of(at.container_index, model.process(at.container_index), fs_group, loses));
        found.absorb(through_copies[at.container_index]);
    }
    by_volume
}

/// For each container, the obstacles that a closed file would meet if that container copied it.
fn copy_obstacles(model: &Model<'_>, fs_group: Option<i64>) -> Indexed<ContainerIndex, Obstacles> {
    let mut by_container = model.pod.containers.map(|_| Obstacles::default());
    let shares = Shares::new(model.pod);
    for at in model.pod.mounts().filter(Mounting::is_writable) {
        let (container, volume) = (at.container_index, at.volume_index);
        let shared = shares.of_volume(volume).next().is_some();
        let possible = match at.volume.kind {
            Some(VolumeType::HostPath) => Some(Possible::CopyMayLeave { container, volume }),
            // The fsGroup never reaches NFS, so a copy there keeps its maker's group.
            Some(VolumeType::Nfs) if shared => Some(Possible::CopyMayLeave { container, volume }),
            _ if shared && model.process(container).may_chown() => {
                Some(Possible::CopyMayChangeHands { container, volume })
            }
            _ => None,
        };
        by_container[container].absorb(Obstacles { certain: None, possible });
    }

    // Obstacles flow from a reader to the volumes that it mounts, and from there to their writers.
    // Each side changes at most twice, so the work is linear.
    let mut pending = shares.containers();
    pending.reverse();
    let mut by_volume = model.pod.volumes.map(|_| Obstacles::default());
    while let Some(reader) = pending.pop() {
        let loses = |identity: Identity| {
            if identity.reads_copies(model.shared_user(), fs_group) { Rights::NONE } else { Rights::READ }
        };
        let mut found = Obstacles::of(reader, model.process(reader), fs_group, loses);
        found.absorb(by_container[reader]);
        for volume in shares.of_container(reader).map(|at| at.volume_index) {
            if by_volume[volume].absorb(found) {
                let writers = shares.of_volume(volume).filter(|at| at.is_writable()).map(|at| at.container_index);
                pending.extend(writers.filter(|&writer| by_container[writer].absorb(by_volume[volume])));
            }
        }
    }
    by_container
}

/// The containers that may read a file of the given volumes, or a copy of one, in the Pod's order.
pub fn readers(model: &Model<'_>, volumes: impl Iterator<Item = VolumeIndex>) -> Vec<ContainerIndex> {
    let shares = Shares::new(model.pod);
    let mut reached = model.pod.containers.map(|_| false);
    let mut crossed = model.pod.volumes.map(|_| false);
    volumes.for_each(|volume| crossed[volume] = true);
    let mut pending: Vec<ContainerIndex> =
        model.pod.mounts().filter(|at| crossed[at.volume_index]).map(|at| at.container_index).collect();
    while let Some(container) = pending.pop() {
        if std::mem::replace(&mut reached[container], true) {
            continue;
        }
        for at in shares.of_container(container).filter(|at| at.is_writable()) {
            if !std::mem::replace(&mut crossed[at.volume_index], true) {
                pending.extend(shares.of_volume(at.volume_index).map(|other| other.container_index));
            }
        }
    }
    reached.indices().filter(|&container| reached[container]).collect()
}
