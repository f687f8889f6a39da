//! From the YAML parser's events to a [`Tree`], with kubectl's answers to what YAML leaves open.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use granit_parser::{Event, Parser, ScalarStyle, ScanError, StructureStyle, Tag};

use super::gap::{Gap, Member};
use super::mask::PRIVATE_KEYS;
use super::scalar::Scalar;
use super::tree::{Node, Repeat, Shape, Slot, Tree};
use super::{Cause, Fault};

/// The deepest nesting, aliases followed. Everything that walks a tree may recurse this far.
pub const MAX_DEPTH: usize = 200;
/// Aliases may add this many times a document's own size, up to [`MAX_ALIAS_BYTES`].
pub const MAX_ALIAS_FACTOR: usize = 100;
pub const MAX_ALIAS_BYTES: usize = 16 << 20;

const MISPLACED: Cause = Cause::Refused("a part that was parsed before does not belong here");

pub enum Stop {
    Syntax(ScanError),
    Fault(Fault),
}

fn refuse<T>(offset: usize, cause: Cause) -> Result<T, Stop> {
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
    pardoned: bool,
    tree: Tree,
    open: Vec<Open>,
    /// The children of all open collections. A map's are keys and values in turn.
    children: Vec<u32>,
    /// By the parser's anchor id.
    anchors: Vec<Option<Anchored>>,
    /// How many bytes the aliases so far stand for.
    aliased: usize,
    /// The gaps that lie ahead, and the length of those that have been filled.
    gaps: &'a [Gap<'a>],
    filled: usize,
}

impl<'a> Builder<'a> {
    /// `pardoned` says that the text may hold a stand-in for an escaped quote.
    pub fn new(file: &'a str, range: Range<usize>, pardoned: bool) -> Self {
        let (tree, open, children) = (Tree::default(), Vec::with_capacity(16), Vec::with_capacity(64));
        Self { file, range, pardoned, tree, open, children, anchors: Vec::new(), aliased: 0, gaps: &[], filled: 0 }
    }

