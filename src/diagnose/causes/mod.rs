//! From the state of a Pod to its causes. Each step of a Pod's start has its own ways to fail, and its own file here.

mod access;
mod claims;
mod findings;
mod missing;
mod output;
mod places;
mod setup;
mod space;
mod start;
mod token;
mod writing;

use std::collections::HashSet;

use super::cause::{Cause, Certainty, Code, one_line};
use super::scene::{Scene, Suspect};
use super::spec::Needer;
use super::state::{self, State, Trouble};
use crate::engine::Severity;

#[derive(Default)]
pub struct Verdict {
    pub causes: Vec<Cause>,
    pub instead: Option<String>,
    pub risks: Vec<Cause>,
}

/// What one step found: causes and, should there be none, what else is known.
struct Found {
    causes: Vec<Cause>,
    instead: String,
}

pub fn find(scene: &Scene<'_>, state: &State<'_>) -> Verdict {
    let mut steps = Vec::from_iter(refusal(scene));
    match state {
        State::NoPods => steps.push(untried(scene, "its template shows no fault")),
        State::Unscheduled(None) => steps.push(untried(scene, "the scheduler has not tried it yet")),
        State::Unscheduled(Some(reason)) => steps.push(unscheduled(scene, reason)),
        State::Failed(reason) => steps.push(Found { causes: Vec::new(), instead: one_line(reason) }),
        State::SettingUp => steps.push(setting_up(scene)),
        State::Evicted(reason) => steps.push(Found {
            causes: Vec::from_iter(space::eviction(scene, reason)),
            instead: format!("the kubelet says: {}", one_line(reason)),
        }),
        State::Troubled(troubles) => {
            let suspects =
                troubles.iter().filter_map(|(status, trouble)| Some((scene.suspect(&status.name)?, *trouble)));
            steps.extend(suspects.map(|(suspect, trouble)| in_container(suspect, trouble)));
        }
        State::Running | State::Completed => steps.push(well(scene)),
    }
    let instead = steps.first().map(|step| step.instead.clone());
    let mut causes: Vec<_> = steps.into_iter().flat_map(|step| step.causes).collect();
    causes.sort_by_key(|cause| cause.certainty);
    let mut told = HashSet::new();
    causes.retain(|cause| told.insert(identity(cause)));

    let mut risks = missing::objects(scene, |_| true);
    risks.extend(findings::from(scene, Severity::Risk, Certainty::Possible));
    risks.extend(token::bound_too_late(scene));
    let is_covered = |risk: &Cause| causes.iter().any(|cause| cause.code == risk.code && cause.volume == risk.volume);
    risks.retain(|risk| !is_covered(risk));
    let instead = if causes.is_empty() { instead } else { None };
    Verdict { causes, instead, risks }
}

/// A program complains of one volume many times, and each missing object is a cause of its own.
fn identity(cause: &Cause) -> (Code, Option<String>, Option<String>) {
    let is_missing = matches!(cause.code, Code::MissingObject | Code::MissingKey);
    (cause.code, cause.volume.clone(), if is_missing { Some(cause.message.clone()) } else { None })
}

fn refusal(scene: &Scene<'_>) -> Option<Found> {
    let reason = scene.case.workload.as_ref()?.refusal.as_ref()?;
    let message = format!("its controller cannot create a Pod: {}", one_line(reason));
    let cure = if reason.contains(".volwarden\" denied") {
        "follow that advice in the template, or ask for an override in volwarden's policy"
    } else if reason.contains(".volwarden\"") {
        "volwarden does not answer, and level strict then refuses Pods: see \"In an outage\" in its docs/operations.md"
    } else if reason.to_ascii_lowercase().contains("volume") {
        "mend that field in the template"
    } else {
        return Some(Found { causes: Vec::new(), instead: message });
    };
    Some(Found { causes: vec![Cause::new(Code::Refused, &message, cure)], instead: message })
}

