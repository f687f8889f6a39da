//! Paths as a container resolves them: through the image's links, and under the Pod's mounts.

use super::{Content, Entry, Image};
use crate::engine::path;

/// Linux's own limit.
const MOST_LINKS: usize = 40;
/// Far more than any real path has, even through links.
const MOST_STEPS: usize = 256;

/// The runtime and the kubelet put these in every container.
const ALWAYS_MOUNTED: &[&str] =
    &["/proc", "/sys", "/dev", "/etc/hosts", "/etc/hostname", "/etc/resolv.conf", "/var/run/secrets", "/run/secrets"];

#[derive(Clone, Debug)]
pub enum Found<'a> {
    Entry(Entry<'a>),
    Missing,
    /// A mount covers it, so the image does not say what is there.
    Mounted,
    /// The path has too many links or steps.
    Loop,
}

pub struct Files<'a> {
    pub image: &'a Image,
    /// With their links resolved, and sorted.
    mounts: Vec<String>,
}

impl<'a> Files<'a> {
    /// The image alone.
    pub fn unmounted(image: &'a Image) -> Self {
        Self { image, mounts: Vec::new() }
    }

    pub fn new<'m>(image: &'a Image, mounts: impl IntoIterator<Item = &'m str>) -> Self {
        let bare = Self::unmounted(image);
        let all = mounts.into_iter().chain(ALWAYS_MOUNTED.iter().copied());
        let mut mounts: Vec<String> = all.map(|mount| bare.resolve(mount).0).collect();
        mounts.sort_by(|a, b| path::compare(a, b));
        Self { image, mounts }
    }

    /// The path without links, and what is there. A relative path starts at the root.
    pub fn resolve(&self, path: &str) -> (String, Found<'a>) {
        let mut steps: Vec<&str> = path.rsplit('/').collect();
        let mut real = String::new();
        // One for each component of `real`. `None` is a name that the image lacks, under which a mount may still lie.
        let mut trail: Vec<Option<Entry<'a>>> = Vec::new();
        let root = self.image.root();
        let (mut links, mut taken) = (0, 0);
        while let Some(step) = steps.pop() {
            taken += 1;
            if links > MOST_LINKS || taken + steps.len() > MOST_STEPS {
                return (path.into(), Found::Loop);
            }
            match step {
                "" | "." => continue,
                ".." => {
                    trail.pop();
                    real.truncate(real.rfind('/').unwrap_or(0));
                    continue;
                }
                _ => {}
            }
            let folder_end = real.len();
            real.extend(["/", step]);
            if self.mounts.binary_search_by(|mount| path::compare(mount, &real)).is_ok() {
                real.extend(steps.iter().rev().flat_map(|step| ["/", step]));
                return (path::absolute(&real).into_owned(), Found::Mounted);
            }
            let entry = trail.last().map_or(Some(&root), Option::as_ref).and_then(|folder| folder.child(step));
            if let Some(Content::Target(target)) = entry.as_ref().and_then(|entry| entry.content) {
                links += 1;
                real.truncate(folder_end);
                if target.starts_with('/') {
                    real.clear();
                    trail.clear();
                }
                steps.extend(target.rsplit('/'));
            } else {
                trail.push(entry);
            }
        }
        match trail.pop() {
            None => ("/".into(), Found::Entry(root)),
            Some(entry) => (real, entry.map_or(Found::Missing, Found::Entry)),
        }
    }

    pub fn find(&self, path: &str) -> Found<'a> {
        self.resolve(path).1
    }

    /// The mounts inside a folder, whose path must have no links, each as a path from there.
    pub fn mounts_in<'f>(&'f self, folder: &'f str) -> impl Iterator<Item = &'f str> {
        let first = self.mounts.partition_point(|mount| path::compare(mount, folder).is_le());
        self.mounts[first..].iter().map_while(move |mount| path::within(mount, folder))
    }
}
