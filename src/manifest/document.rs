//! A file's text, its documents, and the Kubernetes objects in them.

use std::ops::Range;
use std::sync::OnceLock;

use serde_json::Value;

use super::fault::{Cause, Fault};
use super::gap::{Gap, parse_knowing};
use super::lines::{Lines, Position};
use super::list::{LARGE, parse_large_list};
use super::map_all;
use super::parse::parse;
use super::split::split;
use super::tree::{Node, Repeat, Tree};
use crate::engine::api_group;

/// The text of one file, parsed.
#[derive(Debug)]
pub struct Manifest {
    text: String,
    pub(super) documents: Vec<Document>,
    lines: OnceLock<Lines>,
}

#[derive(Clone, Debug)]
pub(super) struct Document {
    pub range: Range<usize>,
    pub tree: Result<Tree, Fault>,
}

impl Document {
    /// Text that is not parsed, and so is never quoted.
    pub fn hidden(range: Range<usize>) -> Self {
        Self { tree: Err(Fault { offset: range.start, cause: Cause::Unread }), range }
    }

    /// The same document, for a text in which it starts at `start`.
    pub fn moved_to(mut self, start: usize) -> Self {
        let distance = start as isize - self.range.start as isize;
        match &mut self.tree {
            Ok(tree) => tree.shift(distance),
            Err(fault) => fault.offset = fault.offset.wrapping_add_signed(distance),
        }
        Self { range: start..start + self.range.len(), tree: self.tree }
    }
}

/// A Kubernetes object: a whole document, or an item of a List.
#[derive(Clone)]
pub struct Resource<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    pub node: Node<'a>,
    pub(super) document: usize,
    /// Where it is in its document.
    pub(super) pointer: String,
}

impl<'a> Resource<'a> {
    pub fn name(&self) -> &'a str {
        self.metadata("name").or_else(|| self.metadata("generateName")).unwrap_or_default()
    }

    pub fn namespace(&self) -> Option<&'a str> {
        self.metadata("namespace")
    }

    /// Empty for the core group.
    pub fn group(&self) -> &'a str {
        api_group(self.api_version)
    }

    /// The keys that are written more than once in one of its maps.
    pub fn repeats(&self) -> &'a [Repeat] {
        let (repeats, span) = (&self.node.tree.repeats, self.node.span());
        let before = |offset| repeats.partition_point(|repeat| repeat.again.start < offset);
        &repeats[before(span.start)..before(span.end)]
    }

    /// The value that the repeat of its key takes the place of.
    pub fn dropped_by(&self, repeat: &Repeat) -> Node<'a> {
        let after_key = self.node.tree.slots.partition_point(|slot| slot.start as usize <= repeat.first);
        Node { id: after_key as u32, ..self.node }
    }

    fn metadata(&self, field: &str) -> Option<&'a str> {
        self.node.get("metadata")?.str(field)
    }
}

impl Manifest {
    /// Offsets are kept in 32 bits, which [`super::file::MAX_FILE_BYTES`] leaves room for.
    pub fn parse(text: String) -> Self {
        Self::parse_knowing(text, &[])
    }

