//! Workflow commands, which GitHub Actions shows as annotations on a pull request.

use std::io::{self, Write};

use super::Report;
use super::text::inert;
use crate::engine::Action;
use crate::manifest::Position;

pub fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    for problem in &report.problems {
        let place = problem.file.as_deref().map(|file| (file, problem.position));
        annotate(out, if problem.fatal { "error" } else { "notice" }, "volwarden", place, &[&problem.message])?;
    }
    report.write_each(out, "", |workload, out| {
        for finding in &workload.findings {
            let level = if finding.action == Action::Deny { "error" } else { "warning" };
            let title = format!("volwarden {} ({})", finding.rule, finding.action);
            let place = workload.place(finding).map(|place| (place.file, Some(place.start)));
            let lines = [&format!("{}: {}", workload.title(), finding.message), &format!("help: {}", finding.help)];
            annotate(out, level, &title, place, &lines)?;
        }
        Ok(())
    })
}

fn annotate(
    out: &mut dyn Write,
    level: &str,
    title: &str,
    place: Option<(&str, Option<Position>)>,
    lines: &[&String],
) -> io::Result<()> {
    let escape = |text: &str| inert(text).replace('%', "%25");
    write!(out, "::{level} ")?;
    if let Some((file, position)) = place {
        write!(out, "file={},", escape(file).replace(':', "%3A").replace(',', "%2C"))?;
        position.iter().try_for_each(|at| write!(out, "line={},col={},", at.line, at.column))?;
    }
    writeln!(out, "title={title}::{}", Vec::from_iter(lines.iter().map(|line| escape(line))).join("%0A"))
}
