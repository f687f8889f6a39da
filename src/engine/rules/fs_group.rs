use super::{Rule, RuleId, secret_mode};
use crate::engine::model::lockout::{self, Lockout};
use crate::engine::model::readers::{self, Certain};
use crate::engine::model::{FileKind, Identity, Model, Switch};
use crate::engine::run::{Purpose, Run};
use crate::engine::view::{Change, Mounting, Place, Role, Volume, VolumeType, annotation_pointer};
use crate::engine::{Mode, Severity, Stage, annotations};
use crate::policy::Setting;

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
    passes: &[check],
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
    if let Some((it, mode)) = kept_owner_only(model, |kind| kind == FileKind::Secret) {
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
    let lockouts = lockout::find(model, None);
    // For each volume, a container that needs an fsGroup to read it, now or once it is closed.
    let mut needs: Vec<Option<usize>> = vec![None; model.pod.volumes.len()];
    let closes = matches!(run.setting(RuleId::SecretMode), None | Some(Setting::Fix));
    if closes && (0..needs.len()).any(|volume| secret_mode::is_open(model, volume)) {
        for (volume, obstacles) in readers::obstacles(model, None).into_iter().enumerate() {
            if let Some(Certain::NeedsFsGroup(reader)) = obstacles.certain {
                let wanted = secret_mode::is_open(model, volume) && secret_mode::needs_fs_group(obstacles, run);
                needs[volume] = wanted.then_some(reader);
            }
        }
    }
    let mut in_need: Vec<bool> = needs.iter().map(Option::is_some).collect();
    lockouts.iter().for_each(|lockout| in_need[lockout.at.volume_index] = true);
    if !in_need.contains(&true) {
        return;
    }

    let offer = offer(model, run, |volume| in_need[volume]);
    // With the rule set to `deny`, a lockout is denied and not fixed, but closing a secret may still bring its fsGroup.
    let may_add = run.purpose != Purpose::Judge && run.setting(RuleId::FsGroup) != Some(Setting::Warn);
    if let Some(&Offer { group, assumes }) = offer.as_ref().ok().filter(|_| may_add) {
        let cured = lockouts.iter().find(|lockout| run.may_fix() && lockout.is_cured_by(model, group));
        let helped = cured.map(|lockout| (lockout.at.container_index, lockout.at.volume_index)).or_else(|| {
            let with_group = readers::obstacles(model, Some(group));
            (0..needs.len()).find_map(|volume| {
                Some((needs[volume]?, volume)).filter(|_| with_group[volume].allow_closing(run.level))
            })
        });
        if let Some((container, volume)) = helped {
            let (container, volume) = (model.container_name(container), &model.pod.volumes[volume].name);
            let mut message =
                format!("fsGroup {group} added so that container {container:?} can read volume {volume:?}");
            message.extend(assumes.map(|switcher| {
                format!("; strict assumes that container {:?} does not switch user", model.container_name(switcher))
            }));
            run.fix(POINTER.into(), message, "the kubelet writes these files as root", [Change::FsGroup(group)]);
            return lockout::find(model, Some(group)).iter().for_each(|lockout| report(model, run, lockout, None));
        }
    }
    lockouts.iter().for_each(|lockout| report(model, run, lockout, Some(&offer)));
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
        _ => "give the owner and the group the right".into(),
    };
    run.report(severity, Place::Default.pointer(at.volume), message, help);
}

/// An fsGroup that can be added.
pub(super) struct Offer {
    pub group: i64,
    /// A container that would lose its token if it switched user.
    assumes: Option<usize>,
}

/// Why no fsGroup can be added.
pub(super) enum Blocker {
    OpenShift,
    Disk { volume: usize },
    OwnerOnly { container: usize, volume: usize },
    TakesAway { container: usize, volume: usize },
    OutOfRange(i64),
    Unmapped(i64),
}

