//! The keys that their programs will refuse, and whether a mode cures that.

use crate::engine::model::api_token::TOKEN_FOLDER;
use crate::engine::model::{Class, FileKind, Identity, Mode, Model, Process, Progress, Switch, User, Witness};
use crate::engine::pass::Permit;
use crate::engine::path;
use crate::engine::programs::{self, Demand, Key};
use crate::engine::view::{ContainerIndex, Mounting, VolumeIndex};

/// It bounds the work on a Pod of any size.
const MOST_KEYS: usize = 64;

#[derive(Default)]
pub struct Keys<'p> {
    pub refused: Vec<RefusedKey<'p>>,
}

/// A key that does not work as the Pod is written.
pub struct RefusedKey<'p> {
    pub key: Key<'p>,
    pub at: Mounting<'p>,
    pub class: Class,
    /// Whether it fails for every user that the process may be, and not only for the likely ones.
    pub is_certain: bool,
    pub cure: Cure,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cure {
    /// A mode for the owner alone, and no fsGroup.
    Seal {
        /// A reader of the volume that is not known to be, and to stay, the owner.
        doubt: Option<ContainerIndex>,
        is_made: bool,
    },
    /// What closes any secret: a mode without "other", and the reader's group as fsGroup.
    Close,
    /// Root needs it sealed and any other user closed, and the user is unknown.
    DependsOnUser,
    /// Only a copy can have the owner and the mode that the program wants.
    Copy,
}

pub fn sealed_limit(model: &Model<'_>) -> Mode {
    model.context.policy.secret_mode.0.narrowed(Mode(0o600))
}

impl<'p> Keys<'p> {
    /// `permit` is that of `key-mode`.
    pub fn find(model: &Model<'p>, permit: Permit) -> Self {
        let mut refused = Vec::new();
        for (container_index, container) in model.pod.containers.indexed() {
            let holds_secret = |volume| model.listing(volume).has_secret();
            let mut mounts = container.mounts.iter().filter(|mount| mount.path != TOKEN_FOLDER);
            // The image is asked only where its programs could have a Secret to refuse.
            let sight = if mounts.any(|mount| mount.volume.is_some_and(holds_secret)) {
                model.sight(container_index)
            } else {
                None
            };
            for key in programs::keys(model, container_index, sight) {
                let Some(volume_index) = key.mount.volume else { continue };
                let volume = &model.pod.volumes[volume_index];
                let at = Mounting { container_index, container, mount: key.mount, volume_index, volume };
                refused.extend(RefusedKey::of(model, permit, key, at));
            }
            if refused.len() >= MOST_KEYS {
                break;
            }
        }
        Self { refused }
    }

    pub fn has_refused(&self, volume: VolumeIndex) -> bool {
        self.refused.iter().any(|key| key.at.volume_index == volume)
    }

    pub fn seals(&self, volume: VolumeIndex) -> bool {
        self.refused.iter().any(|key| key.at.volume_index == volume && key.is_sealed())
    }

    pub fn first_sealed(&self) -> Option<(ContainerIndex, VolumeIndex)> {
        self.refused.iter().find(|key| key.is_sealed()).map(|key| (key.at.container_index, key.at.volume_index))
    }

    /// Whether the volume holds a key that is made for a server that does not run as root, and its reader may start so.
    pub fn suggest_switch(&self, model: &Model<'_>, volume: VolumeIndex) -> bool {
        let mut keys = self.refused.iter().filter(|key| key.at.volume_index == volume && key.is_certain);
        keys.any(|key| {
            let process = model.process(key.at.container_index);
            key.key.demand == Demand::OwnerOnlyOrRootsGroup
                && process.may_be_root()
                && process.switch == Switch::Possible
        })
    }

    /// Whether the mount holds a key that an fsGroup would help.
    pub fn wants_group(&self, at: &Mounting<'_>) -> bool {
        self.at(at).any(|key| key.cure == Cure::Close && key.is_certain)
    }

    /// Whether the mount holds a key that an fsGroup would make readable, only for its program to refuse it.
    pub fn is_hopeless(&self, at: &Mounting<'_>) -> bool {
        self.at(at).any(|key| key.cure == Cure::Copy)
    }

