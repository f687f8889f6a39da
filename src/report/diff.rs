//! An edit as a unified diff that `patch -p1` applies, and that shows no Secret's data or env value.

use std::io::{self, Write};
use std::ops::Range;

use super::text::{BLUE, BOLD, GREEN, Paint, RED, inert};
use crate::manifest::Manifest;
use crate::manifest::edit::Edited;

const CONTEXT: usize = 3;

/// Lines of the old text, and those of the new text that take their place.
struct Change {
    old: Range<usize>,
    new: Range<usize>,
}

/// `prefix` is what the file has before its text: a byte order mark, or nothing.
pub fn write(
    name: &str,
    prefix: &str,
    old: &Manifest,
    edited: &Edited,
    paint: Paint,
    out: &mut dyn Write,
) -> io::Result<()> {
    let changes = changes(old, edited);
    let last = old.lines().count(old.text());
    let around = |change: &Change, context: usize| {
        (change.old.start.saturating_sub(context)..change.old.start)
            .chain(change.old.end..last.min(change.old.end + context))
    };
    // A masked line would match nothing when the diff is applied, so the context stops short of any.
    let shows_all = |index| old.masked(old.lines().range(old.text(), index)) == line(old, index);
    let harmless = |&context: &usize| changes.iter().flat_map(|change| around(change, context)).all(shows_all);
    let context = (1..=CONTEXT).rev().find(harmless).unwrap_or(0);

    let name = inert(name.trim_start_matches("./").trim_start_matches('/'));
    // Without the tab, patch takes a space for the end of the name.
    let end = if name.contains(' ') { "\t" } else { "" };
    writeln!(out, "{}", paint.with(BOLD, format_args!("--- a/{name}{end}\n+++ b/{name}{end}")))?;
    let write_lines = |out: &mut dyn Write, sign: char, manifest: &Manifest, indices: Range<usize>| {
        for index in indices {
            let masked = manifest.masked(manifest.lines().range(manifest.text(), index));
            let shown = format!("{sign}{}{masked}", if index == 0 { prefix } else { "" });
            match sign {
                _ if !paint.0 => write!(out, "{shown}")?,
                ' ' => writeln!(out, "{}", inert(shown.trim_end()))?,
                _ => writeln!(out, "{}", paint.with(if sign == '-' { RED } else { GREEN }, inert(shown.trim_end())))?,
            }
            if !paint.0 && !masked.ends_with('\n') {
                writeln!(out, "\n\\ No newline at end of file")?;
            }
        }
        io::Result::Ok(())
    };
    for hunk in changes.chunk_by(|a, b| b.old.start - a.old.end <= 2 * context) {
        let (first, final_change) = (&hunk[0], &hunk[hunk.len() - 1]);
        let (above, below) = (context.min(first.old.start), context.min(last - final_change.old.end));
        let old_lines = first.old.start - above..final_change.old.end + below;
        let new_lines = first.new.start - above..final_change.new.end + below;
        let header = |lines: &Range<usize>| format!("{},{}", lines.start + usize::from(!lines.is_empty()), lines.len());
        writeln!(out, "{}", paint.with(BLUE, format_args!("@@ -{} +{} @@", header(&old_lines), header(&new_lines))))?;
        let mut done = old_lines.start;
        for change in hunk {
            write_lines(out, ' ', old, done..change.old.start)?;
            write_lines(out, '-', old, change.old.clone())?;
            write_lines(out, '+', &edited.manifest, change.new.clone())?;
            done = change.old.end;
        }
        write_lines(out, ' ', old, done..old_lines.end)?;
    }
    Ok(())
}

fn line(manifest: &Manifest, index: usize) -> &str {
    &manifest.text()[manifest.lines().range(manifest.text(), index)]
}

/// The splices say which lines changed, so nothing has to be searched for, however large the file.
fn changes(old: &Manifest, Edited { manifest: new, splices }: &Edited) -> Vec<Change> {
    let touched = |manifest: &Manifest, bytes: Range<usize>| {
        let lines = manifest.lines();
        lines.index(bytes.start)..lines.count(manifest.text()).min(lines.index(bytes.end) + 1)
    };
    let mut changes: Vec<Change> = Vec::new();
    let (mut added, mut removed) = (0, 0);
    for splice in splices {
        let start = splice.range.start + added - removed;
        let change =
            Change { old: touched(old, splice.range.clone()), new: touched(new, start..start + splice.text.len()) };
        (added, removed) = (added + splice.text.len(), removed + splice.range.len());
        match changes.last_mut() {
            Some(last) if change.old.start < last.old.end => {
                (last.old.end, last.new.end) = (change.old.end, change.new.end)
            }
            _ => changes.push(change),
        }
    }
    for Change { old: before, new: after } in &mut changes {
        let same = |(a, b): &(usize, usize)| line(old, *a) == line(new, *b);
        let leading = before.clone().zip(after.clone()).take_while(same).count();
        (before.start, after.start) = (before.start + leading, after.start + leading);
        let trailing = before.clone().rev().zip(after.clone().rev()).take_while(same).count();
        (before.end, after.end) = (before.end - trailing, after.end - trailing);
    }
    changes
}
