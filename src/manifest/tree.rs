//! A parsed document: every value with its place in the text.

use std::ops::Range;

use serde_json::Value;

use super::scalar::Scalar;

/// The values of one document, in the order written. It borrows nothing, so that it can be kept beside its text.
#[derive(Clone, Debug, Default)]
pub struct Tree {
    pub(super) slots: Vec<Slot>,
    /// The items of each list, and the keys in effect in each map. A key's value is the slot after it.
    pub(super) links: Vec<u32>,
    /// The scalars that differ from what was written, by an escape or a folded line.
    pub(super) decoded: String,
    /// Whether it has an anchor or a merge key.
    pub(super) is_linked: bool,
    /// Where the scalars are that no output may show, in order.
    pub(super) private: Vec<Range<usize>>,
    /// In the order of their second places.
    pub(super) repeats: Vec<Repeat>,
    /// Where text follows the document's value, as after `...` or at a lesser indentation. kubectl doesn't read it.
    pub(super) unread: Option<usize>,
}

/// A key that is written twice in one map.
#[derive(Clone, Debug)]
pub struct Repeat {
    pub first: usize,
    pub again: Range<usize>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    pub shape: Shape,
    /// Within a Secret's data or an env value, which no output may show.
    pub private: bool,
    /// An alias stands for this value, or for one that holds it.
    pub shared: bool,
    pub start: u32,
    pub end: u32,
    /// A collection's part of `links`, a scalar's part of the text or of `decoded`, or an alias's target.
    pub from: u32,
    pub to: u32,
}

impl Slot {
    /// The same value, that many bytes further on in the file.
    pub fn moved(self, distance: isize) -> Self {
        let shift = |offset: u32| offset.wrapping_add_signed(distance as i32);
        let moved = Self { start: shift(self.start), end: shift(self.end), ..self };
        match self.shape {
            Shape::Scalar { decoded: false, .. } => Self { from: shift(self.from), to: shift(self.to), ..moved },
            _ => moved,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Shape {
    /// `plain` scalars get their type when they are read: most never are.
    Scalar {
        plain: bool,
        decoded: bool,
    },
    List {
        flow: bool,
    },
    Map {
        flow: bool,
    },
    Alias,
}

impl Tree {
    /// The document's value, or `None` if it is empty. `text` is the whole file.
    pub fn root<'a>(&'a self, text: &'a str) -> Option<Node<'a>> {
        (!self.slots.is_empty()).then_some(Node { tree: self, text, id: 0 })
    }

    /// Makes it the tree of the same text, that many bytes further on in the file.
    pub(super) fn shift(&mut self, distance: isize) {
        self.slots.iter_mut().for_each(|slot| *slot = slot.moved(distance));
        let repeats =
            self.repeats.iter_mut().flat_map(|Repeat { first, again }| [first, &mut again.start, &mut again.end]);
        let private = self.private.iter_mut().flat_map(|span| [&mut span.start, &mut span.end]);
        for offset in repeats.chain(private).chain(&mut self.unread) {
            *offset = offset.wrapping_add_signed(distance);
        }
    }

    /// Where the scalars that no output may show overlap `window`.
    pub fn private_spans(&self, window: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let first = self.private.partition_point(|span| span.end <= window.start);
        self.private[first..]
            .iter()
            .take_while(move |span| span.start < window.end)
            .map(move |span| window.start.max(span.start)..window.end.min(span.end))
            .filter(|span| !span.is_empty())
    }
}

#[cfg(test)]
impl Tree {
    /// All that it says, in a form that does not depend on how it was built.
    pub(super) fn described(&self, text: &str) -> String {
        let slots: Vec<_> = self.slots.iter().map(|slot| (slot.start, slot.end, slot.private)).collect();
        format!("{:?} {slots:?} {:?} {:?}", self.root(text).map(Node::to_value), self.repeats, self.unread)
    }
}

/// One value of a document. Aliases, merge keys and repeated keys are already settled.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub(super) tree: &'a Tree,
    pub(super) text: &'a str,
    pub(super) id: u32,
}

impl<'a> Node<'a> {
    fn at(self, id: u32) -> Self {
        Self { id, ..self }
    }

    fn slot(self) -> &'a Slot {
        &self.tree.slots[self.id as usize]
    }

    pub(super) fn is_alias(self) -> bool {
        self.slot().shape == Shape::Alias
    }

    pub(super) fn is_shared(self) -> bool {
        self.slot().shared
    }

    /// The scalar written just before this value: for the value of an entry, its key.
    pub(super) fn key_before(self) -> Option<&'a str> {
        self.id.checked_sub(1).map(|id| self.at(id).chars())
    }

    /// The anchored value if this is an alias, else this value.
    pub(super) fn target(self) -> Self {
        if self.is_alias() { self.at(self.slot().from) } else { self }
    }

    pub(super) fn shape(self) -> Shape {
        self.target().slot().shape
    }

