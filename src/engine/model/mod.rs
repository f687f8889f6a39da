//! The model of the kubelet: which files each container will see, with what owner, group and mode, and who can read them.

pub mod api_token;
mod listing;
pub mod lockout;
pub mod merge;
pub mod merger;
mod mode;
pub mod nesting;
pub mod offer;
mod process;
pub mod readers;
mod shares;

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

pub use self::listing::{File, Listing};
pub use self::mode::{Class, FileKind, Mode, Stat};
use self::nesting::Nest;
pub use self::process::{EXECUTE, Identity, Process, READ, Standing, Switch, User};
use self::readers::Obstacles;
use self::shares::Shares;
use super::view::{Container, Mount, Pod, Role, Source, Text};
use super::{Context, Data, DataKind, Lookup, path};

type ByVolume<T> = Rc<Vec<T>>;

/// One state of a Pod. Its parts are worked out when a rule first asks for them.
pub struct Model<'p> {
    pub pod: &'p Pod<'p>,
    pub context: &'p Context<'p>,
    listings: OnceCell<Vec<Listing<'p>>>,
    processes: OnceCell<Vec<Process>>,
    nests: OnceCell<Vec<Vec<Nest>>>,
    shared_user: OnceCell<Option<i64>>,
    shares: OnceCell<Shares<'p>>,
    obstacles: RefCell<Vec<(Option<i64>, ByVolume<Obstacles>)>>,
}

impl<'p> Model<'p> {
    pub fn new(pod: &'p Pod<'p>, context: &'p Context<'p>) -> Self {
        let (listings, processes, nests, shared_user, shares, obstacles) = Default::default();
        Self { pod, context, listings, processes, nests, shared_user, shares, obstacles }
    }

    /// The files of a volume; none, unless the kubelet writes them.
    pub fn listing(&self, volume: usize) -> &Listing<'p> {
        let listings = self.listings.get_or_init(|| {
            let list = |projection| Listing::new(projection, |source| self.data_of(source));
            self.pod.volumes.iter().map(|volume| volume.projection().map(list).unwrap_or_default()).collect()
        });
        &listings[volume]
    }

    pub fn process(&self, container: usize) -> &Process {
        let processes = self.processes.get_or_init(|| Process::of_all(self.pod, self.context.policy));
        &processes[container]
    }

    /// The container's mounts that lie at or inside another.
    pub fn nests(&self, container: usize) -> &[Nest] {
        let nests = self
            .nests
            .get_or_init(|| self.pod.containers.iter().map(|it| nesting::nests(it, |mount| &mount.path)).collect());
        &nests[container]
    }

    /// The `runAsUser` that all containers have, if there is one. Issued files belong to it.
    pub fn shared_user(&self) -> Option<i64> {
        *self.shared_user.get_or_init(|| {
            let counted = (0..self.pod.containers.len()).filter(|&at| self.pod.containers[at].role != Role::Ephemeral);
            let mut users = counted.map(|at| self.process(at).user);
            match users.next()? {
                first @ User::Id(id) if users.all(|user| user == first) => Some(id),
                _ => None,
            }
        })
    }

    fn shares(&self) -> &Shares<'p> {
        self.shares.get_or_init(|| Shares::new(self.pod))
    }

    /// For each volume, the obstacles to closing its open secret files, were the Pod to have this fsGroup.
    pub fn obstacles(&self, fs_group: Option<i64>) -> ByVolume<Obstacles> {
        let mut known = self.obstacles.borrow_mut();
        match known.iter().find(|(group, _)| *group == fs_group) {
            Some((_, found)) => found.clone(),
            None => known.push_mut((fs_group, readers::obstacles(self, fs_group).into())).1.clone(),
        }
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

    pub fn container_name(&self, container: usize) -> &'p Text<'p> {
        &self.pod.containers[container].name
    }

    /// Where a container's command lies in a volume whose files the kubelet writes.
    pub fn command_in_volume(&self, container: &'p Container<'p>) -> Option<Command<'p>> {
        let command = container.command_path()?;
        let (mount, rest) = nesting::mount_over(container, &command)?;
        self.pod.volume_of(mount)?.projection()?;
        Some(Command { mount, volume: mount.volume?, inner: path::join(&mount.inner_path()?, rest) })
    }
}

pub struct Command<'p> {
    pub mount: &'p Mount<'p>,
    pub volume: usize,
    /// The command's path in the volume.
    pub inner: String,
}
