//! The engine: a Pod, the policy and facts about the cluster go in; findings come out, each with its edits.
//!
//! It does no I/O, so the webhook, `check` and `audit` all run this same code.

mod access;
pub mod annotations;
mod case;
mod denials;
pub mod explain;
pub mod facts;
mod finding;
mod model;
mod pass;
pub(crate) mod path;
mod phases;
pub mod policy;
pub mod programs;
mod rules;
mod run;
pub mod survey;
mod view;

use jiff::Timestamp;

pub use self::facts::image::{Launch, Seen, Sight};
pub use self::facts::{Account, Data, DataKind, Facts, Grantee, Lookup, RoleRef, Subject};
pub use self::finding::{Action, Edit, Finding, Severity, edits};
pub use self::model::Mode;
use self::model::api_token;
use self::pass::{Pass, Purpose};
pub use self::rules::{Rule, RuleId, TOKEN_WITHHELD};
use self::survey::{Hold, SecretState};
pub use self::view::{Kind, Object, Pod, Quoted, RepeatedKey, Text, VolumeType, api_group, some_of};
use crate::engine::policy::{Level, Policy};

/// Where the Pod comes from, which decides what has been done to it and what can be known about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// A Pod at admission, which the API server has given its token.
    Pod,
    /// A workload's template at admission.
    Template,
    /// A manifest, with only other files as its facts.
    Files,
    /// A manifest or a stored object, with a live cluster's facts.
    Cluster,
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub policy: &'a Policy,
    pub level: Level,
    pub namespace: &'a str,
    pub stage: Stage,
    pub facts: &'a dyn Facts,
    /// Overrides end by it.
    pub now: Timestamp,
}

/// Which fixes to write into a manifest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fixes {
    Proved,
    /// Those too that hold only while something unseen does.
    Assumed,
}

/// What admission does to the Pod. The view is left as the fixes would make it.
pub fn review(pod: &mut Pod<'_>, context: &Context<'_>) -> Vec<Finding> {
    foresee(pod, context);
    run(pod, context, &Pass::new(pod, context, Purpose::Review))
}

/// As [`review`], with all else that a report shows.
pub fn survey(pod: &mut Pod<'_>, context: &Context<'_>) -> survey::Survey {
    foresee(pod, context);
    survey::take(pod, context)
}

/// The questions that the rules may put to the Pod's images, for a caller that wants to start reading them all.
pub fn launches<'p>(pod: &'p Pod<'p>) -> impl Iterator<Item = Launch<'p>> {
    pod.containers.iter().map(|container| model::launch::of(pod, container))
}

/// What is wrong with the Pod as it stands, when nothing can be fixed any more. It never asks about an image.
pub fn judge(pod: &mut Pod<'_>, context: &Context<'_>) -> Vec<Finding> {
    run(pod, context, &Pass::new(pod, context, Purpose::Judge))
}

/// All that is wrong with the Pod as it stands, by every rule and with its images, whatever its level and exceptions.
pub fn inspect(pod: &mut Pod<'_>, context: &Context<'_>) -> Vec<Finding> {
    run(pod, context, &Pass::new(pod, context, Purpose::Inspect))
}

/// As [`review`], with the fixes to write into a manifest. At `audit` it makes those of `safe`.
pub fn mend(pod: &mut Pod<'_>, context: &Context<'_>, fixes: Fixes) -> Vec<Finding> {
    foresee(pod, context);
    run(pod, context, &Pass::new(pod, context, Purpose::Mend(fixes)))
}

fn run(pod: &mut Pod<'_>, context: &Context<'_>, pass: &Pass<'_>) -> Vec<Finding> {
    let mut findings = denials::run(pod, context, pass);
    if pass.only_tells {
        findings.iter_mut().for_each(only_tell);
    }
    findings
}

fn only_tell(finding: &mut Finding) {
    match finding.action {
        Action::Warn => {}
        Action::Fix if finding.api_refuses => {
            finding.help = "the API server refuses it as it is, and `volwarden check --fix` makes this change".into();
        }
        Action::Fix => {
            finding.help = format!("level safe would make this change, and audit makes none: {}", finding.help).into()
        }
        Action::Deny => finding.help = format!("{} (level safe would deny this)", finding.help).into(),
    }
    finding.action = Action::Warn;
    finding.edits.clear();
    if let Some(SecretState::Fixed { .. }) = finding.secret {
        finding.secret = Some(SecretState::Open(Hold::Policy));
    }
}

/// Gives the view the token that the API server has yet to mount.
fn foresee(pod: &mut Pod<'_>, context: &Context<'_>) {
    // At admission it has had its turn, and takes another for the containers that an earlier webhook added.
    let changes = match context.stage {
        Stage::Pod => api_token::ApiVolume::find(pod).map(|api| api.mount_everywhere(pod)).unwrap_or_default(),
        _ => api_token::automount(pod),
    };
    let by_account = || context.facts.account(context.namespace, &pod.account)?.automount;
    if !changes.is_empty() && !pod.claims_to_be_mirror() && pod.automount.or_else(by_account) != Some(false) {
        pod.foresee(changes);
    }
}
