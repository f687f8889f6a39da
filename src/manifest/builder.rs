//! Builds a [`Tree`] value by value, with kubectl's answers to what YAML leaves open.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use granit_parser::ScanError;

use super::mask::PRIVATE_KEYS;
use super::scalar::Scalar;
use super::tree::{Node, Repeat, Shape, Slot, Tree};
use super::{Cause, Fault};

/// The deepest nesting, aliases followed. Everything that walks a tree may recurse this far.
pub const MAX_DEPTH: usize = 200;
/// Aliases may add this many times a document's own size, up to [`MAX_ALIAS_BYTES`].
pub const MAX_ALIAS_FACTOR: usize = 100;
pub const MAX_ALIAS_BYTES: usize = 16 << 20;

pub enum Stop {
    Syntax(ScanError),
    Fault(Fault),
}

pub fn refuse<T>(offset: usize, cause: Cause) -> Result<T, Stop> {
    Err(Stop::Fault(Fault { offset, cause }))
}

/// A collection whose end has not been seen yet.
struct Open {
    id: u32,
    anchor: usize,
    /// Where its children start in `Builder::children`.
    first_child: usize,
    /// `Builder::aliased` at its start.
    aliased: usize,
    /// How deep its children nest.
    height: usize,
}

/// A finished value that has an anchor.
#[derive(Clone)]
struct Anchored {
    slots: Range<u32>,
    /// Its size, and how deep it nests, with its own aliases followed.
    bytes: usize,
    height: usize,
}

pub struct Builder<'a> {
    file: &'a str,
    range: Range<usize>,
    tree: Tree,
    open: Vec<Open>,
    /// The children of all open collections. A map's are keys and values in turn.
    children: Vec<u32>,
    /// By the parser's anchor id.
    anchors: Vec<Option<Anchored>>,
    /// How many bytes the aliases so far stand for.
    aliased: usize,
}

impl<'a> Builder<'a> {
    pub fn new(file: &'a str, range: Range<usize>) -> Self {
        // Typical manifests have a value in every eight bytes, so that most trees never have to grow.
        let expected = range.len() / 8;
        let tree =
            Tree { slots: Vec::with_capacity(expected), links: Vec::with_capacity(expected / 2), ..Tree::default() };
        let (open, children) = (Vec::with_capacity(16), Vec::with_capacity(64));
        Self { file, range, tree, open, children, anchors: Vec::new(), aliased: 0 }
    }

    pub fn into_tree(mut self, unread: Option<usize>) -> Tree {
        self.tree.repeats.sort_by_key(|repeat| repeat.again.start);
        Tree { anchored: !self.anchors.is_empty(), unread, ..self.tree }
    }

    /// Whether the document's value is a map or a list, and has ended.
    pub fn has_whole_collection(&self) -> bool {
        self.open.is_empty() && self.node(0).scalar().is_none()
    }

    /// Whether the next value is an item of a list that lies directly in the document's value.
    pub fn expects_list_item(&self) -> bool {
        matches!(&self.open[..], [_, list] if self.node(list.id).is_list())
    }

    /// Adds values that were parsed apart: the one at slot `root` of each tree.
    pub fn graft(&mut self, trees: &[Tree], root: u32) {
        self.tree.slots.reserve(trees.iter().map(|tree| tree.slots.len()).sum());
        for tree in trees {
            self.children.push(self.tree.graft(tree, root));
        }
    }

