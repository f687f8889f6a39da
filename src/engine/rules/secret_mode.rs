use crate::engine::access::advice::Advice;
use crate::engine::access::group::Blocker;
use crate::engine::access::obstacles::{Certain, Obstacles, Possible};
use crate::engine::access::{OpenSecret, Plan, modes, words};
use crate::engine::case::{About, Case};
use crate::engine::model::{FileKind, Model, Progress, Witness};
use crate::engine::phases::Check;
use crate::engine::run::Run;
use crate::engine::survey::{Hold, SecretState};
use crate::engine::view::{ContainerIndex, Place};
use crate::engine::{Mode, annotations};

pub const CHECK: Check = Check::Access(check);

const OPEN: Case = Case::risk("secret-mode/open").denied_at_strict();
const OPEN_PRIVATE_KEY: Case = Case::risk("secret-mode/certificate-key");

fn check(model: &Model<'_>, plan: &Plan<'_>, run: &mut Run<'_>) {
    for secret in &plan.secrets {
        if secret.closes { close(model, plan, run, secret) } else { leave_open(model, plan, run, secret) }
    }
    if plan.new_group.is_none() && !model.pod.on_windows {
        private_keys(model, run);
    }
}

fn close(model: &Model<'_>, plan: &Plan<'_>, run: &mut Run<'_>, secret: &OpenSecret) {
    let (volume, limit) = (&model.pod.volumes[secret.volume], model.context.policy.secret_mode.0);
    let mut message = format!("volume {:?}: {} -> {}", volume.name, secret.mode, secret.mode.narrowed(limit));
    let mut cited = secret.before.shown_reader;
    if let (Some(new), Some(Certain::NeedsFsGroup(reader))) = (&plan.new_group, secret.before.certain) {
        message +=
            &format!(", with fsGroup {} so that container {:?} can read it", new.group, model.container_name(reader));
        cited = Some(reader);
    }
    message += &words::evidence(model, cited);

    let modes::Narrowing { pointer, changes } = modes::narrow(secret.volume, volume, limit, Mode::others_read);
    let help = "set this mode on the volume, or any user can read the secret";
    let finding = run.fix(OPEN, About::volume(volume), pointer, message, help, changes);
    finding.assumes = secret.assumption.map(|assumption| assumption.describe(model));
    if volume.mounted {
        finding.secret = Some(SecretState::Fixed { assumed: secret.assumption.is_some() });
    }
}

fn leave_open(model: &Model<'_>, plan: &Plan<'_>, run: &mut Run<'_>, secret: &OpenSecret) {
    let (volume, limit) = (&model.pod.volumes[secret.volume], model.context.policy.secret_mode.0);
    let obstacles = decisive(plan, secret);
    let (hold, help) = way_out(model, plan, secret, run.permit().may_assume());
    let message = format!("volume {:?}: mode {} lets any user read the secret", volume.name, secret.mode);
    let pointer = modes::narrow(secret.volume, volume, limit, Mode::others_read).pointer;

    let about = About::volume(volume).by_images(obstacles.images);
    let (case, about) = match (plan.offer, obstacles.certain) {
        (Some(offer), Some(Certain::NeedsFsGroup(_))) => offer.qualify(model, run.pass, OPEN, about),
        _ => (OPEN, about),
    };
    let finding = run.report(case, about, pointer, message, help);
    if volume.mounted {
        finding.secret = Some(SecretState::Open(hold));
    }
}

/// The obstacles that keep it open. Where no fsGroup would do either, that says more than that one is missing.
fn decisive(plan: &Plan<'_>, secret: &OpenSecret) -> Obstacles {
    let lacks_group = matches!(secret.before.certain, Some(Certain::NeedsFsGroup(_)));
    if plan.new_group.is_some() || (lacks_group && secret.after.certain.is_some()) {
        secret.after
    } else {
        secret.before
    }
}