/// With no verdict of Kubernetes' to go by, all that is sure to stop the Pod counts.
fn untried(scene: &Scene<'_>, instead: &str) -> Found {
    let mut causes = claims::unusable(scene, "");
    causes.extend(missing::objects(scene, |_| true));
    causes.extend(findings::from(scene, Severity::Fault, Certainty::Likely));
    Found { causes, instead: instead.into() }
}

fn unscheduled(scene: &Scene<'_>, reason: &str) -> Found {
    let mut causes = claims::unusable(scene, reason);
    causes.extend(claims::out_of_reach(scene, reason));
    let causes = causes.into_iter().map(|cause| cause.or_said_by("the scheduler", reason)).collect();
    Found { causes, instead: format!("the scheduler says: {}", one_line(reason)) }
}

fn setting_up(scene: &Scene<'_>) -> Found {
    let mut causes = missing::objects(scene, |needer| matches!(needer, Needer::Volume(_)));
    causes.extend(claims::unusable(scene, ""));
    let explained: HashSet<_> = causes.iter().filter_map(|cause| cause.volume.clone()).collect();
    // The kubelet makes the sandbox, and then pulls, only once every volume is set up.
    let later = scene.case.events.iter().find(|event| matches!(&*event.reason, "FailedCreatePodSandBox" | "Pulling"));
    let instead = match later {
        Some(event) => format!("its volumes are set up, and the kubelet says: {}", one_line(&event.message)),
        None => {
            let is_new =
                |cause: &Cause| cause.volume.as_ref().map_or(explained.is_empty(), |name| !explained.contains(name));
            causes.extend(setup::failures(scene).into_iter().filter(is_new));
            "no event reports trouble with a volume yet".into()
        }
    };
    Found { causes, instead }
}

fn in_container(suspect: Suspect<'_>, trouble: Trouble<'_>) -> Found {
    let title = suspect.title();
    match trouble {
        Trouble::Image(_) => Found { causes: Vec::new(), instead: format!("the node cannot get the image of {title}") },
        Trouble::Config(message) => {
            let mut causes = missing::objects(suspect.scene, |needer| needer == Needer::Container(&suspect.spec.name));
            causes.extend(start::sub_path_refused(suspect, message));
            let instead = if message.contains("runAsNonRoot") {
                format!("{title} has runAsNonRoot, and its user is root or a name: set a runAsUser other than 0")
            } else {
                format!("the kubelet refuses the settings of {title}; `kubectl describe pod` has its words")
            };
            Found { causes, instead }
        }
        Trouble::OutOfMemory => Found {
            causes: space::memory_volumes(suspect),
            instead: format!("{title} used more memory than its limit allows"),
        },
        Trouble::Start(message) => {
            let mut causes = start::failures(suspect, message);
            causes.extend(output::causes(suspect));
            Found { causes, instead: format!("the runtime cannot start {title}; `kubectl describe pod` has its words") }
        }
        Trouble::Exited(_) | Trouble::Unready => {
            let mut causes = output::causes(suspect);
            if causes.iter().all(|cause| cause.certainty == Certainty::Possible) {
                causes.extend(findings::unconfirmed(suspect));
                causes.extend(access::unconfirmed(suspect));
                causes.extend(token::unconfirmed(suspect));
            }
            Found { causes, instead: output::instead(suspect) }
        }
    }
}

/// A server may run on, and fail each request that needs a file. What it merely looks for in vain does not count.
fn well(scene: &Scene<'_>) -> Found {
    let suspects = state::statuses(&scene.case.pod).filter_map(|status| scene.suspect(&status.name));
    let is_grave = |cause: &Cause| cause.certainty == Certainty::Shown && cause.code != Code::AbsentFile;
    let causes = suspects.flat_map(output::causes).filter(is_grave).collect();
    Found { causes, instead: "nothing shows that the Pod fails".into() }
}
