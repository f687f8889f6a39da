//! Findings, written for a person, a script, a code scanner or a pull request.

mod baseline;
pub mod diff;
mod exceptions;
pub mod explain;
mod github;
mod html;
pub mod human;
mod json;
mod problem;
pub mod rules;
mod sarif;
mod summary;
pub mod text;
mod totals;
mod workload;

use std::io::{self, Write};

use serde::Serialize;

pub use self::baseline::{Baseline, Covered, Progress};
pub use self::exceptions::Exception;
pub use self::problem::{PassedOver, Problem};
use self::text::Paint;
pub use self::totals::GroupBy;
pub use self::workload::{Place, Source, Span, Workload};
use crate::engine::policy::Override;
use crate::engine::survey::{Excuse, Skipped};
use crate::engine::{Action, Finding, Severity};
use crate::manifest::map_all;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Each finding with its source line
    Human,
    /// {"findings": [...]}
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations for GitHub Actions
    Github,
    /// One page with charts, for a browser
    Html,
}

#[derive(Default)]
pub struct Report<'a> {
    pub workloads: Vec<Workload<'a>>,
    pub problems: Vec<Problem>,
    pub passed_over: Vec<PassedOver>,
    /// What the workloads are in, as in "3 files".
    pub scope: String,
    pub covered: Covered<'a>,
    /// Which policy was used, where a cluster was asked for its own.
    pub policy: Option<String>,
    /// The policy's, which skipped findings refer to.
    pub overrides: &'a [Override],
    /// What became of each override, in an audit.
    pub exceptions: Vec<Exception>,
    pub group_by: Option<GroupBy>,
    pub show_skipped: bool,
    /// What has changed since the baseline, if there is one.
    pub progress: Option<Progress>,
    /// Last lines for a person.
    pub closing: Vec<String>,
}

impl<'a> Report<'a> {
    /// Those that neither an exception nor the baseline hides.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.workloads.iter().flat_map(|workload| &workload.findings)
    }

    pub fn has_errors(&self) -> bool {
        self.problems.iter().any(|problem| problem.fatal)
    }

    pub fn write(&self, format: Format, paint: Paint, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Human => human::write(self, paint, out),
            Format::Json => json::write(self, out),
            Format::Sarif => sarif::write(self, out),
            Format::Github => github::write(self, out),
            Format::Html => html::write(self, out),
        }
    }

    /// The human report's last lines alone.
    pub fn write_summary(&self, paint: Paint, out: &mut dyn Write) -> io::Result<()> {
        summary::write(self, paint, out)
    }

    fn is_audit(&self) -> bool {
        matches!(self.covered, Covered::Namespaces(_))
    }

    /// A workload's findings and then, if they were asked for, its skipped ones.
    fn shown<'w>(&'w self, workload: &'w Workload<'_>) -> impl Iterator<Item = Shown<'w>> {
        let skipped = if self.show_skipped { &workload.skipped[..] } else { &[] };
        let skipped = skipped.iter().map(|Skipped { finding, by }| Shown { finding, excuse: Some(*by) });
        workload.findings.iter().map(|finding| Shown { finding, excuse: None }).chain(skipped)
    }

    fn reason_of(&self, index: usize) -> Option<&'a str> {
        self.overrides.get(index)?.reason.as_deref()
    }

    /// `excepted by overrides[2] of the policy: the vendor's chart needs it`
    fn explain_excuse(&self, excuse: Excuse) -> String {
        let Excuse::Override(index) = excuse else { return "skipped by the annotation volwarden/skip".to_owned() };
        match self.reason_of(index) {
            Some(reason) => format!("excepted by overrides[{index}] of the policy: {reason}"),
            None => format!("excepted by overrides[{index}] of the policy"),
        }
    }

    /// What follows a finding's message, each with its label.
    fn remarks(&self, Shown { finding, excuse }: Shown<'_>) -> impl Iterator<Item = (Remark, String)> {
        let assumes = finding.assumes.as_ref().map(|assumption| (Remark::Assumes, format!("that {assumption}")));
        let note = excuse.map(|excuse| (Remark::Note, self.explain_excuse(excuse)));
        assumes.into_iter().chain([(Remark::Help, finding.help.to_string())]).chain(note)
    }

    /// A finding as a few lines of plain text.
    fn lines(&self, workload: &Workload<'_>, shown: Shown<'_>) -> Vec<String> {
        let first = format!("{}: {}", workload.full_title(), shown.finding.message);
        let remarks = self.remarks(shown).map(|(label, text)| format!("{label}: {text}"));
        [first].into_iter().chain(remarks).collect()
    }

    /// Writes the items of a JSON array, one to a line.
    fn write_items<'r, T: Serialize, I: Iterator<Item = T>>(
        &'r self,
        out: &mut dyn Write,
        items_of: impl Fn(&'r Workload<'a>) -> I + Sync,
    ) -> io::Result<()> {
        let wrote_any = write_each(&self.workloads, out, ",", |workload, text| {
            for item in items_of(workload) {
                text.extend_from_slice(if text.is_empty() { b"\n  " } else { b",\n  " });
                serde_json::to_writer(&mut *text, &item)?;
            }
            Ok(())
        })?;
        if wrote_any { writeln!(out) } else { Ok(()) }
    }
}

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Remark {
    Assumes,
    Help,
    /// Why the finding is skipped.
    Note,
}

/// A finding to print, with the exception that would otherwise hide it.
#[derive(Clone, Copy)]
struct Shown<'a> {
    finding: &'a Finding,
    excuse: Option<Excuse>,
}

impl Shown<'_> {
    /// Which of a format's three levels it has.
    fn level(self, [error, warning, note]: [&'static str; 3]) -> &'static str {
        if self.excuse.is_some() || self.finding.severity == Severity::Advice {
            note
        } else if self.finding.action == Action::Deny {
            error
        } else {
            warning
        }
    }
}

/// Writes what `render` makes of each item, on all cores, with `separator` between them. Says whether there was any text.
fn write_each<'i, T: Sync>(
    items: &'i [T],
    out: &mut dyn Write,
    separator: &str,
    render: impl Fn(&'i T, &mut Vec<u8>) -> io::Result<()> + Sync,
) -> io::Result<bool> {
    // In batches, so that a large report is never in memory whole.
    const BATCH: usize = 1024;
    let render = |item| {
        let mut text = Vec::with_capacity(2048);
        render(item, &mut text).map(|()| text)
    };
    let mut wrote_any = false;
    for text in items.chunks(BATCH).flat_map(|batch| map_all(batch, render)) {
        let text = text?;
        if text.is_empty() {
            continue;
        }
        if wrote_any {
            out.write_all(separator.as_bytes())?;
        }
        out.write_all(&text)?;
        wrote_any = true;
    }
    Ok(wrote_any)
}
