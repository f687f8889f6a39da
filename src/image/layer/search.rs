//! Searches a file for the token's folder, and opens what is packed in it.

use std::cell::Cell;
use std::io::{self, BufRead, Read};

use flate2::Decompress;

use super::marks::{self, Mark, Pieces, REACH};
use super::packing::{self, Packing};
use super::window::{Rationed, Window};
use super::zip::{self, Inflated, Storage};
use super::{PART, archive};
use crate::image::contents::Mention;

/// Enough for a class in a jar in a war in a tar in a gzip, and one more.
const LEVELS: usize = 6;
const TAR_HEADER: usize = 512;
/// 8 MiB
const ZSTD_WINDOW_BITS: u32 = 23;

pub struct Search {
    levels: Vec<Level>,
    /// How many more bytes the files of this layer may unpack to.
    allowance: u64,
}

struct Level {
    buffer: Vec<u8>,
    inflater: Decompress,
}

/// Why the search of a file ends early.
enum Stop {
    Named,
    Unreadable,
}

impl From<io::Error> for Stop {
    fn from(_: io::Error) -> Self {
        Self::Unreadable
    }
}

impl Search {
    pub fn new(allowance: u64) -> Self {
        let level = |_| Level { buffer: vec![0; PART], inflater: Decompress::new(false) };
        Self { levels: (0..LEVELS).map(level).collect(), allowance }
    }

    /// It may stop before the end of `content`.
    pub fn file(&mut self, path: &str, size: u64, content: &mut dyn Read) -> Option<Mention> {
        let granted = size.saturating_mul(100).saturating_add(64 << 20).min(self.allowance);
        let file = File { ration: Cell::new(size.saturating_add(granted) + 1), has_closed_part: Cell::new(false) };
        let result = file.search(path, content, &mut self.levels);
        self.allowance -= granted.saturating_sub(file.ration.get());
        match result {
            Err(Stop::Named) => Some(Mention::Names),
            Ok(()) if !file.has_closed_part.get() => None,
            Ok(()) | Err(Stop::Unreadable) => Some(Mention::Packed),
        }
    }

    /// Reads the rest of a file in large steps.
    pub fn skip(&mut self, content: &mut dyn Read) -> io::Result<()> {
        while content.read(&mut self.levels[0].buffer)? > 0 {}
        Ok(())
    }
}

/// For text that is not in a file, such as an image's command.
pub fn names_token(text: &str) -> bool {
    let mut pieces = Pieces::default();
    let mut rest = text.as_bytes();
    while let Some((at, mark)) = marks::find(rest) {
        if let Mark::Word { word, width } = mark {
            pieces.note(word, width, &rest[at..]);
        }
        rest = &rest[at + 1..];
    }
    pieces.name_the_folder()
}

/// One file of the layer, with all that is packed in it.
struct File {
    ration: Cell<u64>,
    has_closed_part: Cell<bool>,
}

impl File {
    fn search(&self, path: &str, content: &mut dyn Read, levels: &mut [Level]) -> Result<(), Stop> {
        let (Level { buffer, inflater }, deeper) = levels.split_first_mut().ok_or(Stop::Unreadable)?;
        let mut content = Rationed(content, &self.ration);
        let mut window = Window::new(&mut content, buffer);
        let head = window.peek(TAR_HEADER)?;
        match Packing::of_file(path, head) {
            Some(_) if packing::is_among_documentation(path) => Ok(()),
            Some(Packing::Closed) => {
                self.has_closed_part.set(self.has_closed_part.get() || !packing::is_packed_document(path));
                self.scan(&mut window, inflater, deeper)
            }
            Some(packing) => self.search("", &mut packing.open(&mut window, ZSTD_WINDOW_BITS)?, deeper),
            None if archive::is_archive(head) => self.search_archive(&mut window, deeper),
            None if head.starts_with(zip::SIGNATURE) && packing::is_among_documentation(path) => Ok(()),
            None => self.scan(&mut window, inflater, deeper),
        }
    }

    fn search_archive(&self, archive: &mut Window<'_>, levels: &mut [Level]) -> Result<(), Stop> {
        let mut stop = Stop::Unreadable;
        let walked = archive::walk(archive, &mut |member, content| {
            self.search(member.path, content, levels).map_err(|why| {
                stop = why;
                super::Damage::Archive
            })
        });
        walked.map_err(|_| stop)
    }

    /// A zip is found wherever it starts, as it may follow a script or a program.
    fn scan(&self, window: &mut Window<'_>, inflater: &mut Decompress, deeper: &mut [Level]) -> Result<(), Stop> {
        let head: [u8; 4] = window.peek(4)?.first_chunk().copied().unwrap_or_default();
        let mut pieces = Pieces::default();
        while let Some(mark) = next_mark(window)? {
            match mark {
                Mark::Word { word, width } => pieces.note(word, width, window.peek(REACH)?),
                Mark::Packed { start } if head.starts_with(start) => self.has_closed_part.set(true),
                Mark::Packed { .. } => {}
                Mark::ZipMember => {
                    if let Some(header) = zip::Header::parse(window.peek(zip::LONGEST_HEADER)?) {
                        self.search_member(&header, window, inflater, deeper)?;
                        continue;
                    }
                }
            }
            if pieces.name_the_folder() {
                return Err(Stop::Named);
            }
            // Marks may overlap.
            window.consume(1);
        }
        Ok(())
    }

    fn search_member(
        &self,
        header: &zip::Header,
        window: &mut Window<'_>,
        inflater: &mut Decompress,
        deeper: &mut [Level],
    ) -> Result<(), Stop> {
        skip(window, header.length)?;
        match header.storage {
            Storage::Plain { size } => self.search(&header.name, &mut window.take(size), deeper),
            Storage::Deflated => self.search(&header.name, &mut Inflated::new(window, inflater), deeper),
            Storage::Closed => {
                self.has_closed_part.set(true);
                Ok(())
            }
        }
    }
}

/// Moves the window to the start of the next mark.
fn next_mark(window: &mut Window<'_>) -> io::Result<Option<Mark>> {
    loop {
        let bytes = window.peek(2 * REACH)?;
        let is_last = bytes.len() < 2 * REACH;
        // A mark that starts after this may be cut short, or be the start of a longer one.
        let certain = if is_last { bytes.len() } else { bytes.len() - REACH };
        match marks::find(bytes) {
            Some((at, mark)) if at < certain => {
                window.consume(at);
                return Ok(Some(mark));
            }
            _ if is_last => return Ok(None),
            _ => window.consume(certain),
        }
    }
}

fn skip(window: &mut Window<'_>, mut length: u64) -> io::Result<()> {
    while length > 0 {
        let step = (window.fill_buf()?.len() as u64).min(length);
        if step == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        window.consume(step as usize);
        length -= step;
    }
    Ok(())
}
