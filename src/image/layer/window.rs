//! The readers that a layer's bytes pass through.

use std::cell::Cell;
use std::io::{self, BufRead, Cursor, Read};

/// Reads until `buffer` holds `wanted` bytes or the source ends, and returns how many it holds.
pub fn fill(source: &mut dyn Read, buffer: &mut [u8], wanted: usize) -> io::Result<usize> {
    let mut length = 0;
    while length < wanted {
        match source.read(&mut buffer[length..])? {
            0 => break,
            read => length += read,
        }
    }
    Ok(length)
}

fn read_buffered(source: &mut impl BufRead, into: &mut [u8]) -> io::Result<usize> {
    let length = source.fill_buf()?.read(into)?;
    source.consume(length);
    Ok(length)
}

/// The parts that come from another thread, as one stream.
pub struct Parts<I> {
    parts: I,
    current: Cursor<Vec<u8>>,
}

impl<I> Parts<I> {
    pub fn new(parts: I) -> Self {
        Self { parts, current: Cursor::default() }
    }
}

impl<I: Iterator<Item = Vec<u8>>> BufRead for Parts<I> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.current.fill_buf()?.is_empty()
            && let Some(part) = self.parts.next()
        {
            self.current = Cursor::new(part);
        }
        self.current.fill_buf()
    }

    fn consume(&mut self, amount: usize) {
        self.current.consume(amount);
    }
}

impl<I: Iterator<Item = Vec<u8>>> Read for Parts<I> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        read_buffered(self, into)
    }
}

/// Shows a function all that is read.
pub struct Inspected<R, F>(pub R, pub F);

impl<R: Read, F: FnMut(&[u8])> Read for Inspected<R, F> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(into)?;
        if length > 0 {
            self.1(&into[..length]);
        }
        Ok(length)
    }
}

/// Fails once it has given as many bytes as the cell allows, which others may set or share.
pub struct Rationed<'a, R>(pub R, pub &'a Cell<u64>);

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.1.get() == 0 {
            return Err(io::ErrorKind::QuotaExceeded.into());
        }
        let length = self.0.read(into)?;
        self.1.set(self.1.get().saturating_sub(length as u64));
        Ok(length)
    }
}

/// A buffered reader that can look ahead, in a borrowed buffer: an image has too many files to allocate one for each.
pub struct Window<'a> {
    source: &'a mut dyn Read,
    buffer: &'a mut [u8],
    start: usize,
    end: usize,
}

impl<'a> Window<'a> {
    pub fn new(source: &'a mut dyn Read, buffer: &'a mut [u8]) -> Self {
        Self { source, buffer, start: 0, end: 0 }
    }

    /// At least `wanted` bytes, unless the source ends first.
    pub fn peek(&mut self, wanted: usize) -> io::Result<&[u8]> {
        let held = self.end - self.start;
        if held < wanted {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, held);
            self.end += fill(self.source, &mut self.buffer[held..], wanted - held)?;
        }
        Ok(&self.buffer[self.start..self.end])
    }
}

impl BufRead for Window<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.peek(1)
    }

    fn consume(&mut self, amount: usize) {
        self.start = self.end.min(self.start + amount);
    }
}

impl Read for Window<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        read_buffered(self, into)
    }
}
