//! Walks a tar archive, with a bound on what its headers may take.

use std::cell::Cell;
use std::io::{self, Read};

use tar::EntryType;

use super::Damage;
use super::window::Rationed;
use crate::image::contents::{Node, Owner};

/// Linux's own limit.
const LONGEST_PATH: usize = 4096;
/// The library keeps a long name or a table of attributes in memory, however large it says it is.
const LARGEST_HEADERS: u64 = 1 << 20;

/// Far more than a summary holds. Only an archive that repeats its names gets this far.
const MOST_MEMBERS: usize = 1 << 20;

pub struct Member<'a> {
    pub path: &'a str,
    pub owner: Owner,
    /// `None` for a file.
    pub node: Option<Node<'a>>,
    pub size: u64,
}

pub type Visitor<'v> = dyn FnMut(Member<'_>, &mut dyn Read) -> Result<(), Damage> + 'v;

pub fn is_archive(head: &[u8]) -> bool {
    head.get(257..262) == Some(b"ustar")
}

pub fn walk(source: &mut dyn Read, visit: &mut Visitor<'_>) -> Result<(), Damage> {
    let ration = Cell::new(LARGEST_HEADERS);
    let mut archive = tar::Archive::new(Rationed(source, &ration));
    for (index, entry) in archive.entries().map_err(damage)?.enumerate() {
        if index == MOST_MEMBERS {
            return Err(Damage::Endless);
        }
        let entry = entry.map_err(damage)?;
        let path = text(&entry.path_bytes())?;
        let target = text(&entry.link_name_bytes().unwrap_or_default())?;
        let header = entry.header();
        let kind = header.entry_type();
        let node = match kind {
            EntryType::Directory => Some(Node::Folder),
            // Old archives mark a folder only so.
            EntryType::Regular if path.ends_with('/') => Some(Node::Folder),
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => None,
            EntryType::Symlink => Some(Node::Symlink(&target)),
            EntryType::Link => Some(Node::HardLink(&target)),
            _ => Some(Node::Special),
        };
        // The runtime reads a blank number as 0.
        let id = |number: io::Result<u64>| u32::try_from(number.unwrap_or(0)).map_err(|_| Damage::Archive);
        let owner = Owner { uid: id(header.uid())?, gid: id(header.gid())?, mode: header.mode().unwrap_or(0) & 0o7777 };
        let size = entry.size();

        ration.set(u64::MAX);
        let mut content = entry.take(size);
        if kind != EntryType::XGlobalHeader {
            visit(Member { path: &path, owner, node, size }, &mut content)?;
        }
        if content.limit() > 0 && (io::copy(&mut content, &mut io::sink()).is_err() || content.limit() > 0) {
            return Err(Damage::Archive);
        }
        ration.set(LARGEST_HEADERS);
    }
    Ok(())
}

fn text(name: &[u8]) -> Result<String, Damage> {
    if name.len() > LONGEST_PATH { Err(Damage::LongName) } else { Ok(String::from_utf8_lossy(name).into_owned()) }
}

/// The library's own text would name a file.
fn damage(error: io::Error) -> Damage {
    if error.kind() == io::ErrorKind::QuotaExceeded { Damage::LongName } else { Damage::Archive }
}
