//! Which of a container's mounts lie at or inside which.

use crate::engine::path;
use crate::engine::view::{Container, Mount, MountIndex};

/// A mount and the nearest one that holds it.
/// Of several mounts at one path, the first holds the others.
#[derive(Clone, Copy, Debug)]
pub struct Nest {
    pub inner: MountIndex,
    pub outer: MountIndex,
}

/// In the order of the inner paths, so a mount appears as an inner before it does as an outer.
pub fn nests<'c>(container: &'c Container<'_>, path_of: impl Fn(&'c Mount<'c>) -> &'c str) -> Vec<Nest> {
    if container.mounts.len() < 2 {
        return Vec::new();
    }
    let mut paths: Vec<(MountIndex, &str)> =
        container.mounts.indexed().map(|(at, mount)| (at, path_of(mount))).collect();
    paths.sort_by(|a, b| path::compare(a.1, b.1));
    let mut nests = Vec::new();
    // `paths[..open]` is reused as the stack of the mounts that hold the current one.
    let mut open = 0;
    for at in 0..paths.len() {
        let (inner, path) = paths[at];
        while open > 0 && path::within(path, paths[open - 1].1).is_none() {
            open -= 1;
        }
        let holder = open.checked_sub(1).map(|top| paths[top]);
        nests.extend(holder.map(|(outer, _)| Nest { inner, outer }));
        if holder.is_none_or(|(_, outer_path)| outer_path != path) {
            paths[open] = (inner, path);
            open += 1;
        }
    }
    nests
}

/// The mount through which the container reaches a clean absolute path, and the rest of the path from there.
pub fn mount_over<'c, 'p>(container: &'c Container<'c>, path: &'p str) -> Option<(&'c Mount<'c>, &'p str)> {
    let holders = container.mounts.iter().filter_map(|mount| Some((mount, path::within(path, &mount.path)?)));
    holders.max_by_key(|(mount, _)| mount.path.len())
}
