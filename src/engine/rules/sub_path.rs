use super::{config_data, some_quoted};
use crate::engine::case::{About, Case};
use crate::engine::model::Model;
use crate::engine::model::environment::{self, Variable};
use crate::engine::model::writing::ByVolume;
use crate::engine::phases::Check;
use crate::engine::run::Run;
use crate::engine::view::{Mounting, Quoted, Source};

pub const CHECK: Check = Check::Look(check);

const NO_FILE: Case = Case::fault("sub-path/no-file").denied_at_strict();
const UNSET_VARIABLE: Case = Case::fault("sub-path/unset-variable").denied_at_strict();
const STALE: Case = Case::risk("sub-path/stale");

// These bound the work on a Pod of any size.
const MOST_EXPRESSIONS: usize = 128;
const MOST_VARIABLES: usize = 16;

fn check(model: &Model<'_>, run: &mut Run<'_>) {
    for at in model.pod.mounts().filter(|at| at.mount.sub_path_is_expression).take(MOST_EXPRESSIONS) {
        unset_variable(model, run, &at);
    }
    let mut stale = Vec::new();
    for at in model.pod.mounts().filter(|at| !at.mount.is_whole() && at.volume.projection().is_some()) {
        if at.mount.inner_path().is_some_and(|inner| model.listing(at.volume_index).lacks(&inner)) {
            let message = format!(
                "container {:?}: subPath {:?} names no file of volume {:?}, so it gets an empty folder",
                at.container.name, at.mount.sub_path, at.volume.name
            );
            run.report(
                NO_FILE,
                About::mount(&at).and(&at.mount.sub_path),
                at.pointer(at.mount.sub_path_field()),
                message,
                "use a key of the object, or a path from its items",
            );
        } else if !at.container.runs_once() {
            stale.push(at);
        }
    }
    // One warning for each volume, however many files and containers it has.
    for mounts in ByVolume::new(stale.into_iter()).groups() {
        let at = mounts[0];
        if at.volume.projection().is_some_and(|files| files.sources.iter().all(|source| is_constant(model, source))) {
            continue;
        }
        let mut files: Vec<_> = mounts.iter().map(|at| &at.mount.sub_path).collect();
        files.sort_by_key(|file| &***file);
        files.dedup();
        let message = format!(
            "volume {:?}: subPath {} never refreshes in a running container",
            at.volume.name,
            some_quoted(files.iter())
        );
        run.report(
            STALE,
            About::volume(at.volume),
            at.pointer(at.mount.sub_path_field()),
            message,
            "mount the whole volume in a new folder and point the program there, or use an immutable object with a new name for each version",
        );
    }
}

/// The variables that a `subPathExpr` names. `$$` stands for a dollar sign.
fn variables(expression: &str) -> impl Iterator<Item = &str> {
    let references = expression.split("$$").flat_map(|part| part.split("$(").skip(1));
    references.filter_map(|rest| Some(rest.split_once(')')?.0))
}

/// Whether the kubelet may set it for a Service, as it does `DB_SERVICE_HOST` and `DB_PORT`.
fn is_service_link(name: &str) -> bool {
    name.ends_with("_SERVICE_HOST") || name.contains("_PORT")
}

fn unset_variable(model: &Model<'_>, run: &mut Run<'_>, at: &Mounting<'_>) {
    let container = at.container;
    let lack = variables(&at.mount.sub_path).take(MOST_VARIABLES).find_map(|name| {
        match environment::variable(model, container, name) {
            Variable::Is("") => Some((name, "is empty")),
            Variable::Unset if is_service_link(name) => None,
            Variable::Unset if container.env_from.is_empty() => {
                Some((name, "is not in its env, and it has no envFrom"))
            }
            Variable::Unset => Some((name, "is in neither its env nor its envFrom")),
            _ => None,
        }
    });
    if let Some((name, state)) = lack {
        let message = format!(
            "container {:?} cannot start: variable {:?} of a subPathExpr {state}",
            container.name,
            Quoted(name)
        );
        let help = "set it in this container's env: those of the image and of other containers do not count";
        run.report(UNSET_VARIABLE, About::mount(at).and(name), at.pointer("/subPathExpr"), message, help);
    }
}

fn is_constant(model: &Model<'_>, source: &Source<'_>) -> bool {
    match source.kind.data() {
        Some(_) => config_data::is_hash_named(&source.name) || model.data_of(source).is_some_and(|data| data.immutable),
        None => source.items.iter().all(|item| item.is_constant()),
    }
}
