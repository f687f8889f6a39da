//! Turns the engine's edits into the smallest changes of text, and proves the result before anyone sees it.
//!
//! The edits are first applied to the object's value. Text is changed only where that differs from what is written,
//! and the new text must then parse to exactly that value.

mod block;
mod flow;
mod plan;
mod style;
mod text;
mod untouched;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use serde_json::Value;

use self::plan::Plan;
use self::style::Style;
use super::document::Document;
use super::{Manifest, Node, Resource, map_all, map_owned};
use crate::engine::Edit;

/// One change of text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Splice {
    pub range: Range<usize>,
    pub text: String,
}

/// A manifest after its edits, and the changes that led there, in order.
#[derive(Debug)]
pub struct Edited {
    pub manifest: Manifest,
    pub splices: Vec<Splice>,
}

/// Why a file has to be left as it is.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Unsafe {
    #[error(
        "the fix goes through an anchor, and would also change what shares it; write that part out, or fix it by hand"
    )]
    SharedAnchor { offset: usize },
    #[error("the fix cannot be written into this document's layout without changing more; fix it by hand")]
    Layout { offset: usize },
    #[error("these bytes are not UTF-8, and would be lost; save the file as UTF-8")]
    Garbled { offset: usize },
}

impl Unsafe {
    pub fn offset(self) -> usize {
        let (Self::SharedAnchor { offset } | Self::Layout { offset } | Self::Garbled { offset }) = self;
        offset
    }
}

/// The edits for one Pod of an object, in the order to apply them. Their pointers start at `base`.
pub struct Revision<'a> {
    pub resource: &'a Resource<'a>,
    pub base: &'a str,
    pub edits: Vec<&'a Edit>,
}

/// The value that an object has after its revisions. `None` if an edit has no place in it.
pub fn revised(resource: &Resource<'_>, revisions: &[Revision<'_>]) -> Option<Value> {
    let operations =
        revisions.iter().flat_map(|revision| revision.edits.iter().map(|edit| edit.operation(revision.base)));
    let mut value = resource.node.to_value();
    json_patch::patch_unsafe(&mut value, &operations.collect::<Result<Vec<_>, _>>().ok()?).ok()?;
    Some(value)
}

/// Makes all of `revisions`, which are in the file's order, or none.
pub fn edit(manifest: &Manifest, revisions: &[Revision<'_>]) -> Result<Edited, Unsafe> {
    let by_document: Vec<_> = revisions.chunk_by(|a, b| a.resource.document == b.resource.document).collect();
    let proven = map_all(&by_document, |revisions| edit_document(manifest, revisions));
    let mut changed = by_document.iter().map(|revisions| revisions[0].resource.document).zip(proven).peekable();

    // The proofs have parsed the documents that changed, so the new text need not be parsed again.
    let (mut splices, mut placed) = (Vec::new(), Vec::with_capacity(manifest.documents.len()));
    let mut growth = 0;
    for (index, old) in manifest.documents.iter().enumerate() {
        let start = old.range.start.wrapping_add_signed(growth);
        let mut new = None;
        if let Some((_, proven)) = changed.next_if(|(changed, _)| *changed == index) {
            let (document, own) = proven?;
            growth += document.range.len() as isize - old.range.len() as isize;
            splices.extend(own);
            new = Some(document);
        }
        placed.push((old, new, start));
    }
    let text = splice(manifest.text(), 0..manifest.text().len(), &splices).ok_or(Unsafe::Layout { offset: 0 })?;
    let documents = map_owned(placed, |(old, new, start)| new.unwrap_or_else(|| old.clone()).moved_to(start));
    Ok(Edited { manifest: Manifest::of_documents(text, documents), splices })
}

/// That part of `old` after the splices, unless they overlap.
fn splice(old: &str, part: Range<usize>, splices: &[Splice]) -> Option<String> {
    let mut text = String::with_capacity(part.len() + splices.iter().map(|splice| splice.text.len()).sum::<usize>());
    let mut done = part.start;
    for splice in splices {
        text.extend([old.get(done..splice.range.start)?, &splice.text]);
        done = splice.range.end;
    }
    Some(text + old.get(done..part.end)?)
}

/// What an object is to become.
enum Goal<'a> {
    Value(Value),
    /// For an item of a List. The values of all items at once would take twenty times the room of their text.
    After(&'a [Revision<'a>]),
}

