//! One container's files, as `ls -lL` would show them.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use crate::engine::explain::{Access, ContainerFiles, MountFiles, Verdict};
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
    if let Some(shown) = &container.shown {
        writeln!(out, "    it {}", inert(shown))?;
    }
    if container.mounts.is_empty() {
        writeln!(out, "    no mounts")?;
    }
    for mount in &container.mounts {
        writeln!(out, "    {}: {}", inert(&mount.path), inert(&describe(mount)))?;
        if let Some(Verdict { access, why }) = &mount.write {
            write!(out, "    ")?;
            write_verdict("write", *access, why, paint, out)?;
        }
        write_files(mount, paint, out)?;
    }
    Ok(())
}

fn describe(mount: &MountFiles) -> String {
    let mut parts = vec![mount.title()];
    parts.extend(mount.sub_path.iter().map(|path| format!("subPath {path:?}")));
    if mount.read_only {
        parts.push("read-only".into());
    }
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
        match &file.hidden_by {
            Some(volume) => writeln!(out, "  {} by {}", paint.with(RED, "hidden"), inert(&format!("{volume:?}")))?,
            None => write_verdict("read", file.access, &file.why, paint, out)?,
        }
    }
    Ok(())
}

fn write_verdict(verb: &str, access: Access, why: &str, paint: Paint, out: &mut dyn Write) -> io::Result<()> {
    let why = inert(why);
    match access {
        Access::Yes => writeln!(out, "  {}: {why}", paint.with(GREEN, format_args!("can {verb}"))),
        Access::Maybe => writeln!(out, "  {} {why}", paint.with(YELLOW, format_args!("can {verb}"))),
        Access::No => writeln!(out, "  {}: {why}", paint.with(RED.bold(), format_args!("cannot {verb}"))),
    }
}