    fn at(&self, at: &Mounting<'_>) -> impl Iterator<Item = &RefusedKey<'p>> {
        let place = (at.container_index, at.volume_index);
        self.refused.iter().filter(move |key| (key.at.container_index, key.at.volume_index) == place)
    }
}

impl<'p> RefusedKey<'p> {
    fn of(model: &Model<'p>, permit: Permit, key: Key<'p>, at: Mounting<'p>) -> Option<Self> {
        if at.volume.is_opaque() || !at.volume.projection()?.modes_are_valid() {
            return None;
        }
        // Where the names are unknown, the Secret's files are the likeliest to be the key.
        let classes = model.listing(at.volume_index).classes_under(&key.inner);
        let class = *classes.iter().max_by_key(|class| (class.kind == FileKind::Secret, class.mode.is_owner_only()))?;
        let mut found = Self { key, at, class, is_certain: false, cure: Cure::Copy };
        let fs_group = model.pod.fs_group();
        let process = model.process(at.container_index);
        if found.likely_readers(model).iter().any(|&reader| found.works(model, reader, class, fs_group)) {
            // Nothing says that the author thought of root, who is the one user that the default mode fails.
            let may_fail_root = process.user == User::Unknown
                && found.key.is_proved
                && class.mode.others_read()
                && path::within(&found.key.path, "/home").is_none();
            found.cure = Cure::DependsOnUser;
            return may_fail_root.then_some(found);
        }
        let mut everyone = process.at_start().chain(process.after_switch());
        let fails_for_all = !everyone.any(|reader| found.works(model, reader, class, fs_group));
        let is_shown = found.is_read_after_switch(process) || found.is_roots_own(process);
        found.is_certain = found.key.is_proved && (fails_for_all || is_shown);
        found.cure = found.cure(model, permit);
        Some(found)
    }

    pub fn is_sealed(&self) -> bool {
        matches!(self.cure, Cure::Seal { is_made: true, .. })
    }

    /// Whether it would work for its likely readers, with this mode and fsGroup.
    pub fn would_work(&self, model: &Model<'_>, mode: Mode, fs_group: Option<i64>) -> bool {
        let class = Class { mode, ..self.class };
        self.likely_readers(model).iter().all(|&reader| self.works(model, reader, class, fs_group))
    }

    fn works(&self, model: &Model<'_>, reader: Identity, class: Class, fs_group: Option<i64>) -> bool {
        let file = model.stat(class, fs_group);
        reader.rights(file).read && self.key.demand.accepts(file.owner, file.mode, reader.uid)
    }

    fn likely_readers(&self, model: &Model<'_>) -> Vec<Identity> {
        let process = model.process(self.at.container_index);
        let is_said_to_switch = matches!(process.switch, Switch::To { .. });
        if self.is_read_after_switch(process) {
            process.after_switch().into_iter().collect()
        } else if is_said_to_switch {
            process.at_start().chain(process.after_switch()).collect()
        } else if process.may_be_root() && self.lies_in_roots_home() {
            vec![process.as_root()]
        } else {
            process.at_start().collect()
        }
    }

    /// The programs that let a group read root's key are made for servers that do not run as root.
    fn is_read_after_switch(&self, process: &Process) -> bool {
        let does_switch = matches!(process.switch, Switch::To { witness: Witness::Policy | Witness::Image, .. });
        does_switch && self.key.demand == Demand::OwnerOnlyOrRootsGroup
    }

    fn lies_in_roots_home(&self) -> bool {
        path::within(&self.key.path, "/root").is_some()
    }

    /// No other user can enter root's home, so a switch of user does not matter to a key there.
    fn is_roots_own(&self, process: &Process) -> bool {
        process.user == User::Id(0) && self.lies_in_roots_home() && !matches!(process.switch, Switch::To { .. })
    }

    fn cure(&self, model: &Model<'_>, permit: Permit) -> Cure {
        if self.key.demand == Demand::OwnerOnlyOrRootsGroup && self.class.owner.unwrap_or(0) == 0 {
            return Cure::Close;
        }
        // ssh minds only a key of the reader's own, so any other user needs no more than to read it.
        let owner = model.stat(self.class, None).owner;
        let owners = self.likely_readers(model).iter().filter(|reader| reader.uid == Some(owner)).count();
        if owners == 0 {
            return if self.key.demand == Demand::OwnerOnlyIfOwn { Cure::Close } else { Cure::Copy };
        }
        if model.pod.fs_group().is_some() || self.class.kind != FileKind::Secret {
            return Cure::Copy;
        }
        let mut doubt = None;
        let mut awaits_image = false;
        for reader in model.pod.mounts().filter(|at| at.volume_index == self.at.volume_index) {
            let process = model.process(reader.container_index);
            let is_own_mount = reader.container_index == self.at.container_index;
            match (process.user, process.switch) {
                (User::Id(id), Switch::Never) if id == owner => {}
                _ if is_own_mount && self.is_roots_own(process) => {}
                (_, Switch::To { .. } | Switch::Disputed(_)) => return Cure::Copy,
                (User::Id(id), _) if id != owner => return Cure::Copy,
                (User::NonRoot, _) if owner == 0 => return Cure::Copy,
                _ => {
                    doubt.get_or_insert(reader.container_index);
                    awaits_image |= process.image == Progress::Awaited;
                }
            }
        }
        // A guess at the user must have more behind it than that the key would otherwise fail.
        let may_assume = permit.may_assume() && !awaits_image && self.would_work(model, sealed_limit(model), None);
        Cure::Seal { doubt, is_made: self.key.is_proved && permit.may_fix() && (doubt.is_none() || may_assume) }
    }
}
