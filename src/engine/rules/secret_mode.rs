use crate::engine::access::group::{Blocker, Offer};
use crate::engine::access::obstacles::{Certain, Obstacles, Possible};
use crate::engine::access::{OpenSecret, Plan};
use crate::engine::case::{About, Case};
use crate::engine::model::Model;
use crate::engine::phases::Check;
use crate::engine::run::Run;
use crate::engine::view::{Change, Place, Projection, SourceIndex, SourceKind, VolumeIndex};
use crate::engine::{Mode, annotations};

pub const CHECK: Check = Check::Access(check);

const OPEN: Case = Case::risk("secret-mode/open").denied_at_strict();

fn check(model: &Model<'_>, plan: &Plan<'_>, run: &mut Run<'_>) {
    let added_group = plan.new_group.as_ref().map(|(offer, _)| offer.group);
    let limit = model.context.policy.secret_mode.0;

    for &OpenSecret { volume: index, closes, before, after } in &plan.secrets {
        let volume = &model.pod.volumes[index];
        let Some(projection) = volume.projection() else { continue };
        let changes = closing(projection, limit);
        let pointer = changes.first().map_or(Place::Default, |&(place, _)| place).pointer(volume);
        let open = model.listing(index).classes.iter().find(|class| class.is_open_secret());
        let open = open.map_or(projection.default_mode, |class| class.mode);
        let closed = open.narrowed(limit);
        if closes {
            let name = &volume.name;
            let mut message = match (added_group, before.certain) {
                (Some(group), Some(Certain::NeedsFsGroup(reader))) => {
                    let reader = model.container_name(reader);
                    format!(
                        "volume {name:?}: {open} -> {closed}, with fsGroup {group} so that container {reader:?} can read it"
                    )
                }
                _ => format!("volume {name:?}: {open} -> {closed}"),
            };
            message.extend(after.possible.map(|possible| assumption(model, possible)));
            let changes = changes.into_iter().map(|(place, mode)| Change::Mode { volume: index, place, mode });
            run.fix(
                OPEN,
                About::volume(volume),
                pointer,
                message,
                "set this mode on the volume, or any user can read the secret",
                changes,
            );
        } else {
            let message = format!("volume {:?}: mode {open} lets any user read the secret", volume.name);
            let (case, help) = way_out(model, run, after, plan.awaited_offer.as_ref(), closed);
            run.report(case, About::volume(volume), pointer, message, help);
        }
    }
}

/// The modes to write so that the secret files close, and as few others as can be.
fn closing(projection: &Projection<'_>, limit: Mode) -> Vec<(Place, Mode)> {
    let default = projection.default_mode;
    let is_secret = |source: SourceIndex| projection.sources[source].kind == SourceKind::Secret;
    let sources = projection.sources.indices();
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
    run: &Run<'_>,
    obstacles: Obstacles,
    offer: Option<&Result<Offer, Blocker>>,
    closed: Mode,
) -> (Case, String) {
    let name = |container| model.container_name(container);
    let volume_name = |volume: VolumeIndex| &model.pod.volumes[volume].name;
    let help = match (obstacles.possible.filter(|_| !obstacles.tolerated(run.pass.is_strict)), obstacles.certain, offer)
    {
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
            return (if blocker.may_pass(model) { OPEN.never_denied() } else { OPEN }, help);
        }
        (None, Some(Certain::NeedsFsGroup(_)), Some(Ok(offer))) => {
            format!("set mode {closed} and fsGroup: {}", offer.group)
        }
        (None, ..) => format!("set mode {closed}"),
    };
    (OPEN, help)
}
