//! The page's table of findings, and the filters above it.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io::{self, Write};

use strum::Display;

use super::Text;
use crate::engine::{Action, Finding, Severity};
use crate::report::baseline::Entry;
use crate::report::totals::{NO_GROUP, is_assumed_fix};
use crate::report::workload::title;
use crate::report::{GroupBy, Remark, Report, Shown, Workload, write_each};

/// A browser takes seconds to lay out thousands of rows, so the rest start hidden.
const PAGE: usize = 50;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display)]
#[strum(serialize_all = "lowercase")]
enum State {
    New,
    Known,
    Skipped,
    Mended,
}

struct Row<'a, 'w> {
    state: State,
    severity: Severity,
    rule: &'a str,
    group: &'a str,
    content: Content<'a, 'w>,
}

enum Content<'a, 'w> {
    Found(&'a Workload<'w>, Shown<'a>),
    Mended(&'a Entry),
}

pub fn write(report: &Report<'_>, group_by: &GroupBy, out: &mut dyn Write) -> io::Result<()> {
    let rows = rows(report, group_by);
    writeln!(out, r#"<section id="findings"><h2>Findings</h2>"#)?;
    if rows.is_empty() {
        return writeln!(out, "<p>There are none.</p></section>");
    }
    write_filters(report, &rows, group_by, out)?;
    writeln!(
        out,
        r#"<noscript><style>tr[hidden] {{ display: table-row }} form {{ display: none }}</style></noscript>
<table data-page="{PAGE}"><thead><tr><th>Severity</th><th>Workload</th><th>Finding, and what to do</th><th>volwarden</th></tr></thead><tbody>"#
    )?;
    let (first, rest) = rows.split_at(rows.len().min(PAGE));
    write_each(first, out, "", |row, out| write_row(report, row, "", out))?;
    write_each(rest, out, "", |row, out| write_row(report, row, " hidden", out))?;
    writeln!(out, r#"</tbody></table><button id="more" hidden>Show more</button></section>"#)
}

/// The new ones first, and the most serious of those.
fn rows<'a, 'w>(report: &'a Report<'w>, group_by: &GroupBy) -> Vec<Row<'a, 'w>> {
    let mut rows = Vec::new();
    for workload in &report.workloads {
        let shown = report.shown(workload);
        let shown = shown.map(|shown| (if shown.excuse.is_some() { State::Skipped } else { State::New }, shown));
        let known = workload.known.iter().map(|finding| (State::Known, Shown { finding, excuse: None }));
        rows.extend(shown.chain(known).map(|(state, shown)| Row {
            state,
            severity: shown.finding.severity,
            rule: shown.finding.rule.as_str(),
            group: group_by.of(workload, shown.finding),
            content: Content::Found(workload, shown),
        }));
    }
    for entry in report.progress.iter().flat_map(|progress| &progress.mended) {
        let group = if *group_by == GroupBy::Namespace { &entry.namespace } else { &entry.group };
        rows.push(Row {
            state: State::Mended,
            severity: entry.severity,
            rule: entry.code.split('/').next().unwrap_or_default(),
            group: group.as_deref().unwrap_or(NO_GROUP),
            content: Content::Mended(entry),
        });
    }
    rows.sort_by_key(|row| (row.state, Reverse(row.severity)));
    rows
}

fn write_filters(report: &Report<'_>, rows: &[Row<'_, '_>], group_by: &GroupBy, out: &mut dyn Write) -> io::Result<()> {
    writeln!(
        out,
        r#"<form><label class="wide">Search<input name="search" type="search" placeholder="A workload, a volume, any word"></label>"#
    )?;
    write_choice("severity", "Severity", ["fault", "risk", "advice"], out)?;
    write_choice("rule", "Rule", BTreeSet::from_iter(rows.iter().map(|row| row.rule)), out)?;
    let groups = report.groups(group_by).into_iter().map(|group| group.name);
    let groups = BTreeSet::from_iter(groups.chain(rows.iter().map(|row| row.group)));
    write_choice("group", &group_by.to_string(), groups, out)?;

    write!(out, r#"<label>Status<select name="state"><option value="new known">Open</option>"#)?;
    if report.progress.is_some() {
        write!(out, r#"<option value="new">New</option><option value="known">Still there</option>"#)?;
        write!(out, r#"<option value="mended">Mended</option>"#)?;
    }
    if report.show_skipped {
        write!(out, r#"<option value="skipped">Excepted or skipped</option>"#)?;
    }
    writeln!(
        out,
        r#"</select></label><button type="reset">Clear</button></form><p id="count" class="quiet" role="status"></p>"#
    )
}

fn write_choice<'a>(
    name: &str,
    label: &str,
    values: impl IntoIterator<Item = &'a str>,
    out: &mut dyn Write,
) -> io::Result<()> {
    write!(out, r#"<label class="sentence">{}<select name="{name}"><option value="">All</option>"#, Text(label))?;
    for value in values {
        write!(out, r#"<option value="{0}">{0}</option>"#, Text(value))?;
    }
    writeln!(out, "</select></label>")
}

fn write_row(report: &Report<'_>, row: &Row<'_, '_>, hidden: &str, out: &mut dyn Write) -> io::Result<()> {
    let Row { state, severity, .. } = *row;
    let (rule, group) = (Text(row.rule), Text(row.group));
    write!(
        out,
        r#"<tr data-state="{state}" data-severity="{severity}" data-rule="{rule}" data-group="{group}"{hidden}>"#
    )?;
    write!(out, r#"<td><span class="badge {severity}">{severity}</span>"#)?;
    if state == State::New && report.progress.is_some() {
        write!(out, r#" <span class="badge new">new</span>"#)?;
    }
    match row.content {
        Content::Found(workload, shown) => {
            write_texts(&workload.full_title(), &place(workload, shown.finding), &shown.finding.message, out)?;
            for (label, text) in report.remarks(shown) {
                let label = match label {
                    Remark::Help => "What to do:",
                    Remark::Assumes => "The fix assumes",
                    Remark::Note => "It is",
                };
                write!(out, "<small><b>{label}</b> {}</small>", Text(&text))?;
            }
            writeln!(out, "</td><td>{}<small>{rule}</small></td></tr>", outcome(shown))
        }
        Content::Mended(entry) => {
            let title = title(&entry.kind, entry.namespace.as_deref(), &entry.name);
            write_texts(&title, entry.file.as_deref().unwrap_or_default(), &entry.message, out)?;
            writeln!(out, "</td><td>no longer finds it<small>{rule}</small></td></tr>")
        }
    }
}

/// The workload's cell, and the start of the finding's.
fn write_texts(title: &str, place: &str, message: &str, out: &mut dyn Write) -> io::Result<()> {
    write!(out, "</td><td>{}<small>{}</small></td><td>{}", Text(title), Text(place), Text(message))
}

/// The file and line or, in a cluster, the level.
fn place(workload: &Workload<'_>, finding: &Finding) -> String {
    let Some(place) = workload.place(finding) else { return format!("level {}", workload.level) };
    match place.start() {
        Some(start) => format!("{}:{}", place.file, start.line),
        None => place.file.to_owned(),
    }
}

fn outcome(Shown { finding, excuse }: Shown<'_>) -> &'static str {
    match finding.action {
        _ if excuse.is_some() => "lets it pass",
        Action::Fix if is_assumed_fix(finding) => "fixes it (assumed)",
        Action::Fix => "fixes it",
        Action::Warn => "warns",
        Action::Deny => "refuses new Pods",
    }
}
