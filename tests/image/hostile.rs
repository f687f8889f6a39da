//! Images made to crash, stall or bloat their reader.

use serde_json::json;
use tar::EntryType;
use volwarden::engine::facts::image::{Becomes, TokenSign};
use volwarden::image::reference::Digest;

use crate::mock::{Mock, Reply};
use crate::{Store, build};

const MIB: usize = 1 << 20;

fn replace(registry: &Mock, content: &[u8], reply: Reply) {
    let digest = Digest::of(content).to_string();
    registry.handle(move |request, usual| if request.target.ends_with(&digest) { reply.clone() } else { usual });
}

/// A zstd frame that unpacks to 1 GiB of zeros, from 32 KiB.
fn gibibyte() -> Vec<u8> {
    build::zstd(&vec![0; 16 * MIB]).repeat(64)
}

#[test]
fn each_bad_layer_is_unreadable_and_the_next_image_is_read() {
    let registry = Mock::start();
    let store = Store::of(&registry);
    let announced = |kind, size| build::zstd(build::header(kind, size).as_bytes());
    let mut wide = zstd::Encoder::new(Vec::new(), 1).unwrap();
    wide.window_log(30).unwrap();
    std::io::Write::write_all(&mut wide, &build::accounts(1)).unwrap();
    let whole = build::tar(&[("file", &[1; 2000])]);
    let cases = [
        ("huge-file", [announced(EntryType::Regular, 1 << 40), gibibyte()].concat(), "far more than its size"),
        ("huge-padding", gibibyte(), "far more than its size"),
        ("huge-name", [announced(EntryType::GNULongName, 1 << 30), gibibyte()].concat(), "too long"),
        ("huge-attributes", [announced(EntryType::XHeader, 1 << 30), gibibyte()].concat(), "too long"),
        ("long-name", build::tar(&[(&"a/".repeat(3000), b"")]), "too long"),
        ("huge-window", wide.finish().unwrap(), "window"),
        ("cut-archive", whole[..1000].to_vec(), "not a valid tar"),
        ("cut-gzip", build::gzip(&whole)[..40].to_vec(), "compression"),
        ("text", b"not an archive ".repeat(100), "not a valid tar"),
        ("xz", b"\xfd7zXZ\0".to_vec(), "compression"),
    ];
    for (tag, layer, why) in cases {
        store.unreadable(&registry.push(tag, &[layer]), why);
    }
    assert_eq!(store.user(&registry.push_user("good", 1000)), 1000);
}

#[test]
fn a_download_without_end_is_cut_off() {
    let registry = Mock::start();
    let store = Store::of(&registry);

    let mut manifest = registry.manifest(json!({}), &[b"claimed".to_vec()]);
    manifest["layers"][0]["size"] = (1 << 30).into();
    let start = build::zstd(build::header(EntryType::Regular, 1 << 36).as_bytes());
    replace(&registry, b"claimed", Reply::Endless(start, gibibyte()));
    store.unreadable(&registry.tag("unpacks", &manifest), "far more than its size");

    replace(&registry, b"short", Reply::Endless(Vec::new(), vec![0; MIB]));
    store.unreadable(&registry.push("longer", &[b"short".to_vec()]), "layer does not match");

    let manifest = registry.manifest(json!({"User": "1"}), &[]);
    replace(&registry, manifest.to_string().as_bytes(), Reply::Endless(Vec::new(), vec![b' '; MIB]));
    store.unreadable(&registry.tag("manifest", &manifest), "manifest is larger than");

    registry.handle(|request, _| Reply::status(302, &[("Location", &request.target)]));
    store.unreadable(&registry.push_user("circle", 1), "redirects without end");
}

#[test]
fn a_manifest_or_config_beyond_the_limits_is_unreadable() {
    let registry = Mock::start();
    let store = Store::of(&registry);
    store.unreadable(&registry.push("layers", &vec![Vec::new(); 257]), "more than 256 layers");
    let variables = registry.manifest(json!({"Env": vec![""; 100_000]}), &[]);
    store.unreadable(&registry.tag("variables", &variables), "environment exceed");
    let outside = json!({"config": {"digest": "sha256:../../../other/blobs/secret"}});
    store.unreadable(&registry.tag("outside", &outside), "malformed");
}

#[test]
fn content_with_a_wrong_digest_is_refused_and_not_kept() {
    let registry = Mock::start();
    let store = Store::of(&registry);
    let layer = build::accounts(1000);
    replace(&registry, &layer, Reply::body(build::accounts(6666)));
    store.unreadable(&registry.push("layer", std::slice::from_ref(&layer)), "layer does not match its digest");

    let manifest = registry.manifest(json!({"User": "1"}), &[]);
    replace(&registry, manifest.to_string().as_bytes(), Reply::body("{}"));
    store.unreadable(&registry.tag("manifest", &manifest), "manifest does not match its digest");

    replace(&registry, b"{}", Reply::body(r#"{"config": {"User": "1"}}"#));
    store.unreadable(&registry.tag("config", &json!({"config": registry.add(b"{}")})), "config does not match");

    assert_eq!(store.user(&registry.push("honest", &[layer])), 1000);
}

#[test]
fn a_link_loop_and_a_deep_script_are_unknown() {
    let registry = Mock::start();
    let store = Store::of(&registry);
    let script = format!("#!/bin/sh\n{}true{}\n", "if [ -e x ]; then ( ".repeat(5000), " ); fi".repeat(5000));
    let layers =
        [build::links(&[("start", "/other"), ("other", "start")]), build::tar(&[("start", script.as_bytes())])];
    for (tag, layer) in ["loop", "deep"].into_iter().zip(layers) {
        let sight = store.known(&registry.tag(tag, &registry.manifest(json!({"Cmd": ["/start"]}), &[layer])));
        assert!(matches!(sight.becomes, Becomes::Unknown { .. }), "{tag}: {sight:?}");
    }
}

#[test]
fn a_bomb_in_a_file_may_name_the_token() {
    let registry = Mock::start();
    let store = Store::of(&registry);
    let deep = (0..20).fold(b"harmless".to_vec(), |inner, _| build::jar(&[("inner.jar", &inner)]));
    for (tag, bomb) in [("large", gibibyte()), ("deep", deep)] {
        let sight = store.known(&registry.push(tag, &[build::tar(&[("app/bomb", &bomb)])]));
        assert_eq!(sight.token, TokenSign::Unknown, "{tag}");
    }
}