    /// The bytes of the file that this value takes, without its anchor or tag.
    pub fn span(self) -> Range<usize> {
        self.slot().start as usize..self.slot().end as usize
    }

    /// The scalars that are written within this value, keys included.
    pub(super) fn scalar_spans(self) -> impl Iterator<Item = Range<usize>> {
        let within = self.tree.slots[self.id as usize..].iter().take_while(move |slot| slot.start < self.slot().end);
        within
            .filter(|slot| matches!(slot.shape, Shape::Scalar { .. }))
            .map(|slot| slot.start as usize..slot.end as usize)
    }

    /// A scalar's characters, whatever its type.
    pub(super) fn chars(self) -> &'a str {
        let slot = self.target().slot();
        let Shape::Scalar { decoded, .. } = slot.shape else { return "" };
        &(if decoded { &self.tree.decoded } else { self.text })[slot.from as usize..slot.to as usize]
    }

    pub fn scalar(self) -> Option<Scalar<'a>> {
        match self.shape() {
            Shape::Scalar { plain: true, .. } => Some(Scalar::plain(self.chars())),
            Shape::Scalar { plain: false, .. } => Some(Scalar::Str(self.chars())),
            _ => None,
        }
    }

    pub fn as_str(self) -> Option<&'a str> {
        match self.scalar()? {
            Scalar::Str(text) => Some(text),
            _ => None,
        }
    }

    pub fn is_list(self) -> bool {
        matches!(self.shape(), Shape::List { .. })
    }

    pub fn is_map(self) -> bool {
        matches!(self.shape(), Shape::Map { .. })
    }

    fn links(self, wanted: bool) -> &'a [u32] {
        let slot = self.target().slot();
        if wanted { &self.tree.links[slot.from as usize..slot.to as usize] } else { &[] }
    }

    /// A list's items; none for any other value.
    pub fn items(self) -> impl ExactSizeIterator<Item = Self> + DoubleEndedIterator {
        self.links(self.is_list()).iter().map(move |&id| self.at(id))
    }

    pub(super) fn item(self, index: usize) -> Option<Self> {
        self.links(self.is_list()).get(index).map(|&id| self.at(id))
    }

    /// A map's keys and values; none for any other value.
    pub fn entries(self) -> impl ExactSizeIterator<Item = (Self, Self)> + DoubleEndedIterator {
        self.links(self.is_map()).iter().map(move |&id| (self.at(id), self.at(id + 1)))
    }

    pub fn get(self, name: &str) -> Option<Self> {
        self.entries().find(|(key, _)| key.chars() == name).map(|(_, value)| value)
    }

    /// The text under `name`, if it is there and is not empty.
    pub fn str(self, name: &str) -> Option<&'a str> {
        self.get(name)?.as_str().filter(|text| !text.is_empty())
    }

    pub fn to_value(self) -> Value {
        match self.scalar() {
            Some(Scalar::Null) => Value::Null,
            Some(Scalar::Bool(value)) => value.into(),
            Some(Scalar::Int(value)) => value.into(),
            Some(Scalar::Float(value)) => value.into(),
            Some(Scalar::Str(value)) => value.into(),
            None if self.is_list() => self.items().map(Self::to_value).collect(),
            None => self.entries().map(|(key, value)| (key.chars(), value.to_value())).collect(),
        }
    }

    /// Whether both have the same value, in any order of keys.
    pub fn is_same_as(self, other: Node<'_>) -> bool {
        let has = |(key, value): (Self, Self)| other.get(key.chars()).is_some_and(|own| value.is_same_as(own));
        // Nearly always the keys are in the same order, and a large map is then compared in one pass.
        let is_at_same_place = |(key, value): (Self, Self), (other_key, own): (Node<'_>, Node<'_>)| {
            if key.chars() == other_key.chars() { value.is_same_as(own) } else { has((key, value)) }
        };
        self.scalar() == other.scalar()
            && self.is_list() == other.is_list()
            && (self.items().len(), self.entries().len()) == (other.items().len(), other.entries().len())
            && self.items().zip(other.items()).all(|(item, own)| item.is_same_as(own))
            && self.entries().zip(other.entries()).all(|(entry, own)| is_at_same_place(entry, own))
    }

    /// Whether this is `value`, in any order of keys.
    pub fn equals(self, value: &Value) -> bool {
        match value {
            Value::Array(items) => {
                self.is_list()
                    && self.items().len() == items.len()
                    && self.items().zip(items).all(|(node, item)| node.equals(item))
            }
            Value::Object(map) => {
                let is_in_map = |((key, node), (name, beside)): ((Self, Self), (&String, &Value))| {
                    let value = if key.chars() == name { Some(beside) } else { map.get(key.chars()) };
                    value.is_some_and(|value| node.equals(value))
                };
                self.is_map() && self.entries().len() == map.len() && self.entries().zip(map).all(is_in_map)
            }
            Value::String(text) => self.as_str() == Some(text),
            _ => self.scalar().is_some() && self.to_value() == *value,
        }
    }
}
