//! Questions about the text around a value.

use std::ops::Range;

use super::plan::Member;
use crate::manifest::tree::Node;

const BREAKS: [char; 2] = ['\n', '\r'];
const BLANKS: [char; 2] = [' ', '\t'];
/// No layout indents further. The bound keeps each question quick on a file that is one long line.
const MAX_INDENT: usize = 1024;

#[derive(Clone, Copy)]
pub struct Text<'a>(pub &'a str);

impl<'a> Text<'a> {
    /// What precedes `offset` on its line, unless that is too long to be indentation.
    pub fn lead(self, offset: usize) -> Option<&'a str> {
        let from = self.0.ceil_char_boundary(offset.saturating_sub(MAX_INDENT));
        let start = self.0[from..offset].rfind(BREAKS).map(|at| from + at + 1).or((from == 0).then_some(0))?;
        Some(&self.0[start..offset])
    }

    pub fn column(self, offset: usize) -> usize {
        self.lead(offset).map_or(0, str::len)
    }

    /// The indentation of the line that holds `offset`.
    pub fn indent(self, offset: usize) -> &'a str {
        let lead = self.lead(offset).unwrap_or_default();
        &lead[..lead.len() - lead.trim_start_matches(BLANKS).len()]
    }

    pub fn starts_line(self, offset: usize) -> bool {
        self.0[..self.before_blanks(offset)].ends_with(BREAKS)
    }

    /// Whether at most a comment follows `offset` on its line.
    pub fn ends_line(self, offset: usize) -> bool {
        self.0[self.after_blanks(offset)..].chars().next().is_none_or(|next| next == '#' || BREAKS.contains(&next))
    }

    pub fn before_blanks(self, offset: usize) -> usize {
        self.0[..offset].trim_end_matches(BLANKS).len()
    }

    pub fn after_blanks(self, offset: usize) -> usize {
        self.0.len() - self.0[offset..].trim_start_matches(BLANKS).len()
    }

    /// Steps back over the indentation and the line end before `offset`.
    pub fn previous_line_end(self, offset: usize) -> usize {
        let before = &self.0[..self.before_blanks(offset)];
        before.strip_suffix("\r\n").or_else(|| before.strip_suffix(BREAKS)).unwrap_or(before).len()
    }

    /// The end of the last line of a value that ends at `offset`. A block scalar takes its line end with it.
    pub fn line_end(self, offset: usize) -> usize {
        if self.starts_line(offset) { self.previous_line_end(offset) } else { self.next_break(offset) }
    }

    pub fn next_break(self, offset: usize) -> usize {
        self.0[offset..].find(BREAKS).map_or(self.0.len(), |at| offset + at)
    }

    /// Moves on from a line's end, past the comment lines that follow at once and start at `column` or beyond.
    pub fn past_comments(self, mut end: usize, column: usize) -> usize {
        loop {
            let start = self.0.len().min(end + if self.0[end..].starts_with("\r\n") { 2 } else { 1 });
            let first = self.after_blanks(start);
            if first - start < column || !self.0[first..].starts_with('#') {
                return end;
            }
            end = self.next_break(first);
        }
    }

    /// Whether a scalar is a block scalar or is folded over lines.
    pub fn spans_lines(self, scalar: Node<'_>) -> bool {
        let span = scalar.span();
        self.0[span.clone()].contains(BREAKS) || (span.end == self.0.len() && self.starts_line(span.start))
    }

    /// The dash of the block list's item that starts at `offset`. It may be lines above, past comments or an anchor.
    pub fn dash(self, offset: usize) -> usize {
        let mut end = offset;
        while let Some(lead) = self.lead(end) {
            let content = lead.trim_start_matches(BLANKS);
            let above = self.previous_line_end(end - content.len());
            if content.starts_with('-') || above == 0 {
                return end - content.len();
            }
            end = above;
        }
        offset
    }

    /// The first `wanted` character from `offset` on that is in no comment, if only blanks and comments come before it.
    pub fn punctuation(self, mut offset: usize, wanted: char) -> Option<usize> {
        loop {
            let rest = self.0[offset..].trim_ascii_start();
            offset = self.0.len() - rest.len();
            if !rest.starts_with('#') {
                return rest.starts_with(wanted).then_some(offset);
            }
            offset = self.next_break(offset);
        }
    }

    /// The comments in `range`, which holds `member`: any `#` that is in none of its scalars starts one.
    pub fn comments(self, member: Member<'_>, range: Range<usize>) -> Vec<&'a str> {
        let scalars = member.key.map(Node::span).into_iter().chain(member.value.scalar_spans());
        let mut comments = Vec::new();
        let mut from = range.start;
        for scalar in scalars.chain(std::iter::once(range.end..range.end)) {
            let gap = self.0.get(from..scalar.start).unwrap_or_default();
            comments.extend(gap.split(BREAKS).filter_map(|line| line.find('#').map(|at| &line[at..])));
            from = scalar.end;
        }
        comments
    }
}
