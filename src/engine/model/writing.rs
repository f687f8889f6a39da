//! Whether a container can write a mount or a folder of its image, and why.

use super::disk::Disk;
use super::{Model, User};
use crate::engine::explain::Access;
use crate::engine::facts::image::Folder;
use crate::engine::view::{ContainerIndex, Content, Mounting, VolumeIndex, VolumeType};
use crate::engine::{Mode, path, programs};

/// What decides whether a container can make a file at the top of a mount.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writing {
    ReadOnly,
    /// An emptyDir with the usual mode.
    OpenToAll,
    Root,
    FsGroup(i64),
    /// Root can, and the image may have another user.
    UpToImage,
    /// This container may be root, and so can give the volume to others.
    UpToContainer(ContainerIndex),
    /// Whoever made or filled the volume set its rights.
    UpToVolume,
    /// It is empty, belongs to root, and nothing in the Pod can change that.
    RootsOwn,
}

/// Some of a Pod's mounts, with those of one volume together.
pub struct ByVolume<'p>(Vec<Mounting<'p>>);

impl<'p> ByVolume<'p> {
    pub fn new(mounts: impl Iterator<Item = Mounting<'p>>) -> Self {
        let mut mounts: Vec<_> = mounts.collect();
        mounts.sort_by_key(|at| at.volume_index);
        Self(mounts)
    }

    pub fn all(&self) -> &[Mounting<'p>] {
        &self.0
    }

    pub fn groups(&self) -> impl Iterator<Item = &[Mounting<'p>]> {
        self.0.chunk_by(|a, b| a.volume_index == b.volume_index)
    }

    pub fn of(&self, volume: VolumeIndex) -> &[Mounting<'p>] {
        let from = &self.0[self.0.partition_point(|at| at.volume_index < volume)..];
        &from[..from.partition_point(|at| at.volume_index == volume)]
    }
}

/// `neighbours` are all the mounts of the same volume.
pub fn writing(model: &Model<'_>, at: &Mounting<'_>, neighbours: &[Mounting<'_>]) -> Writing {
    if !at.is_writable() {
        return Writing::ReadOnly;
    }
    let disk = Disk::of(model, at.volume);
    let is_new_and_roots = match &at.volume.content {
        Content::EmptyDir(dir) if dir.mode.is_none_or(others_write) => return Writing::OpenToAll,
        Content::EmptyDir(_) => true,
        _ => disk.as_ref().is_some_and(|disk| disk.may_be_disk() && disk.seems_empty()),
    };
    let takes_fs_group = match at.volume.kind {
        Some(VolumeType::EmptyDir) => true,
        _ => disk.as_ref().is_some_and(Disk::may_be_disk),
    };
    if takes_fs_group && let Some(group) = model.pod.fs_group() {
        return Writing::FsGroup(group);
    }
    let user = likely_user(model, at.container_index);
    if user == User::Id(0) {
        Writing::Root
    } else if user == User::Unknown {
        Writing::UpToImage
    } else if let Some(root) = preparer(model, neighbours) {
        Writing::UpToContainer(root)
    } else if is_new_and_roots && !disk.is_some_and(|disk| disk.may_be_static(model)) {
        Writing::RootsOwn
    } else {
        Writing::UpToVolume
    }
}

/// Of the containers with these mounts, one that may write as root.
pub fn preparer(model: &Model<'_>, mounts: &[Mounting<'_>]) -> Option<ContainerIndex> {
    let mut writers = mounts.iter().filter(|at| at.is_writable()).map(|at| at.container_index);
    writers.find(|&writer| matches!(likely_user(model, writer), User::Id(0) | User::Unknown))
}

/// Who a container starts as, by its image's name where nothing else tells. That is good for a warning, not for a fix.
pub fn likely_user(model: &Model<'_>, container: ContainerIndex) -> User {
    match model.process(container).user {
        User::Unknown => programs::usual_user(&model.pod.containers[container].image).map_or(User::Unknown, User::Id),
        shown => shown,
    }
}

fn others_write(mode: Mode) -> bool {
    mode.0 & 0o002 != 0
}

/// The answer and its reason, for `explain`. `None` for a mount that is read-only.
pub fn writability(model: &Model<'_>, at: &Mounting<'_>, neighbours: &[Mounting<'_>]) -> Option<(Access, String)> {
    Some(match writing(model, at, neighbours) {
        Writing::ReadOnly => return None,
        Writing::OpenToAll => (Access::Yes, "anyone may write an emptyDir".into()),
        Writing::Root => (Access::Yes, "it runs as root".into()),
        Writing::FsGroup(group) => (Access::Yes, format!("the kubelet gives the volume to fsGroup {group}")),
        Writing::UpToImage => (Access::Maybe, "only if the image starts as root, or the volume allows its user".into()),
        Writing::UpToContainer(root) => {
            (Access::Maybe, format!("only if container {:?} prepares it as root", model.container_name(root)))
        }
        Writing::UpToVolume => (Access::Maybe, "only if the volume's owner and mode allow its user".into()),
        Writing::RootsOwn => (Access::No, "a new volume belongs to root, and the Pod has no fsGroup".into()),
    })
}

/// A folder of the container's image, if the image has been read and the container's user cannot write it.
pub fn closed_folder<'m>(model: &'m Model<'_>, container: ContainerIndex, path: &str) -> Option<&'m Folder> {
    let sight = model.sight(container)?;
    let start = sight.start.as_ref()?;
    let folder = sight.folders.iter().find(|folder| path::follow_run(&folder.path) == path::follow_run(path))?;
    let given = model.pod.security.iter().flat_map(|pod| pod.supplemental_groups.iter().chain(&pod.fs_group));
    let mut groups = given.chain(&start.further_groups).chain(&start.other_group).chain([&start.group]);
    let write_bit = if start.user == folder.owner {
        0o200
    } else if groups.any(|&group| group == folder.group) {
        0o020
    } else {
        0o002
    };
    (start.user != 0 && folder.mode.0 & write_bit == 0).then_some(folder)
}
