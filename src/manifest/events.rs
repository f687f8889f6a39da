//! Hands the YAML parser's events to a [`Builder`].

use std::borrow::Cow;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use granit_parser::{Event, Parser, ScalarStyle, StructureStyle, Tag};

use super::Cause;
use super::builder::{Builder, Stop, refuse};
use super::tree::{Shape, Tree};

/// Items of a List that have been parsed apart from it.
pub struct Inner {
    pub range: Range<usize>,
    /// Where the item after them must start.
    pub next: usize,
    pub trees: Vec<Tree>,
    /// The slot of the item in each tree.
    pub root: u32,
}

/// Parses a List but for its `inner` items, and puts those in their place.
pub fn parse_around(file: &str, range: Range<usize>, inner: Inner) -> Option<Tree> {
    let text = [&file[range.start..inner.range.start], &file[inner.range.end..range.end]].concat();
    Events { hole: inner.range.clone(), inner: Some(inner), ..Events::new(file, range, false) }.build(&text).ok()
}

pub struct Events<'a> {
    builder: Builder<'a>,
    file: &'a str,
    start: usize,
    pardoned: bool,
    /// The part of the document that the parser is not shown, and what is still to be put there.
    hole: Range<usize>,
    inner: Option<Inner>,
}

impl<'a> Events<'a> {
    /// `pardoned` says that the text may hold a stand-in for an escaped quote.
    pub fn new(file: &'a str, range: Range<usize>, pardoned: bool) -> Self {
        Self { start: range.start, builder: Builder::new(file, range), file, pardoned, hole: 0..0, inner: None }
    }

    pub fn build(mut self, text: &str) -> Result<Tree, Stop> {
        let mut events = Parser::new_from_str(text);
        for next in &mut events {
            let (event, span) = next.map_err(Stop::Syntax)?;
            let span = self.in_file(span.byte_range().unwrap_or_default());
            match event {
                Event::Scalar { value, style, anchor_id, tag, .. } => {
                    self.scalar(span, &value, style, tag.as_deref(), anchor_id)?;
                }
                Event::Alias { anchor_id, .. } => self.builder.alias(span, anchor_id)?,
                Event::SequenceStart { style, anchor_id, .. } => {
                    self.builder.start(span, Shape::List { flow: style == StructureStyle::Flow }, anchor_id)?;
                }
                Event::MappingStart { style, anchor_id, .. } => {
                    self.fill_hole(span.start);
                    self.builder.start(span, Shape::Map { flow: style == StructureStyle::Flow }, anchor_id)?;
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.builder.end(span)?,
                Event::DocumentEnd { .. } => break,
                _ => continue,
            }
            // kubectl reads no further than a whole map. A line of prose above one is a scalar, and the fault comes after.
            if self.builder.has_whole_collection() {
                break;
            }
        }
        if self.inner.is_some() {
            return refuse(self.hole.start, Cause::Refused("these are not the items of a List"));
        }
        let unread = events.find_map(|next| match next {
            Ok((Event::DocumentEnd { .. } | Event::StreamEnd { .. }, _)) => None,
            Ok((_, span)) => span.start.byte_offset(),
            Err(error) => error.marker().byte_offset(),
        });
        let unread = unread.map(|offset| self.in_file(offset..offset).start);
        Ok(self.builder.into_tree(unread))
    }

    fn in_file(&self, span: Range<usize>) -> Range<usize> {
        let shift = self.start + if self.start + span.start >= self.hole.start { self.hole.len() } else { 0 };
        span.start + shift..span.end + shift
    }

    fn fill_hole(&mut self, next: usize) {
        if let Some(inner) = self.inner.take_if(|inner| inner.next == next && self.builder.expects_list_item()) {
            self.builder.graft(&inner.trees, inner.root);
        }
    }

    fn scalar(
        &mut self,
        mut span: Range<usize>,
        value: &str,
        style: ScalarStyle,
        tag: Option<&Tag>,
        anchor: usize,
    ) -> Result<(), Stop> {
        let mut value = Cow::Borrowed(value);
        let mut plain = matches!(style, ScalarStyle::Plain { .. });
        if let ScalarStyle::Plain { implicit: true, .. } = style {
            // An omitted value belongs after its colon, and the parser puts it before.
            let is_at_colon = self.file[span.start..].starts_with(':') && !self.builder.expects_key();
            let start = span.start + usize::from(is_at_colon);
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
        let quote = usize::from(matches!(style, ScalarStyle::SingleQuoted { .. } | ScalarStyle::DoubleQuoted { .. }));
        self.builder.scalar(span.clone(), span.start + quote..span.end - quote, &value, plain, anchor)
    }
}
