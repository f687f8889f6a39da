use std::collections::{HashMap, HashSet};

use serde_json::json;

use super::{Rule, some_of};
use crate::engine::annotations::{self, Request};
use crate::engine::model::Model;
use crate::engine::model::api_token::ApiVolume;
use crate::engine::model::merge::{self, Member, Refusal};
use crate::engine::run::Run;
use crate::engine::view::{Change, Mount, Quoted, Source, annotation_pointer};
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
    passes: &[on_request, same_path, nested],
};

const NAME_PREFIX: &str = "merged-";
/// Each container may get its own copy of a volume's items, so their total needs a bound.
const MOST_ITEMS: usize = 50_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    SamePath,
    Nested,
    Requested,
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
            let is_done = |mount: &Mount<'_>| *mount.path == *request.folder && mount.name.starts_with(NAME_PREFIX);
            if owner.mounts.iter().any(is_done) {
                *met = true;
            } else if !filled.contains(&&request.folder)
                && let Some(members) = requested_members(&merger, container, request, &by_name)
            {
                *met = true;
                filled.push(&request.folder);
                request.volumes.iter().for_each(|(name, _)| drop(by_name.remove(name)));
                merger.merge(run, container, &request.folder, &members, Form::Requested);
            }
        }
    }
    for (request, _) in requests.iter().zip(met).filter(|&(_, met)| !met) {
        let names = some_of(request.volumes.iter().map(|(name, _)| Quoted(name)));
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
                merger.merge(run, container, path(group[0].outer), &members, Form::SamePath);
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
            if subfolder.starts_with("..") {
                // An item's path may not, as the kubelet's own names do.
            } else if inner.projection.sources.iter().any(Source::is_unlisted) {
                merger.merge(run, container, &mounts[root].path, &[outer, inner], Form::Nested);
            } else {
                root_of[nest.inner] = root;
                let group = &mut groups[root];
                group.extend(group.is_empty().then_some(outer).into_iter().chain([inner]));
            }
        }
        for (root, members) in groups.iter().enumerate().filter(|(_, members)| !members.is_empty()) {
            merger.merge(run, container, &mounts[root].path, members, Form::Nested);
        }
    }
}

/// The merges of one pass.
struct Merger<'m, 'p> {
    model: &'m Model<'p>,
    api_volume: Option<usize>,
    /// How many mounts each volume has left.
    mounts_left: Vec<usize>,
    names: HashSet<String>,
    /// The volumes made so far, by their JSON, for containers that need the same.
    made: HashMap<String, String>,
    /// For each container, its mounts in the order of their paths.
    sorted: HashMap<usize, Vec<usize>>,
    items_left: usize,
}

impl<'m, 'p> Merger<'m, 'p> {
    fn new(model: &'m Model<'p>) -> Self {
        let mut mounts_left = vec![0; model.pod.volumes.len()];
        model.pod.mounts().for_each(|it| mounts_left[it.volume_index] += 1);
        let taken = model.pod.volumes.iter().filter(|volume| volume.name.starts_with(NAME_PREFIX));
        Self {
            model,
            api_volume: ApiVolume::find(model.pod).map(|api| api.volume),
            mounts_left,
            names: taken.map(|volume| volume.name.to_string()).collect(),
            made: HashMap::new(),
            sorted: HashMap::new(),
            items_left: MOST_ITEMS,
        }
    }

