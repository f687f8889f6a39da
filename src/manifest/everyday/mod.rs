//! A short cut for what nearly every workload is written in: ASCII, with each scalar on one line, and no anchors or tags.
//!
//! The full parser would be two thirds of the work of `check`. This gives the same tree, or gives up and leaves the
//! document to that parser, which alone reports faults.

use std::ops::Range;

use super::builder::Builder;
use super::tree::{Shape, Tree};

/// YAML allows a key of 1024 characters, with its quotes and the space before its colon.
const LONGEST_KEY: usize = 1000;

pub fn parse(file: &str, range: Range<usize>) -> Option<Tree> {
    let bytes = &file.as_bytes()[..range.end];
    let own = &bytes[range.start..];
    // Without an early exit, this looks at many bytes at a time.
    let is_plain = own.iter().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~' | b'\n' | b'\r'));
    if !is_plain || memchr::memchr_iter(b'\r', own).any(|at| own.get(at + 1) != Some(&b'\n')) {
        return None;
    }
    let mut reader = Reader { file, bytes, at: range.start, line: range.start, builder: Builder::new(file, range) };
    reader.skip_to_content();
    if reader.peek() == b'{' {
        reader.flow(Context::Json)?;
        reader.end_line()?;
    } else {
        reader.block()?;
    }
    (reader.peek() == END).then(|| reader.builder.into_tree(None))
}

/// Stands for the end of the document, which holds no such byte.
const END: u8 = 0;

#[derive(Clone, Copy, PartialEq)]
enum Context {
    Block,
    /// Brackets within a block, which must close on their line.
    Flow,
    /// Brackets around the whole document.
    Json,
}

struct Reader<'a> {
    file: &'a str,
    /// The file, up to the end of the document.
    bytes: &'a [u8],
    at: usize,
    /// Where the current line starts.
    line: usize,
    builder: Builder<'a>,
}

