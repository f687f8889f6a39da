use super::{config_data, some_quoted};
use crate::engine::case::{About, Case};
use crate::engine::model::Model;
use crate::engine::phases::Check;
use crate::engine::run::Run;
use crate::engine::view::{Mounting, Source};

pub const CHECK: Check = Check::Look(check);

const NO_FILE: Case = Case::fault("sub-path/no-file").denied_at_strict();
const STALE: Case = Case::risk("sub-path/stale");

fn check(model: &Model<'_>, run: &mut Run<'_>) {
    let mut stale: Vec<Mounting<'_>> = Vec::new();
    for at in model.pod.mounts().filter(|at| !at.mount.is_whole() && at.volume.projection().is_some()) {
        if at.mount.inner_path().is_some_and(|inner| model.listing(at.volume_index).lacks(&inner)) {
            let message = format!(
                "container {:?}: subPath {:?} names no file of volume {:?}, so it gets an empty folder",
                at.container.name, at.mount.sub_path, at.volume.name
            );
            run.report(
                NO_FILE,
                About::mount(&at).and(&at.mount.sub_path),
                at.pointer(field(&at)),
                message,
                "use a key of the object, or a path from its items",
            );
        } else if !at.container.runs_once() {
            stale.push(at);
        }
    }
    // One warning for each volume, however many files and containers it has.
    stale.sort_by_key(|at| at.volume_index);
    for mounts in stale.chunk_by(|a, b| a.volume_index == b.volume_index) {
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
            at.pointer(field(&at)),
            message,
            "mount the volume as a folder, or restart the Pod after each change",
        );
    }
}

fn field(at: &Mounting<'_>) -> &'static str {
    if at.mount.sub_path_is_expression { "/subPathExpr" } else { "/subPath" }
}

fn is_constant(model: &Model<'_>, source: &Source<'_>) -> bool {
    match source.kind.data() {
        Some(_) => config_data::is_hash_named(&source.name) || model.data_of(source).is_some_and(|data| data.immutable),
        None => source.items.iter().all(|item| item.is_constant()),
    }
}
