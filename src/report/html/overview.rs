//! The page's words and large numbers: what was left out, the totals, the change since the baseline, and exceptions.

use std::io::{self, Write};

use super::{Text, number};
use crate::report::exceptions::State;
use crate::report::text::count;
use crate::report::totals::{Counts, Hidden};
use crate::report::{Report, Workload};

pub fn write_problems(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    if report.problems.is_empty() {
        return Ok(());
    }
    if report.has_errors() {
        let heading = "This report is incomplete: some of the job could not be done";
        writeln!(out, r#"<details class="notes error" open><summary>{heading}</summary><ul>"#)?;
    } else {
        let notes = count(report.problems.len(), "note");
        writeln!(
            out,
            r#"<details class="notes"><summary>{notes} on what this report could not see or left out</summary><ul>"#
        )?;
    }
    for problem in &report.problems {
        writeln!(out, "<li>{}</li>", Text(&problem.to_string()))?;
    }
    writeln!(out, "</ul></details>")
}

pub fn write_totals(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let counts = Counts::of(report.findings().chain(report.known()));
    let is_clean = |workload: &&Workload<'_>| workload.findings.is_empty() && workload.known.is_empty();
    let clean = report.workloads.iter().filter(is_clean).count();
    writeln!(out, r#"<section id="totals"><h2>Where things stand</h2><div class="tiles">"#)?;
    write_tile(
        out,
        ("severity", "fault"),
        counts.fault,
        "Faults",
        "Something is broken or exposed. Mend these first.",
    )?;
    write_tile(
        out,
        ("severity", "risk"),
        counts.risk,
        "Risks",
        "Something may break, or is more open than it need be.",
    )?;
    write_tile(out, ("severity", "advice"), counts.advice, "Advice", "Worth knowing. Nothing is wrong yet.")?;
    writeln!(
        out,
        r#"<div class="tile good"><b>{} <small>of {}</small></b><strong>Workloads in order</strong><span>They have no finding at all.</span></div></div>"#,
        number(clean),
        number(report.workloads.len())
    )?;
    write_outcomes(&counts, &report.hidden(), out)?;
    writeln!(out, "</section>")
}

/// What becomes of the findings.
fn write_outcomes(counts: &Counts, hidden: &Hidden, out: &mut dyn Write) -> io::Result<()> {
    let outcomes = [
        (counts.deny, "for which volwarden refuses new Pods"),
        (counts.fix - counts.assumed, "that volwarden fixes in new Pods, where that is proved harmless"),
        (counts.assumed, "that volwarden fixes in new Pods, where that is assumed harmless; each says what it assumes"),
        (counts.warn, "that volwarden only warns of, for a person to mend"),
        (hidden.excepted, "more that the policy makes an exception for"),
        (hidden.skipped, "more that a workload asks volwarden to skip"),
    ];
    writeln!(out, r#"<ul class="outcomes">"#)?;
    for (findings, outcome) in outcomes.into_iter().filter(|&(findings, _)| findings > 0) {
        writeln!(out, "<li><b>{}</b> {outcome}</li>", number(findings))?;
    }
    writeln!(out, "</ul>")
}

pub fn write_progress(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let Some(progress) = &report.progress else { return Ok(()) };
    let (new, mended, known) = (report.findings().count(), progress.mended.len(), report.known().count());
    writeln!(out, r#"<section id="progress"><h2>Since the baseline</h2><div class="tiles">"#)?;
    write_tile(out, ("state", "new"), new, "New", "Findings that the baseline does not have.")?;
    write_tile(out, ("state", "mended"), mended, "Mended", "Findings of the baseline that are gone.")?;
    write_tile(out, ("state", "known"), known, "Still there", "Findings of the baseline that remain.")?;
    writeln!(out, "</div></section>")
}

/// A large number, which shows its findings when it is pressed.
fn write_tile(
    out: &mut dyn Write,
    (filter, value): (&str, &str),
    findings: usize,
    name: &str,
    meaning: &str,
) -> io::Result<()> {
    let (class, disabled) = if findings == 0 { ("", " disabled") } else { (value, "") };
    writeln!(
        out,
        r#"<button class="tile {class}" data-filter="{filter}" value="{value}"{disabled}><b>{}</b><strong>{name}</strong><span>{meaning}</span></button>"#,
        number(findings)
    )
}

pub fn write_exceptions(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    if report.exceptions.is_empty() {
        return Ok(());
    }
    writeln!(
        out,
        r#"<section id="exceptions"><h2>Exceptions</h2>
<p class="quiet">Where the policy makes other rules for some workloads. Those that end soon or match nothing need a look.</p>
<table><thead><tr><th>Reason</th><th>What it sets, and for whom</th><th>Effect</th><th>Ends</th></tr></thead><tbody>"#
    )?;
    let marked = |text: String, needs_a_look: bool| {
        let class = if needs_a_look { "badge risk" } else { "" };
        format!(r#"<span class="{class}">{}</span>"#, Text(&text))
    };
    for exception in &report.exceptions {
        writeln!(
            out,
            "<tr><td>{}</td><td>{}<small>{}</small></td><td>{}</td><td>{}</td></tr>",
            Text(exception.reason()),
            Text(&exception.sets),
            Text(&exception.applies_to),
            marked(exception.effect(), exception.workloads == 0),
            marked(exception.term(), exception.state != State::InForce),
        )?;
    }
    writeln!(out, "</tbody></table></section>")
}
