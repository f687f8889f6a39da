//! What an image shows of a container: the question that the engine asks, and the answer.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// How a Pod starts one container. Equal launches of one image have equal answers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Launch<'p> {
    pub image: &'p str,
    /// Whether the node asks the registry at every start, and so cannot hold an older copy of the tag.
    pub pulls_always: bool,
    /// The nodes' architecture, where the Pod chooses one.
    pub architecture: Option<&'p str>,
    /// As written: `$(NAME)` is not expanded.
    pub command: Vec<&'p str>,
    pub args: Vec<&'p str>,
    /// The commands of exec probes and hooks.
    pub handlers: Vec<Vec<&'p str>>,
    pub working_dir: &'p str,
    /// In the Pod's order. A value that comes from elsewhere is `None`.
    pub env: Vec<(&'p str, Option<&'p str>)>,
    /// The prefix of each `envFrom` entry. Any name that starts so, and that `env` does not set, is unknown.
    pub unread_prefixes: Vec<&'p str>,
    /// `runAsUser`
    pub user: Option<i64>,
    /// `runAsGroup`
    pub group: Option<i64>,
    /// Whether the Pod lets a user other than root gain root's rights, as sudo does.
    pub may_escalate: bool,
    /// Whether it has `stdin` or `tty`.
    pub is_interactive: bool,
    /// The clean paths of its mounts.
    pub mounts: Vec<&'p str>,
}

/// What is known of an image.
#[derive(Clone, Debug, Default)]
pub enum Seen {
    /// Nobody was asked to read it.
    #[default]
    Unread,
    /// An answer is on its way.
    Reading,
    /// Why not, in words that fit an admission answer.
    Unreadable(Arc<str>),
    Known(Arc<Sight>),
}

/// What an image showed for one [`Launch`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Sight {
    /// `None` where the image's user cannot be resolved.
    pub start: Option<Start>,
    pub becomes: Becomes,
    pub token: TokenSign,
    /// Whether a command is interactive or fetches code, so that it may run what the image does not hold.
    pub runs_unseen_code: bool,
    /// The programs that it ends up running, each with its arguments. An unknown word is `None`.
    pub commands: Vec<Vec<Option<String>>>,
    /// For each mount that covers files of the image.
    pub hidden: Vec<Hidden>,
    /// `/tmp`, and the folders that its programs must write, where the image has them.
    pub folders: Vec<Folder>,
    /// The image's values of the variables that move a program's data, where the Pod does not set them.
    pub env: Vec<(String, String)>,
}

impl Sight {
    /// What holds of both, where a node may run either.
    pub fn agreed(&self, other: &Self) -> Self {
        fn common<T: Clone + PartialEq>(ours: &[T], theirs: &[T]) -> Vec<T> {
            ours.iter().filter(|item| theirs.contains(item)).cloned().collect()
        }
        let same_start = self.start == other.start;
        let becomes = match (&self.becomes, &other.becomes) {
            (unknown @ Becomes::Unknown { .. }, _) | (_, unknown @ Becomes::Unknown { .. }) => unknown.clone(),
            (ours, theirs) if same_start && ours.end() == theirs.end() => ours.clone(),
            _ => Becomes::Unknown { why: "as the versions of its image that a node may run differ".into() },
        };
        Self {
            start: if same_start { self.start.clone() } else { None },
            becomes,
            token: self.token.max(other.token),
            runs_unseen_code: self.runs_unseen_code || other.runs_unseen_code,
            commands: common(&self.commands, &other.commands),
            hidden: common(&self.hidden, &other.hidden),
            folders: common(&self.folders, &other.folders),
            env: common(&self.env, &other.env),
        }
    }
}

/// Who a container starts as, with the Pod's `runAsUser` and `runAsGroup` applied.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Start {
    pub user: i64,
    /// The primary group, as containerd gives it.
    pub group: i64,
    /// The group in the image's `User`, where that is another: other runtimes may give this one.
    pub other_group: Option<i64>,
    /// From `/etc/group`. `supplementalGroupsPolicy: Strict` leaves them out.
    pub further_groups: Vec<i64>,
}

/// Who a container's processes become. Each text continues a sentence such as `container "db" ends in group 999, `.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "answer", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Becomes {
    /// Every process keeps the user and the groups that it started with.
    Stays {
        why: String,
    },
    /// Some or all processes switch, and all that do end in this primary group.
    Ends {
        user: Option<i64>,
        group: i64,
        /// Whether they keep the groups that they started with, and so the fsGroup.
        keeps_groups: bool,
        /// Such as `by gosu in its start script`.
        how: String,
    },
    Unknown {
        why: String,
    },
}

impl Becomes {
    fn end(&self) -> Option<(Option<i64>, i64, bool)> {
        match *self {
            Self::Ends { user, group, keeps_groups, .. } => Some((user, group, keeps_groups)),
            Self::Stays { .. } | Self::Unknown { .. } => None,
        }
    }
}

impl Default for Becomes {
    fn default() -> Self {
        Self::Unknown { why: String::new() }
    }
}

/// Whether any file of the image names the API token's folder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum TokenSign {
    Absent,
    /// It holds packed code that cannot be opened.
    #[default]
    Unknown,
    Named,
}

/// The image's files under one mount.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Hidden {
    /// As in [`Launch::mounts`].
    pub mount: String,
    pub files: usize,
    /// The first names directly in that folder, in order, with links and folders among them.
    pub names: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Folder {
    pub path: String,
    pub owner: i64,
    pub group: i64,
    pub mode: crate::engine::Mode,
}
