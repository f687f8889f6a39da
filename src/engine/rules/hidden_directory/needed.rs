//! Mounts over files that the table of programs, or the image itself, shows to be needed.

use super::{HELP, NEEDED_FILE, TRUST_STORE};
use crate::engine::case::{About, Case};
use crate::engine::facts::image::Hidden;
use crate::engine::model::Model;
use crate::engine::path;
use crate::engine::programs::{self, Call};
use crate::engine::rules::some_quoted;
use crate::engine::run::Run;
use crate::engine::view::{ContainerIndex, Content, Mounting, Quoted};

/// Where images keep the certificates of the public authorities, and the file that holds them all.
const TRUST_STORES: [(&str, &str); 2] =
    [("/etc/ssl/certs", "ca-certificates.crt"), ("/etc/pki/tls/certs", "ca-bundle.crt")];

// These bound the work on a container of any size.
const MOST_MOUNTS: usize = 64;
const MOST_FILES: usize = 64;

pub fn check(model: &Model<'_>, run: &mut Run<'_>, index: ContainerIndex) {
    let covers_folder = |at: &Mounting<'_>| {
        (at.volume.projection().is_some() || matches!(at.volume.content, Content::EmptyDir(_)))
            && at.mount.is_whole()
            && at.mount.slot.is_some()
            && !at.mount.path.starts_with("/var/run/secrets/")
            && !super::is_system(&at.mount.path)
    };
    let mut mounts = model.pod.mounts_of(index).filter(covers_folder).take(MOST_MOUNTS).peekable();
    if mounts.peek().is_none() {
        return;
    }
    let sight = model.sight(index);
    let calls = programs::calls(model, index, sight);
    for at in mounts {
        let hidden = sight.and_then(|sight| sight.hidden.iter().find(|hidden| *hidden.mount == *at.mount.path));
        let cover = Cover { model, at, hidden };
        let found = if at.volume.projection().is_some() {
            let configuration = calls.iter().find_map(|call| cover.configuration(call));
            configuration.or_else(|| cover.script(run)).or_else(|| cover.trust_store())
        } else {
            cover.script(run)
        };
        if let Some((case, what)) = found {
            let message = format!(
                "container {:?}: volume {:?} at {:?} hides {what}",
                at.container.name, at.volume.name, at.mount.path
            );
            run.report(case, About::mount(&at), at.pointer("/mountPath"), message, HELP);
        }
    }
}

/// A volume over a folder.
struct Cover<'c, 'p> {
    model: &'c Model<'p>,
    at: Mounting<'c>,
    /// What the image has there, where it has been read.
    hidden: Option<&'c Hidden>,
}

impl Cover<'_, '_> {
    /// Whether the container has nothing at this path in the folder.
    fn lacks(&self, inner: &str) -> bool {
        let whole = path::join(&self.at.mount.path, inner);
        let holder = self.model.mount_over(self.at.container_index, &whole);
        holder.is_some_and(|(mount, _)| mount.path == self.at.mount.path)
            && self.model.listing(self.at.volume_index).lacks(inner)
    }

    fn image_has(&self, inner: &str) -> bool {
        self.hidden.is_some_and(|hidden| hidden.names.iter().any(|name| name == path::top(inner)))
    }

    fn configuration(&self, call: &Call<'_>) -> Option<(Case, String)> {
        let (program, configuration) = (call.program.name, call.program.configuration.as_ref()?);
        let main = path::within(configuration.file, &self.at.mount.path)?;
        let is_in_usual_place = !call.is_reconfigured() && (self.hidden.is_some() || call.build().is_some());
        if main.contains('/') || !is_in_usual_place {
            return None;
        }
        if self.lacks(main) {
            return Some((NEEDED_FILE, format!("{main:?}, without which {program} does not start")));
        }
        let sources = self.at.volume.projection()?.sources.iter();
        let loads: Option<Vec<_>> = sources.map(|source| self.model.data_of(source)?.loads.as_ref()).collect();
        let Some(loads) = loads else {
            let listing = self.model.listing(self.at.volume_index);
            let may_lose = |name: &&str| self.image_has(name) && listing.under(name).is_empty();
            let what = format!("the other files of {program}, which {main:?} may load");
            return configuration.neighbours.iter().any(may_lose).then_some((NEEDED_FILE, what));
        };
        let was_there = |inner: &str| self.image_has(inner) || configuration.neighbours.contains(&path::top(inner));
        let loaded = loads.into_iter().flatten().take(MOST_FILES).filter_map(|file| self.inner_path(file));
        let lost = some_quoted(loaded.filter(|inner| was_there(inner) && self.lacks(inner)).map(Quoted));
        (!lost.is_empty()).then(|| (NEEDED_FILE, format!("{lost}, which {main:?} loads")))
    }

    /// Where in the folder a file lies that a configuration names. httpd names them from the folder above.
    fn inner_path<'f>(&self, file: &'f str) -> Option<&'f str> {
        let folder = &*self.at.mount.path;
        if file.starts_with('/') {
            return path::within(file, folder);
        }
        path::within(file, folder.rsplit('/').next()?).or(Some(file))
    }

    /// A file of the image that its command names, as an interpreter's does its script.
    fn script(&self, run: &Run<'_>) -> Option<(Case, String)> {
        let (container, folder) = (self.at.container, &*self.at.mount.path);
        let words = self.model.sight(self.at.container_index)?.commands.iter().flatten().flatten();
        let is_lost = |word: &&String| {
            let inner = path::within(word, folder).filter(|inner| !inner.is_empty());
            inner.is_some_and(|inner| self.image_has(inner) && self.lacks(inner))
        };
        // The Pod's own command has a finding of its own.
        let file =
            words.filter(is_lost).find(|word| container.command.first().is_none_or(|own| *own != word.as_str()))?;
        let mounts = self.model.pod.mounts().filter(|other| other.volume_index == self.at.volume_index);
        // Another container may fill an emptyDir.
        if self.at.volume.projection().is_none() && mounts.count() > 1 {
            return None;
        }
        // An admission answer names no file of an image.
        let name = if run.pass.at_admission { "a file".to_owned() } else { format!("{:?},", Quoted(file)) };
        Some((NEEDED_FILE, format!("{name} which its command names")))
    }

    fn trust_store(&self) -> Option<(Case, String)> {
        let (_, bundle) = TRUST_STORES.iter().find(|(folder, _)| self.at.mount.path == *folder)?;
        // Many images are without one, and many volumes bring one under another name.
        let case = if self.hidden.is_some() { TRUST_STORE } else { Case::advice(TRUST_STORE.code) };
        let image_lacks_it = self.hidden.is_none() && self.model.sight(self.at.container_index).is_some();
        (self.lacks(bundle) && !image_lacks_it).then(|| (case, "the public certificate authorities".to_owned()))
    }
}
