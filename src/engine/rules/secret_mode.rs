use super::Rule;
use crate::engine::model::Model;
use crate::engine::model::offer::{self, Blocker, Offer};
use crate::engine::model::readers::{Certain, Obstacles, Possible};
use crate::engine::run::Run;
use crate::engine::view::{Change, Place, Projection, SourceKind, Volume};
use crate::engine::{Mode, Severity, annotations};

pub const RULE: Rule = Rule {
    id: "secret-mode",
    summary: "a secret file that any user can read",
    at_safe: "fix or warn",
    at_strict: "fix or deny",
    what: "Finds files of a Secret, mounted directly or through a projected volume, whose mode lets \"other\" read. \
        That is every Secret mounted with the default mode, 0644. `safe` passes over a volume that nothing mounts. It does not apply on Windows.",
    why: "Every process in the container can read such a file, whichever user it runs as, and programs such as \
        PostgreSQL refuse a key that is this open.",
    bad: "\
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  automountServiceAccountToken: false
  securityContext: {runAsUser: 1000, runAsGroup: 1000}
  containers:
    - {name: web, image: web, volumeMounts: [{name: tls, mountPath: /certs}]}
  volumes:
    - {name: tls, secret: {secretName: tls}}
",
    good: "\
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  automountServiceAccountToken: false
  securityContext: {runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000}
  containers:
    - {name: web, image: web, volumeMounts: [{name: tls, mountPath: /certs}]}
  volumes:
    - {name: tls, secret: {secretName: tls, defaultMode: 0640}}
",
    fix: "The file loses the bits that the policy's `secretMode` lacks, and keeps execute where it keeps read: 0644 \
becomes 0640, and 0755 becomes 0750. No mode is widened. `fs-group` adds an fsGroup where a reader needs one.

A file's readers are the containers that mount it, and those that share a writable volume with one of them, because a \
copy inherits the mode. `safe` closes a file only if all of these hold:

- No reader can switch user, which drops the fsGroup, unless it is known to end in that group. A container cannot \
switch if it is not root, or lacks `SETGID` and is not privileged. The annotation `volwarden/fs-group` and the \
policy's `fsGroup.images` say which group a process ends in.
- No copy can reach readers that the Pod does not show: through a writable hostPath, a shared NFS volume, or a root \
container that can `chown` it in a shared volume.
- The Pod has, or can be given, the fsGroup that its readers need.

`strict` assumes the first two, says so in its warning, and denies the Pod where the third fails.",
    check,
};

fn check(model: &Model<'_>, run: &mut Run) {
    let pod = model.pod;
    let open_volumes: Vec<_> = open_volumes(model, run).collect();
    if open_volumes.is_empty() {
        return;
    }
    let added_group = run.pending_fs_group();
    let obstacles = model.obstacles(added_group.or(pod.fs_group()));
    let before = model.obstacles(pod.fs_group());
    let mut waiting =
        open_volumes.iter().map(|&(index, ..)| index).filter(|&it| obstacles[it].await_group(run.level)).peekable();
    let offer = waiting.peek().is_some().then(|| offer::offer(model, run.level, waiting));
    let limit = model.context.policy.secret_mode.0;

    for (index, volume, projection) in open_volumes {
        let changes = closing(projection, limit);
        let pointer = changes.first().map_or(Place::Default, |&(place, _)| place).pointer(volume);
        let open = model.listing(index).classes.iter().find(|class| class.is_open_secret());
        let open = open.map_or(projection.default_mode, |class| class.mode);
        let closed = open.narrowed(limit);
        if run.may_fix() && obstacles[index].allow_closing(run.level) {
            let name = &volume.name;
            let mut message = match (added_group, before[index].certain) {
                (Some(group), Some(Certain::NeedsFsGroup(reader))) => {
                    let reader = model.container_name(reader);
                    format!(
                        "volume {name:?}: {open} -> {closed}, with fsGroup {group} so that container {reader:?} can read it"
                    )
                }
                _ => format!("volume {name:?}: {open} -> {closed}"),
            };
            message.extend(obstacles[index].possible.map(|possible| assumption(model, possible)));
            let changes = changes.into_iter().map(|(place, mode)| Change::Mode { volume: index, place, mode });
            run.fix(pointer, message, "set this mode on the volume, or any user can read the secret", changes);
        } else {
            let message = format!("volume {:?}: mode {open} lets any user read the secret", volume.name);
            let (severity, help) = way_out(model, run, obstacles[index], offer.as_ref(), closed);
            run.report(severity, pointer, message, help);
        }
    }
}

