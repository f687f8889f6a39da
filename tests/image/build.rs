//! Layers and archives.

use std::io::Write;

use flate2::write::{DeflateEncoder, GzEncoder};
use flate2::{Compression, Crc};
use tar::{EntryType, Header};

pub type Packer = fn(&[u8]) -> Vec<u8>;

pub fn header(kind: EntryType, size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(0o755);
    header.set_size(size);
    header.set_path("file").unwrap();
    header.set_cksum();
    header
}

pub fn tar(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, content) in files {
        archive.append_data(&mut header(EntryType::Regular, content.len() as u64), path, *content).unwrap();
    }
    archive.into_inner().unwrap()
}

pub fn links(links: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, target) in links {
        archive.append_link(&mut header(EntryType::Symlink, 0), path, target).unwrap();
    }
    archive.into_inner().unwrap()
}

/// A layer in which `app` is this user.
pub fn accounts(user: i64) -> Vec<u8> {
    tar(&[("etc/passwd", format!("app:x:{user}:{user}::/:/bin/sh\n").as_bytes())])
}

pub fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

pub fn zstd(content: &[u8]) -> Vec<u8> {
    zstd::encode_all(content, 1).unwrap()
}

/// The members of a zip, deflated and each with its size after it, as Java writes a jar.
pub fn jar(files: &[(&str, &[u8])]) -> Vec<u8> {
    let member = |(path, content): &(&str, &[u8])| {
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(content).unwrap();
        let packed = encoder.finish().unwrap();
        let header = zip_header(path, [20, 0, 8, 0, 8, 0], &[0; 12]);
        [&header[..], &packed, b"PK\x07\x08", &sum_and_sizes(content, &packed)].concat()
    };
    files.iter().flat_map(member).collect()
}

/// Not compressed, as Spring Boot keeps the jars in its jar.
pub fn stored_zip(path: &str, content: &[u8]) -> Vec<u8> {
    [&zip_header(path, [10, 0, 0, 0, 0, 0], &sum_and_sizes(content, content)), content].concat()
}

fn zip_header(path: &str, version_flags_and_method: [u8; 6], sum_and_sizes: &[u8]) -> Vec<u8> {
    let (time, name_length, extra_length) = ([0; 4], (path.len() as u16).to_le_bytes(), [0; 2]);
    [&b"PK\x03\x04"[..], &version_flags_and_method, &time, sum_and_sizes, &name_length, &extra_length, path.as_bytes()]
        .concat()
}

fn sum_and_sizes(content: &[u8], packed: &[u8]) -> Vec<u8> {
    let mut crc = Crc::new();
    crc.update(content);
    [crc.sum(), packed.len() as u32, content.len() as u32].map(u32::to_le_bytes).concat()
}
