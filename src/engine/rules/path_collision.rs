use std::cell::LazyCell;

use crate::engine::case::{About, Case};
use crate::engine::model::api_token::ApiVolume;
use crate::engine::model::nesting::{self, Nest};
use crate::engine::model::{File, Model};
use crate::engine::path;
use crate::engine::phases::Check;
use crate::engine::run::Run;
use crate::engine::view::{Container, Content, Mount, Mounting, Projection, Quoted, VolumeIndex, VolumeType};

pub const CHECK: Check = Check::Look(check);

const SAME_FILE: Case = Case::fault("path-collision/same-file").denied_at_strict();
const SAME_MOUNT: Case = Case::fault("path-collision/same-mount").denied_at_strict();
const IMPOSSIBLE: Case = Case::fault("path-collision/inside-read-only").denied_at_strict();
const HIDES_FILE: Case = Case::risk("path-collision/hides-file");
const RUN_LINK: Case = Case::risk("path-collision/run-link");

/// From this version on, the API server itself warns of items whose paths overlap.
const API_WARNS_FROM: u32 = 32;

fn check(model: &Model<'_>, run: &mut Run<'_>) {
    in_volumes(model, run);
    between_mounts(model, run);
}

fn in_volumes(model: &Model<'_>, run: &mut Run<'_>) {
    let context = model.context;
    let api_warns = run.pass.at_admission && context.facts.minor_version().is_none_or(|minor| minor >= API_WARNS_FROM);
    for (index, volume, projection) in model.pod.projections().filter(|(_, volume, _)| volume.mounted) {
        let clashes = model.listing(index).clashes().filter(|&(a, b)| !is_repeat(projection, a, b));
        // An optional source that overrides another is a way to layer configuration.
        let is_certain = |files: &(&File<'_>, &File<'_>)| {
            [files.0, files.1].iter().all(|file| projection.sources[file.source].optional != Some(true))
        };
        let Some(files @ (first, second)) = clashes.min_by_key(|files| !is_certain(files)) else { continue };
        let case = if is_certain(&files) { SAME_FILE } else { SAME_FILE.in_doubt() };
        if api_warns && first.item.is_some() && second.item.is_some() && !run.denies(case) {
            continue;
        }
        let origin = |file: &File<'_>| {
            let source = &projection.sources[file.source];
            source.kind.data().map_or_else(|| source.kind.key().into(), |kind| format!("{kind} {:?}", source.name))
        };
        let (one, other, at) = (origin(first), origin(second), Quoted(&first.path));
        let message = match first.path == second.path {
            true => format!("volume {:?}: {one} and {other} both write {at:?}, and the last wins", volume.name),
            false => format!("volume {:?}: {one} writes a file {at:?}, where {other} needs a folder", volume.name),
        };
        run.report(
            case,
            About::volume(volume).and(&first.path),
            volume.entry_pointer(second.source),
            message,
            "give one of them another path in items",
        );
    }
}

/// Whether both are the same key of the same object at the same path, which loses nothing.
fn is_repeat(projection: &Projection<'_>, a: &File<'_>, b: &File<'_>) -> bool {
    let identity = |file: &'_ File<'_>| {
        let source = &projection.sources[file.source];
        let key = file.item.map_or(&*file.path, |item| &source.items[item].key);
        source.kind.data().map(|kind| (kind, &source.name, key.to_owned()))
    };
    a.path == b.path && identity(a).is_some_and(|first| Some(first) == identity(b))
}

fn between_mounts(model: &Model<'_>, run: &mut Run<'_>) {
    let pod = model.pod;
    let api_volume = LazyCell::new(|| ApiVolume::find(pod).map(|api| api.volume));
    let written = LazyCell::new(|| {
        let mut written = pod.volumes.map(|_| false);
        pod.mounts().filter(Mounting::is_writable).for_each(|mounting| written[mounting.volume_index] = true);
        written
    });
    for (index, container) in pod.containers.indexed() {
        let mut reported_twins = None;
        for &Nest { inner, outer: outer_index } in model.nests(index) {
            let (inner, outer) = (&container.mounts[inner], &container.mounts[outer_index]);
            let Some(rest) = path::within(&inner.path, &outer.path) else { continue };
            let joinable = |mount| {
                pod.volume_of(mount).is_none_or(|volume| volume.projection().is_some()) && mount.volume != *api_volume
            };
            if !rest.is_empty() {
                inside(model, run, container, inner, outer, rest, |volume| written[volume]);
            } else if !(joinable(inner) && joinable(outer)) && reported_twins.replace(outer_index) != Some(outer_index)
            {
                let (name, path) = (&container.name, &inner.path);
                let message =
                    format!("container {name:?} mounts volumes {:?} and {:?} at {path:?}", outer.name, inner.name);
                let pointer = container.mount_pointer(inner, "/mountPath");
                let finding = run.report(
                    SAME_MOUNT,
                    About::container(container).and(&inner.name),
                    pointer,
                    message,
                    "only one can be there: move the other",
                );
                finding.api_refuses = inner.written_path == outer.written_path;
            }
        }
        through_run_link(model, run, container);
    }
}

