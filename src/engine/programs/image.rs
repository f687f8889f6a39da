//! What an image's name suggests. Anyone can publish anything under any name, so it proves nothing.

use super::{Build, table};
use crate::engine::path;

/// Those who publish images under the usual names, with paths of their own.
const OTHER_VENDORS: [&str; 5] = ["bitnami", "bitnamilegacy", "chainguard", "linuxserver", "ubuntu"];

/// bitnami/containers: the `USER` of its applications' Dockerfiles.
const BITNAMI_USER: i64 = 1001;

/// Its base image runs as root, and so did many that were built on these.
const BITNAMI_ROOT_SIGNS: [&str; 4] = ["minideb", "debian-9", "debian-10", "ol-7"];

/// The end of an image's name.
pub(super) struct Image<'i> {
    pub name: &'i str,
    pub tag: &'i str,
}

impl<'i> Image<'i> {
    /// `None` for one of the other vendors'.
    pub fn of(reference: &'i str) -> Option<Self> {
        let named = reference.split('@').next()?;
        let last = path::file_name(named);
        let mut folders = named[..named.len() - last.len()].split(['/']);
        if folders.any(|folder| OTHER_VENDORS.contains(&folder)) {
            return None;
        }
        let (name, tag) = last.split_once([':']).unwrap_or((last, ""));
        Some(Self { name, tag })
    }

    pub fn is_of(&self, build: &Build) -> bool {
        let major = self.tag.split(['.', '-']).next().and_then(|number| number.parse::<u32>().ok());
        build.images.contains(&self.name) && major.zip(build.until).is_none_or(|(major, until)| major < until)
    }
}

/// The user that an image of this name usually runs as, where that is known and is not root.
pub fn usual_user(reference: &str) -> Option<i64> {
    let Some(image) = Image::of(reference) else {
        let is_bitnamis = reference.split('/').any(|step| step.starts_with("bitnami"));
        let is_roots = BITNAMI_ROOT_SIGNS.iter().any(|sign| reference.contains(sign));
        return (is_bitnamis && !is_roots).then_some(BITNAMI_USER);
    };
    table::all().flat_map(|program| program.builds).find(|build| image.is_of(build))?.user
}
