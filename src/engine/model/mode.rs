//! A file mode, and the owner and group that the kubelet gives with it.

use std::fmt;

use serde::{Deserialize, Serialize};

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

    pub fn others_read(self) -> bool {
        self.0 & 0o004 != 0
    }

    pub fn all_read(self) -> bool {
        self.0 & 0o444 == 0o444
    }

    pub fn is_owner_only(self) -> bool {
        self.0 & 0o077 == 0
    }

    /// Without the bits that `limit` lacks, but with execute kept wherever read is.
    pub fn narrowed(self, limit: Self) -> Self {
        let kept = self.0 & limit.0;
        Self(kept | self.0 & (kept & 0o444) >> 2)
    }

    /// As `ls -l` shows it, without the type: `rw-r-----`.
    pub fn symbolic(self) -> String {
        "rwxrwxrwx"
            .chars()
            .enumerate()
            .map(|(at, letter)| if self.0 & 0o400 >> at != 0 { letter } else { '-' })
            .collect()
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
}

/// All that decides a file's permissions, the Pod aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Class {
    pub kind: FileKind,
    /// As the Pod asks for it.
    pub mode: Mode,
}

impl Class {
    pub fn is_open_secret(self) -> bool {
        self.kind == FileKind::Secret && self.mode.others_read()
    }

    /// The file as the kubelet writes it. `shared_user` is the `runAsUser` of all containers, if they have the same.
    pub fn on_disk(self, shared_user: Option<i64>, fs_group: Option<i64>) -> Stat {
        let owned = self.kind == FileKind::Issued && (shared_user.is_some() || fs_group.is_some());
        let (owner, bits) = if owned { (shared_user.unwrap_or(0), 0o600) } else { (0, self.mode.0) };
        // An fsGroup only adds bits, and on a read-only volume never write or execute.
        Stat { owner, fs_group, mode: Mode(if fs_group.is_some() { bits | 0o440 } else { bits }) }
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