impl Reader<'_> {
    fn byte(&self, at: usize) -> u8 {
        self.bytes.get(at).copied().unwrap_or(END)
    }

    fn peek(&self) -> u8 {
        self.byte(self.at)
    }

    fn is_blank(&self, at: usize) -> bool {
        matches!(self.byte(at), b' ' | b'\r' | b'\n' | END)
    }

    fn is_at_dash(&self) -> bool {
        self.peek() == b'-' && self.is_blank(self.at + 1)
    }

    /// `None` at the end, which is left of any column.
    fn column(&self) -> Option<usize> {
        (self.peek() != END).then_some(self.at - self.line)
    }

    fn skip_spaces(&mut self) {
        while self.peek() == b' ' {
            self.at += 1;
        }
    }

    /// Skips blank lines and comments too.
    fn skip_to_content(&mut self) {
        loop {
            self.skip_spaces();
            if !matches!(self.peek(), b'#' | b'\r' | b'\n') {
                return;
            }
            self.at = memchr::memchr(b'\n', &self.bytes[self.at..]).map_or(self.bytes.len(), |end| self.at + end + 1);
            self.line = self.at;
        }
    }

    /// Goes on to the next content, if at most a comment is left on this line.
    fn end_line(&mut self) -> Option<()> {
        self.skip_spaces();
        let is_comment = self.peek() == b'#' && self.byte(self.at - 1) == b' ';
        (is_comment || self.is_blank(self.at)).then(|| self.skip_to_content())
    }

    fn block(&mut self) -> Option<()> {
        let column = self.column()?;
        let is_list = self.is_at_dash();
        let shape = if is_list { Shape::List { flow: false } } else { Shape::Map { flow: false } };
        self.builder.start(self.at..self.at, shape, 0).ok()?;
        while self.column() == Some(column) && self.is_at_dash() == is_list {
            if is_list { self.item()? } else { self.entry(column)? }
        }
        if self.column() > Some(column) {
            return None;
        }
        self.builder.end(self.at..self.at).ok()
    }

    fn item(&mut self) -> Option<()> {
        self.at += 1;
        self.skip_spaces();
        let is_key = self.scalar_end(Context::Block).is_some_and(|end| self.byte(end) == b':');
        if is_key { self.block() } else { self.rest_of_line() }
    }

    fn entry(&mut self, column: usize) -> Option<()> {
        self.key(Context::Block)?;
        let after_colon = self.at;
        if self.end_line().is_none() {
            return self.rest_of_line();
        }
        if self.column() > Some(column) || (self.column() == Some(column) && self.is_at_dash()) {
            return self.block();
        }
        self.builder.scalar(after_colon..after_colon, after_colon..after_colon, "", true, 0).ok()
    }

    fn rest_of_line(&mut self) -> Option<()> {
        self.value(Context::Block)?;
        self.end_line()
    }

    /// With its colon.
    fn key(&mut self, context: Context) -> Option<()> {
        let start = self.at;
        self.scalar(context)?;
        let is_separated = self.is_blank(self.at + 1) || (context != Context::Block && self.byte(start) == b'"');
        (self.peek() == b':' && is_separated && self.at - start <= LONGEST_KEY).then(|| self.at += 1)
    }

    fn value(&mut self, context: Context) -> Option<()> {
        match self.peek() {
            b'{' | b'[' if context == Context::Block => self.flow(Context::Flow),
            b'{' | b'[' => self.flow(context),
            _ => self.scalar(context),
        }
    }

    fn flow(&mut self, context: Context) -> Option<()> {
        let is_list = self.peek() == b'[';
        let (shape, close) =
            if is_list { (Shape::List { flow: true }, b']') } else { (Shape::Map { flow: true }, b'}') };
        self.builder.start(self.at..self.at + 1, shape, 0).ok()?;
        self.at += 1;
        self.skip_gap(context);
        while self.peek() != close {
            if !is_list {
                self.key(context)?;
                self.skip_gap(context);
            }
            self.value(context)?;
            self.skip_gap(context);
            if self.peek() == b',' {
                self.at += 1;
                self.skip_gap(context);
            } else if self.peek() != close {
                return None;
            }
        }
        self.at += 1;
        self.builder.end(self.at - 1..self.at).ok()
    }

    fn skip_gap(&mut self, context: Context) {
        self.skip_spaces();
        while context == Context::Json && matches!(self.peek(), b'\r' | b'\n') {
            self.at += 1;
            self.skip_spaces();
        }
    }

    fn scalar(&mut self, context: Context) -> Option<()> {
        let span = self.at..self.scalar_end(context)?;
        let (text, first) = (&self.file[span.clone()], self.peek());
        self.at = span.end;
        if !matches!(first, b'"' | b'\'') {
            return self.builder.scalar(span.clone(), span, text, true, 0).ok();
        }
        let inside = span.start + 1..span.end - 1;
        if first == b'"' && text.contains('\\') {
            // JSON's escapes mean the same in YAML.
            return self.builder.scalar(span, inside, &serde_json::from_str::<String>(text).ok()?, false, 0).ok();
        }
        self.builder.scalar(span, inside.clone(), &self.file[inside], false, 0).ok()
    }

    /// Where the scalar that starts here ends.
    fn scalar_end(&self, context: Context) -> Option<usize> {
        match (self.peek(), self.byte(self.at + 1), self.byte(self.at + 2)) {
            (quote @ (b'"' | b'\''), ..) => self.quoted_end(quote),
            (b'-', b'-', b'-') | (b'.', b'.', b'.') => None,
            (b'-', next, _) if next == b'-' || next.is_ascii_alphanumeric() => Some(self.plain_end(context)),
            (first, ..) if first.is_ascii_alphanumeric() || b"/._$".contains(&first) => Some(self.plain_end(context)),
            _ => None,
        }
    }

    fn quoted_end(&self, quote: u8) -> Option<usize> {
        let mut at = self.at + 1;
        loop {
            at += memchr::memchr3(quote, b'\\', b'\n', self.bytes.get(at..)?)?;
            match self.bytes[at] {
                b'\n' => return None,
                b'\\' => at += if quote == b'"' { 2 } else { 1 },
                _ => return Some(at + 1),
            }
        }
    }

    fn plain_end(&self, context: Context) -> usize {
        let ends_in_flow = |byte| context != Context::Block && matches!(byte, b',' | b'[' | b']' | b'{' | b'}');
        let (mut at, mut end) = (self.at, self.at);
        loop {
            match self.byte(at) {
                b'a'..=b'z' => end = at + 1,
                b' ' => {}
                b'\r' | b'\n' | END => return end,
                b'#' if end < at => return end,
                b':' if self.is_blank(at + 1) || ends_in_flow(self.byte(at + 1)) => return end,
                byte if ends_in_flow(byte) => return end,
                _ => end = at + 1,
            }
            at += 1;
        }
    }
}

#[cfg(test)]
mod tests;
