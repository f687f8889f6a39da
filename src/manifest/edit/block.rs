//! Drops from, and adds to, maps and lists that are laid out by indentation.
//!
//! A line is always taken or added together with the line end before it. Changes to neighbouring lines then never
//! overlap, and a file that ends without a line end stays so.

use serde_json::Value;

use super::plan::{Member, Plan, Rework};
use crate::manifest::tree::{Node, Shape};

impl<'a> Plan<'a> {
    pub(super) fn rework_block(&mut self, Rework { node, block_key, members, additions }: &Rework<'a, '_>) {
        let text = self.text;
        let start =
            |member: Member<'_>| if node.is_list() { text.dash(member.span().start) } else { member.span().start };
        let column = text.column(members.first().map_or(node.span().start, |&first| start(first)));
        let indent = " ".repeat(column);

        if additions.is_empty()
            && members.iter().all(|member| !member.keep)
            && let Some(colon) = block_key.and_then(|key| text.punctuation(key.span().end, ':'))
        {
            // A key with nothing under it would be null.
            self.splice(colon + 1..colon + 1, if node.is_list() { " []" } else { " {}" });
        }

        let mut pulled_up = 0;
        if !members.first().is_none_or(|&first| first.keep || text.starts_line(start(first))) {
            pulled_up = self.pull_up(members);
        }
        for &member in members[pulled_up..].iter().filter(|member| !member.keep) {
            let range = text.previous_line_end(start(member))..text.line_end(member.span().end);
            let comments = self.style.lines(&indent, text.comments(member, range.clone()));
            self.splice(range, comments);
        }

        if !additions.is_empty() {
            // Comments under the last member stay with it. Those in line with a dash may be about the parent's next key.
            let end = text.past_comments(text.line_end(node.span().end), column + usize::from(node.is_list()));
            let like_flow = members.last().is_some_and(|last| last.value.shape() == Shape::Map { flow: true });
            let new = additions.iter().map(|&addition| self.style.block_member(addition, column, like_flow));
            self.splice(end..end, new.collect::<String>());
        }
    }

    /// Drops the first entries of `- key: value`, and moves the next one up to the dash. Returns how many went:
    /// none if there are comments among them, which need their lines.
    fn pull_up(&mut self, members: &[Member<'a>]) -> usize {
        let Some(kept) = members.iter().position(|member| member.keep) else { return 0 };
        let between = |pair: &[Member<'_>]| pair[0].span().start..pair[1].span().start;
        if members[..=kept].windows(2).any(|pair| !self.text.comments(pair[0], between(pair)).is_empty()) {
            return 0;
        }
        self.splice(members[0].span().start..members[kept].span().start, "");
        kept
    }

    /// Puts `goal` on lines of its own under `key`, in place of a null, `{}` or `[]`.
    pub(super) fn open_block(&mut self, key: Node<'a>, old: Node<'a>, goal: &Value) {
        let span = old.span();
        if !span.is_empty() {
            self.splice(self.text.previous_line_end(span.start)..span.end, "");
        }
        let end = self.text.next_break(span.end);
        self.splice(end..end, self.style.block_value(goal, self.text.column(key.span().start)));
    }
}
