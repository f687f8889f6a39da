//! An edit as a unified diff that `patch -p1` applies, and that shows no Secret's data or env value.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

use super::text::{BLUE, BOLD, GREEN, Paint, RED, inert};
use crate::manifest::edit::Edited;
use crate::manifest::file::{File, Mark, Saved};
use crate::manifest::paths::{Naming, real};
use crate::manifest::{Lines, Manifest, map_all};

const CONTEXT: usize = 3;

pub struct Diff {
    pub bytes: Vec<u8>,
    /// Why `patch` will not take it.
    pub flaw: Option<&'static str>,
}

/// Whom the lines are written for.
#[derive(Clone, Copy)]
enum Reader<'a> {
    Person(Paint),
    /// It knows no encoding, and ends a line at the byte of a line feed.
    Patch(&'a Saved),
}

/// The old or the new text, in the reader's lines.
struct Side<'a> {
    manifest: &'a Manifest,
    lines: Cow<'a, Lines>,
    count: usize,
}

/// Lines of the old text, and those of the new text that take their place.
struct Hunk {
    old: Range<usize>,
    new: Range<usize>,
}

pub fn diff(file: &File, edited: &Edited, paint: Paint) -> Diff {
    let readable = |flaw| Diff { bytes: write(file, edited, Reader::Person(paint)).0, flaw };
    if paint.0 {
        return readable(None);
    }
    let is_wide = matches!(file.saved.mark, Some(Mark::Utf16Le | Mark::Utf16Be));
    let looks_like_a_line_feed = |unit: u16| unit != 10 && unit.to_le_bytes().contains(&10);
    if is_wide && file.manifest.text().encode_utf16().any(looks_like_a_line_feed) {
        return readable(Some("patch would take a byte of this UTF-16 text for a line end"));
    }
    match write(file, edited, Reader::Patch(&file.saved)) {
        (bytes, false) => Diff { bytes, flaw: None },
        (_, true) => readable(Some("a line that changes holds an env value or a Secret's data, which is masked")),
    }
}

/// Also says whether a line had to be masked.
fn write(file: &File, edited: &Edited, reader: Reader<'_>) -> (Vec<u8>, bool) {
    let (old, new) = (Side::new(&file.manifest, reader), Side::new(&edited.manifest, reader));
    let changes = changes(&old, &new, edited);
    // A masked line would match nothing when the diff is applied, so the context stops short of any.
    let context = map_all(&changes, |change| old.harmless_context(&change.old)).into_iter().min().unwrap_or(0);

    let paint = match reader {
        Reader::Person(paint) => paint,
        Reader::Patch(_) => Paint(false),
    };
    let groups: Vec<_> = changes.chunk_by(|a, b| b.old.start - a.old.end <= 2 * context).collect();
    let hunks = map_all(&groups, |changes| {
        let (first, last) = (&changes[0], &changes[changes.len() - 1]);
        let (above, below) = (context.min(first.old.start), context.min(old.count - last.old.end));
        let whole = Hunk {
            old: first.old.start - above..last.old.end + below,
            new: first.new.start - above..last.new.end + below,
        };
        let mut out = format!("{}\n", paint.with(BLUE, whole.header())).into_bytes();
        let (mut done, mut is_masked) = (whole.old.start, false);
        for change in *changes {
            old.write(' ', done..change.old.start, reader, &mut out);
            is_masked |= old.write('-', change.old.clone(), reader, &mut out);
            is_masked |= new.write('+', change.new.clone(), reader, &mut out);
            done = change.old.end;
        }
        old.write(' ', done..whole.old.end, reader, &mut out);
        (out, is_masked)
    });
    let mut bytes = format!("{}\n", paint.with(BOLD, heading(file))).into_bytes();
    hunks.iter().for_each(|(hunk, _)| bytes.extend_from_slice(hunk));
    (bytes, hunks.iter().any(|&(_, is_masked)| is_masked))
}

/// Names the file that `--fix` would write, since patch and git refuse to follow a link.
fn heading(file: &File) -> String {
    let target = file.origin.path().map(|path| Naming::like(&[path]).show(&real(path)));
    let name = target.as_ref().map_or(Cow::Borrowed(&*file.name), |target| target.to_string_lossy());
    let name = inert(name.trim_start_matches('/'));
    // Without the tab, patch takes a space for the end of the name.
    let end = if name.contains(' ') { "\t" } else { "" };
    format!("--- a/{name}{end}\n+++ b/{name}{end}")
}

impl Hunk {
    fn header(&self) -> String {
        let mut header = "@@".to_owned();
        for (sign, lines) in [('-', &self.old), ('+', &self.new)] {
            let _ = write!(header, " {sign}{},{}", lines.start + usize::from(!lines.is_empty()), lines.len());
        }
        header + " @@"
    }
}

