mod signs;

use self::signs::Images;
use super::RuleId;
use crate::engine::annotations;
use crate::engine::case::{About, Case};
use crate::engine::model::Model;
use crate::engine::model::api_token::{self, ApiVolume, TOKEN_FOLDER};
use crate::engine::phases::Check;
use crate::engine::run::Run;
use crate::engine::view::{Change, SourceIndex, VolumeIndex};

pub const CHECK: Check = Check::Repair(check);

/// The code of the one finding that is about a running Pod, and not about its template.
pub const TOKEN_WITHHELD: &str = "token-automount/withheld";

const UNUSED: Case = Case::risk("token-automount/unused");
const WITHHELD: Case = Case::risk(TOKEN_WITHHELD).never_denied();
const RESTORED: Case = Case::risk("token-automount/restored").never_denied();

const POINTER: &str = "/spec/automountServiceAccountToken";
const SAY_WHICH: &str = "if it reads neither the token, ca.crt nor namespace, set automountServiceAccountToken: false; \
    otherwise set it to true";

/// What may become of the token.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    /// The Pod may well read it.
    Needed,
    /// The Pod shows no reader, but this pass does not act on that alone.
    Unproved,
    Needless {
        is_proved: bool,
    },
}

fn check(model: &Model<'_>, run: &mut Run<'_>) {
    let was_withheld = annotations::was_changed_by(model.pod, RuleId::TokenAutomount);
    let found = ApiVolume::find(model.pod);
    match (model.pod.automount, found) {
        (None, Some(ApiVolume { volume, token: Some(token) })) => weigh(model, run, volume, token, false),
        // A later webhook has put it back.
        (Some(false), Some(ApiVolume { volume, token: Some(token) })) if was_withheld => {
            weigh(model, run, volume, token, true)
        }
        (Some(false), _) if was_withheld => revisit(model, run, found),
        // The copy of a Pod whose token was withheld, with the field edited. The API server reuses the volume as it is.
        (None, Some(ApiVolume { token: None, .. })) if was_withheld => revisit(model, run, found),
        (Some(true), Some(ApiVolume { token: None, .. })) => revisit(model, run, found),
        _ => {}
    }
}

fn verdict(model: &Model<'_>, run: &Run<'_>, api_volume: Option<VolumeIndex>) -> Verdict {
    let (pod, context, permit) = (model.pod, model.context, run.permit());
    let Some(account) = context.facts.account(context.namespace, &pod.account) else { return Verdict::Needed };
    if account.granted || account.automount.is_some() || pod.automount == Some(true) {
        return Verdict::Needed;
    }
    let is_default = pod.account == "default";
    let may_be_proved =
        is_default && permit.may_fix() && api_volume.is_some_and(|volume| !signs::takes_unread_input(pod, volume));
    // Files cannot show that nothing binds an account, and whoever made one may well bind it elsewhere.
    let bindings_are_known = is_default || run.pass.sees_cluster || !run.pass.edits_manifest;
    let may_be_assumed = permit.may_assume() && bindings_are_known && !account.covered;
    let is_told = !account.covered && (run.pass.shows_advice || !permit.may_fix());
    if !(may_be_proved || may_be_assumed || is_told) || signs::pod_shows_reader(pod, api_volume) {
        return Verdict::Needed;
    }
    // A denial is `/validate`'s, which never looks at an image.
    let images = if run.denies(UNUSED) { Images::Unknown } else { signs::images(model) };
    match images {
        Images::NameIt => Verdict::Needed,
        Images::CannotKnow if may_be_proved && !signs::hints_at_token(pod) => Verdict::Needless { is_proved: true },
        Images::CannotKnow | Images::Unknown if may_be_assumed => Verdict::Needless { is_proved: false },
        _ if !is_told && !may_be_assumed => Verdict::Needed,
        _ => Verdict::Unproved,
    }
}

