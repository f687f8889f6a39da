//! What stands in the way of closing a volume's secret files: each reader that might then be locked out.
//!
//! A file's readers are the containers that mount it and, because a copy inherits the mode,
//! those that share a writable volume with one of them.

use super::shares::Shares;
use crate::engine::model::{Class, Identity, Model, Progress, Rights, Switch, Witness};
use crate::engine::view::{ContainerIndex, Indexed, Mounting, VolumeIndex, VolumeType};

/// A loss that no level accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Certain {
    NeedsFsGroup(ContainerIndex),
    /// It may run a file that its group may not.
    LosesExecute(ContainerIndex),
    /// It ends in a group that is not the fsGroup.
    EndsElsewhere {
        container: ContainerIndex,
        group: i64,
    },
    Disputed(ContainerIndex, Witness),
    /// The volume has a field that volwarden does not know, so there is no telling.
    Opaque,
}

/// A loss that depends on something unseen. An assumed fix takes it that this does not happen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Possible {
    MaySwitch(ContainerIndex),
    /// The annotation names a group that is not the fsGroup.
    MayEndElsewhere {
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

/// The first obstacle of each sort, and what is known of the readers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Obstacles {
    pub certain: Option<Certain>,
    pub possible: Option<Possible>,
    /// Whether something speaks for the possible loss, so that not even an assumed fix may risk it.
    pub is_likely: bool,
    pub images: Progress,
    /// A reader whose image has been read.
    pub shown_reader: Option<ContainerIndex>,
    /// Whether a reader is known not to be root, at its start or later.
    pub has_other_user: bool,
}

impl Obstacles {
    pub fn allow_closing(self, may_assume: bool) -> bool {
        self.certain.is_none() && self.are_tolerated(may_assume)
    }

    /// Whether only the lack of an fsGroup stands in the way.
    pub fn await_group(self, may_assume: bool) -> bool {
        matches!(self.certain, Some(Certain::NeedsFsGroup(_))) && self.are_tolerated(may_assume)
    }

    /// Whether the files may close despite the possible losses. Nothing is assumed that an image is about to show.
    pub fn are_tolerated(self, may_assume: bool) -> bool {
        self.possible.is_none() || (may_assume && !self.is_likely && self.images != Progress::Awaited)
    }

    /// Takes on what it lacks, and tells whether that changed it.
    fn absorb(&mut self, other: Self) -> bool {
        let before = *self;
        self.certain = self.certain.or(other.certain);
        self.possible = self.possible.or(other.possible);
        self.images = self.images.max(other.images);
        self.shown_reader = self.shown_reader.or(other.shown_reader);
        self.has_other_user |= other.has_other_user;
        *self != before
    }

    /// `loses` gives the rights that an identity would lose.
    fn of(
        model: &Model<'_>,
        container: ContainerIndex,
        fs_group: Option<i64>,
        loses: impl Fn(Identity) -> Rights,
    ) -> Self {
        let process = model.process(container);
        let mut found = Self { images: process.image, ..Self::default() };
        found.has_other_user = !process.may_be_root() || matches!(process.switch, Switch::To { .. });
        if process.image == Progress::Done && model.sight(container).is_some() {
            found.shown_reader = Some(container);
        }

        let mut lost = process.at_start().map(&loses).fold(Rights::NONE, Rights::with);
        let lost_later = process.after_switch().map_or(Rights::NONE, loses);
        match process.switch {
            _ if lost_later == Rights::NONE => {}
            Switch::Possible => found.possible = Some(Possible::MaySwitch(container)),
            Switch::Disputed(witness) => found.certain = Some(Certain::Disputed(container, witness)),
            Switch::To { group, witness, .. } if fs_group.is_some_and(|given| given != group) => match witness {
                Witness::Annotation => found.possible = Some(Possible::MayEndElsewhere { container, group }),
                Witness::Policy | Witness::Image => found.certain = Some(Certain::EndsElsewhere { container, group }),
            },
            Switch::To { .. } | Switch::KeepsGroups | Switch::Never => lost = lost.with(lost_later),
        }
        if lost.read {
            found.certain.get_or_insert(Certain::NeedsFsGroup(container));
        } else if lost.execute {
            found.certain.get_or_insert(Certain::LosesExecute(container));
        }
        found
    }
}

