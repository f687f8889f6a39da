mod ledger;
mod sources;

use std::collections::{HashMap, HashSet};

use self::ledger::{Ledger, NAME_PREFIX, SPARE_ITEMS};
use self::sources::{Member, Refusal};
use super::some_quoted;
use crate::engine::annotations::{self, Request};
use crate::engine::case::{About, Case};
use crate::engine::model::Model;
use crate::engine::path;
use crate::engine::phases::Check;
use crate::engine::run::Run;
use crate::engine::view::{ContainerIndex, Indexed, Mount, MountIndex, Quoted, Source, VolumeType, annotation_pointer};

pub const CHECK: Check = Check::Merge { check, unsettled: UNSETTLED };

const SAME_PATH: Case = Case::fault("projected-merge/same-path").refused_by_api();
const HIDDEN: Case = Case::risk("projected-merge/hidden");
const NESTED: Case = Case::risk("projected-merge/nested");
const REQUESTED: Case = Case::risk("projected-merge/requested");
const BAD_REQUEST: Case = Case::risk("projected-merge/annotation");
const UNSETTLED: Case = Case::risk("projected-merge/unsettled").never_denied();

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    SamePath,
    Nested,
    Requested,
}

/// One form at a time: after a change the rule runs again, on the result.
fn check(model: &Model<'_>, run: &mut Run<'_>) {
    for form in [on_request, same_path, nested] {
        if !run.has_changes() {
            form(model, run);
        }
    }
}

