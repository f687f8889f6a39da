//! What one user may do with one file, as the kernel decides it.

use super::{Mode, Stat};

/// The rights that matter for a file that the kubelet writes, which nobody can change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rights {
    pub read: bool,
    pub execute: bool,
}

impl Rights {
    pub const NONE: Self = Self { read: false, execute: false };
    pub const READ: Self = Self { read: true, execute: false };

    pub fn with(self, other: Self) -> Self {
        Self { read: self.read || other.read, execute: self.execute || other.execute }
    }

    pub fn without(self, other: Self) -> Self {
        Self { read: self.read && !other.read, execute: self.execute && !other.execute }
    }
}

/// Which three bits of a mode apply to a user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Owner,
    Group,
    Other,
}

/// One of the users that a process may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity {
    /// `None` for a user other than root whose number is not known.
    pub uid: Option<i64>,
    pub groups: Groups,
    /// Whether it has `DAC_OVERRIDE`.
    pub overrides_modes: bool,
    /// Whether it has `DAC_READ_SEARCH`.
    pub reads_anything: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Groups {
    /// Those that the runtime gave it, which include any fsGroup.
    Given { has_root_group: bool },
    /// After a switch, only the new user's own, if that is known.
    Switched(Option<i64>),
}

impl Identity {
    /// Any user but root loses its capabilities at `exec`.
    pub fn unprivileged(uid: Option<i64>, groups: Groups) -> Self {
        Self { uid, groups, overrides_modes: false, reads_anything: false }
    }

    pub fn standing(self, file: Stat) -> Standing {
        let is_in_group = match self.groups {
            // The file's group is the fsGroup if there is one, and root's if not.
            Groups::Given { has_root_group } => file.fs_group.is_some() || has_root_group,
            Groups::Switched(group) => group == Some(file.group()),
        };
        if self.uid == Some(file.owner) {
            Standing::Owner
        } else if is_in_group {
            Standing::Group
        } else {
            Standing::Other
        }
    }

    pub fn rights(self, file: Stat) -> Rights {
        let mut rights = file.mode.rights_of(self.standing(file));
        if self.overrides_modes || self.reads_anything {
            rights.read = true;
        }
        // Even root cannot run a file that nobody may.
        if self.overrides_modes && file.mode.anyone_executes() {
            rights.execute = true;
        }
        rights
    }

    /// Whether it can read a closed file that another container copied into a volume that they share.
    /// The copy belongs to whoever made it and, because the folder is setgid, to the fsGroup if there is one.
    pub fn reads_copies(self, shared_user: Option<i64>, fs_group: Option<i64>) -> bool {
        let copy = Stat { owner: shared_user.unwrap_or(0), fs_group, mode: Mode(0o640) };
        match self.standing(copy) {
            Standing::Owner => true,
            Standing::Group => fs_group.is_some(),
            Standing::Other => false,
        }
    }
}
