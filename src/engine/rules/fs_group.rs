use super::secret_mode;
use crate::engine::access::group::{self, Blocker, Offer};
use crate::engine::access::lockout::Lockout;
use crate::engine::access::obstacles::Possible;
use crate::engine::access::{Plan, Purpose};
use crate::engine::annotations;
use crate::engine::case::{About, Case};
use crate::engine::model::{FileKind, Model, Switch};
use crate::engine::phases::Check;
use crate::engine::run::Run;
use crate::engine::view::{Change, Place, Role, annotation_pointer};

pub const CHECK: Check = Check::Access(check);

const ADDED: Case = Case::risk("fs-group/needed");
const BAD_ANNOTATION: Case = Case::risk("fs-group/annotation");
const OUT_OF_RANGE: Case = Case::fault("fs-group/out-of-range").denied_at_strict();
const OPENS_KEY: Case = Case::advice("fs-group/opens-key");
const UNREADABLE: Case = Case::fault("fs-group/unreadable").denied_at_strict();
const CANNOT_RUN: Case = Case::fault("fs-group/cannot-run").denied_at_strict();

const POINTER: &str = "/spec/securityContext/fsGroup";

fn check(model: &Model<'_>, plan: &Plan<'_>, run: &mut Run<'_>) {
    if model.pod.on_windows {
        return;
    }
    if let Some(Err(text)) = annotations::fs_group(model.pod) {
        let message = format!("annotation {} is {text:?}, which is not a group id", annotations::FS_GROUP);
        run.report(
            BAD_ANNOTATION,
            About::pod(),
            annotation_pointer(annotations::FS_GROUP),
            message,
            "write a number, such as \"101\"",
        );
    }
    if let Some(group) = model.pod.fs_group() {
        check_existing(model, run, group);
    }
    if let Some((offer, purpose)) = &plan.new_group {
        add(model, run, offer, purpose);
    }
    plan.lockouts.iter().for_each(|lockout| report(model, run, lockout, plan.unused_offer.as_ref()));
}

fn check_existing(model: &Model<'_>, run: &mut Run<'_>, group: i64) {
    let policy = &model.context.policy.fs_group;
    if !policy.allows(group) {
        let message = format!("fsGroup {group} is outside the policy's ranges");
        run.report(
            OUT_OF_RANGE,
            About::name(&group.to_string()),
            POINTER.into(),
            message,
            format!("choose one of {}", policy.describe_ranges()),
        );
    }
    if let Some((it, mode)) = group::kept_owner_only(model, |kind| kind == FileKind::Secret) {
        let opened = mode.under_fs_group();
        let message = format!("fsGroup {group} turns mode {mode} of volume {:?} into {opened}", it.volume.name);
        let help = format!(
            "if container {:?} runs as root, programs such as ssh refuse that key: set runAsNonRoot: true, or copy the key and chmod it",
            it.container.name
        );
        run.report(OPENS_KEY, About::volume(it.volume), POINTER.into(), message, help);
    }
}

fn add(model: &Model<'_>, run: &mut Run<'_>, &Offer { group, origin, assumes }: &Offer, purpose: &Purpose) {
    let purpose = match *purpose {
        Purpose::LetsIn(container, volume) => {
            format!(
                "so that container {:?} can read volume {:?}",
                model.container_name(container),
                model.volume_name(volume)
            )
        }
        Purpose::Closes(volume) => format!("for the readers of volume {:?}", model.volume_name(volume)),
    };
    let mut message = format!("fsGroup {group} ({origin}) added {purpose}");
    message.extend(assumes.map(|switcher| secret_mode::assumption(model, Possible::MaySwitch(switcher))));
    let help = "set securityContext.fsGroup, as the kubelet writes these files as root";
    run.fix(ADDED, About::pod(), POINTER.into(), message, help, [Change::FsGroup(group)]);
}

fn report(model: &Model<'_>, run: &mut Run<'_>, lockout: &Lockout<'_>, offer: Option<&Result<Offer, Blocker>>) {
    let Lockout { at, class, runs, certain } = *lockout;
    let (container, volume, mode) = (&at.container.name, &at.volume.name, class.mode);
    let can = if certain { "cannot" } else { "may be unable to" };
    let what = if runs { "run its command from" } else { "read" };
    let message =
        format!("container {container:?} {can} {what} volume {volume:?}, whose files are root's with mode {mode}");
    // Someone who debugs a Pod has no way to change its volumes.
    let mut case = if runs { CANNOT_RUN } else { UNREADABLE };
    if !certain || at.container.role == Role::Ephemeral {
        case = case.in_doubt();
    }
    let help = match (offer, model.process(at.container_index).switch) {
        (Some(Ok(Offer { group, .. })), _) if lockout.is_cured_by(model, *group) => format!("set fsGroup: {group}"),
        _ if runs && mode.0 & 0o010 == 0 => {
            format!("set mode {}", if class.kind == FileKind::Secret { "0750, with an fsGroup" } else { "0755" })
        }
        (Some(Err(blocker)), _) => {
            if blocker.may_pass(model) {
                case = case.never_denied();
            }
            format!("it needs an fsGroup, {}", blocker.describe(model))
        }
        (_, Switch::Declared(group) | Switch::ByImage(group)) => {
            format!("it switches to group {group}: set fsGroup: {group}")
        }
        _ => "give the owner and the group that right in the mode".into(),
    };
    run.report(case, About::mount(&at), Place::Default.pointer(at.volume), message, help);
}
