//! Turns a layer's bytes into its summary, in one pass. One thread unpacks while another lists and searches.

mod archive;
mod marks;
mod packing;
mod search;
mod window;
mod zip;

use std::cell::Cell;
use std::io::{self, BufRead, Read};
use std::sync::mpsc::{self, SyncSender};
use std::thread;

use parking_lot::Mutex;

use self::archive::Member;
use self::packing::Packing;
use self::search::Search;
pub use self::search::names_token;
use self::window::{Inspected, Parts};
use super::contents::{Layer, LayerBuilder, TooLarge};
use super::failure::{Cause, Failure};

/// Small enough to stay in a core's cache on its way from one thread to the next.
const PART: usize = 128 << 10;
const PARTS_AHEAD: usize = 4;

/// 32 MiB. Image builders use 8 MiB at most, unless they are told otherwise.
const ZSTD_WINDOW_BITS: u32 = 25;

/// Writers pad an archive to a block of 10 KiB, or of some MiB if they are told to.
const LONGEST_PADDING: u64 = 16 << 20;

/// A summary takes about three times its weight while it grows, so only one at a time may grow beyond this.
const LIGHT_SUMMARY: usize = 4 << 20;
static HEAVY_SUMMARY: Mutex<()> = Mutex::new(());

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Damage {
    #[error("a layer's compression is damaged, is not gzip or zstd, or needs a window of more than 32 MiB")]
    Compression,
    #[error("a layer unpacks to far more than its size")]
    Endless,
    #[error("a layer is not a valid tar archive")]
    Archive,
    #[error("a layer has a name or a header that is too long")]
    LongName,
    #[error(transparent)]
    TooLarge(#[from] TooLarge),
}

impl From<Damage> for Failure {
    fn from(damage: Damage) -> Self {
        Cause::Invalid.because(damage.to_string())
    }
}

/// The most that so many bytes may unpack to. Real layers grow threefold, but one may hold a large file of zeros.
fn allowance(packed: u64) -> u64 {
    packed.saturating_mul(100).saturating_add(3 << 30).min(128 << 30)
}

/// `size` is the layer's size by its manifest. On success, `parts` has been read to its end.
pub fn summarise(parts: impl Iterator<Item = Vec<u8>> + Send, size: u64) -> Result<Layer, Damage> {
    let (sender, unpacked) = mpsc::sync_channel(PARTS_AHEAD);
    thread::scope(|scope| {
        let unpacking = scope.spawn(|| unpack(parts, sender));
        let layer = list(Parts::new(unpacked.into_iter()), allowance(size));
        // A failure there only looks like an early end from here.
        unpacking.join().unwrap_or(Err(Damage::Compression))?;
        layer
    })
}

/// The runtime too goes by the first bytes, whatever the media type says.
fn unpack(parts: impl Iterator<Item = Vec<u8>>, sender: SyncSender<Vec<u8>>) -> Result<(), Damage> {
    let taken = Cell::new(0);
    let mut packed = Parts::new(parts.inspect(|part| taken.set(taken.get() + part.len() as u64)));
    let mut unpacked: Box<dyn Read> = match packed.fill_buf().map(Packing::of_layer) {
        Ok(Some(packing)) => packing.open(&mut packed, ZSTD_WINDOW_BITS).map_err(|_| Damage::Compression)?,
        _ => Box::new(&mut packed),
    };
    let mut total = 0;
    loop {
        let mut part = vec![0; PART];
        let length = window::fill(&mut unpacked, &mut part, PART).map_err(|_| Damage::Compression)?;
        part.truncate(length);
        total += length as u64;
        if total > allowance(taken.get()) {
            return Err(Damage::Endless);
        }
        if part.is_empty() || sender.send(part).is_err() {
            return Ok(());
        }
    }
}

fn list(mut archive: impl Read, allowance: u64) -> Result<Layer, Damage> {
    let mut heavy = None;
    let mut builder = LayerBuilder::default();
    let mut search = Search::new(allowance);
    let mut left = allowance;
    archive::walk(&mut archive, &mut |Member { path, owner, node, size }, content| {
        if heavy.is_none() && builder.weight() > LIGHT_SUMMARY {
            heavy = Some(HEAVY_SUMMARY.lock());
        }
        if let Some(node) = node {
            return Ok(builder.add(path, owner, node)?);
        }
        left = left.checked_sub(size).ok_or(Damage::Endless)?;
        let mut file = builder.file(path, owner, size);
        let mut content = Inspected(content, |bytes: &[u8]| file.feed(bytes));
        let mention = search.file(path, size, &mut content);
        search.skip(&mut content).map_err(|_| Damage::Archive)?;
        Ok(file.finish(mention)?)
    })?;
    match io::copy(&mut archive.take(LONGEST_PADDING), &mut io::sink()) {
        Ok(..LONGEST_PADDING) => Ok(builder.finish()),
        _ => Err(Damage::Endless),
    }
}