fn on_request(model: &Model<'_>, run: &mut Run<'_>) {
    let Some(annotation) = model.pod.annotation(annotations::PROJECT) else { return };
    let complain = |run: &mut Run<'_>, problem: String, help: &'static str| {
        let message = format!("annotation {}: {problem}", annotations::PROJECT);
        run.report(BAD_REQUEST, About::pod(), annotation_pointer(annotations::PROJECT), message, help);
    };
    let requests = match annotations::requests(annotation) {
        Ok(requests) => requests,
        Err(problem) => return complain(run, problem, "write it as \"/etc/app: volume, other=subfolder\""),
    };
    let mut ledger = Ledger::new(model);
    let mut met = vec![false; requests.len()];
    for (container, owner) in model.pod.containers.indexed() {
        let mut by_name: HashMap<&str, Vec<MountIndex>> = HashMap::new();
        owner.mounts.indexed().for_each(|(index, mount)| by_name.entry(&mount.name).or_default().push(index));
        // A folder can hold only one volume, and a mount can move only once.
        let mut filled = Vec::new();
        for (request, met) in requests.iter().zip(&mut met) {
            let mut merged = owner.mounts.iter().filter(|mount| mount.name.starts_with(NAME_PREFIX));
            let is_filled =
                filled.contains(&&request.folder) || merged.clone().any(|mount| *mount.path == *request.folder);
            if !is_filled && let Some(members) = requested_members(&ledger, container, request, &by_name) {
                *met = true;
                filled.push(&request.folder);
                request.volumes.iter().for_each(|(name, _)| drop(by_name.remove(name)));
                merge(&mut ledger, run, container, &request.folder, &members, Form::Requested);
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
    ledger: &Ledger<'_, 'p>,
    container: ContainerIndex,
    request: &'s Request<'_>,
    by_name: &HashMap<&str, Vec<MountIndex>>,
) -> Option<Vec<Member<'s>>> {
    let mounts = &ledger.model.pod.containers[container].mounts;
    // Of several mounts of one volume, a whole one that is already in place is the best to take.
    let rank =
        |&index: &MountIndex| (!mounts[index].is_whole(), path::within(&mounts[index].path, &request.folder).is_none());
    let best = |name| by_name.get(name)?.iter().copied().min_by_key(rank);
    request.volumes.iter().map(|(name, subfolder)| ledger.member(container, best(name)?, subfolder)).collect()
}

fn same_path(model: &Model<'_>, run: &mut Run<'_>) {
    let mut ledger = None;
    for (container, owner) in model.pod.containers.indexed() {
        let path = |mount: MountIndex| &owner.mounts[mount].path;
        let twins: Vec<_> = model.nests(container).iter().filter(|nest| path(nest.inner) == path(nest.outer)).collect();
        for group in twins.chunk_by(|a, b| a.outer == b.outer) {
            let ledger = ledger.get_or_insert_with(|| Ledger::new(model));
            let mounts = [group[0].outer].into_iter().chain(group.iter().map(|nest| nest.inner));
            // With a volume of another type among them, it is for `path-collision` to report.
            if let Some(members) = mounts.map(|mount| ledger.member(container, mount, "")).collect::<Option<Vec<_>>>() {
                merge(ledger, run, container, path(group[0].outer), &members, Form::SamePath);
            }
        }
    }
}

fn nested(model: &Model<'_>, run: &mut Run<'_>) {
    let mut ledger = None;
    let containers = model.pod.containers.indexed();
    // Nested mounts work as they are, so they are no finding where the policy forbids the merge.
    let is_wanted = run.permit().is_thorough && model.context.policy.allows(VolumeType::Projected);
    for (container, owner) in containers.filter(|&(container, _)| is_wanted && !model.nests(container).is_empty()) {
        let ledger = ledger.get_or_insert_with(|| Ledger::new(model));
        let (mounts, nests) = (&owner.mounts, model.nests(container));
        // A mount that shares its path is hidden or hides, so its files must not join others.
        let mut eligible: Indexed<MountIndex, bool> = mounts.map(Mount::is_whole);
        for nest in nests.iter().filter(|nest| mounts[nest.inner].path == mounts[nest.outer].path) {
            (eligible[nest.inner], eligible[nest.outer]) = (false, false);
        }
        let mut root_of: Indexed<MountIndex, MountIndex> = mounts.indices().collect();
        let mut groups: Indexed<MountIndex, Vec<Member<'_>>> = mounts.map(|_| Vec::new());
        for nest in nests.iter().filter(|nest| eligible[nest.inner] && eligible[nest.outer]) {
            let root = root_of[nest.outer];
            let subfolder = path::within(&mounts[nest.inner].path, &mounts[root].path).unwrap_or_default();
            let (Some(outer), Some(inner)) =
                (ledger.member(container, root, ""), ledger.member(container, nest.inner, subfolder))
            else {
                continue;
            };
            // No item's path may start so, because the kubelet's own names do.
            if subfolder.starts_with("..") {
                continue;
            }
            if inner.projection.sources.iter().any(Source::is_unlisted) {
                merge(ledger, run, container, &mounts[root].path, &[outer, inner], Form::Nested);
            } else {
                root_of[nest.inner] = root;
                let group = &mut groups[root];
                group.extend(group.is_empty().then_some(outer).into_iter().chain([inner]));
            }
        }
        for (root, members) in groups.indexed().filter(|(_, members)| !members.is_empty()) {
            merge(ledger, run, container, &mounts[root].path, members, Form::Nested);
        }
    }
}

/// Merges the members at `folder`, or reports what keeps them apart.
fn merge(
    ledger: &mut Ledger<'_, '_>,
    run: &mut Run<'_>,
    container: ContainerIndex,
    folder: &str,
    members: &[Member<'_>],
    form: Form,
) {
    let owner = &ledger.model.pod.containers[container];
    let Some((first, rest)) = members.split_first() else { return };
    let pointer = owner.mount_pointer(rest.first().unwrap_or(first).mount, "/mountPath");
    let volumes = some_quoted(members.iter().map(|member| &member.volume.name));
    let mut spellings = HashSet::new();
    let api_refuses = !members.iter().all(|member| spellings.insert(&*member.mount.written_path));
    let case = match form {
        Form::SamePath if api_refuses => SAME_PATH,
        Form::SamePath => HIDDEN,
        Form::Nested => NESTED,
        Form::Requested => REQUESTED,
    };
    // Several mounts inside one may each be a finding.
    let last = rest.last().unwrap_or(first);
    let about = About::container(owner).and(&first.volume.name).and(&last.volume.name);
    let (owner, at) = (&owner.name, Quoted(folder));

    let assumes = if form == Form::Nested { unseen_keys(ledger.model, first) } else { None };
    let finding = match ledger.plan(container, folder, members, form == Form::Requested) {
        Ok(plan) if run.may_fix() && (assumes.is_none() || run.permit().may_assume()) => {
            let (name, changes) = ledger.changes(container, folder, members, plan);
            let message = format!("volumes {volumes} of container {owner:?} -> projected volume {name:?} at {at:?}");
            let finding = run.fix(case, about, pointer, message, "make them sources of one projected volume", changes);
            finding.assumes = assumes;
            finding
        }
        planned => {
            let state = match form {
                Form::SamePath if api_refuses => format!("are mounted at {at:?}, which Kubernetes refuses"),
                Form::SamePath => format!("are mounted at {at:?}, so one hides the other"),
                Form::Nested => format!("are mounted one inside the other at {at:?}"),
                Form::Requested => format!("are not gathered at {at:?}"),
            };
            let help = planned.err().map_or_else(|| "make them sources of one projected volume".into(), way_out);
            run.report(case, about, pointer, format!("volumes {volumes} of container {owner:?} {state}"), help)
        }
    };
    finding.api_refuses = api_refuses;
}

/// The inner mount hides a key that has its folder's name. In one volume, that key would stop the kubelet.
fn unseen_keys(model: &Model<'_>, outer: &Member<'_>) -> Option<String> {
    let is_unseen = |source: &Source<'_>| source.is_unlisted() && model.data_of(source).is_none();
    let has_unseen_keys = outer.projection.sources.iter().any(is_unseen);
    has_unseen_keys
        .then(|| format!("volume {:?} has no key with the name of a folder that is mounted in it", outer.volume.name))
}

fn way_out(refusal: Refusal<'_>) -> String {
    match refusal {
        Refusal::SubPath(volume) => {
            format!("to merge them, mount volume {:?} with items in place of subPath", volume.name)
        }
        Refusal::UnknownField(volume) => {
            format!(
                "volume {:?} or its mount has a field that volwarden cannot carry over: write the projected volume yourself",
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
        Refusal::KeepsTokenOut(volume) => {
            format!("a merge would let the API token take the place of volume {:?}: leave that one apart", volume.name)
        }
        Refusal::Clash(file) => {
            format!("both write {:?}: to merge them, give one another path in items", Quoted(&file))
        }
        Refusal::InTheWay(mount) => {
            format!("the mount of volume {:?} at {:?} is in the way of a merge: move it", mount.name, mount.path)
        }
        Refusal::NotAllowed => "the policy's volumeTypes lacks projected: mount them apart, or have it added".into(),
        Refusal::TooLarge => {
            format!("merges would add over {SPARE_ITEMS} items to the Pod: write the projected volume yourself")
        }
    }
}
