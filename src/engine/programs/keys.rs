//! The files of a container's volumes whose mode a program will check.

use std::cell::OnceCell;

use super::call::{self, Call};
use super::script::{self, Words};
use super::{Demand, KeyFile, Place, Program, table};
use crate::engine::model::{FileKind, Model, nesting};
use crate::engine::view::{Container, ContainerIndex, Mount, Pod};
use crate::engine::{Sight, path};

// These bound the work on a container of any size.
const MOST_KEYS: usize = 32;
const MOST_MOUNTS: usize = 256;

/// A key in a volume whose files the kubelet writes.
#[derive(Debug)]
pub struct Key<'k> {
    pub program: &'static str,
    /// Such as `password file`.
    pub name: &'static str,
    pub demand: Demand,
    /// A way to do without the file, as advice.
    pub instead: Option<&'static str>,
    pub mount: &'k Mount<'k>,
    /// Its clean path in the volume: a folder's, or empty, where the names of the files are unknown.
    pub inner: String,
    /// Its path in the container.
    pub path: String,
    /// Whether the Pod or the image shows that the program reads it, and not only a name that suggests so.
    pub is_proved: bool,
}

pub fn keys<'k>(model: &Model<'k>, index: ContainerIndex, sight: Option<&Sight>) -> Vec<Key<'k>> {
    let container = &model.pod.containers[index];
    let data_mounts = data_mounts(model.pod, container);
    if data_mounts.is_empty() {
        return Vec::new();
    }
    let calls = call::calls(model, index, sight);
    let mut search =
        Search { model, container, data_mounts: &data_mounts, calls, copied: OnceCell::new(), found: Vec::new() };
    for &(program, file, place) in table::key_places() {
        search.look(Wanted { program, file }, place);
    }
    search.found
}

/// The container's mounts of ConfigMaps and Secrets, but for the API token's.
fn data_mounts<'k>(pod: &Pod<'_>, container: &'k Container<'k>) -> Vec<&'k Mount<'k>> {
    let holds_data = |mount: &&Mount<'_>| {
        let files = pod.volume_of(mount).and_then(|volume| volume.projection());
        !mount.name.starts_with("kube-api-access-")
            && files.is_some_and(|files| files.sources.iter().any(|source| source.kind.data().is_some()))
    };
    container.mounts.iter().take(MOST_MOUNTS).filter(holds_data).collect()
}

#[derive(Clone, Copy)]
struct Wanted {
    program: &'static Program,
    file: &'static KeyFile,
}

struct Search<'m, 'k> {
    model: &'m Model<'k>,
    container: &'k Container<'k>,
    data_mounts: &'m [&'k Mount<'k>],
    calls: Vec<Call<'m>>,
    copied: OnceCell<Vec<&'k str>>,
    found: Vec<Key<'k>>,
}

