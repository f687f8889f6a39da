//! Findings as the lines of warnings and denials.

use std::cmp::Reverse;

use crate::engine::{Action, Finding, Stage};

/// The API server cuts every warning once their total passes 4096 characters. This leaves room for others' warnings.
const WARNING_BUDGET: usize = 3200;
/// Only absurd names make a line longer than this.
const LONGEST_LINE: usize = 600;
/// A controller copies a denial into its object's status and events.
const MOST_REASONS: usize = 100;

fn line(finding: &Finding, stage: Stage) -> String {
    let (separator, end) = match (finding.action, stage) {
        (Action::Fix, Stage::Template) if finding.api_refuses => {
            ("; ", "the API server refuses the template as it is, and `volwarden check --fix` makes this change")
        }
        (Action::Fix, Stage::Template) => (" ", "(its Pods will get this)"),
        (Action::Fix, _) => ("", ""),
        _ => ("; ", &*finding.help),
    };
    clipped([finding.rule.as_str(), ": ", &finding.message, separator, end].concat())
}

pub fn clipped(mut line: String) -> String {
    line.truncate(line.floor_char_boundary(LONGEST_LINE));
    line
}

/// The most serious first.
pub fn warnings<'f>(findings: impl Iterator<Item = &'f Finding>, stage: Stage) -> Vec<String> {
    let mut findings: Vec<&Finding> = findings.collect();
    findings.sort_by_key(|finding| Reverse((finding.severity, finding.action)));
    within_budget(findings.into_iter().map(|finding| line(finding, stage)))
}

/// As many lines as fit, and then a count of the rest.
pub fn within_budget(lines: impl ExactSizeIterator<Item = String>) -> Vec<String> {
    let total = lines.len();
    let mut used = 0;
    let fits = |line: &String| {
        used += line.len();
        used <= WARNING_BUDGET
    };
    let mut kept: Vec<String> = lines.take_while(fits).collect();
    if kept.len() < total {
        kept.push(format!("volwarden: {} more not shown; `volwarden check` lists all findings", total - kept.len()));
    }
    kept
}

/// Every reason with its way out, one to a line.
pub fn denial(findings: &[Finding], stage: Stage) -> Option<String> {
    let mut denied = findings.iter().filter(|finding| finding.action == Action::Deny);
    let mut reasons: Vec<String> = denied.by_ref().take(MOST_REASONS).map(|finding| line(finding, stage)).collect();
    reasons.extend(Some(denied.count()).filter(|&rest| rest > 0).map(|rest| format!("and {rest} more")));
    match (&reasons[..], stage) {
        ([], _) => None,
        (_, Stage::Template) => Some(format!("its Pods would be denied:\n{}", reasons.join("\n"))),
        ([only], _) => Some(only.clone()),
        _ => Some(format!("for these reasons:\n{}", reasons.join("\n"))),
    }
}
