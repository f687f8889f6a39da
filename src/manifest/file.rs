//! A file as text, and the way it was saved.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::Manifest;

pub const MAX_FILE_BYTES: usize = 512 << 20;

/// Where a manifest comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    Stdin,
    /// A file that the user named, or a kustomization did.
    Named(PathBuf),
    /// A file in a folder that the user named.
    Found(PathBuf),
    /// What helm or kustomize made of this folder.
    Rendered(PathBuf),
}

impl Origin {
    /// The file that holds the text.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Stdin | Self::Rendered(_) => None,
            Self::Named(path) | Self::Found(path) => Some(path),
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Stdin => "<stdin>".to_owned(),
            Self::Named(path) | Self::Found(path) | Self::Rendered(path) => path.to_string_lossy().into_owned(),
        }
    }
}

/// A file that has been read.
#[derive(Debug)]
pub struct File {
    pub origin: Origin,
    pub name: String,
    pub saved: Saved,
    pub manifest: Manifest,
}

impl File {
    pub fn read(origin: Origin) -> io::Result<Self> {
        let bytes = read(origin.path())?;
        Self::new(origin, bytes)
    }

    pub fn new(origin: Origin, bytes: Vec<u8>) -> io::Result<Self> {
        if bytes.len() > MAX_FILE_BYTES {
            return Err(too_large());
        }
        let (text, saved) = decode(bytes);
        Ok(Self { name: origin.name(), origin, saved, manifest: Manifest::parse(text) })
    }

    /// Its content as it was read.
    pub fn bytes(&self) -> Vec<u8> {
        self.saved.garbled.clone().unwrap_or_else(|| self.saved.encode(self.manifest.text()))
    }
}

/// A file, or without one standard input, up to a byte past the limit.
pub(super) fn read(path: Option<&Path>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let input: Box<dyn Read> = match path {
        None => Box::new(io::stdin().lock()),
        Some(path) => {
            let file = fs::File::open(path)?;
            let size = file.metadata()?.len();
            if size > MAX_FILE_BYTES as u64 {
                return Err(too_large());
            }
            bytes.reserve(size as usize + 1);
            Box::new(file)
        }
    };
    input.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn too_large() -> io::Error {
    io::Error::other(format!("it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20))
}

/// How a file's text was saved.
#[derive(Clone, Debug, Default)]
pub struct Saved {
    pub mark: Option<Mark>,
    /// The bytes as read, if some were not text: those cannot be written again from the text.
    pub garbled: Option<Vec<u8>>,
}

/// The encoding that a byte order mark names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Utf8,
    Utf16Le,
    Utf16Be,
}

/// As kubectl does: UTF-8 unless a byte order mark says UTF-16, with U+FFFD for what is neither.
pub fn decode(bytes: Vec<u8>) -> (String, Saved) {
    let mark = Encoding::for_bom(&bytes).map(|(encoding, _)| match encoding {
        _ if encoding == UTF_16LE => Mark::Utf16Le,
        _ if encoding == UTF_16BE => Mark::Utf16Be,
        _ => Mark::Utf8,
    });
    let bytes = match String::from_utf8(bytes) {
        Ok(text) if mark.is_none() => return (text, Saved { mark, garbled: None }),
        Ok(text) => text.into_bytes(),
        Err(error) => error.into_bytes(),
    };
    let (text, _, garbled) = UTF_8.decode(&bytes);
    (text.into_owned(), Saved { mark, garbled: garbled.then_some(bytes) })
}

impl Saved {
    /// A whole file.
    pub fn encode(&self, text: &str) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(text.len() + 3);
        self.push_mark(&mut bytes);
        self.push(text, &mut bytes);
        bytes
    }

    pub fn push_mark(&self, bytes: &mut Vec<u8>) {
        if self.mark.is_some() {
            self.push("\u{feff}", bytes);
        }
    }

    pub fn push(&self, text: &str, bytes: &mut Vec<u8>) {
        match self.mark {
            Some(Mark::Utf16Le) => bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
            Some(Mark::Utf16Be) => bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes)),
            Some(Mark::Utf8) | None => bytes.extend_from_slice(text.as_bytes()),
        }
    }
}
