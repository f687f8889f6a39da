//! What each container will find in its mounts, and whether it can read and write there: the model, put into words.

use serde::Serialize;

use super::access::words;
use super::model::writing::{ByVolume, writability};
use super::model::{Class, Model, Process, Standing, Stat, Switch, User};
use super::view::{
    ClaimSource, ContainerIndex, Content, Indexed, Mount, MountIndex, Mounting, Pod, Role, Source, Volume,
};
use super::{Context, Mode, Sight, path};

#[derive(Debug, PartialEq, Serialize)]
pub struct ContainerFiles {
    pub name: String,
    /// `container`, `init container`, `sidecar` or `ephemeral container`.
    pub role: &'static str,
    /// Who the process is, as far as the Pod and its image show.
    pub runs_as: String,
    /// The fsGroup that would suit a process that is known not to stay root.
    #[serde(skip)]
    pub own_group: Option<i64>,
    /// What its image showed, or why it could not tell. It continues `container "db" `.
    pub shown: Option<String>,
    pub image: Option<Sight>,
    pub mounts: Vec<MountFiles>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct MountFiles {
    pub path: String,
    pub volume: String,
    /// The volume's type, such as `secret`; empty where the Pod has no such volume.
    pub r#type: String,
    /// What it is, such as `Secret "tls"`, `claim "data"` or, with no one object behind it, its type.
    pub source: String,
    pub sub_path: Option<String>,
    pub read_only: bool,
    /// Whether the container can make a file there. `None` where the mount is read-only.
    pub write: Option<Verdict>,
    /// Whether the files follow their source. `None` for a volume whose files the kubelet does not write.
    pub refreshes: Option<bool>,
    /// The volume of a later mount at the same path.
    pub hidden_by: Option<String>,
    pub files: Vec<FileEntry>,
}

impl MountFiles {
    /// `volume "tls" (Secret "web-tls")`
    pub fn title(&self) -> String {
        format!("volume {:?} ({})", self.volume, self.source)
    }
}

#[derive(Debug, PartialEq, Serialize)]
pub struct FileEntry {
    /// In the container. `*` stands for keys that are not known.
    pub path: String,
    /// Such as `Secret tls`.
    pub source: String,
    pub owner: i64,
    pub group: i64,
    pub mode: Mode,
    pub access: Access,
    pub why: String,
    /// The volume of a mount that covers the file.
    pub hidden_by: Option<String>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Verdict {
    pub access: Access,
    pub why: String,
}

/// Whether the container's process can read a file, or write a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    Yes,
    /// It depends on the image, or on what a disk holds.
    Maybe,
    No,
}

/// The Pod as it stands, with the token that the API server adds.
/// Call it again after [`review`](super::review) for the result.
pub fn explain(pod: &mut Pod<'_>, context: &Context<'_>) -> Vec<ContainerFiles> {
    super::foresee(pod, context);
    let model = Model::new(pod, context, true);
    let mountings = ByVolume::new(model.pod.mounts());
    model.pod.containers.indices().map(|index| container_files(&model, index, &mountings)).collect()
}

fn container_files(model: &Model<'_>, index: ContainerIndex, mountings: &ByVolume<'_>) -> ContainerFiles {
    let (container, process) = (&model.pod.containers[index], model.process(index));
    let write = |mount: &Mount<'_>| {
        let (volume_index, volume) = (mount.volume?, model.pod.volume_of(mount)?);
        let at = Mounting { container_index: index, container, mount, volume_index, volume };
        writability(model, &at, mountings.of(volume_index)).map(|(access, why)| Verdict { access, why })
    };
    let mut inside: Indexed<MountIndex, Vec<&Mount<'_>>> = container.mounts.map(|_| Vec::new());
    model.nests(index).iter().for_each(|nest| inside[nest.outer].push(&container.mounts[nest.inner]));
    ContainerFiles {
        name: container.name.to_string(),
        role: match container.role {
            Role::App => "container",
            Role::Init if container.runs_once() => "init container",
            Role::Init => "sidecar",
            Role::Ephemeral => "ephemeral container",
        },
        runs_as: runs_as(process, model.pod.fs_group()),
        own_group: own_group(process),
        shown: words::shown(model, index),
        image: model.sight(index).cloned(),
        mounts: container
            .mounts
            .iter()
            .zip(&inside)
            .map(|(mount, inside)| MountFiles { write: write(mount), ..mount_files(model, process, mount, inside) })
            .collect(),
    }
}

fn runs_as(process: &Process, fs_group: Option<i64>) -> String {
    let mut parts = vec![match process.user {
        User::Id(0) => "root".into(),
        User::Id(id) => format!("user {id}"),
        User::NonRoot => "the image's user, not root".into(),
        User::Unknown => "the image's user, maybe root".into(),
    }];
    parts.extend(process.group.map(|group| format!("group {group}")));
    parts.extend(fs_group.map(|group| format!("fsGroup {group}")));
    parts.extend(match process.switch {
        Switch::Never => None,
        Switch::KeepsGroups => Some("can switch user, and keeps its groups".into()),
        Switch::Possible | Switch::Disputed(_) if process.may_be_root() => Some("can switch user".into()),
        Switch::Possible | Switch::Disputed(_) => None,
        Switch::To { group, .. } => Some(format!("switches to group {group}")),
    });
    parts.join(", ")
}

fn own_group(process: &Process) -> Option<i64> {
    match (&process.switch, process.user) {
        (Switch::To { group, .. }, _) => Some(*group),
        (_, User::Id(user)) if user != 0 => Some(process.group.filter(|&group| group != 0).unwrap_or(user)),
        _ => None,
    }
}