/// For each volume, the obstacles to closing its open secret files, were the Pod to have this fsGroup.
pub fn find(model: &Model<'_>, shares: &Shares<'_>, fs_group: Option<i64>) -> Indexed<VolumeIndex, Obstacles> {
    let limit = model.context.policy.secret_mode.0;
    let through_copies = copy_obstacles(model, shares, fs_group);
    let mut by_volume = model
        .pod
        .volumes
        .map(|volume| Obstacles { certain: volume.is_opaque().then_some(Certain::Opaque), ..Obstacles::default() });
    for at in model.pod.mounts().filter(|at| model.listing(at.volume_index).has_open_secret()) {
        // Where the secret files take the default mode, other files without a mode of their own may close with them.
        let classes = model.listing(at.volume_index).classes_in(at.mount);
        let loses = |identity: Identity| {
            let mut lost = Rights::NONE;
            for &open in classes.iter().filter(|class| class.mode.others_read()) {
                let closed = Class { mode: open.mode.narrowed(limit), ..open };
                let rights = |class| identity.rights(model.stat(class, fs_group));
                lost = lost.with(rights(open).without(rights(closed)));
            }
            lost
        };
        let found = &mut by_volume[at.volume_index];
        found.absorb(Obstacles::of(model, at.container_index, fs_group, loses));
        found.absorb(through_copies[at.container_index]);
    }
    by_volume
}

/// For each container that can come by a secret file, the obstacles that a closed one would meet if it made a copy.
fn copy_obstacles(model: &Model<'_>, shares: &Shares<'_>, fs_group: Option<i64>) -> Indexed<ContainerIndex, Obstacles> {
    let mut by_container = model.pod.containers.map(|_| Obstacles::default());
    let holders = shares.readers(model.pod, |volume| model.listing(volume).has_open_secret());
    for at in model.pod.mounts().filter(|at| at.is_writable() && holders[at.container_index]) {
        let (container, volume) = (at.container_index, at.volume_index);
        let is_shared = shares.of_volume(volume).next().is_some();
        let possible = match at.volume.kind {
            Some(VolumeType::HostPath) => Some(Possible::CopyMayLeave { container, volume }),
            // The fsGroup never reaches NFS, so a copy there keeps its maker's group.
            Some(VolumeType::Nfs) if is_shared => Some(Possible::CopyMayLeave { container, volume }),
            _ if is_shared && model.process(container).may_chown() => {
                Some(Possible::CopyMayChangeHands { container, volume })
            }
            _ => None,
        };
        by_container[container].absorb(Obstacles { possible, ..Obstacles::default() });
    }

    // Obstacles flow from a reader to the volumes that it mounts, and from there to their writers.
    // Each side changes only a few times, so the work is linear.
    let mut pending = shares.containers();
    pending.retain(|&container| holders[container]);
    if pending.is_empty() {
        return by_container;
    }
    pending.reverse();
    let mut by_volume = model.pod.volumes.map(|_| Obstacles::default());
    let loses = |identity: Identity| {
        if identity.reads_copies(model.shared_user(), fs_group) { Rights::NONE } else { Rights::READ }
    };
    while let Some(reader) = pending.pop() {
        let mut found = Obstacles::of(model, reader, fs_group, loses);
        found.absorb(by_container[reader]);
        for volume in shares.of_container(reader).map(|at| at.volume_index) {
            if !by_volume[volume].absorb(found) {
                continue;
            }
            let writes = |at: &&Mounting<'_>| at.is_writable() && holders[at.container_index];
            for writer in shares.of_volume(volume).filter(writes).map(|at| at.container_index) {
                if by_container[writer].absorb(by_volume[volume]) {
                    pending.push(writer);
                }
            }
        }
    }
    by_container
}
