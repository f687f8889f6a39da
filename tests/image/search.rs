//! Whether an image's files name the token's folder.

use std::sync::Arc;

use volwarden::image::contents::{Config, Image, Mention};
use volwarden::image::layer::summarise;

use crate::build::{Packer, gzip, jar, stored_zip, tar, zstd};

const PATH: &[u8] = b"open('/var/run/secrets/kubernetes.io/serviceaccount/token')";
const XZ: &[u8] = b"\xfd7zXZ\0\0\x04";

fn mention_in(layers: &[Vec<u8>]) -> Option<Mention> {
    let summary = |layer: &Vec<u8>| Arc::new(summarise([layer.clone()].into_iter(), layer.len() as u64).unwrap());
    let image = Image::new(Config::default(), layers.iter().map(summary).collect());
    image.token_files().first().map(|(_, mention)| *mention)
}

fn mention(path: &str, content: &[u8]) -> Option<Mention> {
    mention_in(&[tar(&[(path, content)])])
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn finds_the_folder_whole_or_in_pieces() {
    for text in [
        "cat /run/secrets/kubernetes.io/serviceaccount/ca.crt",
        "join('/var', 'run', 'secrets', 'kubernetes.io', 'serviceaccount')",
        "serviceaccountOther strings of a Go programkubernetes.io",
        "BASE=/var/run/secrets\n",
        "cat /var/run/secrets/*/*/token",
        "cat /run/secrets/*/serviceaccount/*",
        "cat $BASE/serviceaccount/token",
    ] {
        for content in [text.into(), utf16(text, u16::to_le_bytes), utf16(text, u16::to_be_bytes)] {
            assert_eq!(mention("app/main", &content), Some(Mention::Names), "{text}");
        }
    }
}

#[test]
fn other_secrets_and_single_words_do_not_count() {
    for text in
        ["PASSWORD_FILE=/run/secrets/db", "ls /run/secrets", "/var/run/secrets/shop/key", "app.kubernetes.io/name"]
    {
        assert_eq!(mention("app/main", text.as_bytes()), None, "{text}");
        assert_eq!(mention("app/main", &utf16(text, u16::to_le_bytes)), None, "{text}");
    }
}

#[test]
fn finds_it_across_the_end_of_any_buffer() {
    let buffer = 128 << 10;
    // The first file of a layer starts 512 bytes into a buffer.
    for at in (buffer - 600..buffer - 500).chain(buffer - 90..buffer + 5).step_by(3) {
        let around = |text: &[u8]| [&vec![b'.'; at], text, &[b'.'; 200]].concat();
        assert_eq!(mention("file", &around(&utf16("serviceaccount/token", u16::to_le_bytes))), Some(Mention::Names));
        assert_eq!(mention("file", &around(b"/var/run/secrets/shop")), None, "{at}");
    }
}

#[test]
fn opens_archives_within_archives() {
    let packings: [(&str, Packer); 7] = [
        ("jar", |code| jar(&[("META-INF/", b""), ("First.class", &[7; 300_000]), ("Main.class", code)])),
        ("jar in a jar", |code| stored_zip("lib/a.jar", &jar(&[("Main.class", code)]))),
        ("ear", |code| jar(&[("a.war", &jar(&[("a.jar", &jar(&[("Main.class", code)]))]))])),
        ("after a script", |code| [b"#!/usr/bin/python3\n".to_vec(), jar(&[("__main__.py", code)])].concat()),
        ("gzip", gzip),
        ("zstd", zstd),
        ("gzip in a tarball", |code| gzip(&tar(&[("a", b"first"), ("main.js.gz", &gzip(code))]))),
    ];
    for (name, pack) in packings {
        assert_eq!(mention("app/packed", &pack(&PATH.repeat(5))), Some(Mention::Names), "{name}");
        assert_eq!(mention("app/packed", &pack(b"print('hello')")), None, "{name}");
        assert_eq!(mention("app/packed", &pack(XZ)), Some(Mention::Packed), "{name}");
    }
}

#[test]
fn packed_code_that_cannot_be_opened_may_name_it() {
    let whole = jar(&[("Main.class", &(0..=255).collect::<Vec<u8>>())]);
    let mut encrypted = whole.clone();
    encrypted[6] |= 1;
    let cases: [(&str, &[u8]); 6] = [
        ("app/code.tar.xz", XZ),
        ("app/main.js.br", b"\x1b\x03"),
        ("app/server", b"\x7fELF....UPX!...."),
        ("app/install", b"#!/bin/sh\ntail -n+3 $0 | gunzip | sh\n\x1f\x8b\x08\0"),
        ("app/cut.jar", &whole[..100]),
        ("app/encrypted.zip", &encrypted),
    ];
    for (path, content) in cases {
        assert_eq!(mention(path, content), Some(Mention::Packed), "{path}");
    }
    assert_eq!(mention("app/zipimport.py", b"UPX! and PK\x03\x04 are only constants here, with text after them"), None);
}

#[test]
fn compressed_documentation_does_not_count() {
    assert_eq!(mention("usr/share/doc/tool/changelog.gz", &gzip(PATH)), None);
    assert_eq!(mention("./usr/share/man/man1/tool.1.xz", XZ), None);
    assert_eq!(mention("var/log/apt/eipp.log.xz", XZ), None);
    assert_eq!(mention("app/notes.txt.xz", XZ), None);
}

#[test]
fn a_file_that_a_higher_layer_removes_does_not_count() {
    let lower = tar(&[("app/main", PATH)]);
    assert_eq!(mention_in(&[lower.clone(), tar(&[("app/.wh.main", b"")])]), None);
    assert_eq!(mention_in(&[lower, tar(&[("app/other", b"")])]), Some(Mention::Names));
}

#[test]
fn a_link_to_the_folder_names_it() {
    let link = crate::build::links(&[("app/login", "/var/run/secrets/kubernetes.io/serviceaccount")]);
    assert_eq!(mention_in(&[link]), Some(Mention::Names));
}