fn source_of(volume: &Volume<'_>) -> String {
    match &volume.content {
        Content::Files(projection) => match (projection.sources.first(), projection.sources.len()) {
            (Some(only), 1) if let Some(kind) = only.kind.data() => format!("{kind} {:?}", only.name),
            _ => volume.kind_key.to_string(),
        },
        Content::Claim { source: ClaimSource::Named(name), .. } => format!("claim {name:?}"),
        Content::Claim { .. } => "a claim of its own".into(),
        Content::HostPath(host) => format!("hostPath {:?}", host.path),
        Content::EmptyDir(_) | Content::Other(_) => volume.kind_key.to_string(),
    }
}

/// `inside` holds the mounts at or directly inside this one.
fn mount_files(model: &Model<'_>, process: &Process, mount: &Mount<'_>, inside: &[&Mount<'_>]) -> MountFiles {
    let volume = model.pod.volume_of(mount);
    let projection = volume.and_then(|volume| volume.projection());
    let mut files = Vec::new();
    if let (Some(index), Some(projection)) = (mount.volume, projection) {
        let listing = model.listing(index);
        let inner = mount.inner_path().unwrap_or_default();
        let entry = |name: &str, source: &Source<'_>, class| {
            let stat = model.stat(class, model.pod.fs_group());
            let (access, why) = access(process, stat);
            let source =
                source.kind.data().map_or_else(|| source.kind.key().into(), |kind| format!("{kind} {}", &*source.name));
            let (owner, group, mode) = (stat.owner, stat.group(), stat.mode);
            FileEntry { path: path::join(&mount.path, name), source, owner, group, mode, access, why, hidden_by: None }
        };
        let nested =
            inside.iter().filter_map(|other| Some((path::top(path::within(&other.path, &mount.path)?), &other.name)));
        let nested: std::collections::HashMap<_, _> = nested.collect();
        // Of files with one path, the kubelet keeps the last.
        for file in listing.under(&inner).chunk_by(|a, b| a.path == b.path).filter_map(<[_]>::last) {
            let name = path::within(&file.path, &inner).unwrap_or_default();
            let hidden_by = nested.get(path::top(name)).filter(|_| !name.is_empty()).map(|volume| volume.to_string());
            files.push(FileEntry { hidden_by, ..entry(name, &projection.sources[file.source], file.class) });
        }
        if inner.is_empty() || files.is_empty() && listing.may_have_unnamed(&inner) {
            let name = if mount.is_whole() { "*" } else { "" };
            let sources = listing.unnamed.iter().map(|&source| &projection.sources[source]);
            files.extend(sources.map(|source| entry(name, source, Class::of(projection, source, None))));
        }
    }
    MountFiles {
        path: mount.path.to_string(),
        volume: mount.name.to_string(),
        r#type: volume.map(|volume| volume.kind_key.to_string()).unwrap_or_default(),
        source: volume.map_or_else(|| "not in the Pod".into(), source_of),
        write: None,
        sub_path: (!mount.is_whole()).then(|| mount.sub_path.to_string()),
        read_only: mount.read_only || volume.is_some_and(|volume| volume.is_read_only()),
        refreshes: projection.map(|files| {
            mount.is_whole()
                && !files.sources.iter().all(|source| model.data_of(source).is_some_and(|data| data.immutable))
        }),
        hidden_by: inside.iter().rfind(|other| other.path == mount.path).map(|other| other.name.to_string()),
        files,
    }
}

fn access(process: &Process, file: Stat) -> (Access, String) {
    let reads = |identity: super::model::Identity| identity.rights(file).read;
    let group = if file.fs_group.is_some() { format!("fsGroup {}", file.group()) } else { "root's group".into() };
    let (readers, others): (Vec<_>, Vec<_>) = process.at_start().partition(|&identity| reads(identity));
    // That any user might have sudo is too remote to say of every file.
    let may_switch = process.may_be_root() || matches!(process.switch, Switch::To { .. });
    let lost_later = may_switch && process.after_switch().is_some_and(|identity| !reads(identity));
    let standing = readers.last().or(others.first()).map(|identity| identity.standing(file));
    match (readers.is_empty(), others.is_empty(), standing) {
        (true, _, Some(Standing::Owner)) => (Access::No, "the owner has no right to read".into()),
        (true, _, Some(Standing::Group)) => (Access::No, format!("it is in {group}, which has no right to read")),
        (true, ..) => (Access::No, format!("it is neither the owner nor in {group}")),
        _ if lost_later && matches!(process.switch, Switch::To { .. }) => {
            (Access::No, format!("the user that it switches to is not in {group}"))
        }
        (false, false, Some(Standing::Group)) => (Access::Maybe, format!("only if the image's user is in {group}")),
        (false, false, Some(Standing::Owner)) => (Access::Maybe, "only if the image runs as root".into()),
        (false, false, _) => (Access::Maybe, format!("only if the image's user is not in {group}")),
        (false, true, _) => {
            let reason = match standing {
                _ if file.mode.all_read() => "anyone may".into(),
                Some(Standing::Owner) if !file.mode.rights_of(Standing::Owner).read => "root overrides the mode".into(),
                Some(Standing::Owner) => "it is the owner".into(),
                Some(Standing::Group) => format!("it is in {group}"),
                _ => "other users may".into(),
            };
            (Access::Yes, if lost_later { format!("{reason}, until it switches user") } else { reason })
        }
    }
}
