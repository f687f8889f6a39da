use super::{Rule, RuleId, secret_mode};
use crate::engine::model::lockout::{self, Lockout};
use crate::engine::model::offer::{self, Blocker, Offer};
use crate::engine::model::readers::Possible;
use crate::engine::model::{FileKind, Model, Switch};
use crate::engine::policy::Setting;
use crate::engine::run::{Purpose, Run};
use crate::engine::view::{Change, Place, Role, annotation_pointer};
use crate::engine::{Mode, Severity, annotations};

pub const RULE: Rule = Rule {
    id: "fs-group",
    summary: "a container that cannot read its files, or run its command from one",
    at_safe: "fix or warn",
    at_strict: "fix or deny",
    what: "Finds a container that cannot read the files of a ConfigMap, Secret, downward API or projected volume, or \
        cannot run its command from one, and an fsGroup outside the policy's `fsGroup.ranges`. It also warns, at every \
        level, of an fsGroup that opens an owner-only key of a container that may be root. A user that the Pod does not \
        show is presumed to read what the author closed. It does not apply on Windows.",
    why: "The kubelet writes these files as root, whoever the container runs as. A mode such as 0400 therefore locks \
        out every other user, unless an fsGroup gives the files a group that the container is in.",
    bad: "\
apiVersion: v1
kind: Pod
metadata: {name: worker}
spec:
  automountServiceAccountToken: false
  securityContext: {runAsUser: 1000, runAsGroup: 1000}
  containers:
    - {name: worker, image: worker, volumeMounts: [{name: login, mountPath: /login}]}
  volumes:
    - {name: login, secret: {secretName: login, defaultMode: 0400}}
",
    good: "\
apiVersion: v1
kind: Pod
metadata: {name: worker}
spec:
  automountServiceAccountToken: false
  securityContext: {runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000}
  containers:
    - {name: worker, image: worker, volumeMounts: [{name: login, mountPath: /login}]}
  volumes:
    - {name: login, secret: {secretName: login, defaultMode: 0400}}
",
    fix: "An fsGroup is added only where a reader needs one, and an existing one is never changed. Its value is the \
first of: the annotation `volwarden/fs-group`; a reader's entry in `fsGroup.images`; a non-zero `runAsGroup` that the \
readers share; `fsGroup.default`.

It applies to the whole Pod, so it is not added, at any level:

- where it would rewrite a disk: any claim, claim template, CSI or cloud volume, unless the volume itself is \
`readOnly` or used only as a block device;
- where it would open a file that a container which may be root keeps owner-only, as ssh demands of its key;
- where OpenShift assigns it;
- where the value is outside `fsGroup.ranges`, or outside the Pod's user namespace.

At `safe` it is also not added where it would lock a container that may switch user out of its token.",
    check,
};

const POINTER: &str = "/spec/securityContext/fsGroup";

fn check(model: &Model<'_>, run: &mut Run) {
    if model.pod.on_windows {
        return;
    }
    if let Some(Err(text)) = annotations::fs_group(model.pod) {
        let message = format!("annotation {} is {text:?}, which is not a group id", annotations::FS_GROUP);
        run.report(
            Severity::Risk,
            annotation_pointer(annotations::FS_GROUP),
            message,
            "write a number, such as \"101\"",
        );
    }
    match model.pod.fs_group() {
        Some(group) => {
            check_existing(model, run, group);
            lockout::find(model, Some(group)).iter().for_each(|lockout| report(model, run, lockout, None));
        }
        None => add_if_needed(model, run),
    }
}

fn check_existing(model: &Model<'_>, run: &mut Run, group: i64) {
    let policy = &model.context.policy.fs_group;
    if !policy.allows(group) {
        let message = format!("fsGroup {group} is outside the policy's ranges");
        run.report(Severity::Fault, POINTER.into(), message, format!("choose one of {}", policy.describe_ranges()));
    }
    if let Some((it, mode)) = offer::kept_owner_only(model, |kind| kind == FileKind::Secret) {
        let opened = Mode(mode.0 | 0o440);
        let message = format!("fsGroup {group} turns mode {mode} of volume {:?} into {opened}", it.volume.name);
        let help = format!(
            "if container {:?} runs as root, programs such as ssh refuse that key: set runAsNonRoot: true, or copy the key and chmod it",
            it.container.name
        );
        run.report(Severity::Advice, POINTER.into(), message, help);
    }
}

