//! The end of the report for a person: where things stand, and the totals.

use std::collections::BTreeSet;
use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::exceptions::State;
use super::text::{BOLD, Paint, YELLOW, count, inert};
use super::totals::{Counts, Group, Hidden, share};
use super::{GroupBy, Report};

pub fn write(report: &Report<'_>, paint: Paint, out: &mut dyn Write) -> io::Result<()> {
    write_exceptions(report, paint, out)?;
    if let Some(by) = &report.group_by {
        write_groups(report, by, paint, out)?;
    }
    if report.is_audit() {
        write_secrets(report, paint, out)?;
    }
    if let Some(policy) = &report.policy {
        writeln!(out, "Used {}.", inert(policy))?;
    }
    writeln!(out, "{}", paint.with(BOLD, totals(report)))?;
    what_is_hidden(report).iter().chain(&report.closing).try_for_each(|line| writeln!(out, "{line}"))
}

fn write_exceptions(report: &Report<'_>, paint: Paint, out: &mut dyn Write) -> io::Result<()> {
    if report.exceptions.is_empty() {
        return Ok(());
    }
    writeln!(out, "{}", paint.with(BOLD, "Exceptions in the policy:"))?;
    for exception in &report.exceptions {
        let needs_attention = exception.state != State::InForce || exception.workloads == 0;
        let state = format!("{}; {}", exception.effect(), exception.term());
        let state = paint.with(if needs_attention { YELLOW.bold() } else { BOLD }, inert(&state));
        writeln!(out, "  overrides[{}]: {} ({state})", exception.index, inert(exception.reason()))?;
        writeln!(out, "    {} for {}", inert(&exception.sets), inert(&exception.applies_to))?;
    }
    writeln!(out)
}

fn write_groups(report: &Report<'_>, by: &GroupBy, paint: Paint, out: &mut dyn Write) -> io::Result<()> {
    type Cell = fn(&Group<'_>) -> String;
    let mut columns: Vec<(&str, Cell)> = vec![
        ("workloads", |group| group.workloads.to_string()),
        ("findings", |group| group.counts.findings.to_string()),
        ("fault", |group| group.counts.fault.to_string()),
        ("risk", |group| group.counts.risk.to_string()),
        ("advice", |group| group.counts.advice.to_string()),
        ("assumed fixes", |group| group.counts.assumed.to_string()),
    ];
    if report.progress.is_some() {
        columns.push(("new", |group| group.new.to_string()));
    }
    if *by != GroupBy::Rule {
        columns.push(("secrets closed", |group| match group.secrets.total {
            0 => "-".to_owned(),
            total => share(group.secrets.closed, total),
        }));
    }

    let headings = columns.iter().map(|(heading, _)| heading.to_string());
    let mut rows = vec![Vec::from_iter([inert(&by.to_string()).into_owned()].into_iter().chain(headings))];
    for group in report.groups(by) {
        let cells = columns.iter().map(|(_, cell)| cell(&group));
        rows.push([inert(group.name).into_owned()].into_iter().chain(cells).collect());
    }
    let widest = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..=columns.len()).map(widest).collect();
    for (index, row) in rows.iter().enumerate() {
        let name = format!("{}{}", row[0], " ".repeat(widths[0] - row[0].width()));
        let numbers: String =
            row.iter().zip(&widths).skip(1).map(|(cell, width)| format!("  {cell:>width$}")).collect();
        let paint = if index == 0 { paint } else { Paint(false) };
        writeln!(out, "{}", paint.with(BOLD, name + &numbers))?;
    }
    writeln!(out)
}

fn write_secrets(report: &Report<'_>, paint: Paint, out: &mut dyn Write) -> io::Result<()> {
    let secrets = report.secrets();
    if secrets.total == 0 {
        return Ok(());
    }
    write!(out, "{}", paint.with(BOLD, format_args!("Secrets closed: {}", share(secrets.closed, secrets.total))))?;
    if let Some(before) = report.progress.as_ref().and_then(|progress| progress.secrets_before) {
        write!(out, ", from {} in the baseline", share(before.closed, before.total))?;
    }
    writeln!(out)?;
    if secrets.fixed > 0 {
        writeln!(out, "  {} more that volwarden closes in new Pods{}", secrets.fixed, assumed(secrets.assumed))?;
    }
    for (hold, open) in secrets.holds() {
        writeln!(out, "  {open} open because {hold}")?;
    }
    writeln!(out)
}

/// What to add to a number of fixes.
pub(super) fn assumed(fixes: usize) -> String {
    if fixes == 0 { String::new() } else { format!(", of which {fixes} assumed") }
}

/// `3 workloads in 2 files at level safe`
pub(super) fn extent(report: &Report<'_>) -> String {
    let levels: BTreeSet<_> = report.workloads.iter().map(|workload| workload.level).collect();
    let levels = match Vec::from_iter(levels.iter().map(|level| level.as_str()))[..] {
        [] => String::new(),
        [level] => format!(" at level {level}"),
        ref several => format!(" at levels {}", several.join(", ")),
    };
    format!("{} in {}{levels}", count(report.workloads.len(), "workload"), report.scope)
}

fn totals(report: &Report<'_>) -> String {
    let counts = Counts::of(report.findings());
    let fix = format!("fix{}", assumed(counts.assumed));
    let actions = [(counts.deny, "deny"), (counts.fix, &fix), (counts.warn, "warn")];
    let actions: Vec<_> =
        actions.iter().filter(|(found, _)| *found > 0).map(|(n, word)| format!("{n} {word}")).collect();
    let noun = if report.progress.is_some() { "new finding" } else { "finding" };
    let mut parts = vec![match counts.findings {
        0 => format!("no {noun}s"),
        found => format!("{} ({})", count(found, noun), actions.join(", ")),
    }];
    if !report.passed_over.is_empty() {
        parts.push(format!("{} passed over", count(report.passed_over.len(), "object")));
    }
    let errors = report.problems.iter().filter(|problem| problem.fatal).count();
    if errors > 0 {
        parts.push(count(errors, "error"));
    }
    format!("Checked {}: {}.", extent(report), parts.join(", "))
}

/// A line for the baseline and one for exceptions, where they are in play.
pub(super) fn what_is_hidden(report: &Report<'_>) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(progress) = &report.progress {
        let (new, mended, known) = (report.findings().count(), progress.mended.len(), report.known().count());
        lines.push(format!("Since the baseline: {new} new, {mended} mended, {known} known and not shown."));
    }
    let Hidden { excepted, skipped } = report.hidden();
    let mut hidden = Vec::new();
    if excepted > 0 {
        hidden.push(format!("{} excepted by the policy", count(excepted, "finding")));
    }
    if skipped > 0 {
        hidden.push(format!("{} skipped by an annotation", count(skipped, "finding")));
    }
    if !hidden.is_empty() {
        let hint = if report.show_skipped { "" } else { "; --show-skipped lists them" };
        lines.push(format!("Not counted: {}{hint}.", hidden.join(", and ")));
    }
    lines
}
