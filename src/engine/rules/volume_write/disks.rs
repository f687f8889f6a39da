//! A user other than root with a disk that is root's.

use crate::engine::Kind;
use crate::engine::access::Plan;
use crate::engine::access::new_disk::{self, NewDiskGroup};
use crate::engine::case::{About, Case};
use crate::engine::model::disk::{Disk, Newness};
use crate::engine::model::writing::{self, ByVolume, Writing};
use crate::engine::model::{Model, User};
use crate::engine::run::Run;
use crate::engine::view::{Change, Mounting};

const ROOT_OWNED: Case = Case::fault("volume-write/root-owned");

pub fn check(model: &Model<'_>, plan: &Plan<'_>, run: &mut Run<'_>) {
    let pod = model.pod;
    // OpenShift gives a Pod its fsGroup later.
    if pod.fs_group().is_some() || plan.new_group.is_some() || model.context.facts.openshift() {
        return;
    }
    let claims = ByVolume::new(pod.mounts().filter(|at| at.is_writable() && at.volume.claim_source().is_some()));
    let mut locked_out = Vec::new();
    for mounts in claims.groups() {
        if Disk::of(model, mounts[0].volume).is_none() {
            unknown_claim(model, run, mounts);
        } else if writing::writing(model, &mounts[0], mounts) == Writing::RootsOwn {
            locked_out.push(&mounts[0]);
        }
    }
    let Some(first) = locked_out.first() else { return };
    match new_disk::group(model, plan, run, &claims) {
        Some(group) => fix(model, run, first, group),
        None => locked_out.iter().for_each(|at| report(model, run, ROOT_OWNED.in_doubt(), at)),
    }
}

/// The claim may well hold a disk that was prepared long ago, which is likeliest for a Pod that is made by itself.
fn unknown_claim(model: &Model<'_>, run: &mut Run<'_>, mounts: &[Mounting<'_>]) {
    if model.pod.workload.kind != Some(Kind::Pod) && run.pass.shows_advice && writing::preparer(model, mounts).is_none()
    {
        report(model, run, Case::advice(ROOT_OWNED.code), &mounts[0]);
    }
}

fn who(model: &Model<'_>, at: &Mounting<'_>) -> String {
    match model.process(at.container_index).user {
        User::Id(id) => format!("container {:?}, as user {id},", at.container.name),
        User::NonRoot | User::Unknown => format!("container {:?}, which is not root,", at.container.name),
    }
}

fn report(model: &Model<'_>, run: &mut Run<'_>, case: Case, at: &Mounting<'_>) {
    let message =
        format!("{} probably cannot write volume {:?}: a new disk belongs to root", who(model, at), at.volume.name);
    let process = model.process(at.container_index);
    let user = if let User::Id(id) = process.user { Some(id) } else { None };
    let policy = &model.context.policy.fs_group;
    let own = process.group.into_iter().chain(user).find(|&group| group > 0 && policy.allows(group));
    let help = format!(
        "set fsGroup: {} with fsGroupChangePolicy: OnRootMismatch; if it only reads, set readOnly: true on the mount",
        own.unwrap_or_else(|| policy.default_group())
    );
    run.report(case, About::volume(at.volume).by_images(process.image), at.pointer(""), message, help);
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
