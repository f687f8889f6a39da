//! Decides, from a file's name and first bytes, what is worth keeping of it.

use super::elf::ElfReader;
use super::source::Scan;
use super::{Content, Effect, Language};
use crate::engine::path::file_name;

/// Holds a script's first line, or a program's headers.
const HEAD: usize = 2048;
/// The kernel reads no more of a first line.
const LONGEST_SHEBANG: usize = 256;
const LARGEST_TEXT: u64 = 128 << 10;
/// For a file that only may be a script or a configuration file.
const LARGEST_GUESS: u64 = 8 << 10;

const SETTINGS: &[&str] = &["sh", "bash", "envsh", "env", "conf", "cfg", "cnf", "load"];
/// Folders with much text, none of which starts a container.
const NEVER_RUN: &[&str] =
    &["usr/share/doc/", "usr/share/man/", "usr/include/", "var/lib/dpkg/", "etc/ssl/", "etc/pki/"];

/// The text that a layer may still keep. Guesses have their own share, so that they cannot crowd out a script.
pub(super) struct Allowance {
    wanted: usize,
    guessed: usize,
}

impl Default for Allowance {
    fn default() -> Self {
        Self { wanted: 6 << 20, guessed: 512 << 10 }
    }
}

pub(super) struct Reader {
    size: u64,
    stage: Stage,
}

enum Stage {
    Head(Vec<u8>),
    Skip,
    Text { bytes: Vec<u8>, guessed: bool },
    Source { shebang: Option<Box<str>>, scan: Option<(Language, Scan)> },
    Elf(Box<ElfReader>),
}

impl Reader {
    pub fn new(size: u64) -> Self {
        Self { size, stage: Stage::Head(Vec::new()) }
    }

    pub fn feed(&mut self, path: &str, mode: u32, bytes: &[u8]) {
        let Stage::Head(head) = &mut self.stage else { return self.stage.feed(bytes) };
        let (first, rest) = bytes.split_at(bytes.len().min(HEAD - head.len()));
        head.extend_from_slice(first);
        if head.len() == HEAD {
            self.decide(path, mode);
            self.stage.feed(rest);
        }
    }

    pub fn finish(mut self, path: &str, mode: u32, allowance: &mut Allowance) -> Option<Content> {
        self.decide(path, mode);
        match self.stage {
            Stage::Head(_) | Stage::Skip => None,
            Stage::Elf(reader) => Some(Content::Native(Box::new(reader.finish()))),
            Stage::Source { shebang, scan } => {
                let effect = scan.as_ref().map_or(Effect::None, |(_, scan)| scan.effect());
                let language = scan.map(|(language, _)| language);
                (shebang.is_some() || effect != Effect::None).then_some(Content::Source { shebang, language, effect })
            }
            Stage::Text { bytes, guessed } => {
                // A private key has no place in a cache.
                if bytes.contains(&0) || bytes.starts_with(b"-----BEGIN") {
                    return None;
                }
                let left = if guessed { &mut allowance.guessed } else { &mut allowance.wanted };
                *left = left.checked_sub(bytes.len())?;
                Some(Content::Text(String::from_utf8_lossy(&bytes).into()))
            }
        }
    }

    fn decide(&mut self, path: &str, mode: u32) {
        if let Stage::Head(head) = &self.stage {
            let mut stage = Stage::of(path, mode, self.size, head);
            stage.feed(head);
            self.stage = stage;
        }
    }
}

impl Stage {
    fn of(path: &str, mode: u32, size: u64, head: &[u8]) -> Self {
        let name = file_name(path);
        if head.starts_with(b"\x7fELF") {
            return ElfReader::new(name, head).map_or(Self::Skip, |reader| Self::Elf(Box::new(reader)));
        }
        if NEVER_RUN.iter().any(|folder| path.starts_with(folder)) || name.contains("shadow") {
            return Self::Skip;
        }
        let source = |shebang, language: Option<Language>| Self::Source {
            shebang,
            scan: language.map(|language| (language, language.scan())),
        };
        let text =
            |largest, guessed| if size <= largest { Self::Text { bytes: Vec::new(), guessed } } else { Self::Skip };
        if let Some(line) = shebang(head) {
            let names = || line.split_whitespace().map(file_name);
            if names().any(|name| name.ends_with("sh")) {
                return text(LARGEST_TEXT, false);
            }
            let language = names().find_map(Language::of_interpreter).or_else(|| Language::of_file(path));
            return source(Some(line.into()), language);
        }
        if let Some(language) = Language::of_file(path) {
            return source(None, Some(language));
        }
        let extension = name.rsplit_once('.').map(|(_, extension)| extension);
        let is_library =
            path.contains("node_modules/") || path.contains("-packages/") || path.starts_with("usr/share/");
        match extension {
            _ if head.contains(&0) => Self::Skip,
            _ if path.starts_with("etc/") => text(LARGEST_TEXT, false),
            Some(extension) if SETTINGS.contains(&extension) => text(LARGEST_TEXT, false),
            _ if is_library => Self::Skip,
            None if mode & 0o111 != 0 => text(LARGEST_TEXT, true),
            None => text(LARGEST_GUESS, true),
            Some(_) => Self::Skip,
        }
    }

    fn feed(&mut self, more: &[u8]) {
        match self {
            Self::Text { bytes, .. } if (bytes.len() + more.len()) as u64 > LARGEST_TEXT => *self = Self::Skip,
            Self::Text { bytes, .. } => bytes.extend_from_slice(more),
            Self::Source { scan: Some((_, scan)), .. } => scan.feed(more),
            Self::Elf(reader) => reader.feed(more),
            Self::Head(_) | Self::Skip | Self::Source { .. } => {}
        }
    }
}

/// What follows `#!` on the first line.
fn shebang(head: &[u8]) -> Option<&str> {
    let line = head[..head.len().min(LONGEST_SHEBANG)].strip_prefix(b"#!")?.split(|&byte| byte == b'\n').next()?;
    str::from_utf8(line).ok()
}

impl Content {
    /// The interpreter that the kernel would start for this file, with its argument.
    pub fn shebang(&self) -> Option<&str> {
        match self {
            Self::Text(text) => shebang(text.as_bytes()),
            Self::Source { shebang, .. } => shebang.as_deref(),
            Self::Target(_) | Self::Native(_) => None,
        }
    }
}