impl<'a> Side<'a> {
    fn new(manifest: &'a Manifest, reader: Reader<'_>) -> Self {
        let text = manifest.text();
        let has_bare_return = || memchr::memchr_iter(b'\r', text.as_bytes()).any(|at| !text[at..].starts_with("\r\n"));
        let lines = match reader {
            Reader::Patch(_) if has_bare_return() => Cow::Owned(Lines::at_line_feeds(text)),
            _ => Cow::Borrowed(manifest.lines()),
        };
        // The second byte of the last line feed is a line of its own.
        let has_tail = matches!(reader, Reader::Patch(Saved { mark: Some(Mark::Utf16Le), .. })) && text.ends_with('\n');
        Self { manifest, count: lines.count(text) + usize::from(has_tail), lines }
    }

    fn range(&self, index: usize) -> Range<usize> {
        self.lines.range(self.manifest.text(), index)
    }

    fn line(&self, index: usize) -> &str {
        &self.manifest.text()[self.range(index)]
    }

    fn touched(&self, bytes: Range<usize>) -> Range<usize> {
        self.lines.index(bytes.start)..self.count.min(self.lines.index(bytes.end) + 1)
    }

    /// How many lines can be shown on each side of these.
    fn harmless_context(&self, lines: &Range<usize>) -> usize {
        let is_plain = |lines: Range<usize>| {
            let bytes = self.range(lines.start).start..self.range(lines.end).start;
            self.manifest.masked(bytes.clone()) == self.manifest.text()[bytes]
        };
        let is_harmless = |&context: &usize| {
            is_plain(lines.start.saturating_sub(context)..lines.start) && is_plain(lines.end..lines.end + context)
        };
        (1..=CONTEXT).rev().find(is_harmless).unwrap_or(0)
    }

    /// Says whether any of the lines is masked.
    fn write(&self, sign: char, indices: Range<usize>, reader: Reader<'_>, out: &mut Vec<u8>) -> bool {
        let mut is_masked = false;
        for index in indices {
            // The context was chosen to hold nothing private.
            let line = if sign == ' ' { self.line(index).into() } else { self.manifest.masked(self.range(index)) };
            is_masked |= line != self.line(index);
            match reader {
                Reader::Person(paint) => {
                    let shown = format!("{sign}{}", inert(line.trim_end()));
                    let colour = if sign == '-' { RED } else { GREEN };
                    out.extend(format!("{}\n", Paint(paint.0 && sign != ' ').with(colour, shown)).bytes());
                }
                Reader::Patch(saved) => {
                    out.push(sign as u8);
                    push_as_saved(&line, index, saved, out);
                }
            }
        }
        is_masked
    }
}

fn push_as_saved(line: &str, index: usize, saved: &Saved, out: &mut Vec<u8>) {
    // There a line feed's second byte, a zero, starts the next line.
    let is_little_endian = saved.mark == Some(Mark::Utf16Le);
    if index == 0 {
        saved.push_mark(out);
    } else if is_little_endian {
        out.push(0);
    }
    saved.push(line, out);
    if !line.ends_with('\n') {
        out.extend_from_slice(b"\n\\ No newline at end of file\n");
    } else if is_little_endian {
        out.pop();
    }
}

/// The splices say which lines changed, so nothing has to be searched for, however large the file.
fn changes(old: &Side<'_>, new: &Side<'_>, edited: &Edited) -> Vec<Hunk> {
    let mut changes: Vec<Hunk> = Vec::new();
    let (mut added, mut removed) = (0, 0);
    for splice in &edited.splices {
        let start = splice.range.start + added - removed;
        let change =
            Hunk { old: old.touched(splice.range.clone()), new: new.touched(start..start + splice.text.len()) };
        (added, removed) = (added + splice.text.len(), removed + splice.range.len());
        match changes.last_mut() {
            Some(last) if change.old.start < last.old.end => {
                (last.old.end, last.new.end) = (change.old.end, change.new.end)
            }
            _ => changes.push(change),
        }
    }
    for Hunk { old: before, new: after } in &mut changes {
        let is_same = |(a, b): &(usize, usize)| old.line(*a) == new.line(*b);
        let leading = before.clone().zip(after.clone()).take_while(is_same).count();
        (before.start, after.start) = (before.start + leading, after.start + leading);
        let trailing = before.clone().rev().zip(after.clone().rev()).take_while(is_same).count();
        (before.end, after.end) = (before.end - trailing, after.end - trailing);
    }
    changes
}
