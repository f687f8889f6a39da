//! Findings the way rustc shows its own: the reason, the source line, a caret and the way out.

use std::collections::BTreeSet;
use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::text::{BLUE, BOLD, Paint, count, inert, style_of};
use super::{Place, Report, Source, Workload};
use crate::engine::{Action, Finding};

/// How many bytes of a long line are shown before the caret, and from it on.
const BEFORE: usize = 80;
const AFTER: usize = 100;

pub fn write(report: &Report<'_>, paint: Paint, out: &mut dyn Write) -> io::Result<()> {
    report.write_each(out, "", |workload, out| match workload.source {
        Source::File { .. } => write_in_file(workload, paint, out),
        Source::Cluster { pods } => write_in_cluster(workload, pods, paint, out),
    })?;
    write_summary(report, paint, out)
}

pub fn write_summary(report: &Report<'_>, paint: Paint, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{}", paint.with(BOLD, summary(report)))?;
    report.closing.iter().try_for_each(|closing| writeln!(out, "{closing}"))
}

pub fn write_heading(finding: &Finding, paint: Paint, out: &mut dyn Write) -> io::Result<()> {
    let Finding { action, rule, message, .. } = finding;
    writeln!(
        out,
        "{}: {}",
        paint.with(style_of(*action), format_args!("{action}[{rule}]")),
        paint.with(BOLD, inert(message))
    )
}

fn write_in_file(workload: &Workload<'_>, paint: Paint, out: &mut Vec<u8>) -> io::Result<()> {
    let title = workload.title();
    let mut placed: Vec<_> = workload.findings.iter().filter_map(|one| Some((workload.place(one)?, one))).collect();
    placed.sort_by_key(|(place, _)| place.start);
    for (place, finding) in placed {
        let (line, column) = (place.start.line, place.start.column);
        let margin = " ".repeat(line.ilog10() as usize + 1);
        let blue = |text| paint.with(BLUE.bold(), text);
        let (bar, [before, marked, after]) = (blue("|"), excerpt(&place));
        let carets = paint.with(style_of(finding.action), "^".repeat(marked.width().max(1)));
        write_heading(finding, paint, out)?;
        writeln!(out, "{margin}{} {}:{line}:{column} ({})", blue("-->"), inert(place.file), inert(&title))?;
        writeln!(out, "{margin} {bar}")?;
        writeln!(out, "{} {bar} {before}{marked}{after}", paint.with(BLUE.bold(), line))?;
        writeln!(out, "{margin} {bar} {}{carets}", " ".repeat(before.width()))?;
        writeln!(out, "{margin} {} {}: {}\n", blue("="), paint.with(BOLD, "help"), inert(&finding.help))?;
    }
    Ok(())
}

/// The place's first line: before the carets, above them and after them.
fn excerpt(Place { manifest, span, start, .. }: &Place<'_>) -> [String; 3] {
    let text = manifest.text();
    let line = manifest.lines().range(text, start.line - 1);
    let end = span.start.max(line.start + text[line.clone()].trim_end().len());
    let from = text.ceil_char_boundary(span.start.saturating_sub(BEFORE)).max(line.start);
    let to = text.floor_char_boundary(span.start + AFTER).min(end);
    let show = |range| inert(&manifest.masked(range).replace('\t', "    ")).into_owned();
    let cut = |is_cut: bool| if is_cut { "..." } else { "" };
    let marked = span.start..span.end.min(to);
    [
        cut(from > line.start).to_owned() + &show(from..span.start),
        show(marked.clone()),
        show(marked.end..to) + cut(to < end),
    ]
}

fn write_in_cluster(workload: &Workload<'_>, pods: usize, paint: Paint, out: &mut Vec<u8>) -> io::Result<()> {
    let pods = match pods {
        _ if workload.kind == "Pod" => String::new(),
        0 => "no Pods, ".to_owned(),
        _ => count(pods, "Pod") + ", ",
    };
    writeln!(out, "{} ({pods}level {})", paint.with(BLUE.bold(), inert(&workload.title())), workload.level)?;
    for finding in &workload.findings {
        write!(out, "  ")?;
        write_heading(finding, paint, out)?;
        writeln!(out, "    {}: {}", paint.with(BOLD, "help"), inert(&finding.help))?;
    }
    writeln!(out)
}

fn summary(report: &Report<'_>) -> String {
    let levels: BTreeSet<_> = report.workloads.iter().map(|workload| workload.level).collect();
    let levels = match Vec::from_iter(levels.iter().map(|level| level.as_str()))[..] {
        [] => String::new(),
        [level] => format!(" at level {level}"),
        ref several => format!(" at levels {}", several.join(", ")),
    };
    let tally = [Action::Deny, Action::Fix, Action::Warn].into_iter().filter_map(|action| {
        let found = report.findings().filter(|finding| finding.action == action).count();
        (found > 0).then(|| format!("{found} {action}"))
    });
    let findings = match report.findings().count() {
        0 => "no findings".to_owned(),
        found => format!("{} ({})", count(found, "finding"), tally.collect::<Vec<_>>().join(", ")),
    };
    let errors = match report.problems.iter().filter(|problem| problem.fatal).count() {
        0 => String::new(),
        errors => format!(", {}", count(errors, "error")),
    };
    format!("Checked {} in {}{levels}: {findings}{errors}.", count(report.workloads.len(), "workload"), report.scope)
}