impl Goal<'_> {
    fn is_reached_by(&self, node: Node<'_>) -> bool {
        match self {
            Self::Value(value) => node.equals(value),
            Self::After(revisions) => {
                revised(revisions[0].resource, revisions).is_some_and(|value| node.equals(&value))
            }
        }
    }
}

/// The document as it becomes, at the start of a text of its own, and the splices that make it so.
fn edit_document(manifest: &Manifest, revisions: &[Revision<'_>]) -> Result<(Document, Vec<Splice>), Unsafe> {
    let first = revisions[0].resource;
    let layout = Unsafe::Layout { offset: first.node.span().start };
    let root = manifest.root(first.document).ok_or(layout)?;
    let style = Style::of(root);
    let by_object: Vec<_> = revisions.chunk_by(|a, b| a.resource.pointer == b.resource.pointer).collect();
    let plans = map_all(&by_object, |revisions| {
        let resource = revisions[0].resource;
        let value = revised(resource, revisions)?;
        let removed = removed(revisions);
        let Plan { splices, anchor, .. } = Plan::new(resource.node, &value, &removed, &style);
        let goal = if by_object.len() == 1 { Goal::Value(value) } else { Goal::After(revisions) };
        Some((resource.pointer.as_str(), goal, splices, anchor))
    });

    let (mut goals, mut splices, mut anchor) = (HashMap::new(), Vec::new(), None);
    for plan in plans {
        let (pointer, goal, own_splices, own_anchor) = plan.ok_or(layout)?;
        goals.insert(pointer, goal);
        splices.extend(own_splices);
        anchor = anchor.or(own_anchor);
    }
    if anchor.is_some() {
        // All that share an anchor may ask for the same change to it, which is then made once.
        let mut seen = HashSet::new();
        splices.retain(|splice| seen.insert(splice.clone()));
    }
    // The sort is stable: at one place, what a child adds comes before what its parent adds.
    splices.sort_by_key(|splice| (splice.range.start, splice.range.end));

    let doubt = anchor.map_or(layout, |offset| Unsafe::SharedAnchor { offset });
    let range = &manifest.documents[first.document].range;
    let text = splice(manifest.text(), range.clone(), &splices).ok_or(doubt)?;
    let mut new = Manifest::parse_knowing(text, &untouched::gaps(root, range.start, &splices));
    if new.documents.len() != 1 || !new.root(0).is_some_and(|new| has_become(root, new, "", &goals)) {
        return Err(doubt);
    }
    let range = 0..new.text().len();
    Ok((Document { range, ..new.documents.pop().ok_or(doubt)? }, splices))
}

fn removed(revisions: &[Revision<'_>]) -> HashSet<String> {
    let mut pointers = HashSet::new();
    for Revision { base, edits, .. } in revisions {
        let removals = edits.iter().filter(|edit| matches!(edit, Edit::Remove { .. }));
        pointers.extend(removals.map(|edit| [base, edit.pointer()].concat()));
    }
    pointers
}

/// Whether `new` is `old`, but for the objects that have a goal: the whole, or items of a List, by their pointers.
fn has_become(old: Node<'_>, new: Node<'_>, pointer: &str, goals: &HashMap<&str, Goal<'_>>) -> bool {
    if let Some(goal) = goals.get(pointer) {
        return goal.is_reached_by(new);
    }
    if !old.get("items").is_some_and(Node::is_list) {
        return old.is_same_as(new);
    }
    let has_entry = |(key, old): (Node<'_>, Node<'_>)| match new.get(key.chars()) {
        Some(new) if key.chars() == "items" => {
            let items: Vec<_> = old.items().zip(new.items()).enumerate().collect();
            let has_item = |&(index, (old, new)): &_| has_become(old, new, &format!("{pointer}/items/{index}"), goals);
            old.items().len() == new.items().len() && !map_all(&items, has_item).contains(&false)
        }
        Some(new) => old.is_same_as(new),
        None => false,
    };
    old.entries().len() == new.entries().len() && old.entries().all(has_entry)
}

#[cfg(test)]
mod tests;
