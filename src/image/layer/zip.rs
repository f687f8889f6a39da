//! The members of a zip archive, read as they stream past.
//!
//! Libraries start from the archive's end, or refuse members whose size follows them, as it does in most jars.

use std::io::{self, BufRead, Read};

use flate2::{Decompress, FlushDecompress, Status};

pub const SIGNATURE: &[u8] = b"PK\x03\x04";

const FIXED_PART: usize = 30;
const LONGEST_NAME: usize = 4096;
pub const LONGEST_HEADER: usize = FIXED_PART + LONGEST_NAME;

pub struct Header {
    pub name: String,
    /// From the signature to the content.
    pub length: u64,
    pub storage: Storage,
}

pub enum Storage {
    Plain {
        size: u64,
    },
    Deflated,
    /// Encrypted, or packed in another way.
    Closed,
}

impl Header {
    /// `None` where the signature is there by chance, or as a constant in a program.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let (fixed, rest) = bytes.split_first_chunk::<FIXED_PART>()?;
        let short = |at: usize| u16::from_le_bytes([fixed[at], fixed[at + 1]]);
        let (version, is_encrypted, method) = (fixed[4], short(6) & 1 == 1, short(8));
        let size = u32::from_le_bytes([fixed[18], fixed[19], fixed[20], fixed[21]]);
        let name = rest.get(..usize::from(short(26)))?;
        if version > 63 || !(1..=LONGEST_NAME).contains(&name.len()) || name.iter().any(u8::is_ascii_control) {
            return None;
        }
        let storage = match method {
            0 | 8 if is_encrypted => Storage::Closed,
            // The size is elsewhere. The content is then searched as part of the archive.
            0 if size == u32::MAX => Storage::Plain { size: 0 },
            0 => Storage::Plain { size: size.into() },
            8 => Storage::Deflated,
            1..=20 | 93..=99 => Storage::Closed,
            _ => return None,
        };
        let length = (FIXED_PART + name.len()) as u64 + u64::from(short(28));
        Some(Self { name: String::from_utf8_lossy(name).into_owned(), length, storage })
    }
}

/// Reads one deflated member and no further, with a state that is kept from one member to the next.
pub struct Inflated<'a> {
    packed: &'a mut dyn BufRead,
    state: &'a mut Decompress,
    has_ended: bool,
}

impl<'a> Inflated<'a> {
    pub fn new(packed: &'a mut dyn BufRead, state: &'a mut Decompress) -> Self {
        state.reset(false);
        Self { packed, state, has_ended: false }
    }
}

impl Read for Inflated<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while !self.has_ended && !into.is_empty() {
            let (taken_before, given_before) = (self.state.total_in(), self.state.total_out());
            let status = self.state.decompress(self.packed.fill_buf()?, into, FlushDecompress::None)?;
            let taken = (self.state.total_in() - taken_before) as usize;
            let given = (self.state.total_out() - given_before) as usize;
            self.packed.consume(taken);
            self.has_ended = status == Status::StreamEnd;
            if given > 0 {
                return Ok(given);
            }
            if taken == 0 && !self.has_ended {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        Ok(0)
    }
}
