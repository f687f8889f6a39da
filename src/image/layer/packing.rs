//! The ways in which a file may be packed, and which packed files cannot be code.

use std::io::{self, BufRead, Read};

use flate2::bufread::MultiGzDecoder;

/// The first bytes of formats that volwarden does not open.
const CLOSED: [&[u8]; 12] = [
    b"\xfd7zXZ\0",
    b"7z\xbc\xaf\x27\x1c",
    b"\x04\x22\x4d\x18", // lz4
    b"\x5d\0\0\x80\0",   // lzma
    b"LZIP\x01",
    b"\x1f\x9d\x90", // compress
    b"Rar!\x1a\x07",
    b"hsqs",             // squashfs
    b"MSCF\0\0\0\0",     // cabinet
    b"\xca\xfe\xd0\x0d", // pack200
    b"\xed\xab\xee\xdb", // rpm
    b"!<arch>\ndebian-binary",
];

/// Brotli has no first bytes of its own, and PHP's archives start as a script.
const CLOSED_ENDINGS: [&str; 2] = [".br", ".phar"];

/// Files that carry packed code: how each starts, and a mark that comes later.
pub const CARRIERS: [(&[u8], &[u8]); 7] = [
    (b"\x7fELF", b"UPX!"),
    (b"\x7fELF", b"MEI\x0c\x0b\x0a\x0b\x0e"),   // PyInstaller
    (b"\xda\xda\xfe\xca", b"\xfa\xfa\xfe\xca"), // Java's modules, after `jlink --compress`
    (b"FOR1", b"LitT"),                         // the constants of an Erlang module
    (b"#!", b"\n\x1f\x8b\x08"),                 // scripts that unpack themselves
    (b"#!", b"\n\xfd7zXZ"),
    (b"#!", b"\nBZh91AY"),
];

/// Manuals, and the records of package managers.
const DOCUMENTATION_FOLDERS: [&str; 7] =
    ["share/doc/", "share/man/", "share/info/", "share/help/", "var/log/", "var/lib/apt/lists/", "var/cache/apt/"];
const DOCUMENT_ENDINGS: [&str; 8] = ["txt", "md", "rst", "html", "css", "svg", "pdf", "log"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    Gzip,
    Zstd,
    Closed,
}

impl Packing {
    pub fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, 0x08, ..] => Some(Self::Gzip),
            // The second is a frame that is skipped.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] => Some(Self::Closed),
            _ if CLOSED.iter().any(|magic| head.starts_with(magic)) => Some(Self::Closed),
            _ => None,
        }
    }

    /// A plain tar starts with its first file's name, which may look like anything. The runtime looks only for its own.
    pub fn of_layer(head: &[u8]) -> Option<Self> {
        let is_tar = head.get(257..262) == Some(b"ustar");
        Self::of(head).filter(|&packing| packing != Self::Closed || !is_tar)
    }

    pub fn of_file(path: &str, head: &[u8]) -> Option<Self> {
        if CLOSED_ENDINGS.iter().any(|ending| path.ends_with(ending)) { Some(Self::Closed) } else { Self::of(head) }
    }

    pub fn open<'a>(self, packed: &'a mut dyn BufRead, zstd_window_bits: u32) -> io::Result<Box<dyn Read + 'a>> {
        match self {
            Self::Gzip => Ok(Box::new(MultiGzDecoder::new(packed))),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(packed)?;
                decoder.window_log_max(zstd_window_bits)?;
                Ok(Box::new(decoder))
            }
            Self::Closed => Err(io::ErrorKind::Unsupported.into()),
        }
    }
}

pub fn is_among_documentation(path: &str) -> bool {
    DOCUMENTATION_FOLDERS.iter().any(|folder| path.contains(folder))
}

/// Such as `notes.txt.xz`.
pub fn is_packed_document(path: &str) -> bool {
    path.rsplit('.').nth(1).is_some_and(|ending| DOCUMENT_ENDINGS.contains(&ending))
}
