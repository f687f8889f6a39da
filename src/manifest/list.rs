//! Parses the items of a large List on all cores. `kubectl get -A -o yaml` makes one document of a whole cluster.
//!
//! Where the items start is a guess, which parsing confirms. If it is wrong, or any item has an anchor or a fault,
//! the document is parsed in one piece like any other.

use std::ops::Range;

use super::gap::{Gap, Member, parse_around, parse_knowing};
use super::split::Piece;
use super::tree::Tree;
use super::{map_all, map_owned};

/// How many bytes of text are worth starting threads for.
pub const LARGE: usize = 256 << 10;

pub fn parse_large_list(file: &str, Piece { range, json_items, .. }: &Piece, known: &[Gap<'_>]) -> Option<Tree> {
    if range.len() < LARGE {
        return None;
    }
    let text = &file[range.clone()];
    let (items, dash) = if json_items.is_empty() { yaml_items(text)? } else { (json_items.clone(), 0) };
    let items: Vec<_> = items.into_iter().map(|item| range.start + item.start..range.start + item.end).collect();
    // The first and the last stay with the List, which then is a whole document without the others.
    let [_, inner @ .., _] = &items[..] else { return None };
    let trees = map_all(inner, |item| {
        let tree = parse_knowing(file, item.clone(), known).ok()?;
        let single = dash == 0 || tree.root(file)?.items().len() == 1;
        (single && !tree.is_linked && tree.unread.is_none()).then_some(tree)
    });
    let trees: Vec<_> = trees.into_iter().collect::<Option<_>>()?;
    let mut gaps = Vec::with_capacity(trees.len());
    for ((item, next), tree) in inner.iter().zip(&items[2..]).zip(&trees) {
        // With its dash, an item was parsed as a list of one.
        let slots = u32::from(dash > 0)..tree.slots.len() as u32;
        let (range, at) = (item.start..next.start, item.start + dash);
        gaps.push(Gap { range, at, member: Member::Item, tree, slots, distance: 0 });
    }
    let mut whole = parse_around(file, range.clone(), &gaps)?;
    whole.repeats.extend(trees.iter().flat_map(|tree| tree.repeats.iter().cloned()));
    whole.repeats.sort_by_key(|repeat| repeat.again.start);
    map_owned(trees, drop);
    Some(whole)
}

/// Each item from the start of its line, and how far into that line its first key is.
fn yaml_items(text: &str) -> Option<(Vec<Range<usize>>, usize)> {
    let key = text.find("\nitems:")? + 1;
    let mut lines = memchr::memchr_iter(b'\n', &text.as_bytes()[key..]).map(|at| key + at + 1).peekable();
    let first = &text[*lines.peek()?..];
    let column = first.len() - first.trim_start_matches(' ').len();
    let lead = first.get(..column + 2)?;
    if !lead.ends_with("- ") {
        return None;
    }
    let mut starts = Vec::new();
    for start in lines {
        let head = &text.as_bytes()[start..];
        match head.iter().take(column + 1).find(|&&byte| byte != b' ') {
            None | Some(b'#' | b'\r' | b'\n') => {}
            Some(_) if head.starts_with(lead.as_bytes()) => starts.push(start),
            Some(_) => break,
        }
    }
    let ends = starts.iter().skip(1).copied().chain([text.len()]);
    Some((starts.iter().zip(ends).map(|(&start, end)| start..end).collect(), lead.len()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::manifest::parse::parse;
    use crate::manifest::split::split;

    #[test]
    fn gives_the_tree_of_one_pass_or_none() {
        let padding = "x".repeat(LARGE / 40);
        let list = |item: &str| format!("kind: List\nitems:\n{}z: [1]\n", item.repeat(41));
        let json = json!({"a": 1, "items": vec![json!({"value": "é\n", "p": [padding]}); 41], "z": {}});
        let parallel = [
            list(&format!("- value: \"\\n\"\n# note\n\n  p: |\n    {padding}\n")),
            list(&format!("  - a:\n    - {padding}\r\n    b:\n")),
            list(&format!("- a: 1\n  a: {padding}\n")),
            format!("{json}"),
            format!("{json:#}"),
        ];
        for text in parallel {
            let tree = parse_large_list(&text, &split(&text)[0], &[]).unwrap();
            assert!(tree.described(&text) == parse(&text, 0..text.len()).unwrap().described(&text));
        }
        for item in [format!("- a: &a {padding}\n"), format!("- a: \"{padding}\n- b\"\n")] {
            assert!(parse_large_list(&list(&item), &split(&list(&item))[0], &[]).is_none());
        }
    }
}
