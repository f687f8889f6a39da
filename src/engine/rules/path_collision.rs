use std::cell::LazyCell;

use super::Rule;
use crate::engine::model::api_token::ApiVolume;
use crate::engine::model::nesting::{self, Nest};
use crate::engine::model::{File, Model};
use crate::engine::run::Run;
use crate::engine::view::{Container, Content, Mount, Mounting, Projection, Quoted, VolumeType};
use crate::engine::{Severity, path};

pub const RULE: Rule = Rule {
    id: "path-collision",
    summary: "two things at one path, or a mount that cannot be made",
    at_safe: "warn",
    at_strict: "deny where certain",
    what: "Finds:

- two sources of a volume that write one path, or a file where another needs a folder;
- two mounts at one path that no projected volume can join;
- a mount that hides files of the volume that it lies in;
- a mount that cannot be made inside a read-only one: a single file inside a ConfigMap or Secret mount, or the API \
token under a Secret at `/run/secrets`.

A clash between keys needs the objects, so only `check` and `audit` see it. A clash with an optional source, hidden \
files, and the case of `/run`, which depends on the image, are warnings at `strict` too.",
    why: "Of two sources the last wins, silently. A mount that cannot be made leaves the container failing to start, \
        with a runtime error that names neither volume.",
    bad: "\
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  automountServiceAccountToken: false
  containers:
    - name: web
      image: web
      volumeMounts:
        - {name: conf, mountPath: /etc/web}
        - {name: theme, mountPath: /etc/web/style.css, subPath: style.css}
  volumes:
    - {name: conf, configMap: {name: conf}}
    - {name: theme, configMap: {name: theme}}
",
    good: "\
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  automountServiceAccountToken: false
  containers:
    - {name: web, image: web, volumeMounts: [{name: conf, mountPath: /etc/web}]}
  volumes:
    - name: conf
      projected:
        sources:
          - configMap: {name: conf}
          - configMap: {name: theme, items: [{key: style.css, path: style.css}]}
",
    fix: "None: only the author knows which file should be where.",
    check,
};

/// From this version on, the API server itself warns of items whose paths overlap.
const API_WARNS_FROM: u32 = 32;

fn check(model: &Model<'_>, run: &mut Run) {
    in_volumes(model, run);
    between_mounts(model, run);
}

fn in_volumes(model: &Model<'_>, run: &mut Run) {
    let context = model.context;
    let api_warns = context.stage.is_admission() && context.facts.minor_version().is_none_or(|it| it >= API_WARNS_FROM);
    for (index, volume, projection) in model.pod.projections().filter(|(_, volume, _)| volume.mounted) {
        let clashes = model.listing(index).clashes().filter(|&(a, b)| !is_repeat(projection, a, b));
        // An optional source that overrides another is a way to layer configuration.
        let is_certain = |files: &(&File<'_>, &File<'_>)| {
            [files.0, files.1].iter().all(|file| projection.sources[file.source].optional != Some(true))
        };
        let Some(files @ (first, second)) = clashes.min_by_key(|files| !is_certain(files)) else { continue };
        let severity = if is_certain(&files) { Severity::Fault } else { Severity::Risk };
        if api_warns && first.item.is_some() && second.item.is_some() && !run.denies(severity) {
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
        run.report(severity, volume.entry_pointer(second.source), message, "give one of them another path in items");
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

fn between_mounts(model: &Model<'_>, run: &mut Run) {
    let pod = model.pod;
    let api_volume = LazyCell::new(|| ApiVolume::find(pod).map(|api| api.volume));
    let written = LazyCell::new(|| {
        let mut written = vec![false; pod.volumes.len()];
        pod.mounts().filter(Mounting::is_writable).for_each(|it| written[it.volume_index] = true);
        written
    });
    for (index, container) in pod.containers.iter().enumerate() {
        let mut reported_twins = None;
        for &Nest { inner, outer: outer_index } in model.nests(index) {
            let (inner, outer) = (&container.mounts[inner], &container.mounts[outer_index]);
            let Some(rest) = path::within(&inner.path, &outer.path) else { continue };
            let joinable =
                |mount| pod.volume_of(mount).is_none_or(|it| it.projection().is_some()) && mount.volume != *api_volume;
            if !rest.is_empty() {
                inside(model, run, container, inner, outer, rest, |volume| written[volume]);
            } else if !(joinable(inner) && joinable(outer)) && reported_twins.replace(outer_index) != Some(outer_index)
            {
                let (name, path) = (&container.name, &inner.path);
                let message =
                    format!("container {name:?} mounts volumes {:?} and {:?} at {path:?}", outer.name, inner.name);
                let pointer = container.mount_pointer(inner, "/mountPath");
                let finding = run.report(Severity::Fault, pointer, message, "only one can be there: move the other");
                finding.api_refuses = inner.written_path == outer.written_path;
            }
        }
        through_run_link(model, run, container);
    }
}

/// Checks a mount at `rest` inside another.
fn inside(
    model: &Model<'_>,
    run: &mut Run,
    container: &Container<'_>,
    inner: &Mount<'_>,
    outer: &Mount<'_>,
    rest: &str,
    is_written: impl Fn(usize) -> bool,
) {
    let Some(index) = outer.volume else { return };
    let (volume, listing) = (&model.pod.volumes[index], model.listing(index));
    let pointer = || container.mount_pointer(inner, "/mountPath");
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
            Severity::Fault,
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
        run.report(Severity::Risk, pointer(), message, "mount it elsewhere, or give the file another path in items");
    }
}

fn is_file(model: &Model<'_>, mount: &Mount<'_>) -> bool {
    let (Some(index), Some(inner)) = (mount.volume, mount.inner_path()) else { return false };
    match &model.pod.volumes[index].content {
        Content::Files(_) => !model.listing(index).is_folder(&inner) && !model.listing(index).lacks(&inner),
        Content::HostPath(host) => {
            matches!(&*host.r#type, "File" | "FileOrCreate" | "Socket" | "CharDevice" | "BlockDevice")
        }
        Content::EmptyDir(_) | Content::Other(_) => false,
    }
}

/// The kubelet compares paths as written, so it makes no folder for a mount that is nested only through the image's link.
fn through_run_link(model: &Model<'_>, run: &mut Run, container: &Container<'_>) {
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
            run.report(Severity::Risk, container.mount_pointer(outer, "/mountPath"), message, help);
        }
    }
}
