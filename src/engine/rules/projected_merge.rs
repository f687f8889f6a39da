use std::collections::{HashMap, HashSet};

use super::{Rule, some_quoted};
use crate::engine::annotations::{self, Request};
use crate::engine::model::Model;
use crate::engine::model::merge::{Member, Refusal};
use crate::engine::model::merger::{Merger, NAME_PREFIX, SPARE_ITEMS};
use crate::engine::run::Run;
use crate::engine::view::{Mount, Quoted, Source, annotation_pointer};
use crate::engine::{Severity, path};

pub const RULE: Rule = Rule {
    id: "projected-merge",
    summary: "mounts that belong in one projected volume",
    at_safe: "fix or warn",
    at_strict: "fix or warn",
    what: "Finds ConfigMap, Secret, downward API and projected mounts of one container that belong together:

1. Mounts at the same path.
2. At `strict`, one mount inside another.
3. Volumes that the Pod asks to gather. With the annotation `volwarden/project: \"/etc/envoy: conf, tls=certs\"`, \
volumes `conf` and `tls` become one at `/etc/envoy`, with the files of `tls` under `certs/`, in each container that \
mounts them all. `;` separates several requests.",
    why: "Kubernetes refuses two mounts at one path, or lets one hide the other if the paths are spelt differently. A \
        projected volume puts their files side by side, and refreshes them together.",
    bad: "\
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  automountServiceAccountToken: false
  containers:
    - name: web
      image: web
      volumeMounts: [{name: conf, mountPath: /etc/web}, {name: theme, mountPath: /etc/web}]
  volumes:
    - {name: conf, configMap: {name: conf}}
    - {name: theme, configMap: {name: theme, items: [{key: style, path: style.css}]}}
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
          - configMap: {name: theme, items: [{key: style, path: style.css}]}
",
    fix: "The container gets a new volume, `merged-NAME`, and originals that nothing mounts any more are dropped. Every \
file keeps its mode, its `optional` and, unless the annotation moves it, its path. No container gains a file from a \
volume that it did not mount.

The kubelet lets the last source win a shared name, silently, and admission cannot see keys. So at most one source may \
lack `items`, and it goes first, unless the annotation asks for the merge or `check` knows the keys. Nothing is merged \
through a `subPath`, with a field that volwarden does not know, where paths clash, where modes cannot be kept, or where \
a mount that stays inside the new volume would hide its files. The warning says what would allow the merge.",
    check,
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    SamePath,
    Nested,
    Requested,
}

/// One form at a time: after a change the rule runs again, on the result.
fn check(model: &Model<'_>, run: &mut Run) {
    for form in [on_request, same_path, nested] {
        if !run.has_changes() {
            form(model, run);
        }
    }
}

fn on_request(model: &Model<'_>, run: &mut Run) {
    let Some(annotation) = model.pod.annotation(annotations::PROJECT) else { return };
    let complain = |run: &mut Run, problem: String, help: &'static str| {
        let message = format!("annotation {}: {problem}", annotations::PROJECT);
        run.report(Severity::Risk, annotation_pointer(annotations::PROJECT), message, help);
    };
    let requests = match annotations::requests(annotation) {
        Ok(requests) => requests,
        Err(problem) => return complain(run, problem, "write it as \"/etc/app: volume, other=subfolder\""),
    };
    let mut merger = Merger::new(model);
    let mut met = vec![false; requests.len()];
    for (container, owner) in model.pod.containers.iter().enumerate() {
        let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
        owner.mounts.iter().enumerate().for_each(|(index, mount)| by_name.entry(&mount.name).or_default().push(index));
        // A folder can hold only one volume, and a mount can move only once.
        let mut filled = Vec::new();
        for (request, met) in requests.iter().zip(&mut met) {
            let mut merged = owner.mounts.iter().filter(|mount| mount.name.starts_with(NAME_PREFIX));
            let is_filled = filled.contains(&&request.folder) || merged.clone().any(|it| *it.path == *request.folder);
            if let Some(members) = requested_members(&merger, container, request, &by_name).filter(|_| !is_filled) {
                *met = true;
                filled.push(&request.folder);
                request.volumes.iter().for_each(|(name, _)| drop(by_name.remove(name)));
                merge(&mut merger, run, container, &request.folder, &members, Form::Requested);
            }
            // An earlier call has met it, and at `strict` may have merged the result into the volume around it.
            *met |= merged.any(|mount| path::within(&request.folder, &mount.path).is_some());
        }
    }
    for (request, _) in requests.iter().zip(met).filter(|&(_, met)| !met) {
        let names = some_quoted(request.volumes.iter().map(|(name, _)| Quoted(name)));
        let problem = format!("no container has mounts of {names} to gather at {:?}", Quoted(&request.folder));
        complain(run, problem, "name configMap, secret, downwardAPI or projected volumes that one container mounts");
    }
}