/// The volumes with secret files that any user can read.
fn open_volumes<'p>(model: &Model<'p>, run: &Run) -> impl Iterator<Item = (usize, &'p Volume<'p>, &'p Projection<'p>)> {
    model.pod.projections().filter(|&(index, volume, projection)| {
        // An unmounted volume has no files, until an ephemeral container mounts it.
        (volume.mounted || run.is_strict())
            && !model.pod.on_windows
            && model.listing(index).classes.iter().any(|class| class.is_open_secret())
            // Overwriting a mode that the API would refuse would hide the API's error.
            && projection.modes_are_valid()
    })
}

/// The volumes that only the lack of an fsGroup keeps open.
pub(super) fn waiting_for_group(model: &Model<'_>, run: &Run) -> Vec<usize> {
    let awaits_group = |&index: &usize| model.obstacles(None)[index].await_group(run.level);
    open_volumes(model, run).map(|(index, ..)| index).filter(awaits_group).collect()
}

/// The modes to write so that the secret files close, and as few others as can be.
fn closing(projection: &Projection<'_>, limit: Mode) -> Vec<(Place, Mode)> {
    let default = projection.default_mode;
    let is_secret = |source: usize| projection.sources[source].kind == SourceKind::Secret;
    let sources = 0..projection.sources.len();
    let must_use_default = sources.clone().any(|source| is_secret(source) && projection.sources[source].is_unlisted());
    let may_use_default = sources.clone().all(is_secret) && projection.items().any(|(.., item)| item.mode.is_none());
    let closes_default = default.others_read() && (must_use_default || may_use_default);

    let items = projection.items().filter_map(|(source, index, item)| {
        let takes_new_default = closes_default && item.mode.is_none();
        let mode = item.mode.unwrap_or(default);
        let written = match projection.sources[source].kind {
            SourceKind::Secret => (mode.others_read() && !takes_new_default).then(|| mode.narrowed(limit)),
            kind => (takes_new_default && !kind.is_issued()).then_some(mode),
        };
        Some((Place::Item { source, item: index }, written?))
    });
    closes_default.then(|| (Place::Default, default.narrowed(limit))).into_iter().chain(items).collect()
}

pub(super) fn assumption(model: &Model<'_>, possible: Possible) -> String {
    match possible {
        Possible::MaySwitch(container) | Possible::EndsInOtherGroup { container, .. } => {
            format!("; strict assumes that container {:?} does not switch user", model.container_name(container))
        }
        Possible::CopyMayLeave { container, .. } | Possible::CopyMayChangeHands { container, .. } => {
            format!("; strict assumes that container {:?} copies it for no other user", model.container_name(container))
        }
    }
}

fn way_out(
    model: &Model<'_>,
    run: &Run,
    obstacles: Obstacles,
    offer: Option<&Result<Offer, Blocker>>,
    closed: Mode,
) -> (Severity, String) {
    let name = |container| model.container_name(container);
    let volume_name = |volume: usize| &model.pod.volumes[volume].name;
    let help = match (obstacles.possible.filter(|_| !obstacles.tolerated(run.level)), obstacles.certain, offer) {
        (Some(Possible::MaySwitch(container)), ..) => format!(
            "{closed} could lock out container {:?} if it starts as root and switches user: \
             set runAsNonRoot: true, or annotate {} with the group that it ends in",
            name(container),
            annotations::FS_GROUP
        ),
        (Some(Possible::EndsInOtherGroup { container, group }), ..) => {
            format!(
                "{closed} would lock out container {:?}, which switches to group {group}: set fsGroup: {group}",
                name(container)
            )
        }
        (Some(Possible::CopyMayLeave { container, volume }), ..) => format!(
            "container {:?} could copy it to volume {:?} for unknown readers: mount that read-only, or set mode {closed} yourself",
            name(container),
            volume_name(volume)
        ),
        (Some(Possible::CopyMayChangeHands { container, volume }), ..) => format!(
            "container {:?} could copy it to volume {:?} for another user: drop its CHOWN capability, or set mode {closed} yourself",
            name(container),
            volume_name(volume)
        ),
        (None, Some(Certain::LosesExecute(container)), _) => {
            format!("{closed} would stop container {:?} from running it: let the group execute it", name(container))
        }
        (None, Some(Certain::NeedsFsGroup(reader)), Some(Err(blocker))) => {
            let help =
                format!("with {closed}, container {:?} needs an fsGroup, {}", name(reader), blocker.describe(model));
            return (blocker.severity(model), help);
        }
        (None, Some(Certain::NeedsFsGroup(_)), Some(Ok(offer))) => {
            format!("set mode {closed} and fsGroup: {}", offer.group)
        }
        (None, ..) => format!("set mode {closed}"),
    };
    (Severity::Fault, help)
}
