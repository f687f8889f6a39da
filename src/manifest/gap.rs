//! Stretches of a document whose values are known already, and which the parser is therefore not shown.
//!
//! A gap is one whole member of a list or a map, and another member follows it. That one moves up into its place. If
//! the parser then finds it there, as a member of the same kind, it would have read the gap's text as before.

use std::ops::Range;

use super::Fault;
use super::builder::Builder;
use super::parse::parse;
use super::tree::{Shape, Slot, Tree};

pub struct Gap<'a> {
    pub range: Range<usize>,
    /// Where the member itself starts, past any indentation and dash.
    pub at: usize,
    pub member: Member,
    /// Its values are these slots of a tree with no anchor or merge key, whose text lies `distance` bytes earlier.
    pub tree: &'a Tree,
    pub slots: Range<u32>,
    pub distance: isize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Member {
    /// An object among the items of a List.
    Item,
    /// A key and its value, in a block map.
    Entry,
}

/// Parses the document at `range`: around the gaps if they fit, and else whole.
pub fn parse_knowing(file: &str, range: Range<usize>, gaps: &[Gap<'_>]) -> Result<Tree, Fault> {
    parse_around(file, range.clone(), gaps).map_or_else(|| parse(file, range), Ok)
}

/// Parses the document at `range`, and fills in those of the `gaps` that lie within it.
///
/// `None` if there are none, or one is out of place, or the document has a fault: it must then be parsed whole.
pub fn parse_around(file: &str, range: Range<usize>, gaps: &[Gap<'_>]) -> Option<Tree> {
    let gaps = &gaps[gaps.partition_point(|gap| gap.range.start < range.start)..];
    let gaps = &gaps[..gaps.iter().take_while(|gap| gap.range.end < range.end).count()];
    if gaps.is_empty() {
        return None;
    }
    let mut shown = String::with_capacity(range.len() - gaps.iter().map(|gap| gap.range.len()).sum::<usize>());
    let mut done = range.start;
    for gap in gaps {
        shown.push_str(file.get(done..gap.range.start)?);
        done = gap.range.end;
    }
    shown.push_str(file.get(done..range.end)?);
    Builder::new(file, range, false).around(gaps).build(&shown).ok()
}

impl Tree {
    /// Appends the values of a gap, and returns the slot of the first.
    pub(super) fn graft(&mut self, Gap { tree, slots, distance, .. }: &Gap<'_>) -> u32 {
        let first = self.slots.len() as u32;
        let (links, decoded) = (&mut self.links, &mut self.decoded);
        self.slots.extend(tree.slots[slots.start as usize..slots.end as usize].iter().map(|slot| {
            let content = slot.from as usize..slot.to as usize;
            let end = match slot.shape {
                Shape::Scalar { decoded: false, .. } => return slot.moved(*distance),
                Shape::Scalar { decoded: true, .. } => {
                    decoded.push_str(&tree.decoded[content]);
                    decoded.len() as u32
                }
                _ => {
                    links.extend(tree.links[content].iter().map(|link| link - slots.start + first));
                    links.len() as u32
                }
            };
            Slot { from: end - (slot.to - slot.from), to: end, ..slot.moved(*distance) }
        }));
        first
    }
}