/// The fsGroup for the readers of the volumes in need, unless it would do harm.
pub(super) fn offer(model: &Model<'_>, run: &Run, in_need: impl Fn(usize) -> bool) -> Result<Offer, Blocker> {
    let pod = model.pod;
    if model.context.facts.openshift() || pod.annotations().any(|(key, _)| key.starts_with("openshift.io/")) {
        return Err(Blocker::OpenShift);
    }
    if let Some(volume) = pod.volumes.iter().position(is_rewritten) {
        return Err(Blocker::Disk { volume });
    }
    if let Some((it, _)) = kept_owner_only(model, |kind| kind != FileKind::Issued) {
        return Err(Blocker::OwnerOnly { container: it.container_index, volume: it.volume_index });
    }
    let group = choose(model, &readers::readers(model, in_need));
    if !model.context.policy.fs_group.allows(group) {
        return Err(Blocker::OutOfRange(group));
    }
    if pod.has_user_namespace && group > i64::from(u16::MAX) {
        return Err(Blocker::Unmapped(group));
    }

    let mut assumes = None;
    for it in pod.mounts() {
        let classes = model.listing(it.volume_index).classes_in(it.mount);
        let loses = |identity: Identity| {
            let rights = |class, fs_group| identity.rights(model.stat(class, fs_group));
            classes.iter().any(|&class| rights(class, None) & !rights(class, Some(group)) != 0)
        };
        let process = model.process(it.container_index);
        let loses_later = process.after_switch().is_some_and(loses);
        if process.at_start().any(loses) || loses_later && !run.is_strict() {
            return Err(Blocker::TakesAway { container: it.container_index, volume: it.volume_index });
        }
        assumes = assumes.or(loses_later.then_some(it.container_index));
    }
    Ok(Offer { group, assumes })
}

fn choose(model: &Model<'_>, readers: &[usize]) -> i64 {
    let policy = &model.context.policy.fs_group;
    let mut processes = readers.iter().map(|&reader| model.process(reader));
    let by_image = processes.clone().find_map(|process| match process.switch {
        Switch::ByImage(group) => Some(group),
        _ => None,
    });
    let first = processes.next().and_then(|process| process.group).filter(|&group| group > 0 && policy.allows(group));
    let shared = first.filter(|_| processes.all(|process| process.group == first));
    annotations::fs_group(model.pod)
        .and_then(Result::ok)
        .or(by_image)
        .or(shared)
        .unwrap_or_else(|| policy.default_group())
}

/// Whether an fsGroup may make the kubelet change the group and mode of every file that the volume already holds.
/// A type that volwarden does not know might be a disk.
fn is_rewritten(volume: &Volume<'_>) -> bool {
    let untouched = matches!(volume.kind, Some(VolumeType::EmptyDir | VolumeType::HostPath | VolumeType::Nfs));
    !(untouched || volume.is_read_only() || volume.attached && !volume.mounted)
}

/// A mount through which a container that may be root has an owner-only file, and that file's mode.
fn kept_owner_only<'p>(model: &Model<'p>, counts: impl Fn(FileKind) -> bool) -> Option<(Mounting<'p>, Mode)> {
    model.pod.mounts().filter(|it| model.process(it.container_index).may_be_root()).find_map(|it| {
        let classes = model.listing(it.volume_index).classes_in(it.mount);
        classes.iter().find(|class| counts(class.kind) && class.mode.is_owner_only()).map(|class| (it, class.mode))
    })
}

impl Blocker {
    /// The end of a sentence that has just said that an fsGroup is needed.
    pub fn describe(&self, model: &Model<'_>) -> String {
        let volume_name = |volume: usize| &model.pod.volumes[volume].name;
        match *self {
            Self::OpenShift => "which OpenShift assigns: use an SCC that sets one, or set it yourself".into(),
            Self::Disk { volume } => {
                format!(
                    "which would change every file on disk {:?}: set fsGroup yourself if that data can bear it",
                    volume_name(volume)
                )
            }
            Self::OwnerOnly { container, volume } => format!(
                "which would open the owner-only files of volume {:?} in container {:?}: set fsGroup yourself if they may be group-readable",
                volume_name(volume),
                model.container_name(container)
            ),
            Self::TakesAway { container, volume } => {
                let classes = &model.listing(volume).classes;
                let lost = match classes.iter().any(|class| class.kind == FileKind::Issued) {
                    true => "its token if it switches user: set runAsNonRoot: true on it".into(),
                    false => {
                        format!("rights to volume {:?}: give the group all that \"other\" has", volume_name(volume))
                    }
                };
                format!("which would cost container {:?} {lost}", model.container_name(container))
            }
            Self::OutOfRange(group) => {
                format!(
                    "and {group} is outside the policy's ranges: set one of {}",
                    model.context.policy.fs_group.describe_ranges()
                )
            }
            Self::Unmapped(group) => format!("and hostUsers: false does not map {group}: set one below 65536"),
        }
    }

    /// On OpenShift a template's Pods get their fsGroup later, so its absence is no ground for a denial yet.
    pub fn severity(&self, model: &Model<'_>) -> Severity {
        let comes_later = model.context.facts.openshift() && model.context.stage != Stage::Pod;
        if comes_later { Severity::Advice } else { Severity::Fault }
    }
}