fn add_if_needed(model: &Model<'_>, run: &mut Run) {
    let mut lockouts = lockout::find(model, None);
    let closes = matches!(run.setting(RuleId::SecretMode), None | Some(Setting::Fix));
    let to_close = if closes { secret_mode::waiting_for_group(model, run) } else { Vec::new() };
    if lockouts.is_empty() && to_close.is_empty() {
        return;
    }
    let in_need = lockouts.iter().map(|lockout| lockout.at.volume_index).chain(to_close.iter().copied());
    let mut offer = Some(offer::offer(model, run.level, in_need));
    if let Some(Ok(Offer { group, origin, assumes })) = offer
        && let Some(purpose) = purpose(model, run, group, &lockouts, &to_close)
    {
        let mut message = format!("fsGroup {group} ({origin}) added {purpose}");
        message.extend(assumes.map(|switcher| secret_mode::assumption(model, Possible::MaySwitch(switcher))));
        let help = "set securityContext.fsGroup, as the kubelet writes these files as root";
        run.fix(POINTER.into(), message, help, [Change::FsGroup(group)]);
        lockouts.retain(|lockout| !lockout.is_cured_by(model, group));
        offer = None;
    }
    lockouts.iter().for_each(|lockout| report(model, run, lockout, offer.as_ref()));
}

/// What the group is added for, in words. `None` where it would achieve nothing, or may not be added.
fn purpose(model: &Model<'_>, run: &Run, group: i64, lockouts: &[Lockout<'_>], to_close: &[usize]) -> Option<String> {
    if let Some(Lockout { at, .. }) = lockouts.iter().find(|it| run.may_fix() && it.is_cured_by(model, group)) {
        return Some(format!("so that container {:?} can read volume {:?}", at.container.name, at.volume.name));
    }
    // With the rule set to `deny`, a lockout is denied and not fixed, but closing a secret still brings its fsGroup.
    if run.purpose == Purpose::Judge || run.setting(RuleId::FsGroup) == Some(Setting::Warn) {
        return None;
    }
    let with_group = model.obstacles(Some(group));
    let closable = to_close.iter().find(|&&volume| with_group[volume].allow_closing(run.level))?;
    Some(format!("for the readers of volume {:?}", model.pod.volumes[*closable].name))
}

fn report(model: &Model<'_>, run: &mut Run, lockout: &Lockout<'_>, offer: Option<&Result<Offer, Blocker>>) {
    let Lockout { at, class, runs, certain } = *lockout;
    let (container, volume, mode) = (&at.container.name, &at.volume.name, class.mode);
    let can = if certain { "cannot" } else { "may be unable to" };
    let what = if runs { "run its command from" } else { "read" };
    let message =
        format!("container {container:?} {can} {what} volume {volume:?}, whose files are root's with mode {mode}");
    // Someone who debugs a Pod has no way to change its volumes.
    let mut severity = if certain && at.container.role != Role::Ephemeral { Severity::Fault } else { Severity::Risk };
    let help = match (offer, model.process(at.container_index).switch) {
        (Some(Ok(Offer { group, .. })), _) if lockout.is_cured_by(model, *group) => format!("set fsGroup: {group}"),
        _ if runs && mode.0 & 0o010 == 0 => {
            format!("set mode {}", if class.kind == FileKind::Secret { "0750, with an fsGroup" } else { "0755" })
        }
        (Some(Err(blocker)), _) => {
            severity = severity.min(blocker.severity(model));
            format!("it needs an fsGroup, {}", blocker.describe(model))
        }
        (_, Switch::Declared(group) | Switch::ByImage(group)) => {
            format!("it switches to group {group}: set fsGroup: {group}")
        }
        _ => "give the owner and the group that right in the mode".into(),
    };
    run.report(severity, Place::Default.pointer(at.volume), message, help);
}
