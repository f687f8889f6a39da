//! The mounts of the volumes that one container can write to and another mounts: the ways that a copy can travel.

use crate::engine::model::writing::ByVolume;
use crate::engine::view::{ContainerIndex, Indexed, Mounting, Pod, VolumeIndex};

pub struct Shares<'p> {
    by_volume: ByVolume<'p>,
    /// Sorted by container.
    by_container: Vec<Mounting<'p>>,
}

impl<'p> Shares<'p> {
    pub fn new(pod: &'p Pod<'p>) -> Self {
        let mounts = ByVolume::new(pod.mounts().filter(|at| !at.volume.is_read_only()));
        let is_shared = |mounts: &&[Mounting<'p>]| {
            mounts.iter().any(Mounting::is_writable)
                && mounts.iter().any(|at| at.container_index != mounts[0].container_index)
        };
        let by_volume = ByVolume::new(mounts.groups().filter(is_shared).flatten().copied());
        let mut by_container = by_volume.all().to_vec();
        by_container.sort_by_key(|at| at.container_index);
        Self { by_volume, by_container }
    }

    /// The containers that share any volume, in order.
    pub fn containers(&self) -> Vec<ContainerIndex> {
        let mut containers: Vec<ContainerIndex> = self.by_container.iter().map(|at| at.container_index).collect();
        containers.dedup();
        containers
    }

    /// For each container, whether it may read a file of the chosen volumes, or a copy of one.
    pub fn readers(&self, pod: &Pod<'_>, is_chosen: impl Fn(VolumeIndex) -> bool) -> Indexed<ContainerIndex, bool> {
        let mut reads = pod.containers.map(|_| false);
        let mut pending: Vec<ContainerIndex> =
            pod.mounts().filter(|at| is_chosen(at.volume_index)).map(|at| at.container_index).collect();
        let mut crossed = pod.volumes.map(|_| false);
        while let Some(container) = pending.pop() {
            if std::mem::replace(&mut reads[container], true) {
                continue;
            }
            for at in self.of_container(container).filter(|at| at.is_writable()) {
                if !std::mem::replace(&mut crossed[at.volume_index], true) {
                    pending.extend(self.of_volume(at.volume_index).map(|other| other.container_index));
                }
            }
        }
        reads
    }

    pub fn of_volume(&self, volume: VolumeIndex) -> impl Iterator<Item = &Mounting<'p>> {
        self.by_volume.of(volume).iter()
    }

    pub fn of_container(&self, container: ContainerIndex) -> impl Iterator<Item = &Mounting<'p>> {
        let from = self.by_container.partition_point(|at| at.container_index < container);
        self.by_container[from..].iter().take_while(move |at| at.container_index == container)
    }
}
