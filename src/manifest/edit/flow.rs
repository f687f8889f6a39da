//! Drops from, and adds to, maps and lists in brackets: JSON, and YAML's flow style.

use serde_json::Value;

use super::plan::{Member, Plan, Rework};

impl<'a> Plan<'a> {
    pub(super) fn rework_flow(&mut self, rework: &Rework<'a, '_>, goal: &Value) {
        let Rework { members, additions, .. } = rework;
        let Some(&last) = members.last() else { return self.fill(rework, goal) };
        let text = self.text;
        let comma = |member: Member<'_>| text.punctuation(member.span().end, ',');
        let end = |member: Member<'_>| comma(member).map_or(member.span().end, |comma| comma + 1);
        let last_kept = members.iter().rposition(|member| member.keep);

        for (index, &member) in members.iter().enumerate().filter(|(_, member)| !member.keep) {
            let (start, end) = (member.span().start, end(member));
            let indent = text.indent(start);
            if text.starts_line(start) && text.ends_line(end) {
                let range = text.previous_line_end(start)..text.next_break(end);
                self.splice(range.clone(), self.style.lines(indent, text.comments(member, range)));
                continue;
            }
            // It shares a line, so one of the gaps beside it goes too: never the one at a bracket.
            let inner = last_kept.is_none_or(|kept| index < kept) && index + 1 < members.len() && !text.ends_line(end);
            let range = match last_kept {
                _ if inner => start..text.after_blanks(end),
                Some(kept) if kept < index => text.before_blanks(start)..end,
                _ => start..end,
            };
            let comments = text.comments(member, range.clone());
            let kept = comments.iter().map(|comment| format!(" {comment}{}{indent} ", self.style.line_end));
            self.splice(range, kept.collect::<String>());
        }

        let trailing_comma = comma(last).is_some();
        match last_kept.map(|kept| (members[kept].span().end, comma(members[kept]))) {
            Some((end, None)) if !additions.is_empty() => self.splice(end..end, ","),
            Some((_, Some(comma))) if additions.is_empty() && !trailing_comma => self.splice(comma..comma + 1, ""),
            _ => {}
        }
        if additions.is_empty() {
            return;
        }

        let own_lines = text.starts_line(last.span().start);
        let indent = text.indent(last.span().start);
        let gap = if own_lines { self.style.lines(indent, [""]) } else { self.style.space.to_owned() };
        let new: Vec<_> =
            additions.iter().map(|&new| self.style.flow_member(new, own_lines.then_some(indent))).collect();
        let lead = if own_lines || last_kept.is_some() { &gap } else { "" };
        let new = format!("{lead}{}{}", new.join(&format!(",{gap}")), if trailing_comma { "," } else { "" });
        let at = if own_lines && text.ends_line(end(last)) { text.next_break(end(last)) } else { end(last) };
        self.splice(at..at, new);
    }

    /// Adds to brackets that have no members of their own. They may hold a comment or a merge key.
    fn fill(&mut self, Rework { node, block_key, additions, .. }: &Rework<'a, '_>, goal: &Value) {
        let span = node.span();
        let inside = self.text.0.get(span.start + 1..span.end.saturating_sub(1)).unwrap_or_default();
        match block_key {
            Some(key) if inside.trim().is_empty() => self.open_block(*key, *node, goal),
            None if inside.trim().is_empty() => {
                self.splice(span.clone(), self.style.in_place_of(*node, goal, self.text.indent(span.start)));
            }
            _ => {
                let new: Vec<_> = additions.iter().map(|&new| self.style.flow_member(new, None)).collect();
                let more = if node.entries().len() > 0 { ", " } else { "" };
                self.splice(span.start + 1..span.start + 1, new.join(", ") + more);
            }
        }
    }
}
