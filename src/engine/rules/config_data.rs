use std::collections::{HashMap, HashSet};

use super::{Rule, some_quoted};
use crate::engine::model::Model;
use crate::engine::run::Run;
use crate::engine::view::{Container, Quoted, Source, Text};
use crate::engine::{DataKind, Severity};

pub const RULE: Rule = Rule {
    id: "config-data",
    summary: "a ConfigMap or Secret whose data will cause trouble",
    at_safe: "warn, in `check` and `audit` only",
    at_strict: "the same",
    what: "Finds, in the ConfigMaps and Secrets that a Pod uses:

- data above nine tenths of the 1 MiB limit;
- `envFrom` keys that are no valid names for a shell;
- a key that one container takes both as a variable and as a file that refreshes;
- an object with a hash in its name that is not `immutable`.",
    why: "An object at the limit cannot be updated. A shell cannot read, and may drop, a variable such as `smtp-password`. \
        A variable is fixed when the container starts while the file follows the object, so the two drift apart. A \
        hash-named object is never meant to change, and `immutable` spares the kubelet from watching it.",
    bad: "\
apiVersion: v1
kind: ConfigMap
metadata: {name: mail}
data: {smtp-host: mail}
---
apiVersion: v1
kind: Pod
metadata: {name: notifier}
spec:
  automountServiceAccountToken: false
  containers:
    - {name: notifier, image: notifier, envFrom: [{configMapRef: {name: mail}}]}
",
    good: "\
apiVersion: v1
kind: ConfigMap
metadata: {name: mail}
data: {SMTP_HOST: mail}
---
apiVersion: v1
kind: Pod
metadata: {name: notifier}
spec:
  automountServiceAccountToken: false
  containers:
    - {name: notifier, image: notifier, envFrom: [{configMapRef: {name: mail}}]}
",
    fix: "None: volwarden changes Pods, and never their data.",
    check,
};

const SIZE_LIMIT: usize = 1 << 20;

/// Whether the name ends as Kustomize's generators end it, or in eight or more hexadecimal digits.
pub(super) fn is_hash_named(name: &str) -> bool {
    let Some((_, suffix)) = name.rsplit_once('-') else { return false };
    let by_kustomize = suffix.len() == 10 && suffix.chars().all(|letter| "2456789bcdfghkmt".contains(letter));
    // A date or a word is no hash, so it must mix digits and letters.
    let is_mixed =
        suffix.contains(|it: char| it.is_ascii_digit()) && suffix.contains(|it: char| it.is_ascii_alphabetic());
    by_kustomize || suffix.len() >= 8 && is_mixed && suffix.chars().all(|letter| letter.is_ascii_hexdigit())
}

fn is_shell_name(prefix: &str, key: &str) -> bool {
    let mut letters = prefix.chars().chain(key.chars()).peekable();
    letters.peek().is_some_and(|first| !first.is_ascii_digit())
        && letters.all(|it| it.is_ascii_alphanumeric() || it == '_')
}

fn check(model: &Model<'_>, run: &mut Run) {
    if model.context.stage.is_admission() {
        return;
    }
    objects(model, run);
    for container in &model.pod.containers {
        shell_names(model, run, container);
        drift(model, run, container);
    }
}

fn objects<'p>(model: &Model<'p>, run: &mut Run) {
    let mut seen = HashSet::new();
    let mut inspect = |kind: DataKind, name: &'p Text<'p>, pointer: &dyn Fn() -> String| {
        let Some(data) = model.lookup(kind, name).known().filter(|_| seen.insert((kind, &**name))) else { return };
        if data.size > SIZE_LIMIT / 10 * 9 {
            let message = format!("{kind} {name:?} holds {} KiB, and the limit is 1024", data.size / 1024);
            run.report(
                Severity::Risk,
                pointer(),
                message,
                "split it, or move the large files into an image or a volume",
            );
        }
        if is_hash_named(name) && !data.immutable {
            let message = format!("{kind} {name:?} has a hash in its name, but can be changed");
            run.report(Severity::Risk, pointer(), message, "set immutable: true on it");
        }
    };
    for (_, volume, projection) in model.pod.projections().filter(|(_, volume, _)| volume.mounted) {
        for (at, source) in projection.sources.iter().enumerate() {
            source.kind.data().into_iter().for_each(|kind| inspect(kind, &source.name, &|| volume.entry_pointer(at)));
        }
    }
    for container in &model.pod.containers {
        container
            .env_sources()
            .for_each(|source| inspect(source.kind, &source.reference.name, &|| container.env_pointer(&source)));
    }
}

fn shell_names(model: &Model<'_>, run: &mut Run, container: &Container<'_>) {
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
            run.report(Severity::Risk, container.env_pointer(&source), message, help);
        }
    }
}

/// The keys of one object that a container has as files which refresh.
#[derive(Default)]
struct AsFiles<'p> {
    all: bool,
    listed: HashSet<&'p str>,
}

fn drift<'p>(model: &Model<'p>, run: &mut Run, container: &'p Container<'p>) {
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
                Severity::Risk,
                container.env_pointer(&source),
                message,
                "only the file follows a change: use one of the two",
            );
            as_files.remove(&(kind, &**name));
        }
    }
}
