//! Keeps a review true to the judgement that follows it: no fix causes a denial, and none is foretold that will not come.

use std::collections::HashSet;

use super::pass::{Pass, Purpose};
use super::phases::{self, Outcome};
use super::{Action, Context, Finding, Pod, RuleId};

pub fn run(pod: &mut Pod<'_>, context: &Context<'_>, pass: &Pass<'_>) -> Vec<Finding> {
    if !pass.may_deny() || !pass.sees_images {
        return phases::run(pod, context, pass).findings;
    }
    let written = pod.clone();
    let Outcome { mut findings, has_seen_image } = phases::run(pod, context, pass);
    let fixers: Vec<RuleId> = RuleId::ALL.into_iter().filter(|&rule| has(&findings, rule, Action::Fix)).collect();
    // Without images, a review that denies nothing has seen all that the judgement will.
    let foretells_denial = findings.iter().any(|finding| finding.action == Action::Deny);
    let may_differ = foretells_denial || has_seen_image;
    let is_as_judged = fixers.is_empty() && !has_seen_image;
    if !may_differ || is_as_judged {
        return findings;
    }

    let mut denied = denials(pod, context);
    if !denied.is_empty() && !fixers.is_empty() && denials(&mut written.clone(), context).is_empty() {
        // As few fixes as can be give way: those of one rule, or else all.
        for held in fixers.chunks(1).chain([&RuleId::ALL[..]]) {
            *pod = written.clone();
            findings = phases::run(pod, context, &pass.without_fixes_of(held)).findings;
            denied = denials(pod, context);
            if denied.is_empty() {
                break;
            }
        }
    }
    align(&mut findings, denied, pass);
    findings
}

/// An image may show a fault that the judgement cannot see, or clear up one that it will deny all the same.
fn align(findings: &mut Vec<Finding>, denied: Vec<Finding>, pass: &Pass<'_>) {
    let will_be_denied: HashSet<_> = denied.iter().map(Finding::identity).collect();
    for finding in findings.iter_mut().filter(|finding| finding.action == Action::Deny) {
        if !will_be_denied.contains(&finding.identity()) {
            finding.action = Action::Warn;
        }
    }
    if !pass.is_incoming_template && findings.iter().all(|finding| finding.action != Action::Deny) {
        findings.retain(|finding| finding.action == Action::Fix || !will_be_denied.contains(&finding.identity()));
        findings.extend(denied);
    }
}

fn has(findings: &[Finding], rule: RuleId, action: Action) -> bool {
    findings.iter().any(|finding| finding.rule == rule && finding.action == action)
}

/// What `/validate` would deny the Pod for.
fn denials(pod: &mut Pod<'_>, context: &Context<'_>) -> Vec<Finding> {
    let mut findings = phases::run(pod, context, &Pass::new(pod, context, Purpose::Judge)).findings;
    findings.retain(|finding| finding.action == Action::Deny);
    findings
}