fn weigh(model: &Model<'_>, run: &mut Run<'_>, volume: VolumeIndex, token: SourceIndex, was_withheld: bool) {
    match verdict(model, run, Some(volume)) {
        Verdict::Needed => {}
        Verdict::Needless { is_proved } => withhold(model, run, volume, token, is_proved),
        Verdict::Unproved => {
            let is_in_scope = run.permit().is_thorough || model.pod.account == "default";
            let case = if run.may_fix() || !is_in_scope {
                UNUSED.as_advice()
            } else if was_withheld {
                UNUSED.denied_at_strict()
            } else {
                // `/mutate` may not have known the account yet, which is no ground for a denial.
                UNUSED
            };
            let message =
                format!("the API token is mounted, but ServiceAccount {:?} has no RBAC grants", model.pod.account);
            run.report(case, About::pod(), POINTER.into(), message, SAY_WHICH);
        }
    }
}

/// Takes out the token, and leaves `ca.crt` and `namespace`, which libraries and start scripts read.
fn withhold(model: &Model<'_>, run: &mut Run<'_>, volume: VolumeIndex, token: SourceIndex, is_proved: bool) {
    let pod = model.pod;
    let mut changes = vec![Change::Automount(false)];
    if run.pass.is_incoming_pod {
        // An earlier webhook added these containers, and the API server will no longer give them the mount.
        for (container, owner) in pod.containers.indexed() {
            for (index, mount) in owner.mounts.indexed() {
                if mount.volume == Some(volume) && mount.slot.is_none() {
                    changes.push(Change::RemoveMount { container, mount: index });
                    changes.push(Change::AddMount { container, name: mount.name.to_string(), path: TOKEN_FOLDER });
                }
            }
        }
    }
    changes.push(Change::RemoveSource { volume, source: token });
    let reason = if is_proved {
        "nothing in the Pod or its images can know of it".into()
    } else {
        format!("ServiceAccount {:?} has no RBAC grants", pod.account)
    };
    let message = format!("no API token, as {reason}; to keep it, set automountServiceAccountToken: true");
    let edits_manifest = run.pass.edits_manifest;
    let finding = run.fix(UNUSED, About::pod(), POINTER.into(), message, SAY_WHICH, changes);
    if !is_proved {
        // In a manifest, the field takes the whole volume.
        let files = if edits_manifest { "the API token, ca.crt or namespace" } else { "the API token" };
        finding.assumes = Some(format!("nothing in the Pod reads {files}"));
    }
}

/// Looks again at a Pod whose token was withheld. A webhook may have added to it since, a binding may have come, or
/// it may be a copy that is made anew, as a restore does.
fn revisit(model: &Model<'_>, run: &mut Run<'_>, found: Option<ApiVolume>) {
    let (pod, context) = (model.pod, model.context);
    let account = context.facts.account(context.namespace, &pod.account).unwrap_or_default();
    if account.automount == Some(false) && pod.automount != Some(true) {
        return;
    }
    if !run.pass.at_admission && account.granted {
        let message = format!("the API token was withheld, and ServiceAccount {:?} has been bound since", pod.account);
        run.report(WITHHELD, About::pod(), POINTER.into(), message, "restart the Pod so that it gets its token");
    }
    if !run.pass.is_incoming_pod || !run.may_fix() {
        return;
    }
    // The API server adds no mounts once the field is false, so containers that came since have none.
    let mounts = found.map(|api| api.mount_everywhere(pod)).unwrap_or_default();
    if !matches!(verdict(model, run, found.map(|api| api.volume)), Verdict::Needless { .. }) {
        let token = found.map_or_else(|| api_token::automount(pod), |api| vec![api_token::refill(api.volume)]);
        let changes = [Change::Automount(true)].into_iter().chain(token).chain(mounts);
        let message = "the Pod gets back the API token that was withheld from it, as it may need it now".into();
        run.fix(RESTORED, About::pod(), POINTER.into(), message, "", changes);
    } else if !mounts.is_empty() {
        let message = "the containers that came since get ca.crt and namespace too".into();
        run.fix(RESTORED, About::pod(), POINTER.into(), message, "", mounts);
    }
}