    /// For a text that lacks these parts of the document.
    pub fn around(self, gaps: &'a [Gap<'a>]) -> Self {
        Self { gaps, ..self }
    }

    pub fn build(mut self, text: &str) -> Result<Tree, Stop> {
        // Typical manifests have a value in every eight bytes, so that most trees never have to grow.
        let expected = text.len() / 8 + self.gaps.iter().map(|gap| gap.slots.len()).sum::<usize>();
        self.tree.slots.reserve(expected);
        self.tree.links.reserve(expected / 2);
        let mut events = Parser::new_from_str(text);
        for next in &mut events {
            let (event, span) = next.map_err(Stop::Syntax)?;
            let span = span.byte_range().unwrap_or_default();
            self.fill_gaps(&span, &event)?;
            let span = self.in_file(span);
            match event {
                Event::Scalar { value, style, anchor_id, tag, .. } => {
                    let id = self.scalar(span, &value, style, tag.as_deref())?;
                    self.finish(id, anchor_id, 0, 0);
                }
                Event::Alias { anchor_id, .. } => self.alias(span, anchor_id)?,
                Event::SequenceStart { style, anchor_id, .. } => {
                    self.start(span, Shape::List { flow: style == StructureStyle::Flow }, anchor_id)?;
                }
                Event::MappingStart { style, anchor_id, .. } => {
                    self.start(span, Shape::Map { flow: style == StructureStyle::Flow }, anchor_id)?;
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.end(span)?,
                Event::DocumentEnd { .. } => break,
                _ => continue,
            }
            // kubectl reads no further than a whole map. A line of prose above one is a scalar, and the fault comes after.
            if self.open.is_empty() && self.node(0).scalar().is_none() {
                break;
            }
        }
        if let Some(gap) = self.gaps.first() {
            return refuse(gap.at, MISPLACED);
        }
        let unread = events.find_map(|next| match next {
            Ok((Event::DocumentEnd { .. } | Event::StreamEnd { .. }, _)) => None,
            Ok((_, span)) => span.start.byte_offset(),
            Err(error) => error.marker().byte_offset(),
        });
        let unread = unread.map(|offset| self.in_file(offset..offset).start);
        // Indented JSON has far fewer values than were expected.
        self.tree.slots.shrink_to_fit();
        self.tree.links.shrink_to_fit();
        self.tree.repeats.sort_by_key(|repeat| repeat.again.start);
        let private = self.tree.slots.iter().filter(|slot| slot.private && matches!(slot.shape, Shape::Scalar { .. }));
        let private = private.map(|slot| slot.start as usize..slot.end as usize).collect();
        Ok(Tree { unread, private, ..self.tree })
    }

    fn in_file(&self, span: Range<usize>) -> Range<usize> {
        let shift = self.range.start + self.filled;
        span.start + shift..span.end + shift
    }

    /// Fills the gaps just before this event, which has this span in the text that the parser sees.
    fn fill_gaps(&mut self, span: &Range<usize>, event: &Event<'_>) -> Result<(), Stop> {
        while let Some(gap) = self.gaps.first() {
            let start = self.in_file(span.clone()).start;
            if start > gap.at {
                return refuse(gap.at, MISPLACED);
            }
            if start < gap.at || self.member_begun_by(event, span) != Some(gap.member) {
                break;
            }
            let first = self.tree.graft(gap);
            // What may be shown of a value depends on the keys above it.
            let is_private = |id: u32| self.tree.slots[id as usize].private;
            if self.open.last().is_some_and(|open| is_private(open.id) != is_private(first)) {
                return refuse(gap.at, MISPLACED);
            }
            match gap.member {
                Member::Item => self.children.push(first),
                Member::Entry => self.children.extend([first, first + 1]),
            }
            (self.gaps, self.filled) = (&self.gaps[1..], self.filled + gap.range.len());
        }
        Ok(())
    }

    fn member_begun_by(&self, event: &Event<'_>, span: &Range<usize>) -> Option<Member> {
        match (event, self.node(self.open.last()?.id).shape()) {
            (Event::MappingStart { .. }, Shape::List { .. }) if self.open.len() == 2 => Some(Member::Item),
            (Event::Scalar { .. }, Shape::Map { flow: false }) if self.expects_key() && !span.is_empty() => {
                Some(Member::Entry)
            }
            _ => None,
        }
    }

    fn node(&self, id: u32) -> Node<'_> {
        Node { tree: &self.tree, text: self.file, id }
    }

    fn expects_key(&self) -> bool {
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
            self.tree.is_linked = true;
            let bytes = 1 + self.node(id).span().len() + aliased;
            self.anchors.resize(self.anchors.len().max(anchor + 1), None);
            self.anchors[anchor] = Some(Anchored { slots: id..self.tree.slots.len() as u32, bytes, height });
        }
    }

    fn scalar(
        &mut self,
        mut span: Range<usize>,
        value: &str,
        style: ScalarStyle,
        tag: Option<&Tag>,
    ) -> Result<u32, Stop> {
        let mut value = Cow::Borrowed(value);
        let mut plain = matches!(style, ScalarStyle::Plain { .. });
        if let ScalarStyle::Plain { implicit: true, .. } = style {
            // An omitted value belongs after its colon, and the parser puts it before.
            let start = span.start + usize::from(self.file[span.start..].starts_with(':') && !self.expects_key());
            (span, value) = (start..start, "".into());
        }
        if self.pardoned {
            value = value.replace('\u{7}', "'").into();
        }
        if let Some(tag) = tag {
            let name = tag.suffix_in_namespace("tag:yaml.org,2002:");
            plain = matches!(name.as_deref(), Some("int" | "float" | "bool" | "null" | "merge"));
            if name.as_deref() == Some("binary") {
                let Ok(bytes) = BASE64_STANDARD.decode(value.replace(['\r', '\n'], "")) else {
                    return refuse(span.start, Cause::Refused("this !!binary value is not base64"));
                };
                value = String::from_utf8_lossy(&bytes).into_owned().into();
            }
        }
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
        let quote = usize::from(matches!(style, ScalarStyle::SingleQuoted { .. } | ScalarStyle::DoubleQuoted { .. }));
        let mut content = span.start + quote..span.end - quote;
        let decoded = self.file.get(content.clone()) != Some(&*value);
        if decoded {
            content = self.tree.decoded.len()..self.tree.decoded.len() + value.len();
            self.tree.decoded.push_str(&value);
        }
        Ok(self.push(span, Shape::Scalar { plain, decoded }, content))
    }

    fn alias(&mut self, span: Range<usize>, anchor: usize) -> Result<(), Stop> {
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

    fn start(&mut self, span: Range<usize>, shape: Shape, anchor: usize) -> Result<(), Stop> {
        self.admit(span.start, 1)?;
        let id = self.push(span, shape, 0..0);
        self.open.push(Open { id, anchor, first_child: self.children.len(), aliased: self.aliased, height: 0 });
        Ok(())
    }

    fn end(&mut self, span: Range<usize>) -> Result<(), Stop> {
        let Some(open) = self.open.pop() else { return Ok(()) };
        let shape = self.node(open.id).shape();
        let children = &self.children[open.first_child..];
        // The parser ends a block at the next token, past any comments.
        let end = match (shape, children.last()) {
            (Shape::List { flow: false } | Shape::Map { flow: false }, Some(&last)) => self.node(last).span().end,
            _ => span.end,
        };
        let from = self.tree.links.len();
        let keys = children.iter().copied().step_by(2);
        match shape {
            Shape::Map { .. } if self.is_ordinary(children) => self.tree.links.extend(keys),
            Shape::Map { .. } => {
                let repeats = self.repeats(keys.clone());
                self.tree.repeats.extend(repeats);
                self.tree.is_linked |= keys.clone().any(|key| self.node(key).chars() == "<<");
                self.tree.links.extend(self.settle(keys)?);
            }
            _ => self.tree.links.extend(children),
        }
        let slot = &mut self.tree.slots[open.id as usize];
        (slot.end, slot.from, slot.to) = (end as u32, from as u32, self.tree.links.len() as u32);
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
