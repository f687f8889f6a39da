//! Parses one document, and takes the few things that kubectl takes although YAML forbids them.

use std::borrow::Cow;
use std::ops::Range;

use granit_parser::ErrorKind;

use super::builder::{Builder, Stop};
use super::tree::Tree;
use super::{Cause, Fault};

/// Each pardon costs another pass over the document.
const MAX_PARDONS: usize = 64;

/// Parses the document at `range` of a file. As with kubectl, what follows its end marker is not read.
pub fn parse(file: &str, range: Range<usize>) -> Result<Tree, Fault> {
    let mut text = Cow::Borrowed(&file[range.clone()]);
    let mut pardons = 0;
    loop {
        let error = match Builder::new(file, range.clone(), pardons > 0).build(&text) {
            Ok(tree) => return Ok(tree),
            Err(Stop::Fault(fault)) => return Err(fault),
            Err(Stop::Syntax(error)) => error,
        };
        let offset = error.marker().byte_offset().unwrap_or(0);
        pardons += 1;
        if pardons > MAX_PARDONS || !pardon(text.to_mut(), offset, error.kind()) {
            let cause = match error.kind() {
                ErrorKind::RecursionLimitExceeded => Cause::TooDeep,
                // Its `---` was cut off with the next document.
                _ if text.lines().any(|line| line.starts_with("%YAML") || line.starts_with("%TAG")) => {
                    Cause::Refused("it takes no %YAML or %TAG directive")
                }
                _ => Cause::Syntax(error.info()),
            };
            return Err(Fault { offset: range.start + offset, cause });
        }
    }
}

/// kubectl takes two things that YAML forbids: a comment with no space before it, and `\'` in double quotes.
/// This hides one from the parser, in a copy, without moving anything else.
fn pardon(text: &mut String, offset: usize, error: &ErrorKind) -> bool {
    let Some(rest) = text.get(offset..) else { return false };
    let (place, stand_in) = match error {
        ErrorKind::CommentNotSeparated if rest.starts_with('#') => {
            let length = rest.find(['\r', '\n']).unwrap_or(rest.len());
            (offset..offset + length, " ".repeat(length))
        }
        // The bell stands in for the quote until the scalar is stored.
        ErrorKind::UnknownQuotedScalarEscape => match escaped_quote(rest) {
            Some(at) => (offset + at..offset + at + 1, "a".to_owned()),
            None => return false,
        },
        _ => return false,
    };
    text.replace_range(place, &stand_in);
    true
}

fn escaped_quote(scalar: &str) -> Option<usize> {
    let mut escaped = false;
    for (at, byte) in scalar.bytes().enumerate().skip(1) {
        match byte {
            b'\'' if escaped => return Some(at),
            b'"' if !escaped => break,
            _ => escaped = byte == b'\\' && !escaped,
        }
    }
    None
}
