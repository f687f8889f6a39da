use crate::engine::access::advice::Advice;
use crate::engine::access::group::{Blocker, Offer};
use crate::engine::access::lockout::{Lockout, Need, Odds};
use crate::engine::access::scripts::Runner;
use crate::engine::access::{NewGroup, Plan, Purpose, group, words};
use crate::engine::case::{About, Case};
use crate::engine::model::{FileKind, Model, Switch};
use crate::engine::phases::Check;
use crate::engine::run::Run;
use crate::engine::view::{Change, Place, Role, annotation_pointer};
use crate::engine::{Mode, annotations};

pub const CHECK: Check = Check::Access(check);

const NEEDED: Case = Case::risk("fs-group/needed");
const UNREADABLE: Case = Case::fault("fs-group/unreadable").denied_at_strict();
const CANNOT_RUN: Case = Case::fault("fs-group/cannot-run").denied_at_strict();
const SCRIPT: Case = Case::fault("fs-group/script");
const OPENS_KEY: Case = Case::advice("fs-group/opens-key");
const OUT_OF_RANGE: Case = Case::fault("fs-group/out-of-range").denied_at_strict();
const BAD_ANNOTATION: Case = Case::risk("fs-group/annotation");

const POINTER: &str = "/spec/securityContext/fsGroup";

fn check(model: &Model<'_>, plan: &Plan<'_>, run: &mut Run<'_>) {
    if model.pod.on_windows {
        return;
    }
    if let Some(Err(text)) = annotations::fs_group(model.pod) {
        let message = format!("annotation {} is {text:?}, which is not a group id", annotations::FS_GROUP);
        let pointer = annotation_pointer(annotations::FS_GROUP);
        run.report(BAD_ANNOTATION, About::pod(), pointer, message, "write a number, such as \"101\"");
    }
    if let Some(group) = model.pod.fs_group() {
        check_range(model, run, group);
        check_opened_key(model, plan, run, group);
    }
    if let Some(new) = &plan.new_group {
        add(model, plan, run, new);
    }
    for lockout in &plan.lockouts {
        report(model, plan, run, lockout);
    }
}

fn check_range(model: &Model<'_>, run: &mut Run<'_>, group: i64) {
    let policy = &model.context.policy.fs_group;
    if !policy.allows(group) {
        let message = format!("fsGroup {group} is outside the policy's ranges");
        let help = format!("choose one of {}", policy.describe_ranges());
        run.report(OUT_OF_RANGE, About::name(&group.to_string()), POINTER.into(), message, help);
    }
}

fn check_opened_key(model: &Model<'_>, plan: &Plan<'_>, run: &mut Run<'_>, group: i64) {
    if !run.pass.shows_advice {
        return;
    }
    let Some((at, mode)) = group::kept_owner_only(model, &plan.keys, |kind| kind == FileKind::Secret) else { return };
    // Where the program is known, `key-mode` says more. Where the process switches, it needs the group.
    if plan.keys.is_hopeless(&at) || matches!(model.process(at.container_index).switch, Switch::To { .. }) {
        return;
    }
    let message =
        format!("fsGroup {group} turns mode {mode} of volume {:?} into {}", at.volume.name, mode.under_fs_group());
    let opened = mode.under_fs_group();
    let step = match model.process(at.container_index).switch {
        Switch::Possible => {
            Advice { model, reader: at.container_index, mode: opened, offer: None }.for_unknown_reader(false)
        }
        _ => format!("set mode {opened}"),
    };
    let help = format!(
        "programs such as ssh refuse a key of their own that a group can read. If container {:?} runs one, \
         copy the key to an emptyDir with mode 0600; then {step}",
        at.container.name
    );
    run.report(OPENS_KEY, About::volume(at.volume), POINTER.into(), message, help);
}

fn add(model: &Model<'_>, plan: &Plan<'_>, run: &mut Run<'_>, new: &NewGroup<'_>) {
    let (group, origin) = (new.group, plan.offer.map_or("", |offer| offer.origin));
    let (case, about, purpose) = match &new.purpose {
        Purpose::Cures(lockout @ Lockout { at, need, .. }) => {
            let verb = if *need == Need::Read { "read" } else { "run a file of" };
            let evidence = words::evidence(model, Some(at.container_index));
            let purpose =
                format!("so that container {:?} can {verb} volume {:?}{evidence}", at.container.name, at.volume.name);
            (case_of(lockout), About::mount(at), purpose)
        }
        Purpose::Closes(volume) => {
            (NEEDED, About::pod(), format!("for the readers of volume {:?}", model.volume_name(*volume)))
        }
    };
    let message = format!("fsGroup {group} ({origin}), {purpose}");
    let help = format!("set fsGroup: {group} in the Pod's securityContext, as the kubelet writes these files as root");
    let finding = run.fix(case, about, POINTER.into(), message, help, [Change::FsGroup(group)]);
    finding.assumes = new.assumption.map(|assumption| assumption.describe(model));
}

fn case_of(lockout: &Lockout<'_>) -> Case {
    let case = match lockout.need {
        Need::Read => UNREADABLE,
        Need::Run(Runner::Command) => CANNOT_RUN,
        Need::Run(Runner::Shell | Runner::Handler(_)) => SCRIPT,
    };
    match lockout.odds {
        Odds::Low => case.as_advice(),
        // Someone who debugs a Pod has no way to change its volumes.
        Odds::Certain if lockout.at.container.role != Role::Ephemeral => case,
        Odds::Certain | Odds::Fair => case.in_doubt(),
    }
}

fn report(model: &Model<'_>, plan: &Plan<'_>, run: &mut Run<'_>, lockout: &Lockout<'_>) {
    let Lockout { at, class, need, odds } = *lockout;
    let file = model.stat(class, model.pod.fs_group());
    let can = if odds == Odds::Certain { "cannot" } else { "may be unable to" };
    let what = match need {
        Need::Read => "read".into(),
        Need::Run(runner) => format!("run {runner} from"),
    };
    let owner = if file.owner == 0 { "root".into() } else { format!("user {}", file.owner) };
    let mut message = format!(
        "container {:?} {can} {what} volume {:?}, whose files are {owner}'s with mode {}",
        at.container.name, at.volume.name, class.mode
    );

    let readable = class.mode.under_fs_group();
    let mode = if need == Need::Read { readable } else { readable.executable() };
    let mut about = About::mount(&at);
    let help = if class.kind == FileKind::Plain {
        // It is no secret, so every user may have it, and then no group is needed.
        format!("set mode {}", if need == Need::Read { Mode::DEFAULT } else { Mode::DEFAULT.executable() })
    } else if class.mode.others_read() {
        format!("set mode {}", class.mode.executable())
    } else {
        message += &words::evidence(model, Some(at.container_index));
        about = about.by_images(model.process(at.container_index).image);
        // To open these very files is what the advice is for.
        let own_files = Some(Blocker::OwnerOnly { container: at.container_index, volume: at.volume_index });
        let offer =
            plan.offer.map(|offer| if offer.blocker == own_files { Offer { blocker: None, ..offer } } else { offer });
        Advice { model, reader: at.container_index, mode, offer }.for_known_reader()
    };
    let (case, about) = match plan.offer {
        Some(offer) if lockout.is_cured_by(model, offer.group) => {
            offer.qualify(model, run.pass, case_of(lockout), about)
        }
        _ => (case_of(lockout), about),
    };
    let help = if odds == Odds::Low { format!("if it reads them after its switch of user, {help}") } else { help };
    run.report(case, about, Place::Default.pointer(at.volume), message, help);
}
