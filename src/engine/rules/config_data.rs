use std::collections::{HashMap, HashSet};

use super::some_quoted;
use crate::engine::DataKind;
use crate::engine::case::{About, Case};
use crate::engine::model::Model;
use crate::engine::phases::Check;
use crate::engine::run::Run;
use crate::engine::view::{Container, Quoted, Source, Text};

pub const CHECK: Check = Check::Look(check);

const LARGE: Case = Case::risk("config-data/large");
const MUTABLE: Case = Case::advice("config-data/mutable");
const SHELL_NAME: Case = Case::risk("config-data/shell-name");
const DRIFT: Case = Case::risk("config-data/drift");

const SIZE_LIMIT: usize = 1 << 20;

/// Whether the name ends as Kustomize's generators end it, or in eight or more hexadecimal digits.
pub(super) fn is_hash_named(name: &str) -> bool {
    let Some((_, suffix)) = name.rsplit_once('-') else { return false };
    let by_kustomize = suffix.len() == 10 && suffix.chars().all(|letter| "2456789bcdfghkmt".contains(letter));
    // A date or a word is no hash, so it must mix digits and letters.
    let is_mixed = suffix.contains(|letter: char| letter.is_ascii_digit())
        && suffix.contains(|letter: char| letter.is_ascii_alphabetic());
    let is_hexadecimal = suffix.len() >= 8 && suffix.chars().all(|letter| letter.is_ascii_hexdigit());
    by_kustomize || (is_hexadecimal && is_mixed)
}

fn is_shell_name(prefix: &str, key: &str) -> bool {
    let mut letters = prefix.chars().chain(key.chars()).peekable();
    letters.peek().is_some_and(|first| !first.is_ascii_digit())
        && letters.all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

fn check(model: &Model<'_>, run: &mut Run<'_>) {
    if run.pass.at_admission {
        return;
    }
    objects(model, run);
    for container in &model.pod.containers {
        shell_names(model, run, container);
        drift(model, run, container);
    }
}

fn objects<'p>(model: &Model<'p>, run: &mut Run<'_>) {
    let mut seen = HashSet::new();
    let mut inspect = |kind: DataKind, name: &'p Text<'p>, pointer: &dyn Fn() -> String| {
        let Some(data) = model.lookup(kind, name).known() else { return };
        if !seen.insert((kind, &**name)) {
            return;
        }
        if data.size > SIZE_LIMIT / 10 * 9 {
            let message = format!("{kind} {name:?} holds {} KiB, and the limit is 1024", data.size / 1024);
            run.report(
                LARGE,
                About::name(kind.into()).and(name),
                pointer(),
                message,
                "split it, or move the large files into an image or a volume",
            );
        }
        if is_hash_named(name) && !data.immutable {
            let message = format!("{kind} {name:?} has a hash in its name, but can be changed");
            run.report(
                MUTABLE,
                About::name(kind.into()).and(name),
                pointer(),
                message,
                "set immutable: true on it, or in kustomize's generatorOptions",
            );
        }
    };
    for (_, volume, projection) in model.pod.projections().filter(|(_, volume, _)| volume.mounted) {
        for (at, source) in projection.sources.indexed() {
            source.kind.data().into_iter().for_each(|kind| inspect(kind, &source.name, &|| volume.entry_pointer(at)));
        }
    }
    for container in &model.pod.containers {
        container
            .env_sources()
            .for_each(|source| inspect(source.kind, &source.reference.name, &|| container.env_pointer(&source)));
    }
}

fn shell_names(model: &Model<'_>, run: &mut Run<'_>, container: &Container<'_>) {
    for source in container.env_sources() {
        let (kind, name) = (source.kind, &source.reference.name);
        let Some(prefix) = source.prefix else { continue };
        let Some(data) = model.lookup(kind, name).known() else { continue };
        let keys = some_quoted(data.keys.iter().filter(|key| !is_shell_name(prefix, key)).map(|key| Quoted(key)));
        if !keys.is_empty() {
            let message = format!(
                "container {:?}: a shell cannot read the variables for keys {keys} of {kind} {name:?}",
                container.name
            );
            let help = "use letters, digits and _, with no digit first, or name each variable in env";
            run.report(
                SHELL_NAME,
                About::container(container).and(kind.into()).and(name),
                container.env_pointer(&source),
                message,
                help,
            );
        }
    }
}

/// The keys of one object that a container has as files which refresh.
#[derive(Default)]
struct AsFiles<'p> {
    all: bool,
    listed: HashSet<&'p str>,
}

fn drift<'p>(model: &Model<'p>, run: &mut Run<'_>, container: &'p Container<'p>) {
    if container.runs_once() || container.env_sources().next().is_none() {
        return;
    }
    let mut as_files: HashMap<(DataKind, &str), AsFiles<'_>> = HashMap::new();
    let volumes =
        container.mounts.iter().filter(|mount| mount.is_whole()).filter_map(|mount| model.pod.volume_of(mount));
    for source in volumes.filter_map(|volume| volume.projection()).flat_map(|projection| &projection.sources) {
        let Some(kind) = source.kind.data() else { continue };
        let files = as_files.entry((kind, &source.name)).or_default();
        files.all |= Source::is_unlisted(source);
        files.listed.extend(source.items.iter().map(|item| &*item.key));
    }
    for source in container.env_sources() {
        let (kind, name) = (source.kind, &source.reference.name);
        let Some(files) = as_files.get(&(kind, &**name)) else { continue };
        let Some(data) = model.lookup(kind, name).known().filter(|data| !data.immutable && !is_hash_named(name)) else {
            continue;
        };
        let is_file = |key: &&String| files.all || files.listed.contains(key.as_str());
        let both = match source.prefix {
            Some(_) => data.keys.iter().find(is_file),
            None => data.keys.get(&*source.reference.key).filter(is_file),
        };
        if let Some(key) = both {
            let message = format!(
                "container {:?} takes key {:?} of {kind} {name:?} both as a variable and as a file",
                container.name,
                Quoted(key)
            );
            run.report(
                DRIFT,
                About::container(container).and(kind.into()).and(name),
                container.env_pointer(&source),
                message,
                "only the file follows a change: use one of the two",
            );
            as_files.remove(&(kind, &**name));
        }
    }
}
