//! What an answer says, before it is written.

use std::collections::HashSet;

use json_patch::PatchOperation;

use super::messages::{self, About};
use super::{Effect, Outcome, Phase};
use crate::engine::policy::Level;
use crate::engine::{Action, Context, Finding, Pod, RuleId, Severity, Stage};

/// The rules whose denial an image can lift.
pub const SETTLED_BY_IMAGES: [RuleId; 2] = [RuleId::SecretMode, RuleId::FsGroup];

#[derive(Debug, Default)]
pub struct Verdict {
    pub findings: Vec<Finding>,
    pub warnings: Vec<String>,
    pub denial: Option<String>,
    pub patch: Vec<PatchOperation>,
    /// The rules that have changed the Pod, in this call or an earlier one.
    pub changed: String,
    /// What `/mutate` leaves to `/validate`, because a later webhook may yet put the object right.
    pub will_deny: Vec<RuleId>,
}

impl Verdict {
    pub fn warning(text: String) -> Self {
        Self { warnings: vec![text], ..Self::default() }
    }

    pub fn of(mut findings: Vec<Finding>, about: About<'_>, phase: Phase, level: Level) -> Self {
        if level < Level::Strict {
            findings.retain(|finding| finding.severity > Severity::Advice || finding.action != Action::Warn);
        }
        let mut verdict = Self::default();
        match phase {
            Phase::Mutate => {
                // What the API server refuses never reaches `/validate`, so it is told here.
                let later = findings.extract_if(.., |finding| finding.action == Action::Deny && !finding.api_refuses);
                verdict.will_deny = later.map(|finding| finding.rule).collect();
                verdict.warnings = messages::warnings(findings.iter(), about);
            }
            Phase::Validate => {
                // `/mutate` has told the rest, and it knew the images.
                findings.retain(|finding| finding.action == Action::Deny);
                verdict.denial = messages::denial(&findings, about);
            }
        }
        Self { findings, ..verdict }
    }

    pub fn outcome(&self) -> Outcome {
        if self.denial.is_some() {
            Outcome::Denied
        } else if !self.patch.is_empty() {
            Outcome::Patched
        } else if !self.warnings.is_empty() {
            Outcome::Warned
        } else {
            Outcome::Allowed
        }
    }

    /// A workload is only told of the fixes that its Pods will get, so for it they are warnings.
    pub fn effects(&self) -> impl Iterator<Item = (RuleId, Effect)> {
        self.findings.iter().map(|finding| {
            let effect = match finding.action {
                Action::Deny if self.denial.is_some() => Effect::Deny,
                Action::Fix if !self.patch.is_empty() && finding.assumes.is_some() => Effect::AssumedFix,
                Action::Fix if !self.patch.is_empty() => Effect::Fix,
                _ => Effect::Warn,
            };
            (finding.rule, effect)
        })
    }
}

/// The findings of a Pod or template that volwarden does not change. What its old version had already denies nothing.
pub fn findings_since(
    old: Option<Pod<'_>>,
    mut new: Pod<'_>,
    run: fn(&mut Pod<'_>, &Context<'_>) -> Vec<Finding>,
    context: &Context<'_>,
) -> Vec<Finding> {
    let Some(mut old) = old else { return run(&mut new, context) };
    if old == new {
        return Vec::new();
    }
    let mut findings = run(&mut new, context);
    if context.stage == Stage::Template && findings.iter().all(|finding| finding.action != Action::Deny) {
        return findings;
    }
    let before = run(&mut old, context);
    let before: HashSet<_> = before.iter().map(|finding| (finding.identity(), finding.action)).collect();
    let is_old = |finding: &Finding| before.contains(&(finding.identity(), finding.action));
    if context.stage == Stage::Pod {
        // Whoever adds a container to a running Pod can do nothing about the rest of it.
        findings.retain(|finding| !is_old(finding));
    }
    for finding in findings.iter_mut().filter(|finding| finding.action == Action::Deny && is_old(finding)) {
        finding.action = Action::Warn;
        finding.message.push_str(", so its new Pods are denied");
    }
    findings
}
