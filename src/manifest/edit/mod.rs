//! Turns the engine's edits into the smallest changes of text, and proves the result before anyone sees it.
//!
//! The edits are first applied to the document's value. Text is changed only where that differs from what is written,
//! and the new text must then parse to exactly that value.

mod block;
mod flow;
mod plan;
mod style;
mod text;

use std::collections::HashSet;
use std::ops::Range;

use serde_json::Value;

use super::parse::parse;
use super::tree::tokens;
use super::{Manifest, Resource, map_all};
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
}

impl Unsafe {
    pub fn offset(self) -> usize {
        let (Self::SharedAnchor { offset } | Self::Layout { offset }) = self;
        offset
    }
}

/// The edits for one object, in the order to apply them. Their pointers start at `base`.
pub struct Change<'a> {
    pub resource: &'a Resource<'a>,
    pub base: &'a str,
    pub edits: Vec<&'a Edit>,
}

/// Makes all of `changes`, which are in the file's order, or none.
pub fn edit(manifest: &Manifest, changes: &[Change<'_>]) -> Result<Edited, Unsafe> {
    let by_document: Vec<_> = changes.chunk_by(|a, b| a.resource.document == b.resource.document).collect();
    let proven = map_all(&by_document, |changes| edit_document(manifest, changes));
    let splices: Vec<_> = proven.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect();
    let edited = splice(manifest.text(), 0..manifest.text().len(), &splices).map(Manifest::parse);
    // Each document is right by itself, so all are if the file still falls into the same ones.
    let readable =
        |manifest: &Manifest| Vec::from_iter(manifest.documents.iter().map(|document| document.tree.is_ok()));
    let edited = edited.filter(|edited| readable(edited) == readable(manifest));
    Ok(Edited { manifest: edited.ok_or(Unsafe::Layout { offset: 0 })?, splices })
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

fn edit_document(manifest: &Manifest, changes: &[Change<'_>]) -> Result<Vec<Splice>, Unsafe> {
    let first = changes[0].resource;
    let layout = Unsafe::Layout { offset: first.node.span().start };
    let root = manifest.root(first.document).ok_or(layout)?;
    let mut value = root.to_value();
    let mut removed = HashSet::new();
    for Change { resource, base, edits } in changes {
        let base = format!("{}{base}", resource.pointer);
        for edit in edits {
            value.pointer_mut(&base).and_then(|template| apply(template, edit)).ok_or(layout)?;
            if let Edit::Remove { pointer } = edit {
                removed.insert(format!("{base}{pointer}"));
            }
        }
    }
    let plan = plan::Plan::new(root, &value, &removed);
    let doubt = plan.anchor.map_or(layout, |offset| Unsafe::SharedAnchor { offset });
    let splices = plan.into_splices();
    let text = splice(manifest.text(), manifest.documents[first.document].range.clone(), &splices);
    let text = text.ok_or(doubt)?;
    let proven = parse(&text, 0..text.len()).is_ok_and(|new| new.root(&text).is_some_and(|root| root.equals(&value)));
    proven.then_some(splices).ok_or(doubt)
}

fn apply(template: &mut Value, edit: &Edit) -> Option<()> {
    let (Edit::Set { pointer, .. } | Edit::Append { pointer, .. } | Edit::Remove { pointer }) = edit;
    let parent = template.pointer_mut(pointer.rsplit_once('/')?.0)?;
    let key = tokens(pointer).last()?;
    let index = |items: &[Value]| key.parse().ok().filter(|&index: &usize| index < items.len());
    match (edit, parent) {
        (Edit::Set { value, .. }, Value::Object(map)) => drop(map.insert(key.into_owned(), value.clone())),
        (Edit::Set { value, .. }, Value::Array(items)) => {
            let index = index(items)?;
            items[index] = value.clone();
        }
        (Edit::Append { value, .. }, parent) => parent.get_mut(&*key)?.as_array_mut()?.push(value.clone()),
        (Edit::Remove { .. }, Value::Object(map)) => drop(map.shift_remove(&*key)),
        (Edit::Remove { .. }, Value::Array(items)) => drop(items.remove(index(items)?)),
        _ => return None,
    }
    Some(())
}

#[cfg(test)]
mod tests;
