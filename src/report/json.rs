//! `{"findings": [...]}`, one finding to a line. The other keys are there only where they have something to say.

use std::io::{self, Write};

use serde::Serialize;

use super::totals::{Counts, Hidden};
use super::{Report, Workload};
use crate::engine::survey::{Excuse, Skipped};
use crate::engine::{Action, Finding, Severity};

#[derive(Serialize)]
struct Item<'a> {
    rule: &'a str,
    action: Action,
    kind: &'a str,
    namespace: Option<&'a str>,
    name: &'a str,
    file: Option<&'a str>,
    line: Option<usize>,
    pointer: String,
    message: &'a str,
    help: &'a str,
    code: &'a str,
    subject: &'a str,
    severity: Severity,
    assumes: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<&'a str>,
}

#[derive(Serialize)]
struct SkippedItem<'a> {
    #[serde(flatten)]
    item: Item<'a>,
    /// `annotation`, or an override as in `overrides[2]`.
    by: String,
    reason: Option<&'a str>,
}

#[derive(Default, PartialEq, Serialize)]
pub(super) struct Summary {
    #[serde(flatten)]
    counts: Counts,
    #[serde(flatten)]
    hidden: Hidden,
}

#[derive(Serialize)]
pub(super) struct SinceBaseline {
    new: usize,
    mended: usize,
    known: usize,
}

impl Summary {
    pub fn of(report: &Report<'_>) -> Self {
        Self { counts: Counts::of(report.findings()), hidden: report.hidden() }
    }
}

impl SinceBaseline {
    pub fn of(report: &Report<'_>) -> Option<Self> {
        let mended = report.progress.as_ref()?.mended.len();
        Some(Self { new: report.findings().count(), mended, known: report.known().count() })
    }
}

pub fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    write!(out, r#"{{"findings": ["#)?;
    report.write_items(out, |workload| workload.findings.iter().map(move |found| item(report, workload, found)))?;
    if report.progress.is_some() {
        // With these, the output can serve as the next baseline.
        write!(out, r#"], "known": ["#)?;
        report.write_items(out, |workload| workload.known.iter().map(move |known| item(report, workload, known)))?;
    }
    if report.show_skipped {
        write!(out, r#"], "skipped": ["#)?;
        report.write_items(out, |workload| workload.skipped.iter().map(move |one| skipped(report, workload, one)))?;
    }
    write!(out, "]")?;

    let summary = Summary::of(report);
    if summary != Summary::default() {
        write_key(out, "summary", &summary)?;
    }
    if let Some(since) = SinceBaseline::of(report) {
        write_key(out, "baseline", &since)?;
    }
    if !report.passed_over.is_empty() {
        write_key(out, "passedOver", &report.passed_over)?;
    }
    if let Some(policy) = &report.policy {
        write_key(out, "policy", policy)?;
    }
    if report.is_audit() {
        write_key(out, "secrets", &report.secrets())?;
    }
    if !report.exceptions.is_empty() {
        write_key(out, "exceptions", &report.exceptions)?;
    }
    if let Some(by) = &report.group_by {
        write_key(out, "groups", &report.groups(by))?;
    }
    writeln!(out, "}}")
}

fn write_key(out: &mut dyn Write, key: &str, value: &impl Serialize) -> io::Result<()> {
    write!(out, ",\n\"{key}\": ")?;
    Ok(serde_json::to_writer(out, value)?)
}

fn item<'a>(report: &Report<'_>, workload: &'a Workload<'_>, finding: &'a Finding) -> Item<'a> {
    let place = workload.place(finding);
    Item {
        rule: finding.rule.as_str(),
        action: finding.action,
        kind: workload.kind,
        namespace: workload.namespace,
        name: workload.name,
        file: place.as_ref().map(|place| place.file),
        line: place.and_then(|place| place.start()).map(|start| start.line),
        pointer: workload.pointer(finding),
        message: &finding.message,
        help: &finding.help,
        code: finding.code,
        subject: &finding.subject,
        severity: finding.severity,
        assumes: finding.assumes.as_deref(),
        group: report.group_by.as_ref().map(|by| by.of(workload, finding)),
    }
}

fn skipped<'a>(
    report: &'a Report<'_>,
    workload: &'a Workload<'_>,
    Skipped { finding, by }: &'a Skipped,
) -> SkippedItem<'a> {
    let (by, reason) = match *by {
        Excuse::Annotation => ("annotation".to_owned(), None),
        Excuse::Override(index) => (format!("overrides[{index}]"), report.reason_of(index)),
    };
    SkippedItem { item: item(report, workload, finding), by, reason }
}
