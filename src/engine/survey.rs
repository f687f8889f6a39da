//! A review for a report: besides the findings, what exceptions hid, and how each secret stands.

use std::collections::HashSet;

use serde::Serialize;
use strum::Display;

use super::model::Model;
use super::pass::{Exceptions, Pass, Purpose};
use super::{Context, Finding, Pod, RuleId};

#[derive(Debug, Default)]
pub struct Survey {
    pub findings: Vec<Finding>,
    /// What would have been found but for an exception.
    pub skipped: Vec<Skipped>,
    /// One for each mounted volume that holds files of a Secret.
    pub secrets: Vec<SecretState>,
    /// The policy's overrides that are meant for the Pod, by index, those that have ended too.
    pub overrides: Vec<usize>,
}

#[derive(Clone, Debug)]
pub struct Skipped {
    pub finding: Finding,
    pub by: Excuse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Excuse {
    /// `volwarden/skip`
    Annotation,
    /// By its index in the policy.
    Override(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SecretState {
    /// As it is written.
    Closed,
    /// volwarden closes it in new Pods.
    Fixed {
        assumed: bool,
    },
    Open(Hold),
}

/// What keeps a secret open. It is shown as words for a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Display)]
#[serde(rename_all = "kebab-case")]
pub enum Hold {
    #[strum(to_string = "the image was not read")]
    ImageUnread,
    #[strum(to_string = "a reader may switch user")]
    MaySwitch,
    #[strum(to_string = "its readers end in different groups")]
    GroupsDiffer,
    #[strum(to_string = "a copy may reach other readers")]
    Copies,
    #[strum(to_string = "an fsGroup would rewrite a disk")]
    Disk,
    #[strum(to_string = "an fsGroup would do other harm, or is not allowed")]
    FsGroup,
    #[strum(to_string = "the level or the policy does not close it")]
    Policy,
    #[strum(to_string = "a reader would lose another right")]
    Other,
}

pub(super) fn take(pod: &mut Pod<'_>, context: &Context<'_>) -> Survey {
    let exceptions = Exceptions::of(pod, context);
    let has_exceptions = !exceptions.overrides.is_empty() || !exceptions.skipped.is_empty();
    let written = has_exceptions.then(|| pod.clone());
    let findings = super::run(pod, context, &Pass::with(exceptions, context, Purpose::Review));
    let meant = context.policy.overrides.iter().enumerate().filter(|(_, entry)| entry.matches(context.namespace, pod));
    let overrides: Vec<usize> = meant.map(|(index, _)| index).collect();
    Survey {
        skipped: written.map(|written| skipped(written, context, &findings, &overrides)).unwrap_or_default(),
        secrets: secrets(&Model::new(pod, context, false), &findings),
        findings,
        overrides,
    }
}

/// What a review without the exceptions finds, and the real one does not.
fn skipped(mut pod: Pod<'_>, context: &Context<'_>, found: &[Finding], overrides: &[usize]) -> Vec<Skipped> {
    let by_annotation = Exceptions::of(&pod, context).skipped;
    let excuse = |rule: RuleId| {
        let excuses = |&&index: &&usize| {
            let entry = &context.policy.overrides[index];
            let allows_paths = rule == RuleId::HostPath && !entry.host_paths.is_empty();
            !entry.has_ended(context.now) && (entry.rules.contains_key(&rule) || allows_paths)
        };
        match overrides.iter().rfind(excuses) {
            Some(&index) => Some(Excuse::Override(index)),
            None => by_annotation.contains(&rule).then_some(Excuse::Annotation),
        }
    };
    let found: HashSet<_> = found.iter().map(Finding::identity).collect();
    let all = super::run(&mut pod, context, &Pass::with(Exceptions::default(), context, Purpose::Review));
    let hidden = all.into_iter().filter(|finding| !found.contains(&finding.identity()));
    hidden.filter_map(|finding| Some(Skipped { by: excuse(finding.rule)?, finding })).collect()
}

/// `model` is of the Pod after its fixes.
fn secrets(model: &Model<'_>, findings: &[Finding]) -> Vec<SecretState> {
    if model.pod.on_windows {
        return Vec::new();
    }
    let mounted = model.pod.projections().filter(|(_, volume, _)| volume.mounted);
    let with_secret = mounted.map(|(index, ..)| model.listing(index)).filter(|listing| listing.has_secret());
    let (open, closed): (Vec<_>, Vec<_>) = with_secret.partition(|listing| listing.has_open_secret());

    let mut states: Vec<SecretState> = findings.iter().filter_map(|finding| finding.secret).collect();
    // No finding speaks for a secret that was closed as written, or for one that the policy lets be.
    let told_open = states.iter().filter(|state| matches!(state, SecretState::Open(_))).count();
    states.extend((told_open..open.len()).map(|_| SecretState::Open(Hold::Policy)));
    states.resize(open.len() + closed.len(), SecretState::Closed);
    states
}