    pub(super) fn parse_knowing(text: String, known: &[Gap<'_>]) -> Self {
        // Both are passes that only one core can make. A small file may never need its lines.
        let (pieces, lines) = match text.len() {
            ..LARGE => (split(&text), OnceLock::new()),
            _ => rayon::join(|| split(&text), || Lines::new(&text).into()),
        };
        let documents = map_all(&pieces, |piece| Document {
            range: piece.range.clone(),
            tree: match &piece.fault {
                Some(fault) => Err(fault.clone()),
                None => parse_large_list(&text, piece, known)
                    .map_or_else(|| parse_knowing(&text, piece.range.clone(), known), Ok),
            },
        });
        Self { text, documents, lines }
    }

    pub(super) fn of_documents(text: String, documents: Vec<Document>) -> Self {
        Self { text, documents, lines: OnceLock::new() }
    }

    /// The same text, with the YAML that one of its strings holds as its only document that can be read.
    pub(super) fn within(&self, string: Node<'_>) -> Self {
        let span = string.span();
        let range = match self.text[span.clone()].as_bytes() {
            [b'"', .., b'"'] | [b'\'', .., b'\''] => span.start + 1..span.end - 1,
            // The first line's indentation counts too.
            _ => self.text[..span.start].trim_end_matches(' ').len()..span.end,
        };
        let (before, after) = (Document::hidden(0..range.start), Document::hidden(range.end..self.text.len()));
        let document = Document { tree: parse(&self.text, range.clone()), range };
        Self::of_documents(self.text.clone(), vec![before, document, after])
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn lines(&self) -> &Lines {
        self.lines.get_or_init(|| Lines::new(&self.text))
    }

    /// A line by its index, with its line end.
    pub fn line(&self, index: usize) -> &str {
        &self.text[self.lines().range(&self.text, index)]
    }

    pub fn position(&self, offset: usize) -> Position {
        self.lines().position(&self.text, offset)
    }

    pub(super) fn root(&self, document: usize) -> Option<Node<'_>> {
        self.documents.get(document)?.tree.as_ref().ok()?.root(&self.text)
    }

    /// The objects, in order. A document with no `apiVersion` and `kind` is not for Kubernetes.
    pub fn resources(&self) -> Vec<Resource<'_>> {
        let mut found = Vec::new();
        for resource in self.documents_as_resources() {
            if !resource.api_version.is_empty() && !resource.kind.is_empty() {
                unpack(resource, &mut found);
            }
        }
        found
    }

    /// Each document as it stands, whatever it holds. A patch need not have a kind, or be a map.
    pub(super) fn documents_as_resources(&self) -> impl Iterator<Item = Resource<'_>> {
        (0..self.documents.len()).filter_map(|document| {
            let node = self.root(document)?;
            let [api_version, kind] = ["apiVersion", "kind"].map(|field| node.str(field).unwrap_or_default());
            Some(Resource { api_version, kind, node, document, pointer: String::new() })
        })
    }

    /// The value of each document that has one.
    pub fn roots(&self) -> impl Iterator<Item = Node<'_>> {
        (0..self.documents.len()).filter_map(|document| self.root(document))
    }

    /// Each document's value, for a file of our own. There, nothing that was written may be dropped in silence.
    pub fn values(&self) -> Result<Vec<Value>, Fault> {
        let value = |document: &Document| {
            let tree = document.tree.as_ref().map_err(Fault::clone)?;
            match (tree.repeats.first(), tree.unread) {
                (Some(repeat), _) => Err(Fault { offset: repeat.again.start, cause: Cause::Duplicate }),
                (_, Some(offset)) => Err(Fault { offset, cause: Cause::Unread }),
                _ => Ok(tree.root(&self.text).map_or(Value::Null, Node::to_value)),
            }
        };
        self.documents.iter().map(value).collect()
    }

    /// Whether a document that cannot be read holds `word`.
    pub fn may_hide(&self, word: &str) -> bool {
        self.documents.iter().any(|document| document.tree.is_err() && self.text[document.range.clone()].contains(word))
    }

    pub(super) fn document_at(&self, offset: usize) -> Option<&Document> {
        self.documents_at(offset..offset + 1).last()
    }

    pub(super) fn documents_at(&self, window: Range<usize>) -> impl Iterator<Item = &Document> {
        let first = self.documents.partition_point(|document| document.range.end < window.start);
        self.documents[first..].iter().take_while(move |document| document.range.start < window.end)
    }
}

/// kubectl takes anything with `items` for a List. The items of a `PodList` need not say that they are Pods.
fn unpack<'a>(resource: Resource<'a>, found: &mut Vec<Resource<'a>>) {
    let Some(items) = resource.node.get("items").filter(|items| items.is_list()) else {
        return found.push(resource);
    };
    for (index, node) in items.items().enumerate() {
        let api_version = node.str("apiVersion").unwrap_or(resource.api_version);
        let kind = node.str("kind").or(resource.kind.strip_suffix("List")).unwrap_or_default();
        let pointer = format!("{}/items/{index}", resource.pointer);
        unpack(Resource { api_version, kind, node, document: resource.document, pointer }, found);
    }
}
