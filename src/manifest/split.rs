//! Cuts a file into documents before any is parsed, as kubectl does. A broken one then hides no other.

use std::ops::Range;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::{Cause, Fault};

/// A document's place in the file, and what is wrong with it if that shows already.
pub struct Piece {
    pub range: Range<usize>,
    pub fault: Option<Fault>,
    /// The items of a List in JSON, from the document's start. Finding the document's end shows them for free.
    pub json_items: Vec<Range<usize>>,
}

impl Piece {
    fn new(range: Range<usize>, fault: Option<Fault>) -> Self {
        Self { range, fault, json_items: Vec::new() }
    }
}

pub fn split(text: &str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let rest = json_values(text, &mut pieces);
    yaml_documents(text, rest, &mut pieces);
    pieces
}

/// Takes the JSON values that the file starts with, and returns where they end.
fn json_values(text: &str, pieces: &mut Vec<Piece>) -> usize {
    let mut end = 0;
    loop {
        let rest = text[end..].trim_ascii_start();
        if !rest.starts_with('{') {
            return end;
        }
        let start = text.len() - rest.len();
        let piece = match first_json_value(rest) {
            Ok((length, json_items)) => Piece { range: start..start + length, fault: None, json_items },
            Err(error) => {
                // YAML's flow style starts with a brace too. An object on a later line means a stream of JSON.
                let next = rest.find("\n{");
                if pieces.len() < 2 && next.is_none_or(|next| rest[..next].contains("\n---")) {
                    return end;
                }
                let broken = &rest[..next.unwrap_or(rest.len())];
                Piece::new(start..start + broken.len(), Some(json_fault(&error, broken, start)))
            }
        };
        end = piece.range.end;
        pieces.push(piece);
    }
}

/// The length of the object that `text` starts with, and where its items are if it is a List.
fn first_json_value(text: &str) -> serde_json::Result<(usize, Vec<Range<usize>>)> {
    #[derive(Deserialize)]
    struct List<'a> {
        #[serde(default, borrow)]
        items: Vec<&'a RawValue>,
    }
    fn first<'a, T: Deserialize<'a>>(text: &'a str) -> serde_json::Result<(usize, Option<T>)> {
        let mut values = serde_json::Deserializer::from_str(text).into_iter();
        values.next().transpose().map(|value| (values.byte_offset(), value))
    }
    let (length, list) =
        first::<List<'_>>(text).or_else(|_| first::<IgnoredAny>(text).map(|(length, _)| (length, None)))?;
    let place = |item: &RawValue| {
        let start = item.get().as_ptr().addr() - text.as_ptr().addr();
        start..start + item.get().len()
    };
    Ok((length, list.into_iter().flat_map(|list| list.items).map(place).collect()))
}

fn json_fault(error: &serde_json::Error, broken: &str, start: usize) -> Fault {
    let above: usize = broken.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    Fault {
        offset: start + broken.len().min(above + error.column().saturating_sub(1)),
        cause: Cause::Syntax(cause.to_owned()),
    }
}

fn yaml_documents(text: &str, from: usize, pieces: &mut Vec<Piece>) {
    let mut piece = Piece::new(from..text.len(), None);
    for found in memchr::memmem::find_iter(&text.as_bytes()[from..], "---") {
        let marker = from + found;
        if marker > 0 && !text[..marker].ends_with(['\n', '\r']) {
            continue;
        }
        let after = marker + "---".len();
        let line = text[after..].split(['\n', '\r']).next().unwrap_or_default();
        let next = if line.trim().is_empty() || line.trim().starts_with('#') {
            Piece::new(after + line.len()..text.len(), None)
        } else {
            let cause = Cause::Refused("only a comment may follow `---` on its line");
            Piece::new(after..text.len(), Some(Fault { offset: after, cause }))
        };
        piece.range.end = marker;
        pieces.push(std::mem::replace(&mut piece, next));
    }
    pieces.push(piece);
    pieces.retain(|piece| !text[piece.range.clone()].trim_ascii_start().is_empty());
}
