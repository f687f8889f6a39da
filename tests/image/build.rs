//! Layers and archives, made by other libraries' writers.

use std::io::{Cursor, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use tar::{EntryType, Header};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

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

/// With each size after its member, as Java writes a jar.
pub fn jar(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ZipWriter::new_stream(Vec::new());
    for (path, content) in files {
        archive
            .start_file(*path, SimpleFileOptions::default().compression_method(CompressionMethod::Deflated))
            .unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Not compressed, as Spring Boot keeps the jars in its jar.
pub fn stored_zip(path: &str, content: &[u8]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file(path, SimpleFileOptions::default().compression_method(CompressionMethod::Stored)).unwrap();
    archive.write_all(content).unwrap();
    archive.finish().unwrap().into_inner()
}