    fn node(&self, id: u32) -> Node<'_> {
        Node { tree: &self.tree, text: self.file, id }
    }

    pub fn expects_key(&self) -> bool {
        let in_map = |open: &&Open| self.node(open.id).is_map();
        self.open.last().filter(in_map).is_some_and(|open| (self.children.len() - open.first_child).is_multiple_of(2))
    }

    fn push(&mut self, span: Range<usize>, shape: Shape, content: Range<usize>) -> u32 {
        let id = self.tree.slots.len() as u32;
        let private = self.open.last().is_some_and(|open| {
            let under_key = self.node(open.id).is_map() && !self.expects_key();
            self.tree.slots[open.id as usize].private
                || (under_key
                    && PRIVATE_KEYS.contains(&self.node(id - 1).chars())
                    && !self.is_patch_to_a_spec(id, shape))
        });
        let (start, end, from, to) = (span.start as u32, span.end as u32, content.start as u32, content.end as u32);
        self.tree.slots.push(Slot { shape, private, shared: false, start, end, from, to });
        id
    }

    /// Whether this is the map or list that an operation of a JSON Patch puts into a spec, by the `path` just before it.
    /// Its key is `value`, but it is no env value, though it may hold some.
    fn is_patch_to_a_spec(&self, id: u32, shape: Shape) -> bool {
        matches!(shape, Shape::List { .. } | Shape::Map { .. })
            && matches!(&self.open[..], [patch, _] if self.node(patch.id).is_list())
            && self.node(id - 2).chars().starts_with("/spec/")
    }

    fn finish(&mut self, id: u32, anchor: usize, aliased: usize, height: usize) {
        self.children.push(id);
        if let Some(parent) = self.open.last_mut() {
            parent.height = parent.height.max(height);
        }
        if anchor > 0 {
            let bytes = 1 + self.node(id).span().len() + aliased;
            self.anchors.resize(self.anchors.len().max(anchor + 1), None);
            self.anchors[anchor] = Some(Anchored { slots: id..self.tree.slots.len() as u32, bytes, height });
        }
    }

    /// `written` is the part of `span` between any quotes. The type of a `plain` scalar depends on its text.
    pub fn scalar(
        &mut self,
        span: Range<usize>,
        written: Range<usize>,
        value: &str,
        plain: bool,
        anchor: usize,
    ) -> Result<(), Stop> {
        let mut value = Cow::Borrowed(value);
        if plain && self.expects_key() {
            // JSON's keys are text, so kubectl sends the key `yes` as "true", and `0644` as "420".
            value = match Scalar::plain(&value) {
                Scalar::Null => return refuse(span.start, Cause::Refused("a key cannot be null")),
                Scalar::Bool(key) => key.to_string().into(),
                Scalar::Int(key) => key.to_string().into(),
                Scalar::Float(key) => key.to_string().into(),
                Scalar::Str(_) => value,
            };
        }
        let mut content = written;
        let decoded = self.file.get(content.clone()) != Some(&*value);
        if decoded {
            content = self.tree.decoded.len()..self.tree.decoded.len() + value.len();
            self.tree.decoded.push_str(&value);
        }
        let id = self.push(span, Shape::Scalar { plain, decoded }, content);
        self.finish(id, anchor, 0, 0);
        Ok(())
    }

    pub fn alias(&mut self, span: Range<usize>, anchor: usize) -> Result<(), Stop> {
        let Some(Anchored { slots, bytes, height }) = self.anchors.get(anchor).cloned().flatten() else {
            return refuse(span.start, Cause::Refused("this alias is inside its own anchor"));
        };
        self.aliased += bytes;
        if self.aliased > MAX_ALIAS_BYTES.min(MAX_ALIAS_FACTOR * self.range.len()) {
            return refuse(span.start, Cause::TooManyAliases);
        }
        self.admit(span.start, height)?;
        let id = self.push(span, Shape::Alias, slots.start as usize..0);
        let private = self.tree.slots[id as usize].private;
        for slot in &mut self.tree.slots[slots.start as usize..slots.end as usize] {
            slot.shared = true;
            slot.private |= private;
        }
        self.finish(id, 0, 0, height);
        Ok(())
    }

    /// Checks that a value which nests `height` deep may stand here.
    fn admit(&self, offset: usize, height: usize) -> Result<(), Stop> {
        if height > 0 && self.expects_key() {
            return refuse(offset, Cause::Refused("a key cannot be a map or a list"));
        }
        if self.open.len() + height > MAX_DEPTH {
            return refuse(offset, Cause::TooDeep);
        }
        Ok(())
    }

    pub fn start(&mut self, span: Range<usize>, shape: Shape, anchor: usize) -> Result<(), Stop> {
        self.admit(span.start, 1)?;
        let id = self.push(span, shape, 0..0);
        self.open.push(Open { id, anchor, first_child: self.children.len(), aliased: self.aliased, height: 0 });
        Ok(())
    }

    pub fn end(&mut self, span: Range<usize>) -> Result<(), Stop> {
        let Some(open) = self.open.pop() else { return Ok(()) };
        let shape = self.node(open.id).shape();
        let children = &self.children[open.first_child..];
        // The parser ends a block at the next token, past any comments, and starts only some lists at their dash.
        let (start, end) = match (shape, children.first().zip(children.last())) {
            (Shape::List { flow: false }, Some((&first, &last))) => {
                (self.node(first).span().start, self.node(last).span().end)
            }
            (Shape::Map { flow: false }, Some((_, &last))) => {
                (self.node(open.id).span().start, self.node(last).span().end)
            }
            _ => (self.node(open.id).span().start, span.end),
        };
        let from = self.tree.links.len();
        let keys = children.iter().copied().step_by(2);
        match shape {
            Shape::Map { .. } if self.is_ordinary(children) => self.tree.links.extend(keys),
            Shape::Map { .. } => {
                let repeats = self.repeats(keys.clone());
                self.tree.repeats.extend(repeats);
                self.tree.links.extend(self.settle(keys)?);
            }
            _ => self.tree.links.extend(children),
        }
        let slot = &mut self.tree.slots[open.id as usize];
        (slot.start, slot.end) = (start as u32, end as u32);
        (slot.from, slot.to) = (from as u32, self.tree.links.len() as u32);
        self.children.truncate(open.first_child);
        self.finish(open.id, open.anchor, self.aliased - open.aliased, open.height + 1);
        Ok(())
    }

    /// Whether a map is small and has no merge key and no key twice, as nearly all are.
    fn is_ordinary(&self, children: &[u32]) -> bool {
        let mut seen = ["<<"; 17];
        children.len() / 2 < seen.len()
            && children.iter().step_by(2).zip(1..).all(|(&key, count)| {
                seen[count] = self.node(key).chars();
                !seen[..count].contains(&seen[count])
            })
    }

    fn repeats(&self, keys: impl Iterator<Item = u32>) -> Vec<Repeat> {
        let mut seen = HashMap::new();
        let repeat = |key: Node<'_>, first| Repeat { first, again: key.span() };
        keys.map(|id| self.node(id))
            .filter_map(|key| Some(repeat(key, seen.insert(key.chars(), key.span().start)?)))
            .collect()
    }

    /// The keys in effect. kubectl lets the last one win, even a merge key over a key before it.
    fn settle(&self, written: impl Iterator<Item = u32>) -> Result<Vec<u32>, Stop> {
        let mut keys = Vec::new();
        for id in written {
            let (key, value) = (self.node(id), self.node(id + 1));
            if key.chars() != "<<" || !matches!(key.shape(), Shape::Scalar { plain: true, .. }) {
                keys.push(id);
                continue;
            }
            // In a list of maps to merge, the first one wins.
            let maps = if value.is_list() { value.items().rev().collect() } else { vec![value] };
            for map in maps {
                if !map.is_map() {
                    return refuse(key.span().start, Cause::Refused("`<<` takes a map or a list of maps"));
                }
                keys.extend(map.entries().map(|(key, _)| key.id));
            }
        }
        let mut seen = HashSet::new();
        keys.reverse();
        keys.retain(|&key| seen.insert(self.node(key).chars()));
        keys.reverse();
        Ok(keys)
    }
}
