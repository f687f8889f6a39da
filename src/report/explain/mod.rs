//! Each container's files before and after volwarden, for a manifest.

pub mod diagnosis;
mod files;

use std::io::{self, Write};

use serde::Serialize;

use self::files::write_container;
use super::Workload;
use super::human::write_heading;
use super::text::{BOLD, Paint, inert};
use crate::engine::Action;
use crate::engine::explain::ContainerFiles;
use crate::engine::policy::Level;

pub struct Explained<'a> {
    pub workload: Workload<'a>,
    pub before: Vec<ContainerFiles>,
    /// `None` if volwarden changes nothing.
    pub after: Option<Vec<ContainerFiles>>,
}

pub fn write_json(all: &[Explained<'_>], out: &mut dyn Write) -> io::Result<()> {
    #[derive(Serialize)]
    struct Whole<'a> {
        workloads: Vec<Item<'a>>,
    }
    #[derive(Serialize)]
    struct Item<'a> {
        kind: &'a str,
        namespace: Option<&'a str>,
        name: &'a str,
        file: Option<&'a str>,
        level: Level,
        denied: bool,
        before: &'a [ContainerFiles],
        after: &'a [ContainerFiles],
    }
    let workloads = all.iter().map(|Explained { workload, before, after }| {
        let after = after.as_ref().unwrap_or(before);
        let &Workload { kind, namespace, name, level, .. } = workload;
        Item { kind, namespace, name, file: workload.file(), level, denied: is_denied(workload), before, after }
    });
    serde_json::to_writer_pretty(&mut *out, &Whole { workloads: workloads.collect() })?;
    writeln!(out)
}

fn is_denied(workload: &Workload<'_>) -> bool {
    workload.findings.iter().any(|finding| finding.action == Action::Deny)
}

pub fn write_human(all: &[Explained<'_>], paint: Paint, out: &mut dyn Write) -> io::Result<()> {
    for (index, Explained { workload, before, after }) in all.iter().enumerate() {
        let file = workload.file().unwrap_or_default();
        let fate = if is_denied(workload) { ", which denies it" } else { "" };
        let title = format!("{} in {file}, at level {}{fate}", workload.title(), workload.level);
        writeln!(out, "{}{}", if index > 0 { "\n" } else { "" }, paint.with(BOLD, inert(&title)))?;
        for finding in &workload.findings {
            write!(out, "  ")?;
            write_heading(finding, paint, out)?;
            if let Some(assumption) = &finding.assumes {
                writeln!(out, "    assumes that {}", inert(assumption))?;
            }
            if finding.action != Action::Fix {
                writeln!(out, "    {}: {}", paint.with(BOLD, "help"), inert(&finding.help))?;
            }
        }
        for (before, after) in before.iter().zip(after.as_ref().unwrap_or(before)) {
            if before == after {
                write_container(&[("before and after", before)], paint, out)?;
            } else {
                write_container(&[("before", before), ("after", after)], paint, out)?;
            }
        }
    }
    if all.is_empty() { writeln!(out, "No Pods or workloads were found.") } else { Ok(()) }
}
