//! The answers that need only the image's listing.

use std::collections::BTreeSet;

use crate::engine::facts::image::{Folder, Hidden, TokenSign};
use crate::engine::{Launch, Mode, programs};
use crate::image::contents::{Entry, Files, Found, Image, Kind, Mention};
use crate::image::layer::names_token;

const MOST_NAMES: usize = 64;
/// The count of hidden files stops after this many entries, for all mounts together.
const MOST_COUNTED: usize = 200_000;

pub fn token(image: &Image) -> TokenSign {
    let config = &image.config;
    let mut words = config.env.iter().chain(&config.entrypoint).chain(&config.cmd);
    if words.any(|word| names_token(word)) {
        return TokenSign::Named;
    }
    match image.token_files().first() {
        Some((_, Mention::Names)) => TokenSign::Named,
        Some((_, Mention::Packed)) => TokenSign::Unknown,
        None => TokenSign::Absent,
    }
}

pub fn hidden(image: &Image, launch: &Launch<'_>) -> Vec<Hidden> {
    let bare = Files::unmounted(image);
    let mut budget = MOST_COUNTED;
    let mut hidden = Vec::new();
    for &mount in &launch.mounts {
        let Found::Entry(entry) = bare.find(mount) else { continue };
        if entry.kind != Kind::Folder || budget == 0 {
            continue;
        }
        let files = count_files(entry.clone(), &mut budget);
        if files > 0 {
            let names = entry.children().take(MOST_NAMES).map(|(name, _)| name.into()).collect();
            hidden.push(Hidden { mount: mount.into(), files, names });
        }
    }
    hidden
}

fn count_files(folder: Entry<'_>, budget: &mut usize) -> usize {
    let (mut files, mut folders) = (0, vec![folder]);
    while let Some(folder) = folders.pop() {
        for (_, child) in folder.children().take(*budget) {
            *budget -= 1;
            if child.kind == Kind::Folder {
                folders.push(child);
            } else {
                files += 1;
            }
        }
    }
    files
}

/// `/tmp`, the paths of the programs' table, those in `more`, and the mounts' own, where the image has them.
pub fn folders<'a>(image: &Image, launch: &Launch<'a>, more: impl Iterator<Item = &'a str>) -> Vec<Folder> {
    let mut paths: BTreeSet<&str> = more.chain(launch.mounts.iter().copied()).chain(["/tmp"]).collect();
    for build in programs::all().flat_map(|program| program.builds) {
        paths.extend(build.writes.iter().copied().chain(build.data).chain(build.marker));
    }
    let bare = Files::unmounted(image);
    let describe = |path: &str| {
        let Found::Entry(Entry { owner, .. }) = bare.find(path) else { return None };
        let mode = Mode((owner.mode & 0o7777).into());
        Some(Folder { path: path.into(), owner: owner.uid.into(), group: owner.gid.into(), mode })
    };
    paths.into_iter().filter_map(describe).collect()
}

/// The image's values of the variables that move a program's data, where the Pod leaves them.
pub fn data_variables(image: &Image, launch: &Launch<'_>) -> Vec<(String, String)> {
    let pod_may_set = |name: &str| {
        launch.env.iter().any(|&(set, _)| set == name)
            || launch.unread_prefixes.iter().any(|prefix| name.starts_with(prefix))
    };
    let pairs = image.config.env.iter().filter_map(|pair| pair.split_once('='));
    let wanted = pairs.filter(|&(name, _)| programs::variables().any(|known| known == name) && !pod_may_set(name));
    wanted.map(|(name, value)| (name.into(), value.into())).collect()
}