/// The container's mounts of the requested volumes, if it has them all.
fn requested_members<'s, 'p: 's>(
    merger: &Merger<'_, 'p>,
    container: usize,
    request: &'s Request<'_>,
    by_name: &HashMap<&str, Vec<usize>>,
) -> Option<Vec<Member<'s>>> {
    let mounts = &merger.model.pod.containers[container].mounts;
    // Of several mounts of one volume, a whole one that is already in place is the best to take.
    let rank =
        |&index: &usize| (!mounts[index].is_whole(), path::within(&mounts[index].path, &request.folder).is_none());
    let best = |name| by_name.get(name)?.iter().copied().min_by_key(rank);
    request.volumes.iter().map(|(name, subfolder)| merger.member(container, best(name)?, subfolder)).collect()
}

fn same_path(model: &Model<'_>, run: &mut Run) {
    let mut merger = None;
    for (container, owner) in model.pod.containers.iter().enumerate() {
        let path = |mount: usize| &owner.mounts[mount].path;
        let twins: Vec<_> = model.nests(container).iter().filter(|nest| path(nest.inner) == path(nest.outer)).collect();
        for group in twins.chunk_by(|a, b| a.outer == b.outer) {
            let merger = merger.get_or_insert_with(|| Merger::new(model));
            let mounts = [group[0].outer].into_iter().chain(group.iter().map(|nest| nest.inner));
            // With a volume of another type among them, it is for `path-collision` to report.
            if let Some(members) = mounts.map(|mount| merger.member(container, mount, "")).collect::<Option<Vec<_>>>() {
                merge(merger, run, container, path(group[0].outer), &members, Form::SamePath);
            }
        }
    }
}

fn nested(model: &Model<'_>, run: &mut Run) {
    let mut merger = None;
    let containers = model.pod.containers.iter().enumerate();
    let strict = run.is_strict();
    for (container, owner) in containers.filter(|&(container, _)| strict && !model.nests(container).is_empty()) {
        let merger = merger.get_or_insert_with(|| Merger::new(model));
        let (mounts, nests) = (&owner.mounts, model.nests(container));
        // A mount that shares its path is hidden or hides, so its files must not join others.
        let mut eligible: Vec<bool> = mounts.iter().map(Mount::is_whole).collect();
        for nest in nests.iter().filter(|nest| mounts[nest.inner].path == mounts[nest.outer].path) {
            (eligible[nest.inner], eligible[nest.outer]) = (false, false);
        }
        let mut root_of: Vec<usize> = (0..mounts.len()).collect();
        let mut groups: Vec<Vec<Member<'_>>> = mounts.iter().map(|_| Vec::new()).collect();
        for nest in nests.iter().filter(|nest| eligible[nest.inner] && eligible[nest.outer]) {
            let root = root_of[nest.outer];
            let subfolder = path::within(&mounts[nest.inner].path, &mounts[root].path).unwrap_or_default();
            let (Some(outer), Some(inner)) =
                (merger.member(container, root, ""), merger.member(container, nest.inner, subfolder))
            else {
                continue;
            };
            // No item's path may start so, because the kubelet's own names do.
            if subfolder.starts_with("..") {
                continue;
            }
            if inner.projection.sources.iter().any(Source::is_unlisted) {
                merge(merger, run, container, &mounts[root].path, &[outer, inner], Form::Nested);
            } else {
                root_of[nest.inner] = root;
                let group = &mut groups[root];
                group.extend(group.is_empty().then_some(outer).into_iter().chain([inner]));
            }
        }
        for (root, members) in groups.iter().enumerate().filter(|(_, members)| !members.is_empty()) {
            merge(merger, run, container, &mounts[root].path, members, Form::Nested);
        }
    }
}

