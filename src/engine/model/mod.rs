//! The model of the kubelet and of the process: which files each container will see, with what owner, group and
//! mode, and who will be reading them. It knows no rule, level or setting.

pub mod api_token;
mod capabilities;
pub mod disk;
pub mod environment;
pub mod launch;
mod listing;
mod mode;
pub mod nesting;
mod process;
mod rights;
mod switch;
pub mod writing;

use std::borrow::Cow;
use std::cell::OnceCell;

pub use self::listing::{File, Listing};
pub use self::mode::{Class, FileKind, Mode, Stat};
use self::nesting::Nest;
use self::process::PodWide;
pub use self::process::{Process, Progress, User};
pub use self::rights::{Groups, Identity, Rights, Standing};
pub use self::switch::{Switch, Witness};
use super::programs::{CommandLine, MOST_CONTAINERS};
use super::view::{Container, ContainerIndex, Index, Indexed, Mount, Pod, Role, Source, Text, VolumeIndex};
use super::{Context, Data, DataKind, Lookup, Seen, Sight, path};

/// One state of a Pod. Its parts are worked out when a rule first asks for them.
pub struct Model<'p> {
    pub pod: &'p Pod<'p>,
    pub context: &'p Context<'p>,
    /// Without them, every image is unread.
    sees_images: bool,
    pod_wide: OnceCell<PodWide>,
    listings: OnceCell<Indexed<VolumeIndex, Listing<'p>>>,
    containers: OnceCell<Indexed<ContainerIndex, PerContainer<'p>>>,
    shared_user: OnceCell<Option<i64>>,
}

#[derive(Default)]
struct PerContainer<'p> {
    command_line: OnceCell<CommandLine<'p>>,
    image: OnceCell<Seen>,
    process: OnceCell<Process>,
    nests: OnceCell<Vec<Nest>>,
}

/// Where a path of a container lies in a volume whose files the kubelet writes.
pub struct InVolume<'p> {
    pub mount: &'p Mount<'p>,
    pub volume: VolumeIndex,
    /// The path in the volume.
    pub inner: String,
}

impl<'p> Model<'p> {
    pub fn new(pod: &'p Pod<'p>, context: &'p Context<'p>, sees_images: bool) -> Self {
        let (pod_wide, listings, containers, shared_user) = Default::default();
        Self { pod, context, sees_images, pod_wide, listings, containers, shared_user }
    }

    /// The files of a volume; none, unless the kubelet writes them.
    pub fn listing(&self, volume: VolumeIndex) -> &Listing<'p> {
        let listings = self.listings.get_or_init(|| {
            let list = |projection| Listing::new(projection, |source| self.data_of(source));
            self.pod.volumes.map(|volume| volume.projection().map(list).unwrap_or_default())
        });
        &listings[volume]
    }

    fn per_container(&self, container: ContainerIndex) -> &PerContainer<'p> {
        &self.containers.get_or_init(|| self.pod.containers.map(|_| PerContainer::default()))[container]
    }

    /// Asking may make a review wait for the image, so ask only where the answer matters.
    pub fn image(&self, container: ContainerIndex) -> &Seen {
        if !self.sees_images {
            return &Seen::Unread;
        }
        let ask = || self.context.facts.image(&launch::of(self.pod, &self.pod.containers[container]));
        self.per_container(container).image.get_or_init(ask)
    }

    /// Whether anything that was worked out may rest on an image.
    pub fn has_seen_image(&self) -> bool {
        let mut asked = self.containers.get().into_iter().flatten().filter_map(|container| container.image.get());
        asked.any(|seen| !matches!(seen, Seen::Unread))
    }

    /// As [`Self::image`], where it has been read.
    pub fn sight(&self, container: ContainerIndex) -> Option<&Sight> {
        match self.image(container) {
            Seen::Known(sight) => Some(sight),
            _ => None,
        }
    }

    pub fn process(&self, container: ContainerIndex) -> &Process {
        let work_out = || Process::of(self, container, self.pod_wide.get_or_init(|| PodWide::of(self.pod)));
        self.per_container(container).process.get_or_init(work_out)
    }

    pub fn command_line(&self, container: ContainerIndex) -> Cow<'_, CommandLine<'p>> {
        let read = || CommandLine::of(&self.pod.containers[container]);
        // One may take many times the room of its text, and only one rule looks at further containers.
        if container.position() >= MOST_CONTAINERS {
            return Cow::Owned(read());
        }
        Cow::Borrowed(self.per_container(container).command_line.get_or_init(read))
    }

    /// The container's mounts that lie at or inside another.
    pub fn nests(&self, container: ContainerIndex) -> &[Nest] {
        let work_out = || nesting::nests(&self.pod.containers[container], |mount| &mount.path);
        self.per_container(container).nests.get_or_init(work_out)
    }

    /// The `runAsUser` that all containers have, if there is one. Issued files belong to it.
    pub fn shared_user(&self) -> Option<i64> {
        *self.shared_user.get_or_init(|| {
            let counted = self.pod.containers.iter().filter(|container| container.role != Role::Ephemeral);
            let mut users = counted.map(|container| self.pod.security_of(container, |security| security.run_as_user));
            let first = users.next()?;
            if users.all(|user| user == first) { first } else { None }
        })
    }

    /// A file as the kubelet would write it, were the Pod to have this fsGroup.
    pub fn stat(&self, class: Class, fs_group: Option<i64>) -> Stat {
        class.on_disk(self.shared_user(), fs_group)
    }

    pub fn lookup(&self, kind: DataKind, name: &str) -> Lookup<'p> {
        self.context.facts.data(kind, self.context.namespace, name)
    }

    /// The source's ConfigMap or Secret, where its keys are known.
    pub fn data_of(&self, source: &Source<'_>) -> Option<&'p Data> {
        self.lookup(source.kind.data()?, &source.name).known()
    }

    pub fn container_name(&self, container: ContainerIndex) -> &'p Text<'p> {
        &self.pod.containers[container].name
    }

    pub fn volume_name(&self, volume: VolumeIndex) -> &'p Text<'p> {
        &self.pod.volumes[volume].name
    }

    /// The mount through which the container reaches a clean absolute path, and the rest of the path from there.
    pub fn mount_over<'t>(&self, container: ContainerIndex, path: &'t str) -> Option<(&'p Mount<'p>, &'t str)> {
        nesting::mount_over(&self.pod.containers[container], path)
    }

    pub fn in_volume(&self, container: &'p Container<'p>, path: &str) -> Option<InVolume<'p>> {
        let (mount, rest) = nesting::mount_over(container, path)?;
        self.pod.volume_of(mount)?.projection()?;
        Some(InVolume { mount, volume: mount.volume?, inner: path::join(&mount.inner_path()?, rest) })
    }
}
