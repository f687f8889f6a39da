//! Cuts a file into documents before any is parsed, as kubectl does. A broken one then hides no other.

use std::ops::Range;

use serde::de::IgnoredAny;

use super::{Cause, Fault};

/// A document's place in the file, and what is wrong with it if that shows already.
pub struct Piece {
    pub range: Range<usize>,
    pub fault: Option<Fault>,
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
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        let fault = match values.next() {
            Some(Err(error)) => {
                // YAML's flow style starts with a brace too. An object on a later line means a stream of JSON.
                let next = rest.find("\n{");
                if pieces.len() < 2 && next.is_none_or(|next| rest[..next].contains("\n---")) {
                    return end;
                }
                end = next.map_or(text.len(), |next| start + next);
                let above: usize = rest.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
                let offset = end.min(start + above + error.column().saturating_sub(1));
                let message = error.to_string();
                let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
                Some(Fault { offset, cause: Cause::Syntax(cause.to_owned()) })
            }
            _ => {
                end = start + values.byte_offset();
                None
            }
        };
        pieces.push(Piece { range: start..end, fault });
    }
}

fn yaml_documents(text: &str, from: usize, pieces: &mut Vec<Piece>) {
    let mut piece = Piece { range: from..text.len(), fault: None };
    for found in memchr::memmem::find_iter(&text.as_bytes()[from..], "---") {
        let marker = from + found;
        if marker > 0 && !text[..marker].ends_with(['\n', '\r']) {
            continue;
        }
        let after = marker + "---".len();
        let line = text[after..].split(['\n', '\r']).next().unwrap_or_default();
        let next = if line.trim().is_empty() || line.trim().starts_with('#') {
            Piece { range: after + line.len()..text.len(), fault: None }
        } else {
            let cause = Cause::Refused("only a comment may follow `---` on its line");
            Piece { range: after..text.len(), fault: Some(Fault { offset: after, cause }) }
        };
        piece.range.end = marker;
        pieces.push(std::mem::replace(&mut piece, next));
    }
    pieces.push(piece);
    pieces.retain(|piece| !text[piece.range.clone()].trim_ascii_start().is_empty());
}