impl<'k> Search<'_, 'k> {
    fn look(&mut self, wanted: Wanted, place: Place) {
        match place {
            Place::Variable(name) => {
                if let Some(path) = call::variable(self.container, name) {
                    self.add_path(wanted, path, true);
                }
            }
            Place::Flag(flag) => {
                let own = self.calls.iter().filter(|call| call.is_of(wanted.program));
                let paths: Vec<_> = own.flat_map(|call| call.arguments.clone().values(flag)).take(MOST_KEYS).collect();
                paths.into_iter().for_each(|path| self.add_path(wanted, path, true));
            }
            Place::OwnFlag(flag) => self.look_for_own_flag(wanted, flag),
            Place::Path(path) => self.add_if_named(wanted, path, true),
            Place::Home(file) => self.look_in_homes(wanted, file),
            Place::HomeFolder(folder) => self.look_in_folders(wanted, folder),
            Place::SecretKey(key) => self.look_for_secret_key(wanted, key),
        }
    }

    fn look_for_own_flag(&mut self, wanted: Wanted, flag: &'static str) {
        let written = Words::of(&self.container.command, &self.container.args);
        let own = self.calls.iter().filter(|call| call.is_of(wanted.program)).map(|call| call.arguments.clone());
        let is_called = own.clone().next().is_some();
        let lines = own.chain([written.clone()]).filter(|words| words.clone().any(|word| word.contains(flag)));
        let paths: Vec<_> = lines.flat_map(|words| words.values(flag)).take(MOST_KEYS).collect();
        // Beside a certificate, a flag of that name is another server's TLS key.
        if paths.is_empty() || !is_called && written.values("--certFile").next().is_some() {
            return;
        }
        paths.into_iter().for_each(|path| self.add_path(wanted, path, true));
    }

    fn look_in_homes(&mut self, wanted: Wanted, file: &str) {
        for &mount in self.data_mounts {
            // The mount is the file itself, the folder that holds it, or the home.
            let ends = file.match_indices(['/']).map(|(at, _)| at).chain([file.len(), 0]);
            let Some((home, rest)) = ends.into_iter().find_map(|end| {
                let home = mount.path.strip_suffix(&file[..end])?;
                (end == 0 || home.ends_with('/')).then(|| (home, file[end..].trim_start_matches('/')))
            }) else {
                continue;
            };
            if !self.is_home(home) {
                continue;
            }
            let path = path::join(&mount.path, rest);
            if rest.len() < file.len() {
                self.add_path(wanted, &path, true);
            } else {
                self.add_if_named(wanted, &path, true);
            }
        }
    }

    fn look_in_folders(&mut self, wanted: Wanted, folder: &str) {
        for &mount in self.data_mounts.iter().filter(|mount| mount.path.contains(folder)) {
            let Some((home, rest)) = mount.path.split_once(folder) else { continue };
            if !home.ends_with('/') || !(rest.is_empty() || rest.starts_with('/')) || self.copies_from(mount) {
                continue;
            }
            let (Some(volume), Some(inner)) = (mount.volume, mount.inner_path()) else { continue };
            let is_proved = self.is_home(home);
            let listing = self.model.listing(volume);
            if !rest.is_empty() && !inner.is_empty() {
                let name = path::file_name(rest);
                if may_be_private_key(name) {
                    self.add_path(wanted, &mount.path, is_proved && is_usual_key(name));
                }
                continue;
            }
            // Only a configuration can point ssh to a key with another name.
            let is_key = if listing.lacks("config") { is_usual_key } else { may_be_private_key };
            for file in
                listing.under(&inner).iter().take(MOST_MOUNTS).filter(|file| is_key(path::file_name(&file.path)))
            {
                let below = path::within(&file.path, &inner).unwrap_or_default();
                self.add_path(wanted, &path::join(&mount.path, below), is_proved);
            }
            let has_secrets = listing.classes.iter().any(|class| class.kind == FileKind::Secret);
            let is_named_by_flag = self.found.iter().any(|key| key.mount.path == mount.path);
            if inner.is_empty() && has_secrets && !listing.unnamed.is_empty() && !is_named_by_flag {
                self.add_path(wanted, &mount.path, is_proved);
            }
        }
    }

    /// The type says what the file is, but not who reads it.
    fn look_for_secret_key(&mut self, wanted: Wanted, key: &str) {
        for &mount in self.data_mounts {
            let files = self.model.pod.volume_of(mount).and_then(|volume| volume.projection());
            let sources = files.into_iter().flat_map(|files| files.sources.iter().take(MOST_KEYS));
            let renamed = sources.flat_map(|source| source.items.iter()).take(MOST_KEYS).find(|item| item.key == key);
            let file = renamed.map_or(key, |item| &item.path);
            let (Some(volume), Some(inner)) = (mount.volume, mount.inner_path()) else { continue };
            if let Some(below) = path::within(file, &inner)
                && (inner == file || !self.model.listing(volume).under(file).is_empty())
                && !self.copies_from(mount)
            {
                self.add_path(wanted, &path::join(&mount.path, below), false);
            }
        }
    }

    fn is_home(&self, folder: &str) -> bool {
        let folder = folder.trim_end_matches('/');
        if let Some(home) = call::variable(self.container, "HOME") {
            return folder == home.trim_end_matches('/');
        }
        let parent = folder.rsplit_once(['/']).map_or("", |(parent, _)| parent);
        matches!(folder, "" | "/root" | "/var/www") || matches!(parent, "/home" | "/var/lib")
    }

    /// Whether the container's script takes a copy, which the program then reads in its place.
    fn copies_from(&self, mount: &Mount<'_>) -> bool {
        let copied = self.copied.get_or_init(|| {
            let mut copied = Vec::new();
            script::for_each_command(Words::of(&self.container.command, &self.container.args), &mut |command| {
                if matches!(command.file_name(), "cp" | "install" | "cat") {
                    let paths = command.arguments.filter(|word| word.starts_with('/'));
                    copied.extend(paths.take(MOST_MOUNTS - copied.len()));
                }
            });
            copied
        });
        copied.iter().any(|path| path::within(path, &mount.path).is_some())
    }

    /// Adds a path that nothing points to, and so only if the Pod or the facts say that the file is there.
    fn add_if_named(&mut self, wanted: Wanted, path: &str, is_proved: bool) {
        let Some((mount, rest)) = nesting::mount_over(self.container, path) else { return };
        let is_listed = |volume| !self.model.listing(volume).under(rest).is_empty();
        if rest.is_empty() || mount.is_whole() && mount.volume.is_some_and(is_listed) {
            self.add_path(wanted, path, is_proved);
        }
    }

    fn add_path(&mut self, wanted: Wanted, path: &str, is_proved: bool) {
        if !path.starts_with('/') || self.found.len() == MOST_KEYS {
            return;
        }
        let path = path::absolute(path);
        let Some((mount, rest)) = nesting::mount_over(self.container, &path) else { return };
        let (Some(volume), Some(folder)) = (mount.volume, mount.inner_path()) else { return };
        let inner = path::join(&folder, rest);
        let is_known = self.found.iter().any(|key| key.path == path);
        if !is_known && !self.model.listing(volume).lacks(&inner) {
            let (program, name, demand) = (wanted.program.name, wanted.file.name, wanted.file.demand);
            self.found.push(Key {
                program,
                name,
                demand,
                instead: wanted.file.instead,
                mount,
                inner,
                path: path.into_owned(),
                is_proved,
            });
        }
    }
}

/// Whether ssh tries a file of this name in `.ssh` by itself, or Kubernetes names a key so.
fn is_usual_key(name: &str) -> bool {
    name == "ssh-privatekey" || name.starts_with("id_") && !name.ends_with(".pub")
}

fn may_be_private_key(name: &str) -> bool {
    let is_public = name.ends_with(".pub") || ["authorized", "known", "public"].iter().any(|sign| name.contains(sign));
    !is_public && ["id_", "identity", "key", "rsa", "ed25519", ".pem"].iter().any(|sign| name.contains(sign))
}
