use crate::engine::Mode;
use crate::engine::access::advice::Advice;
use crate::engine::access::keys::{self, Cure, RefusedKey};
use crate::engine::access::{Plan, modes, words};
use crate::engine::case::{About, Case};
use crate::engine::model::{Model, Switch};
use crate::engine::phases::Check;
use crate::engine::run::Run;
use crate::engine::survey::SecretState;
use crate::engine::view::{ContainerIndex, Place, Quoted};

pub const CHECK: Check = Check::Access(check);

const REFUSED: Case = Case::fault("key-mode/refused");

const COPY: &str =
    "have an init container copy it to an emptyDir, with mode 0600 and the reader as its owner, and use the copy";

fn check(model: &Model<'_>, plan: &Plan<'_>, run: &mut Run<'_>) {
    let mut told = Vec::new();
    let mut sealed = Vec::new();
    for refused in &plan.keys.refused {
        // A folder of keys is one finding.
        let place = (refused.at.container_index, refused.at.volume_index);
        if told.contains(&place) {
            continue;
        }
        told.push(place);
        match refused.cure {
            Cure::Seal { doubt, is_made: true } => {
                if !sealed.contains(&refused.at.volume_index) {
                    sealed.push(refused.at.volume_index);
                    seal(model, run, refused, doubt);
                }
            }
            Cure::Seal { .. } if plan.keys.seals(refused.at.volume_index) => {}
            Cure::Seal { doubt, .. } => report(model, run, refused, seal_by_hand(model, refused, doubt)),
            Cure::DependsOnUser => {
                let help = "if it runs as root, set mode 0600 and no fsGroup; any other user can use the key as it is";
                report(model, run, refused, help.into());
            }
            Cure::Close => close(model, plan, run, refused),
            Cure::Copy => report(model, run, refused, format!("no mode or fsGroup can work here: {}", copy(refused))),
        }
    }
}

fn case_of(refused: &RefusedKey<'_>) -> Case {
    match refused.cure {
        Cure::DependsOnUser => REFUSED.as_advice(),
        _ if refused.is_certain => REFUSED,
        _ => REFUSED.in_doubt(),
    }
}

/// `ssh refuses its key "/root/.ssh/id" in container "app" at mode 0644`
fn problem(model: &Model<'_>, refused: &RefusedKey<'_>) -> String {
    let RefusedKey { key, at, class, .. } = refused;
    let mode = model.stat(*class, model.pod.fs_group()).mode;
    let verb = if refused.is_certain { "cannot use" } else { "may be unable to use" };
    let cause = if mode == class.mode { "" } else { " under the fsGroup" };
    format!(
        "{} in container {:?} {verb} its {} {:?} of volume {:?}, which has mode {mode}{cause}",
        key.program,
        at.container.name,
        key.name,
        Quoted(&key.path),
        at.volume.name
    )
}

fn report(model: &Model<'_>, run: &mut Run<'_>, refused: &RefusedKey<'_>, help: String) {
    let at = &refused.at;
    let about = About::mount(at).by_images(model.process(at.container_index).image);
    run.report(case_of(refused), about, Place::Default.pointer(at.volume), problem(model, refused), help);
}

fn copy(refused: &RefusedKey<'_>) -> String {
    match refused.key.instead {
        Some(other_way) => format!("{COPY}; or {other_way}"),
        None => COPY.into(),
    }
}

fn seal(model: &Model<'_>, run: &mut Run<'_>, refused: &RefusedKey<'_>, doubt: Option<ContainerIndex>) {
    let RefusedKey { key, at, class, .. } = refused;
    let limit = keys::sealed_limit(model);
    let sealed = class.mode.narrowed(limit);
    let message = format!(
        "volume {:?}: {} -> {sealed}, as {} refuses a {} that others can read{}",
        at.volume.name,
        class.mode,
        key.program,
        key.name,
        words::evidence(model, Some(at.container_index))
    );
    let modes::Narrowing { pointer, changes } =
        modes::narrow(at.volume_index, at.volume, limit, |mode| !mode.is_owner_only());
    let help = format!("set mode {sealed} on the volume, and no fsGroup");
    let finding = run.fix(case_of(refused), About::mount(at), pointer, message, help, changes);
    finding.assumes =
        doubt.map(|reader| format!("container {:?} runs as the key's owner", model.container_name(reader)));
    if model.listing(at.volume_index).has_open_secret() {
        finding.secret = Some(SecretState::Fixed { assumed: doubt.is_some() });
    }
}

fn seal_by_hand(model: &Model<'_>, refused: &RefusedKey<'_>, doubt: Option<ContainerIndex>) -> String {
    let step = format!("set mode {} and no fsGroup", refused.class.mode.narrowed(keys::sealed_limit(model)));
    let owner = refused.class.owner.map_or_else(|| "root".into(), |user| format!("user {user}"));
    match doubt {
        Some(reader) => format!(
            "if container {:?} stays {owner}, {step}; otherwise {}",
            model.container_name(reader),
            copy(refused)
        ),
        None => step,
    }
}

/// The cure is the one that `secret-mode` and `fs-group` make, so this only says how much hangs on it.
fn close(model: &Model<'_>, plan: &Plan<'_>, run: &mut Run<'_>, refused: &RefusedKey<'_>) {
    let RefusedKey { key, at, class, .. } = refused;
    let closing = plan.secrets.iter().find(|secret| secret.volume == at.volume_index && secret.closes);
    let mode = if closing.is_some() { class.mode.narrowed(model.context.policy.secret_mode.0) } else { class.mode };
    let fs_group = plan.new_group.as_ref().map(|new| new.group).or(model.pod.fs_group());
    let is_assumed = closing.is_some_and(|secret| secret.assumption.is_some());
    let step = match fs_group {
        Some(group) => format!("mode {mode} with fsGroup: {group}"),
        None => format!("mode {mode}"),
    };
    if refused.would_work(model, mode, fs_group) && !is_assumed {
        // Where only the fsGroup was missing, `fs-group` has said so.
        if closing.is_some() && run.may_fix() {
            let message = format!(
                "volume {:?} gets {step}, without which {} cannot use its {}",
                at.volume.name, key.program, key.name
            );
            let pointer = Place::Default.pointer(at.volume);
            run.fix(case_of(refused), About::mount(at), pointer, message, format!("set {step}"), []);
        }
        return;
    }
    // It takes the key as it is, if only it could read it, and `fs-group` says how.
    let file = model.stat(*class, model.pod.fs_group());
    if key.demand.accepts(file.owner, file.mode, None) && run.pass.permit(crate::engine::RuleId::FsGroup).runs {
        return;
    }
    let advice = Advice { model, reader: at.container_index, mode: Mode(0o640), offer: plan.offer };
    let help = match model.process(at.container_index).switch {
        Switch::Possible | Switch::Disputed(_) => {
            format!("{}. {}", advice.for_unknown_reader(false), advice.to_let_volwarden_tell())
        }
        _ => advice.for_known_reader(),
    };
    report(model, run, refused, help);
}