/// Checks a mount at `rest` inside another.
fn inside(
    model: &Model<'_>,
    run: &mut Run<'_>,
    container: &Container<'_>,
    inner: &Mount<'_>,
    outer: &Mount<'_>,
    rest: &str,
    is_written: impl Fn(VolumeIndex) -> bool,
) {
    let Some(index) = outer.volume else { return };
    let (volume, listing) = (&model.pod.volumes[index], model.listing(index));
    let pointer = || container.mount_pointer(inner, "/mountPath");
    let about = || About::container(container).and_volume(volume).and(&inner.name);
    let impossible = match (volume.projection(), outer.inner_path()) {
        // The kubelet makes a folder for every nested mount, and a file cannot be mounted on a folder.
        (Some(_), Some(sub_path)) if sub_path.is_empty() => is_file(model, inner),
        // It makes that folder at the top of the volume, so a subPath has none.
        (Some(_), Some(sub_path)) => listing.under(&path::join(&sub_path, rest)).is_empty(),
        (Some(_), None) => false,
        (None, _) => volume.kind == Some(VolumeType::EmptyDir) && outer.read_only && !is_written(index),
    };
    if impossible {
        let message = format!(
            "container {:?} cannot start: {:?} cannot be mounted inside read-only volume {:?}",
            container.name, inner.path, outer.name
        );
        run.report(
            IMPOSSIBLE,
            about(),
            pointer(),
            message,
            "mount it elsewhere, or make both sources of one projected volume",
        );
    } else if let Some(file) = listing.displaced_by(rest).first().filter(|_| outer.is_whole()) {
        let message = format!(
            "container {:?}: the mount at {:?} hides file {:?} of volume {:?}",
            container.name,
            inner.path,
            Quoted(&file.path),
            outer.name
        );
        run.report(
            HIDES_FILE,
            about(),
            pointer(),
            message,
            "mount it elsewhere, or give the file another path in items",
        );
    }
}

fn is_file(model: &Model<'_>, mount: &Mount<'_>) -> bool {
    let (Some(index), Some(inner)) = (mount.volume, mount.inner_path()) else { return false };
    match &model.pod.volumes[index].content {
        Content::Files(_) => !model.listing(index).is_folder(&inner) && !model.listing(index).lacks(&inner),
        Content::HostPath(host) => {
            matches!(&*host.r#type, "File" | "FileOrCreate" | "Socket" | "CharDevice" | "BlockDevice")
        }
        Content::EmptyDir(_) | Content::Claim { .. } | Content::Other(_) => false,
    }
}

/// The kubelet compares paths as written, so it makes no folder for a mount that is nested only through the image's link.
fn through_run_link(model: &Model<'_>, run: &mut Run<'_>, container: &Container<'_>) {
    if !container.mounts.iter().any(|mount| path::within(&mount.path, "/run").is_some()) {
        return;
    }
    for Nest { inner, outer } in nesting::nests(container, |mount| path::follow_run(&mount.path)) {
        let (inner, outer) = (&container.mounts[inner], &container.mounts[outer]);
        let has_files = model.pod.volume_of(outer).is_some_and(|volume| volume.projection().is_some());
        let is_twin = path::follow_run(&inner.path) == path::follow_run(&outer.path);
        if has_files && !is_twin && path::within(&inner.path, &outer.path).is_none() {
            let message = format!(
                "container {:?} cannot start if its image links /var/run to /run: {:?} cannot be mounted inside read-only volume {:?}",
                container.name, inner.path, outer.name
            );
            let help = "mount that volume in a subfolder, such as /run/secrets/app";
            run.report(
                RUN_LINK,
                About::container(container).and(&outer.name),
                container.mount_pointer(outer, "/mountPath"),
                message,
                help,
            );
        }
    }
}
