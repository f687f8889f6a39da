//! Findings as the lines of warnings and denials.

use std::cmp::Reverse;
use std::fmt::Write;

use crate::engine::{Action, Finding, Quoted, Severity};

/// The API server cuts every warning once their total passes 4096 characters. This leaves room for others' warnings.
const WARNING_BUDGET: usize = 3200;
/// Only absurd names make a line longer than this.
const LONGEST_LINE: usize = 900;
/// A controller copies a denial into its object's status and events.
const MOST_REASONS: usize = 100;

/// What the findings are of.
#[derive(Clone, Copy, PartialEq)]
pub enum About<'a> {
    Pod,
    /// Its warnings reach the controller's log at best, and each costs the API server time. So it gets none for a
    /// fix: the workload was told of that, and the Pod's annotation records it.
    ControllersPod,
    /// The name is empty where the API server has yet to generate it.
    Workload {
        kind: &'a str,
        name: &'a str,
    },
}

fn line(finding: &Finding, about: About<'_>) -> String {
    let mut parts = vec![finding.rule.as_str(), ": ", &finding.message];
    if let Some(assumption) = &finding.assumes {
        parts.extend(["; assumes that ", assumption]);
    }
    let is_fix = finding.action == Action::Fix;
    if is_fix && finding.api_refuses && matches!(about, About::Workload { .. }) {
        parts.push("; the API server refuses the template as it is, and `volwarden check --fix` makes this change");
    } else if (!is_fix || finding.severity == Severity::Fault) && !finding.help.is_empty() {
        // No Pod should depend on a fix to work, so the author of such a one is told what to write.
        parts.extend(["; ", &finding.help]);
    }
    clipped(parts.concat())
}

/// kubectl prints equal warnings once, so a workload's must say which it is.
fn warning(finding: &Finding, about: About<'_>) -> String {
    let mut line = line(finding, about);
    if let About::Workload { kind, name } = about {
        line.extend([" (", kind]);
        if !name.is_empty() {
            // Writing to a String cannot fail.
            let _ = write!(line, " {:?}", Quoted(name));
        }
        let is_preview = finding.action == Action::Fix && !finding.api_refuses;
        line.push_str(if is_preview { ": its Pods will get this)" } else { ")" });
    }
    line
}

pub fn clipped(mut line: String) -> String {
    line.truncate(line.floor_char_boundary(LONGEST_LINE));
    line
}

/// The most serious first.
pub fn warnings<'f>(findings: impl Iterator<Item = &'f Finding>, about: About<'_>) -> Vec<String> {
    let is_told = |finding: &&Finding| finding.action != Action::Fix || about != About::ControllersPod;
    let mut findings: Vec<&Finding> = findings.filter(is_told).collect();
    findings.sort_by_key(|finding| Reverse((finding.severity, finding.action)));
    within_budget(findings.into_iter().map(|finding| warning(finding, about)))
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
pub fn denial(findings: &[Finding], about: About<'_>) -> Option<String> {
    let mut denied = findings.iter().filter(|finding| finding.action == Action::Deny);
    let mut reasons: Vec<String> = denied.by_ref().take(MOST_REASONS).map(|finding| line(finding, about)).collect();
    let rest = denied.count();
    if rest > 0 {
        reasons.push(format!("and {rest} more"));
    }
    match (&reasons[..], about) {
        ([], _) => None,
        (_, About::Workload { .. }) => Some(format!("its Pods would be denied:\n{}", reasons.join("\n"))),
        ([only], _) => Some(only.clone()),
        _ => Some(format!("for these reasons:\n{}", reasons.join("\n"))),
    }
}
