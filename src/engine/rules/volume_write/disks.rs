//! A user other than root with a disk that is root's.

use super::ROOT_OWNED;
use crate::engine::Kind;
use crate::engine::access::Plan;
use crate::engine::access::group::{self, Blocker, Disks};
use crate::engine::access::new_disk::{self, NewDiskGroup};
use crate::engine::case::{About, Case};
use crate::engine::model::disk::{Disk, Newness};
use crate::engine::model::writing::{self, ByVolume, Writing};
use crate::engine::model::{Model, User};
use crate::engine::run::Run;
use crate::engine::view::{Change, Mounting, Volume};

pub fn check(model: &Model<'_>, plan: &Plan<'_>, run: &mut Run<'_>) {
    let pod = model.pod;
    // OpenShift gives a Pod its fsGroup later.
    if pod.fs_group().is_some() || plan.new_group.is_some() || model.context.facts.openshift() {
        return;
    }
    let claims = ByVolume::new(pod.mounts().filter(|at| at.is_writable() && at.volume.claim_source().is_some()));
    let is_locked_out = |mounts: &&[Mounting<'_>]| writing::writing(model, &mounts[0], mounts) == Writing::RootsOwn;
    let (known, unknown): (Vec<_>, Vec<_>) =
        claims.groups().partition(|mounts| Disk::of(model, mounts[0].volume).is_some());
    // All of a Pod's disks have the same cure, so one finding is enough.
    if let Some([at, ..]) = known.into_iter().find(is_locked_out) {
        match new_disk::group(model, plan, run, &claims) {
            Some(group) => fix(model, run, at, group),
            None => report(model, plan, run, ROOT_OWNED.in_doubt(), at),
        }
        return;
    }
    // An unknown claim may hold a disk that was prepared long ago, which is likeliest for a Pod made by itself.
    if pod.workload.kind != Some(Kind::Pod)
        && run.pass.shows_advice
        && let Some([at, ..]) = unknown.into_iter().find(|mounts| writing::preparer(model, mounts).is_none())
    {
        report(model, plan, run, Case::advice(ROOT_OWNED.code), at);
    }
}

fn who(model: &Model<'_>, at: &Mounting<'_>) -> String {
    match writing::likely_user(model, at.container_index) {
        User::Id(id) => format!("container {:?}, as user {id},", at.container.name),
        User::NonRoot | User::Unknown => format!("container {:?}, which is not root,", at.container.name),
    }
}

fn report(model: &Model<'_>, plan: &Plan<'_>, run: &mut Run<'_>, case: Case, at: &Mounting<'_>) {
    let message =
        format!("{} probably cannot write volume {:?}: a new disk belongs to root", who(model, at), at.volume.name);
    let help = format!("{}; if it only reads, set readOnly: true on the mount", cure(model, plan, at));
    let about = About::volume(at.volume).by_images(model.process(at.container_index).image);
    run.report(case, about, at.pointer(""), message, help);
}

fn cure(model: &Model<'_>, plan: &Plan<'_>, at: &Mounting<'_>) -> String {
    let process = model.process(at.container_index);
    let user = if let User::Id(id) = writing::likely_user(model, at.container_index) { Some(id) } else { None };
    let policy = &model.context.policy.fs_group;
    let own = process.group.into_iter().chain(user).find(|&group| group > 0 && policy.allows(group));
    let group = own.unwrap_or_else(|| policy.default_group());
    let holds_data = |volume: &&Volume<'_>| {
        group::is_rewritten(volume) && Disk::of(model, volume).is_some_and(|disk| !disk.seems_empty())
    };
    let harmed = match group::blocker(model, &plan.keys, group, Disks::AreNew) {
        Some(Blocker::OwnerOnly { volume, .. } | Blocker::TakesAway { volume, .. }) => Some(&model.pod.volumes[volume]),
        _ => model.pod.volumes.iter().find(holds_data),
    };
    match harmed {
        None => format!("set fsGroup: {group} with fsGroupChangePolicy: OnRootMismatch"),
        Some(volume) => format!(
            "chown it from an init container that runs as root, as an fsGroup would change volume {:?} too",
            volume.name
        ),
    }
}

fn fix(model: &Model<'_>, run: &mut Run<'_>, at: &Mounting<'_>, NewDiskGroup { group, newness }: NewDiskGroup) {
    let message = format!(
        "fsGroup {group} is added while disk {:?} is new, so that {} can write it",
        at.volume.name,
        who(model, at)
    );
    let help = format!("set fsGroup: {group} with fsGroupChangePolicy: OnRootMismatch, so as not to depend on this");
    let pointer = "/spec/securityContext/fsGroup".into();
    let finding = run.fix(ROOT_OWNED, About::volume(at.volume), pointer, message, help, [Change::NewDiskGroup(group)]);
    if newness == Newness::Assumed {
        finding.assumes = Some("no other Pod fills the disk first".into());
    }
}
