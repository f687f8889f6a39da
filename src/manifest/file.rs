//! Finding manifests on disk, reading them as text, and writing them back as they were saved.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

pub const MAX_FILE_BYTES: usize = 512 << 20;

/// Where a manifest comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    Stdin,
    /// A file that the user named.
    Named(PathBuf),
    /// A file in a folder that the user named.
    Found(PathBuf),
}

/// The manifests at `paths`, each once and in a steady order, and the folders that could not be searched.
pub fn find(paths: &[PathBuf]) -> (Vec<Origin>, Vec<ignore::Error>) {
    let real = |path: &Path| fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    // Each with the place that it really is at.
    let (mut found, mut errors) = (Vec::new(), Vec::new());
    for path in paths {
        if path.as_os_str() == "-" {
            found.push((Origin::Stdin, PathBuf::new()));
        } else if path.is_dir() {
            let (first, root) = (found.len(), real(path));
            let entries = ignore::WalkBuilder::new(path).require_git(false).build();
            for entry in entries.filter_map(|entry| entry.map_err(|error| errors.push(error)).ok()).filter(is_manifest)
            {
                let file = entry.path();
                let inside = file.strip_prefix(path).ok().filter(|_| !entry.path_is_symlink());
                let place = inside.map_or_else(|| real(file), |inside| root.join(inside));
                found.push((Origin::Found(file.strip_prefix(".").unwrap_or(file).to_owned()), place));
            }
            found[first..].sort_by(|(a, _), (b, _)| a.path().map(Path::as_os_str).cmp(&b.path().map(Path::as_os_str)));
        } else {
            found.push((Origin::Named(path.clone()), real(path)));
        }
    }
    let mut seen = HashSet::new();
    (
        found.into_iter().filter_map(|(origin, place)| seen.insert(place.into_os_string()).then_some(origin)).collect(),
        errors,
    )
}

fn is_manifest(entry: &ignore::DirEntry) -> bool {
    let named = |ending| entry.path().extension().is_some_and(|extension| extension.eq_ignore_ascii_case(ending));
    let is_file = || entry.file_type().is_some_and(|kind| kind.is_file()) || entry.path().is_file();
    ["yaml", "yml", "json"].into_iter().any(named) && is_file()
}

impl Origin {
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Stdin => None,
            Self::Named(path) | Self::Found(path) => Some(path),
        }
    }

    pub fn name(&self) -> String {
        self.path().map_or_else(|| "<stdin>".to_owned(), |path| path.to_string_lossy().into_owned())
    }

    pub fn read(&self) -> io::Result<(String, Saved)> {
        let too_large = || io::Error::other(format!("it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20));
        let mut bytes = Vec::new();
        let input: Box<dyn Read> = match self.path() {
            None => Box::new(io::stdin().lock()),
            Some(path) => {
                let file = File::open(path)?;
                let size = usize::try_from(file.metadata()?.len()).ok().filter(|&size| size <= MAX_FILE_BYTES);
                bytes.reserve(size.ok_or_else(too_large)? + 1);
                Box::new(file)
            }
        };
        if input.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_FILE_BYTES {
            return Err(too_large());
        }
        Ok(decode(bytes))
    }
}

/// How a file's text was saved.
#[derive(Clone, Debug, Default)]
pub struct Saved {
    /// The encoding that a byte order mark named.
    mark: Option<&'static Encoding>,
    /// The bytes as read, if some were not text: those cannot be written again from the text.
    pub garbled: Option<Vec<u8>>,
}

/// As kubectl does: UTF-8 unless a byte order mark says UTF-16, with U+FFFD for what is neither.
pub fn decode(bytes: Vec<u8>) -> (String, Saved) {
    let mark = Encoding::for_bom(&bytes).map(|(encoding, _)| encoding);
    let bytes = match String::from_utf8(bytes) {
        Ok(text) if mark.is_none() => return (text, Saved { mark, garbled: None }),
        Ok(text) => text.into_bytes(),
        Err(error) => error.into_bytes(),
    };
    let (text, _, garbled) = UTF_8.decode(&bytes);
    (text.into_owned(), Saved { mark, garbled: garbled.then_some(bytes) })
}

impl Saved {
    /// What stands before the text, which a diff of its first line must show.
    pub fn prefix(&self) -> &'static str {
        if self.mark == Some(UTF_8) { "\u{feff}" } else { "" }
    }

    pub fn encode(&self, text: &str) -> Vec<u8> {
        let units = "\u{feff}".encode_utf16().chain(text.encode_utf16());
        match self.mark {
            Some(mark) if mark == UTF_16LE => units.flat_map(u16::to_le_bytes).collect(),
            Some(mark) if mark == UTF_16BE => units.flat_map(u16::to_be_bytes).collect(),
            _ => [self.prefix().as_bytes(), text.as_bytes()].concat(),
        }
    }
}

/// Replaces a file in one step, so that no reader and no crash sees half of it. A symbolic link stays one.
pub fn replace(path: &Path, old: &[u8], new: &[u8]) -> io::Result<()> {
    let target = fs::canonicalize(path)?;
    let metadata = fs::metadata(&target)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    // A rename needs only the right to write the folder, and would pass over the file's own protection.
    File::options().write(true).open(&target)?;
    let mut draft = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(&target))?;
    draft.write_all(new)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away. Anyone else keeps the group if they can, as an editor would.
        let _ = fchown(&draft, Some(metadata.uid()), Some(metadata.gid()))
            .or_else(|_| fchown(&draft, None, Some(metadata.gid())));
    }
    draft.as_file().set_permissions(metadata.permissions())?;
    draft.as_file().sync_all()?;
    if fs::read(&target)? != old {
        return Err(io::Error::other("it changed while it was being checked"));
    }
    draft.persist(&target)?;
    Ok(())
}