    /// `None` for a volume of another type, and for the API token's, which others know by its shape.
    fn member<'s>(&self, container: usize, index: usize, subfolder: &'s str) -> Option<Member<'s>>
    where
        'p: 's,
    {
        let mount = &self.model.pod.containers[container].mounts[index];
        let volume = self.model.pod.volume_of(mount).filter(|_| mount.volume != self.api_volume)?;
        Some(Member { index, mount, volume, projection: volume.projection()?, subfolder })
    }

    fn merge(&mut self, run: &mut Run, container: usize, folder: &str, members: &[Member<'_>], form: Form) {
        let owner = &self.model.pod.containers[container];
        let Some((first, rest)) = members.split_first() else { return };
        let pointer = owner.mount_pointer(rest.first().unwrap_or(first).mount, "/mountPath");
        let volumes = some_of(members.iter().map(|member| &member.volume.name));
        let mut spellings = HashSet::new();
        let api_refuses = !members.iter().all(|member| spellings.insert(&*member.mount.written_path));
        let (owner, at) = (&owner.name, Quoted(folder));

        let finding = match self.plan(container, folder, members, form) {
            Ok((projected, shareable)) if run.may_fix() => {
                let (name, changes) = self.changes(container, folder, members, projected, shareable);
                let message =
                    format!("volumes {volumes} of container {owner:?} -> projected volume {name:?} at {at:?}");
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

    /// The merged volume, and whether other containers may use it too. The kubelet makes the folders for nested
    /// mounts in the volume itself, where every container would see them.
    fn plan<'s>(
        &mut self,
        container: usize,
        folder: &str,
        members: &[Member<'s>],
        form: Form,
    ) -> Result<(serde_json::Value, bool), Refusal<'s>>
    where
        'p: 's,
    {
        let sources = members.iter().flat_map(|member| &member.projection.sources);
        for source in sources {
            self.items_left = self.items_left.checked_sub(1 + source.items.len()).ok_or(Refusal::TooLarge)?;
        }
        let mounts = &self.model.pod.containers[container].mounts;
        let sorted = self.sorted.entry(container).or_insert_with(|| {
            let mut sorted: Vec<usize> = (0..mounts.len()).collect();
            sorted.sort_by(|&a, &b| path::compare(&mounts[a].path, &mounts[b].path));
            sorted
        });
        let from = sorted.partition_point(|&mount| path::compare(&mounts[mount].path, folder).is_lt());
        let inside =
            sorted[from..].iter().map_while(|&mount| Some((mount, path::within(&mounts[mount].path, folder)?)));
        let merged: HashSet<usize> = members.iter().map(|member| member.index).collect();
        let neighbours: Vec<_> =
            inside.filter(|(mount, _)| !merged.contains(mount)).map(|(mount, inner)| (&mounts[mount], inner)).collect();
        // A single file cannot be mounted inside a read-only volume, so none may be moved around one.
        if let Some((mount, _)) = neighbours.iter().find(|(mount, _)| form == Form::Requested && !mount.is_whole()) {
            return Err(Refusal::InTheWay(mount));
        }
        let projected = merge::merge(self.model, members, &neighbours, form == Form::Requested)?;
        Ok((projected, neighbours.is_empty()))
    }

    fn changes(
        &mut self,
        container: usize,
        folder: &str,
        members: &[Member<'_>],
        projected: serde_json::Value,
        shareable: bool,
    ) -> (String, Vec<Change>) {
        let mut changes = Vec::new();
        let content = shareable.then(|| projected.to_string());
        let name = content.as_ref().and_then(|content| self.made.get(content).cloned()).unwrap_or_else(|| {
            let name = self.new_name(&members[0].volume.name);
            changes.push(Change::AddVolume(json!({"name": name, "projected": projected})));
            self.made.extend(content.map(|content| (content, name.clone())));
            name
        });
        let kept = members.iter().find(|member| *member.mount.path == *folder).unwrap_or(&members[0]);
        let path = (*kept.mount.path != *folder).then(|| folder.to_owned());
        changes.push(Change::Remount { container, mount: kept.index, name: name.clone(), path });
        for member in members {
            changes
                .extend((member.index != kept.index).then_some(Change::RemoveMount { container, mount: member.index }));
            if let Some(volume) = member.mount.volume {
                self.mounts_left[volume] -= 1;
                changes.extend((self.mounts_left[volume] == 0).then_some(Change::RemoveVolume(volume)));
            }
        }
        (name, changes)
    }

    /// A DNS label, as a volume's name must be, that no other volume has.
    fn new_name(&mut self, first_member: &str) -> String {
        let stem = first_member.trim_start_matches(NAME_PREFIX);
        let stem = stem[..stem.floor_char_boundary(48)].trim_end_matches('-');
        let mut name = format!("{NAME_PREFIX}{stem}");
        let mut number = self.names.len();
        while !self.names.insert(name.clone()) {
            number += 1;
            name = format!("{NAME_PREFIX}{stem}-{number}");
        }
        name
    }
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
            format!("the Pod's merges hold over {MOST_ITEMS} files: write the projected volume yourself")
        }
    }
}
