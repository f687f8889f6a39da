//! From byte offsets to lines and columns, in time that does not depend on the size of the file or of a line.

use std::ops::Range;

/// Characters are counted ahead for each block of this many bytes, since minified JSON is one long line.
const BLOCK: usize = 512;

#[derive(Clone, Debug)]
pub struct Lines {
    starts: Vec<usize>,
    chars_before_block: Vec<usize>,
}

/// Both count from 1, and a column counts characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Lines {
    pub fn new(text: &str) -> Self {
        let bytes = text.as_bytes();
        let breaks = memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|&at| !bytes[at..].starts_with(b"\r\n"));
        Self::with_breaks(bytes, breaks)
    }

    /// The lines that `patch` sees, to which a carriage return means nothing.
    pub fn at_line_feeds(text: &str) -> Self {
        Self::with_breaks(text.as_bytes(), memchr::memchr_iter(b'\n', text.as_bytes()))
    }

    fn with_breaks(bytes: &[u8], breaks: impl Iterator<Item = usize>) -> Self {
        let totals = bytes.chunks(BLOCK).scan(0, |total, block| {
            *total += count_chars(block);
            Some(*total)
        });
        Self {
            starts: [0].into_iter().chain(breaks.map(|at| at + 1)).collect(),
            chars_before_block: [0].into_iter().chain(totals).collect(),
        }
    }

    /// The index of the line that holds `offset`.
    pub fn index(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start <= offset) - 1
    }

    /// How many lines there are. A final line end starts no new line.
    pub fn count(&self, text: &str) -> usize {
        self.starts.len() - usize::from(self.starts.last() == Some(&text.len()))
    }

    /// A line, with its line end.
    pub fn range(&self, text: &str, index: usize) -> Range<usize> {
        let start = |index| self.starts.get(index).copied().unwrap_or(text.len());
        start(index)..start(index + 1)
    }

    pub fn position(&self, text: &str, offset: usize) -> Position {
        let before =
            |at: usize| self.chars_before_block[at / BLOCK] + count_chars(&text.as_bytes()[at - at % BLOCK..at]);
        let index = self.index(offset);
        Position { line: index + 1, column: before(offset) - before(self.starts[index]) + 1 }
    }
}

fn count_chars(utf8: &[u8]) -> usize {
    if utf8.is_ascii() {
        return utf8.len();
    }
    let continues = |byte: u8| byte & 0xc0 == 0x80;
    utf8.iter().filter(|&&byte| !continues(byte)).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_characters_after_any_line_end() {
        let text = format!("a\r\nb\rc\n{}x", "é".repeat(700));
        let lines = Lines::new(&text);
        assert_eq!(lines.position(&text, 3), Position { line: 2, column: 1 });
        assert_eq!(lines.position(&text, text.len() - 1), Position { line: 4, column: 701 });
        assert_eq!((lines.count(&text), lines.range(&text, 0)), (4, 0..3));
    }
}