/// Merges the members at `folder`, or reports what keeps them apart.
fn merge(
    merger: &mut Merger<'_, '_>,
    run: &mut Run,
    container: usize,
    folder: &str,
    members: &[Member<'_>],
    form: Form,
) {
    let owner = &merger.model.pod.containers[container];
    let Some((first, rest)) = members.split_first() else { return };
    let pointer = owner.mount_pointer(rest.first().unwrap_or(first).mount, "/mountPath");
    let volumes = some_quoted(members.iter().map(|member| &member.volume.name));
    let mut spellings = HashSet::new();
    let api_refuses = !members.iter().all(|member| spellings.insert(&*member.mount.written_path));
    let (owner, at) = (&owner.name, Quoted(folder));

    let finding = match merger.plan(container, folder, members, form == Form::Requested) {
        Ok(plan) if run.may_fix() => {
            let (name, changes) = merger.changes(container, folder, members, plan);
            let message = format!("volumes {volumes} of container {owner:?} -> projected volume {name:?} at {at:?}");
            run.fix(pointer, message, "make them sources of one projected volume", changes)
        }
        planned => {
            let state = match form {
                Form::SamePath if api_refuses => format!("are mounted at {at:?}, which Kubernetes refuses"),
                Form::SamePath => format!("are mounted at {at:?}, so one hides the other"),
                Form::Nested => format!("are mounted one inside the other at {at:?}"),
                Form::Requested => format!("are not gathered at {at:?}"),
            };
            let help = planned.err().map_or_else(|| "make them sources of one projected volume".into(), way_out);
            run.report(Severity::Risk, pointer, format!("volumes {volumes} of container {owner:?} {state}"), help)
        }
    };
    finding.api_refuses = api_refuses;
}

fn way_out(refusal: Refusal<'_>) -> String {
    match refusal {
        Refusal::SubPath(volume) => {
            format!("to merge them, mount volume {:?} with items in place of subPath", volume.name)
        }
        Refusal::UnknownField(volume) => {
            format!(
                "volume {:?} has a field that volwarden does not know: write the projected volume yourself",
                volume.name
            )
        }
        Refusal::CannotMove(volume) => format!("to merge them, name the files of volume {:?} in items", volume.name),
        Refusal::UnknownKeys(volume) => format!(
            "keys may clash: give volume {:?} items, annotate {}, or run `volwarden check --fix` with their data",
            volume.name,
            annotations::PROJECT
        ),
        Refusal::ModesDiffer(volume) => {
            format!(
                "a merge cannot keep the modes of volume {:?}: name its files in items, or use one valid defaultMode",
                volume.name
            )
        }
        Refusal::Clash(file) => {
            format!("both write {:?}: to merge them, give one another path in items", Quoted(&file))
        }
        Refusal::InTheWay(mount) => {
            format!("the mount of volume {:?} at {:?} is in the way of a merge: move it", mount.name, mount.path)
        }
        Refusal::TooLarge => {
            format!("merges would add over {SPARE_ITEMS} items to the Pod: write the projected volume yourself")
        }
    }
}