fn way_out(model: &Model<'_>, plan: &Plan<'_>, secret: &OpenSecret, may_assume: bool) -> (Hold, String) {
    let (obstacles, closed) = (decisive(plan, secret), secret.mode.narrowed(model.context.policy.secret_mode.0));
    let advice = |reader| Advice { model, reader, mode: closed, offer: plan.offer };
    let name = |container| model.container_name(container);
    let doubt = if obstacles.are_tolerated(may_assume) { None } else { obstacles.possible };
    match (obstacles.certain, doubt) {
        (Some(Certain::Opaque), _) => {
            let help = format!(
                "it has a field that volwarden does not know: set mode {closed} if its readers keep their access"
            );
            (Hold::Other, help)
        }
        (Some(Certain::Disputed(container, witness)), _) => (Hold::MaySwitch, dispute(model, container, witness)),
        (Some(Certain::EndsElsewhere { container, group }), _) => {
            let lead = format!(
                "{closed} would lock out container {:?}, which {}",
                name(container),
                ending(model, container, group)
            );
            let step = match plan.offer {
                Some(offer) => format!(
                    "another reader needs fsGroup {}: have a root init container copy the files to an emptyDir for each, and set mode 0400",
                    offer.group
                ),
                None => advice(container).for_known_reader(),
            };
            (Hold::GroupsDiffer, format!("{lead}; {step}"))
        }
        (_, Some(Possible::MaySwitch(container) | Possible::MayEndElsewhere { container, .. })) => {
            let advice = advice(container);
            let how = if model.process(container).may_be_root() { "" } else { " through sudo" };
            let shown = words::shown(model, container);
            let doubt = shown.unwrap_or_else(|| format!("may switch user{how}, which drops an fsGroup"));
            let steps = advice.for_unknown_reader(!obstacles.has_other_user);
            let is_read = model.process(container).image == Progress::Done && model.sight(container).is_some();
            let mut help = format!("container {:?} {doubt}: {steps}", name(container));
            // That a reader never switches does not say whether it is root, and a key's mode depends on that.
            if !plan.keys.has_refused(secret.volume) {
                help.extend([". ", advice.to_let_volwarden_tell()]);
            }
            (if is_read { Hold::MaySwitch } else { Hold::ImageUnread }, help)
        }
        (
            certain,
            Some(Possible::CopyMayLeave { container, volume } | Possible::CopyMayChangeHands { container, volume }),
        ) => {
            let step = match certain {
                Some(Certain::NeedsFsGroup(reader)) => advice(reader).for_known_reader(),
                _ => format!("set mode {closed}"),
            };
            let help = format!(
                "container {:?} could copy it to volume {:?} for another user. If it does, chmod the copy; then {step}",
                name(container),
                model.volume_name(volume)
            );
            (Hold::Copies, help)
        }
        (Some(Certain::LosesExecute(container)), None) => {
            let step = Advice { mode: closed.executable(), ..advice(container) }.for_known_reader();
            (Hold::Other, format!("{closed} would stop container {:?} from running it: {step}", name(container)))
        }
        (Some(Certain::NeedsFsGroup(reader)), None) => {
            let hold = match plan.offer.and_then(|offer| offer.blocker) {
                Some(Blocker::Disk(_)) => Hold::Disk,
                Some(_) => Hold::FsGroup,
                None => Hold::Policy,
            };
            let shown = words::shown(model, reader).unwrap_or_else(|| "needs a group to read a closed file".into());
            (hold, format!("container {:?} {shown}; {}", name(reader), advice(reader).for_known_reader()))
        }
        (None, None) => (Hold::Policy, format!("set mode {closed}")),
    }
}

fn ending(model: &Model<'_>, container: ContainerIndex, group: i64) -> String {
    let shown = model.sight(container).and_then(|_| words::shown(model, container));
    shown.unwrap_or_else(|| format!("switches to group {group}"))
}

fn dispute(model: &Model<'_>, container: ContainerIndex, witness: Witness) -> String {
    let other = match witness {
        Witness::Annotation => format!("annotation {}", annotations::FS_GROUP),
        Witness::Policy | Witness::Image => "the policy's fsGroup.images".into(),
    };
    let shown = words::shown(model, container).unwrap_or_default();
    format!("container {:?} {shown}, and {other} disagrees: correct or remove that", model.container_name(container))
}

/// The kubelet closes a certificate's key by itself, once the Pod names one user or an fsGroup.
fn private_keys(model: &Model<'_>, run: &mut Run<'_>) {
    for (index, volume, _) in model.pod.projections().filter(|(_, volume, _)| volume.mounted) {
        let mut keys = model.listing(index).classes.iter().filter(|class| class.kind == FileKind::IssuedKey);
        if let Some(class) = keys.find(|&&class| model.stat(class, model.pod.fs_group()).mode.others_read()) {
            let message = format!(
                "volume {:?}: mode {} lets any user read the certificate's private key",
                volume.name, class.mode
            );
            let help = "set the Pod's runAsUser to the user that reads it, and the kubelet gives that user the key with mode 0600";
            run.report(OPEN_PRIVATE_KEY, About::volume(volume), Place::Default.pointer(volume), message, help);
        }
    }
}
