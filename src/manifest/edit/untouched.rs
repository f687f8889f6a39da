//! Finds the entries that no splice touches. They are most of a document, and the proof need not parse them again.

use super::Splice;
use super::text::Text;
use crate::manifest::gap::{Gap, Member};
use crate::manifest::tree::{Node, Shape};

/// The gaps in the new text of the document that started at `start`. The splices are in order.
pub fn gaps<'a>(root: Node<'a>, start: usize, splices: &[Splice]) -> Vec<Gap<'a>> {
    let mut search = Search { splices, distance: -(start as isize), gaps: Vec::new() };
    // Otherwise one entry may bear on another: on its value, on whether it counts, or in a JSON Patch on its privacy.
    if root.is_map() && !root.tree.is_linked && root.tree.repeats.is_empty() {
        search.visit(root);
    }
    search.gaps
}

struct Search<'a, 's> {
    /// Those that lie ahead.
    splices: &'s [Splice],
    /// How far the text has moved, by those that lie behind.
    distance: isize,
    gaps: Vec<Gap<'a>>,
}

impl<'a> Search<'a, '_> {
    fn visit(&mut self, node: Node<'a>) {
        node.items().for_each(|item| self.visit(item));
        if node.shape() != (Shape::Map { flow: false }) {
            return;
        }
        let mut entries = node.entries().peekable();
        while let Some((key, value)) = entries.next() {
            match entries.peek().and_then(|&(next, _)| self.gap(key, next)) {
                Some(gap) => self.gaps.push(gap),
                None => self.visit(value),
            }
        }
    }

    /// The lines from this key's to the next key's.
    fn gap(&mut self, key: Node<'a>, next: Node<'a>) -> Option<Gap<'a>> {
        let text = Text(key.text);
        let lead = text.lead(key.span().start).filter(|lead| lead.bytes().all(|byte| byte == b' '))?;
        if text.lead(next.span().start) != Some(lead) {
            return None;
        }
        let (start, end) = (key.span().start - lead.len(), next.span().start - lead.len());
        while let Some(passed) = self.splices.first().filter(|splice| splice.range.end < start) {
            self.distance += passed.text.len() as isize - passed.range.len() as isize;
            self.splices = &self.splices[1..];
        }
        if self.splices.first().is_some_and(|splice| splice.range.start <= next.span().end) {
            return None;
        }
        let Self { distance, .. } = *self;
        let range = start.checked_add_signed(distance)?..end.checked_add_signed(distance)?;
        let at = range.start + lead.len();
        Some(Gap { range, at, member: Member::Entry, tree: key.tree, slots: key.id..next.id, distance })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use proptest::test_runner::RngSeed;

    use super::super::splice;
    use super::*;
    use crate::manifest::gap::parse_around;
    use crate::manifest::parse::parse;

    const ENTRIES: [&str; 15] = [
        "a: 1",
        "b:",
        "c: |\n  é\n\n  # text",
        "d: >+\n",
        "e: one\n  two",
        "'f': \"x\\n\n  y\" # note\n# more",
        "g:\n- 1\n-\n- p: 1\n  q: 2\n  r: 3",
        "h: [1,\n  {i: 2}]",
        "? j\n: 1",
        "?\n  k\n: 1",
        "!!str l: !!int '1'",
        "value:\n  m: 1\n  n: 2",
        "data: x",
        "o: &o 1\np: *o",
        "<<:\n  a: 2\n  z: 3",
    ];
    /// Among them, all that a faulty splice might open, close or indent.
    const TEXTS: [&str; 22] = [
        "", " ", "\t", "\n", "\r", "\n  ", "\"", "'", "{", "[", "]", "|", "#", ":", "? ", "- ", "&x ", "é", "\n...\n",
        "\nw: 1", "\nw:\n", "\na: |",
    ];

    fn document() -> impl Strategy<Value = String> {
        let map = || proptest::sample::subsequence(&ENTRIES[..], 1..5).prop_shuffle().prop_map(|it| it.join("\n"));
        (map(), map(), map(), select(&["\n", "\r\n"][..])).prop_map(|(above, inner, below, end)| {
            format!("{above}\nspec:\n  {}\ns:\n  {}\n", inner.replace('\n', "\n  "), below.replace('\n', "\n  "))
                .replace('\n', end)
        })
    }

    #[test]
    fn leaves_only_the_way_to_a_change_to_be_parsed() {
        let text = "a: 1\nspec:\n  b:\n  - 2\n  c: 3\n  d: 4\n";
        let (tree, at) = (parse(text, 0..text.len()).unwrap(), text.find('4').unwrap());
        let splices = [Splice { range: at..at + 1, text: "five".into() }];
        let gaps = gaps(tree.root(text).unwrap(), 0, &splices);
        let new = text.replace('4', "five");
        let hidden: Vec<_> = gaps.iter().map(|gap| &new[gap.range.clone()]).collect();
        assert_eq!(hidden, ["a: 1\n", "  b:\n  - 2\n", "  c: 3\n"]);
        assert!(parse_around(&new, 0..new.len(), &gaps).is_some());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), cases: 2000, failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_splices_give_the_tree_of_a_whole_parse_or_none(
            text in document(),
            changes in prop::collection::vec((any::<Index>(), 0..6usize, select(&TEXTS[..])), 1..4),
        ) {
            let Ok(tree) = parse(&text, 0..text.len()) else { return Ok(()) };
            let mut splices: Vec<_> = changes.into_iter().map(|(at, length, new)| {
                let start = at.index(text.len());
                Splice { range: start..start + length.saturating_sub(2), text: new.into() }
            }).collect();
            splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
            let Some(new) = splice(&text, 0..text.len(), &splices) else { return Ok(()) };
            if let Some(short) = parse_around(&new, 0..new.len(), &gaps(tree.root(&text).unwrap(), 0, &splices)) {
                let whole = parse(&new, 0..new.len()).ok().map(|whole| whole.described(&new));
                prop_assert_eq!(Some(short.described(&new)), whole, "{}", new);
            }
        }
    }
}
