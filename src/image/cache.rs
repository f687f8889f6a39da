//! Keeps what was learnt on disk. Nothing here is needed: what is absent, damaged or another version's is read again.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};
use std::time::SystemTime;

use flate2::Crc;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;
use tracing::warn;

use super::bounded::Bounded;
use super::contents;
use super::reference::Digest;

pub const DISK_LIMIT: u64 = 256 << 20;
/// For what the disk does not take.
const MEMORY_LIMIT: usize = 32 << 20;
/// The least that a file takes on disk.
const BLOCK: u64 = 4096;

/// Raise it when a recipe or the search for the token changes. `contents` has its own.
const FORMAT: u32 = 1;

pub struct Cache {
    folder: Option<PathBuf>,
    limit: u64,
    /// What may be written before the folder is measured again. Other processes may share it.
    room: Mutex<u64>,
    memory: Mutex<Bounded<String, Arc<[u8]>>>,
    warned: Once,
}

impl Cache {
    pub fn new(parent: Option<&Path>, limit: u64) -> Self {
        Self {
            // Files are deleted from it, so it must be ours alone.
            folder: parent.map(|parent| parent.join("image-summaries")),
            limit,
            room: Mutex::new(0),
            memory: Mutex::new(Bounded::new(MEMORY_LIMIT)),
            warned: Once::new(),
        }
    }

    pub fn has(&self, key: &str) -> bool {
        let name = file_name(key);
        self.memory.lock().get(&name).is_some() || self.open(&name).is_ok()
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        let name = file_name(key);
        let in_memory = self.memory.lock().get(&name).cloned();
        if let Some(body) = in_memory {
            return postcard::from_bytes(&body).ok();
        }
        let mut stored = Vec::new();
        self.open(&name).ok()?.read_to_end(&mut stored).ok()?;
        let value = match stored.split_first_chunk() {
            Some((sum, body)) if *sum == checksum(&name, body) => postcard::from_bytes(body).ok(),
            _ => None,
        };
        if value.is_none() {
            let _ = fs::remove_file(self.folder().ok()?.join(&name));
        }
        value
    }

    pub fn put(&self, key: &str, value: &impl Serialize) {
        let name = file_name(key);
        let Ok(body) = postcard::to_stdvec(value) else { return };
        if let Err(error) = self.write(&name, &body) {
            self.warned.call_once(|| warn!(%error, "cannot write the image cache: keeping fewer layers, in memory"));
            let weight = body.len() + BLOCK as usize;
            self.memory.lock().put(name, body.into(), weight);
        }
    }

    fn folder(&self) -> io::Result<&Path> {
        self.folder.as_deref().ok_or_else(|| io::Error::other("--image-cache, XDG_CACHE_HOME and HOME are not set"))
    }

    /// A file's time says when it was last used.
    fn open(&self, name: &str) -> io::Result<File> {
        let file = File::open(self.folder()?.join(name))?;
        let _ = file.set_modified(SystemTime::now());
        Ok(file)
    }

    fn write(&self, name: &str, body: &[u8]) -> io::Result<()> {
        let folder = self.folder()?;
        // Summaries hold the scripts of private images.
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let size = (body.len() as u64 + 4).next_multiple_of(BLOCK);
        {
            let mut room = self.room.lock();
            if *room < size {
                *room = self.limit - trim(folder, (self.limit / 8 * 7).saturating_sub(size))?;
            }
            *room = room.saturating_sub(size);
        }
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(&checksum(name, body))?;
        file.write_all(body)?;
        file.persist(folder.join(name))?;
        Ok(())
    }
}

/// Deletes the files that were used least lately until the rest fit in `limit`, and returns their size.
fn trim(folder: &Path, limit: u64) -> io::Result<u64> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)?.flatten() {
        if let Ok(metadata) = entry.metadata() {
            files.push((metadata.modified()?, metadata.len().next_multiple_of(BLOCK), entry.path()));
        }
    }
    files.sort_unstable();
    let mut total: u64 = files.iter().map(|(_, size, _)| size).sum();
    for (_, size, path) in files {
        if total <= limit {
            break;
        }
        // Another process may have been first.
        let _ = fs::remove_file(path);
        total -= size;
    }
    Ok(total)
}

fn file_name(key: &str) -> String {
    let versioned = format!("{} {FORMAT} {} {key}", env!("CARGO_PKG_VERSION"), contents::FORMAT);
    Digest::of(versioned.as_bytes()).hash().to_owned()
}

fn checksum(name: &str, body: &[u8]) -> [u8; 4] {
    let mut crc = Crc::new();
    crc.update(name.as_bytes());
    crc.update(body);
    crc.sum().to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stays_within_its_limit_and_keeps_what_is_in_use() {
        let parent = tempfile::tempdir().unwrap();
        fs::write(parent.path().join("not ours"), "").unwrap();
        let cache = Cache::new(Some(parent.path()), 16 * BLOCK);
        cache.put("base", &7);
        for index in 0..100 {
            cache.put(&index.to_string(), &index);
            let file = cache.open(&file_name(&index.to_string())).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
            assert!(fs::read_dir(cache.folder().unwrap()).unwrap().count() <= 16);
        }
        assert_eq!(cache.get("base"), Some(7));
        assert_eq!(cache.get("99"), Some(99));
        assert!(parent.path().join("not ours").exists());
    }
}
