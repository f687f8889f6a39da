//! Workflow commands, which GitHub Actions shows as annotations on a pull request.

use std::io::{self, Write};

use super::text::inert;
use super::totals::is_assumed_fix;
use super::{Report, Shown, summary, write_each};
use crate::manifest::Position;

pub fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    for problem in &report.problems {
        let level = if problem.fatal { "error" } else { "notice" };
        let place = problem.file.as_deref().map(|file| (file, problem.position));
        annotate(out, level, "volwarden", place, &[&problem.message])?;
    }
    let policy = report.policy.iter().map(|policy| format!("Used {policy}."));
    for line in policy.chain(summary::what_is_hidden(report)) {
        annotate(out, "notice", "volwarden", None, &[line])?;
    }
    write_each(&report.workloads, out, "", |workload, out| {
        report.shown(workload).try_for_each(|shown| {
            let place = workload.place(shown.finding).map(|place| (place.file, place.start()));
            let level = shown.level(["error", "warning", "notice"]);
            annotate(out, level, &title(shown), place, &report.lines(workload, shown))
        })
    })?;
    Ok(())
}

fn title(Shown { finding, excuse }: Shown<'_>) -> String {
    let what = match excuse {
        Some(_) => "skipped",
        None if is_assumed_fix(finding) => "assumed fix",
        None => finding.action.as_str(),
    };
    format!("volwarden {} ({what})", finding.rule)
}

fn annotate(
    out: &mut dyn Write,
    level: &str,
    title: &str,
    place: Option<(&str, Option<Position>)>,
    lines: &[impl AsRef<str>],
) -> io::Result<()> {
    let escape = |text: &str| inert(text).replace('%', "%25");
    write!(out, "::{level} ")?;
    if let Some((file, position)) = place {
        write!(out, "file={},", escape(file).replace(':', "%3A").replace(',', "%2C"))?;
        if let Some(at) = position {
            write!(out, "line={},col={},", at.line, at.column)?;
        }
    }
    let lines: Vec<String> = lines.iter().map(|line| escape(line.as_ref())).collect();
    writeln!(out, "title={title}::{}", lines.join("%0A"))
}
