//! A file mode, and the owner and group that the kubelet gives with it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Rights, Standing};

/// Permission bits. Any integer fits, because a mutating webhook sees modes before the API validates them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Mode(pub i64);

impl Mode {
    /// What the API server fills in for `defaultMode`.
    pub const DEFAULT: Self = Self(0o644);

    pub fn is_valid(self) -> bool {
        (0..=0o777).contains(&self.0)
    }

    const READ_BITS: i64 = 0o444;
    const EXECUTE_BITS: i64 = 0o111;

    pub fn rights_of(self, standing: Standing) -> Rights {
        let (read, execute) = match standing {
            Standing::Owner => (0o400, 0o100),
            Standing::Group => (0o040, 0o010),
            Standing::Other => (0o004, 0o001),
        };
        Rights { read: self.has(read), execute: self.has(execute) }
    }

    fn has(self, bits: i64) -> bool {
        (self.0 & bits) == bits
    }

    pub fn others_read(self) -> bool {
        self.rights_of(Standing::Other).read
    }

    pub fn all_read(self) -> bool {
        self.has(Self::READ_BITS)
    }

    /// Whether it makes no difference who the user is.
    pub fn treats_all_alike(self) -> bool {
        let others = self.rights_of(Standing::Other);
        others == self.rights_of(Standing::Group) && others == self.rights_of(Standing::Owner)
    }

    pub fn anyone_executes(self) -> bool {
        (self.0 & Self::EXECUTE_BITS) != 0
    }

    pub fn is_owner_only(self) -> bool {
        (self.0 & 0o077) == 0
    }

    /// With execute for whoever may read.
    pub fn executable(self) -> Self {
        let readers = self.0 & Self::READ_BITS;
        Self(self.0 | (readers >> 2))
    }

    /// Without the bits that `limit` lacks, but with execute kept wherever read is.
    pub fn narrowed(self, limit: Self) -> Self {
        let kept = Self(self.0 & limit.0);
        Self(self.0 & kept.executable().0)
    }

    /// An fsGroup only adds bits, and on a read-only volume never write or execute.
    pub fn under_fs_group(self) -> Self {
        Self(self.0 | 0o440)
    }

    /// As `ls -l` shows it, without the type: `rw-r-----`.
    pub fn symbolic(self) -> String {
        "rwxrwxrwx".chars().enumerate().map(|(at, letter)| if self.has(0o400 >> at) { letter } else { '-' }).collect()
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04o}", self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileKind {
    Plain,
    Secret,
    /// A token, trust bundle or certificate that the kubelet makes.
    Issued,
    /// The private key of such a certificate.
    IssuedKey,
}

/// All that decides a file's permissions, the Pod aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Class {
    pub kind: FileKind,
    /// As the Pod asks for it.
    pub mode: Mode,
    /// Where the Pod names one.
    pub owner: Option<i64>,
}

impl Class {
    pub fn is_open_secret(self) -> bool {
        self.kind == FileKind::Secret && self.mode.others_read()
    }

    /// The file as the kubelet writes it. `shared_user` is the `runAsUser` of all containers, if they have the same.
    pub fn on_disk(self, shared_user: Option<i64>, fs_group: Option<i64>) -> Stat {
        let is_issued = matches!(self.kind, FileKind::Issued | FileKind::IssuedKey);
        let owner = if is_issued { self.owner.or(shared_user) } else { self.owner };
        // The kubelet closes an issued file as soon as it knows someone who can still read it.
        let is_closed_by_kubelet = is_issued && (owner.is_some() || fs_group.is_some());
        let mut mode = if is_closed_by_kubelet { Mode(0o600) } else { self.mode };
        if fs_group.is_some() {
            mode = mode.under_fs_group();
        }
        Stat { owner: owner.unwrap_or(0), fs_group, mode }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stat {
    pub owner: i64,
    /// Without one, the file's group is root's.
    pub fs_group: Option<i64>,
    pub mode: Mode,
}

impl Stat {
    pub fn group(self) -> i64 {
        self.fs_group.unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrowing_keeps_execute_only_beside_read() {
        let narrowed = |bits| Mode(bits).narrowed(Mode(0o640)).0;
        assert_eq!(
            [0o644, 0o755, 0o400, 0o444, 0o777, 0o715].map(narrowed),
            [0o640, 0o750, 0o400, 0o440, 0o750, 0o700]
        );
    }
}
