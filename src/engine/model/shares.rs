//! The mounts of the volumes that one container can write to and another mounts: the ways that a copy can travel.

use crate::engine::view::{Mounting, Pod};

pub struct Shares<'p> {
    /// Sorted by volume.
    by_volume: Vec<Mounting<'p>>,
    /// Sorted by container.
    by_container: Vec<Mounting<'p>>,
}

impl<'p> Shares<'p> {
    pub fn new(pod: &'p Pod<'p>) -> Self {
        let mut by_volume: Vec<Mounting<'p>> = pod.mounts().filter(|it| !it.volume.is_read_only()).collect();
        by_volume.sort_by_key(|it| it.volume_index);
        let is_shared = |mounts: &&[Mounting<'p>]| {
            mounts.iter().any(Mounting::is_writable)
                && mounts.iter().any(|it| it.container_index != mounts[0].container_index)
        };
        let volumes = by_volume.chunk_by(|a, b| a.volume_index == b.volume_index);
        let by_volume: Vec<Mounting<'p>> = volumes.filter(is_shared).flatten().copied().collect();
        let mut by_container = by_volume.clone();
        by_container.sort_by_key(|it| it.container_index);
        Self { by_volume, by_container }
    }

    /// The containers that share any volume, in order.
    pub fn containers(&self) -> Vec<usize> {
        let mut containers: Vec<usize> = self.by_container.iter().map(|it| it.container_index).collect();
        containers.dedup();
        containers
    }

    pub fn of_volume(&self, volume: usize) -> impl Iterator<Item = &Mounting<'p>> {
        let from = self.by_volume.partition_point(|it| it.volume_index < volume);
        self.by_volume[from..].iter().take_while(move |it| it.volume_index == volume)
    }

    pub fn of_container(&self, container: usize) -> impl Iterator<Item = &Mounting<'p>> {
        let from = self.by_container.partition_point(|it| it.container_index < container);
        self.by_container[from..].iter().take_while(move |it| it.container_index == container)
    }
}
