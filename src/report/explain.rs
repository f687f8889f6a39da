//! Each container's files, as `ls -lL` would show them, before and after volwarden.

use std::io::{self, Write};

use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::Workload;
use super::human::write_heading;
use super::text::{BLUE, BOLD, GREEN, Paint, RED, YELLOW, inert};
use crate::engine::Action;
use crate::engine::explain::{Access, ContainerFiles, MountFiles};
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
        }
        for (before, after) in before.iter().zip(after.as_ref().unwrap_or(before)) {
            writeln!(out, "\n{}", paint.with(BLUE.bold(), format_args!("{} {}", before.role, inert(&before.name))))?;
            if before == after {
                write_container("before and after", before, paint, out)?;
            } else {
                write_container("before", before, paint, out)?;
                write_container("after", after, paint, out)?;
            }
        }
    }
    if all.is_empty() { writeln!(out, "No Pods or workloads were found.") } else { Ok(()) }
}

fn write_container(when: &str, container: &ContainerFiles, paint: Paint, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "  {}: runs as {}", paint.with(BOLD, when), container.runs_as)?;
    if container.mounts.is_empty() {
        writeln!(out, "    no mounts")?;
    }
    for mount in &container.mounts {
        writeln!(out, "    {}: {}", inert(&mount.path), inert(&describe(mount)))?;
        write_files(mount, paint, out)?;
    }
    Ok(())
}

fn describe(mount: &MountFiles) -> String {
    let mut parts = vec![match &*mount.r#type {
        "" => format!("volume {:?}, which the Pod does not have", mount.volume),
        kind => format!("{kind} {:?}", mount.volume),
    }];
    parts.extend(mount.sub_path.iter().map(|path| format!("subPath {path:?}")));
    parts.push(if mount.read_only { "read-only" } else { "writable" }.into());
    parts.extend(mount.refreshes.map(|refreshes| if refreshes { "refreshes" } else { "never refreshes" }.into()));
    parts.extend(mount.hidden_by.iter().map(|volume| format!("hidden by {volume:?}")));
    parts.join(", ")
}

fn write_files(mount: &MountFiles, paint: Paint, out: &mut dyn Write) -> io::Result<()> {
    /// One long name must not push all the others' verdicts off the screen.
    const WIDEST: usize = 40;
    let id = |id: i64| if id == 0 { "root".to_owned() } else { id.to_string() };
    let rows = mount.files.iter().map(|file| {
        let inside = file.path.strip_prefix(&mount.path).map(|name| name.trim_start_matches('/'));
        let name = inside.filter(|name| !name.is_empty()).unwrap_or(&file.path);
        // In a volume of several sources, `*` would not say whose keys it stands for.
        let name = if name == "*" { format!("* ({})", file.source) } else { name.to_owned() };
        [id(file.owner), id(file.group), inert(&name).into_owned()]
    });
    let rows: Vec<_> = rows.collect();
    let widths = [0, 1, 2].map(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0).min(WIDEST));
    for (file, row) in mount.files.iter().zip(&rows) {
        write!(out, "      -{}", file.mode.symbolic())?;
        for (cell, width) in row.iter().zip(widths) {
            write!(out, " {cell}{}", " ".repeat(width.saturating_sub(cell.width())))?;
        }
        match (&file.hidden_by, file.access) {
            (Some(volume), _) => writeln!(out, "  {} by {}", paint.with(RED, "hidden"), inert(&format!("{volume:?}")))?,
            (None, Access::Yes) => writeln!(out, "  {}: {}", paint.with(GREEN, "can read"), file.why)?,
            (None, Access::Maybe) => writeln!(out, "  {} {}", paint.with(YELLOW, "can read"), file.why)?,
            (None, Access::No) => writeln!(out, "  {}: {}", paint.with(RED.bold(), "cannot read"), file.why)?,
        }
    }
    Ok(())
}
