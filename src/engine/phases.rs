//! The order of a pass: repairs, merges until nothing changes, looks, access.

use std::cell::OnceCell;
use std::sync::LazyLock;

use super::access::Plan;
use super::case::{About, Case};
use super::model::Model;
use super::pass::Pass;
use super::run::Run;
use super::view::Pod;
use super::{Action, Context, Finding, RuleId};

/// A rule's code, and the phase in which it runs.
#[derive(Clone, Copy)]
pub enum Check {
    /// Changes single fields. The next rule sees the result.
    Repair(fn(&Model<'_>, &mut Run<'_>)),
    /// Changes which volumes there are, and runs again on its own result. It reports `unsettled` if that never ends.
    Merge { check: fn(&Model<'_>, &mut Run<'_>), unsettled: Case },
    /// Changes nothing.
    Look(fn(&Model<'_>, &mut Run<'_>)),
    /// Reports its part of the plan for modes and groups. That comes last, as it depends on the final files.
    Access(fn(&Model<'_>, &Plan<'_>, &mut Run<'_>)),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Repair,
    Merge,
    Look,
    Access,
}

fn phase(rule: RuleId) -> Phase {
    match rule.check() {
        Check::Repair(_) => Phase::Repair,
        Check::Merge { .. } => Phase::Merge,
        Check::Look(_) => Phase::Look,
        Check::Access(_) => Phase::Access,
    }
}

/// Within a phase, rules run in the order of their list.
static ORDER: LazyLock<[RuleId; RuleId::ALL.len()]> = LazyLock::new(|| {
    let mut order = RuleId::ALL;
    order.sort_by_key(|&rule| phase(rule));
    order
});

/// Only requests that undo each other need more.
const MOST_REPEATS: usize = 16;

pub struct Outcome {
    pub findings: Vec<Finding>,
    pub has_seen_image: bool,
}

pub fn run(pod: &mut Pod<'_>, context: &Context<'_>, pass: &Pass<'_>) -> Outcome {
    let mut run = Run::new(pass);
    let from_merges = &ORDER[ORDER.partition_point(|&rule| phase(rule) < Phase::Merge)..];
    let mut remaining = &ORDER[..];
    let mut repeats = 0;
    let mut has_seen_image = false;
    loop {
        let model = Model::new(pod, context, pass.sees_images);
        remaining = until_a_change(&model, &mut run, remaining);
        has_seen_image |= model.has_seen_image();
        if !run.has_changes() {
            return Outcome { findings: run.findings, has_seen_image };
        }
        run.apply(pod);
        // A second call must find nothing left to do.
        let Some(merger) = merger_with_more_to_do(&run) else { continue };
        if repeats < MOST_REPEATS {
            repeats += 1;
            run.findings.retain(|finding| finding.action == Action::Fix || phase(finding.rule) < Phase::Merge);
            remaining = from_merges;
        } else if phase(run.rule) == Phase::Merge {
            report_unsettled(&mut run, merger);
        }
    }
}

/// Runs rules on one state of the Pod until one has changes for the next to see, and returns the rest.
fn until_a_change<'o>(model: &Model<'_>, run: &mut Run<'_>, mut rules: &'o [RuleId]) -> &'o [RuleId] {
    let plan = OnceCell::new();
    while let Some(&rule) = rules.split_off_first() {
        if !run.pass.permit(rule).runs {
            continue;
        }
        run.rule = rule;
        match rule.check() {
            Check::Repair(check) | Check::Merge { check, .. } | Check::Look(check) => check(model, run),
            Check::Access(report) => report(model, plan.get_or_init(|| Plan::new(model, run)), run),
        }
        if run.has_changes() && phase(rule) != Phase::Access {
            break;
        }
    }
    rules
}

/// One merge can clear the way for another, and so can a new mode for one that was held back.
fn merger_with_more_to_do(run: &Run<'_>) -> Option<RuleId> {
    if phase(run.rule) == Phase::Merge {
        return Some(run.rule);
    }
    let is_held_merge = |finding: &&Finding| phase(finding.rule) == Phase::Merge && finding.action != Action::Fix;
    run.findings.iter().find(is_held_merge).map(|finding| finding.rule)
}

fn report_unsettled(run: &mut Run<'_>, merger: RuleId) {
    if let Check::Merge { unsettled, .. } = merger.check() {
        let message =
            format!("the mounts still change after {MOST_REPEATS} rounds of merging, so volwarden stops there");
        run.report(unsettled, About::pod(), "/spec/volumes".into(), message, "write the projected volumes yourself");
    }
}
