//! One container's files, as `ls -lL` would show them.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use crate::engine::explain::{Access, ContainerFiles, MountFiles};
use crate::report::text::{BLUE, BOLD, GREEN, Paint, RED, YELLOW, inert};

/// `states` are the same container at different times, each with a word for when.
pub fn write_container(states: &[(&str, &ContainerFiles)], paint: Paint, out: &mut dyn Write) -> io::Result<()> {
    if let Some((_, ContainerFiles { role, name, .. })) = states.first() {
        writeln!(out, "\n{}", paint.with(BLUE.bold(), format_args!("{role} {}", inert(name))))?;
    }
    states.iter().try_for_each(|(when, container)| write_mounts(when, container, paint, out))
}

fn write_mounts(when: &str, container: &ContainerFiles, paint: Paint, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "  {}: runs as {}", paint.with(BOLD, when), inert(&container.runs_as))?;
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
