//! Findings the way rustc shows its own: the reason, the source line, a caret and the way out.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Write};

use clap::builder::styling::Style;
use unicode_width::UnicodeWidthStr;

use super::text::{BLUE, BOLD, DIM, Paint, count, inert, style_of};
use super::totals::is_assumed_fix;
use super::{GroupBy, Report, Shown, Source, Span, Workload, summary, write_each};
use crate::engine::Finding;

/// How many bytes of a long line are shown before the caret, and from it on.
const BEFORE: usize = 80;
const AFTER: usize = 100;

pub(super) fn write(report: &Report<'_>, paint: Paint, out: &mut dyn Write) -> io::Result<()> {
    let printer = Printer { report, paint };
    if let Some(by) = &report.group_by {
        printer.write_groups(by, out)?;
    } else {
        write_each(&report.workloads, out, "", |workload, out| {
            printer.write_workload(workload, &report.shown(workload).collect::<Vec<_>>(), out)
        })?;
    }
    summary::write(report, paint, out)
}

/// `fix[secret-mode]: the message (risk, assumed)`
pub fn write_heading(finding: &Finding, paint: Paint, out: &mut dyn Write) -> io::Result<()> {
    write_heading_as(finding.action, style_of(finding.action), finding, paint, out)
}

fn write_heading_as(
    word: impl Display,
    style: Style,
    finding: &Finding,
    paint: Paint,
    out: &mut dyn Write,
) -> io::Result<()> {
    let Finding { rule, message, severity, .. } = finding;
    let assumed = if is_assumed_fix(finding) { ", assumed" } else { "" };
    writeln!(
        out,
        "{}: {} {}",
        paint.with(style, format_args!("{word}[{rule}]")),
        paint.with(BOLD, inert(message)),
        paint.with(DIM, format_args!("({severity}{assumed})"))
    )
}

struct Printer<'r, 'a> {
    report: &'r Report<'a>,
    paint: Paint,
}

impl Printer<'_, '_> {
    fn write_groups(&self, by: &GroupBy, out: &mut dyn Write) -> io::Result<()> {
        let mut groups: BTreeMap<&str, BTreeMap<usize, Vec<Shown<'_>>>> = BTreeMap::new();
        for (index, workload) in self.report.workloads.iter().enumerate() {
            for shown in self.report.shown(workload) {
                groups.entry(by.of(workload, shown.finding)).or_default().entry(index).or_default().push(shown);
            }
        }
        for (name, workloads) in groups {
            writeln!(out, "{}\n", self.paint.with(BOLD.underline(), inert(&format!("== {by} {name}"))))?;
            for (index, findings) in workloads {
                self.write_workload(&self.report.workloads[index], &findings, out)?;
            }
        }
        Ok(())
    }

    fn write_workload(&self, workload: &Workload<'_>, findings: &[Shown<'_>], out: &mut dyn Write) -> io::Result<()> {
        match workload.source {
            _ if findings.is_empty() => Ok(()),
            Source::Cluster { pods, .. } => self.write_in_cluster(workload, pods, findings, out),
            Source::File { .. } | Source::Rendered { .. } => self.write_in_files(workload, findings, out),
        }
    }

    fn write_in_files(&self, workload: &Workload<'_>, findings: &[Shown<'_>], out: &mut dyn Write) -> io::Result<()> {
        let (paint, title) = (self.paint, workload.full_title());
        let blue = |text| paint.with(BLUE.bold(), text);
        let mut placed: Vec<_> = findings.iter().filter_map(|&one| Some((workload.place(one.finding)?, one))).collect();
        placed.sort_by_key(|(place, _)| (place.file, place.span.as_ref().map(|span| span.bytes.start)));
        for (place, shown) in placed {
            self.write_heading(shown, out)?;
            let (file, title, start) = (inert(place.file), inert(&title), place.start());
            let margin = " ".repeat(start.map_or(1, |start| start.line.ilog10() as usize + 1));
            if let Some((span, start)) = place.span.as_ref().zip(start) {
                let (bar, [before, marked, after]) = (blue("|"), excerpt(span, start.line));
                let carets = paint.with(style_of(shown.finding.action), "^".repeat(marked.width().max(1)));
                writeln!(out, "{margin}{} {file}:{}:{} ({title})", blue("-->"), start.line, start.column)?;
                writeln!(out, "{margin} {bar}")?;
                writeln!(out, "{} {bar} {before}{marked}{after}", paint.with(BLUE.bold(), start.line))?;
                writeln!(out, "{margin} {bar} {}{carets}", " ".repeat(before.width()))?;
            } else {
                writeln!(out, "{margin}{} {file} ({title})", blue("-->"))?;
            }
            for (label, text) in self.report.remarks(shown) {
                writeln!(out, "{margin} {} {}: {}", blue("="), paint.with(BOLD, label), inert(&text))?;
            }
            writeln!(out)?;
        }
        Ok(())
    }

    fn write_in_cluster(
        &self,
        workload: &Workload<'_>,
        pods: usize,
        findings: &[Shown<'_>],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let pods = match pods {
            _ if workload.kind == "Pod" => String::new(),
            0 => "no Pods, ".to_owned(),
            _ => count(pods, "Pod") + ", ",
        };
        writeln!(out, "{} ({pods}level {})", self.paint.with(BLUE.bold(), inert(&workload.title())), workload.level)?;
        for &shown in findings {
            write!(out, "  ")?;
            self.write_heading(shown, out)?;
            for (label, text) in self.report.remarks(shown) {
                writeln!(out, "    {}: {}", self.paint.with(BOLD, label), inert(&text))?;
            }
        }
        writeln!(out)
    }

    fn write_heading(&self, Shown { finding, excuse }: Shown<'_>, out: &mut dyn Write) -> io::Result<()> {
        match excuse {
            Some(_) => write_heading_as("skipped", DIM, finding, self.paint, out),
            None => write_heading(finding, self.paint, out),
        }
    }
}

/// The span's first line: before the carets, above them and after them.
fn excerpt(Span { manifest, bytes }: &Span<'_>, line_number: usize) -> [String; 3] {
    let text = manifest.text();
    let line = manifest.lines().range(text, line_number - 1);
    let end = bytes.start.max(line.start + text[line.clone()].trim_end().len());
    let from = text.ceil_char_boundary(bytes.start.saturating_sub(BEFORE)).max(line.start);
    let to = text.floor_char_boundary(bytes.start + AFTER).min(end);
    let show = |range| inert(&manifest.masked(range).replace('\t', "    ")).into_owned();
    let cut = |is_cut: bool| if is_cut { "..." } else { "" };
    let marked = bytes.start..bytes.end.min(to);
    [
        cut(from > line.start).to_owned() + &show(from..bytes.start),
        show(marked.clone()),
        show(marked.end..to) + cut(to < end),
    ]
}
