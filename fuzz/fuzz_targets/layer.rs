//! Any bytes as a layer, and as a file in one. How they arrive makes no difference.
#![no_main]

use libfuzzer_sys::fuzz_target;
use volwarden::image::layer::summarise;
use volwarden_fuzz::image::{layer_of, start};

fuzz_target!(|bytes: &[u8]| {
    let size = bytes.len() as u64;
    let stored = |part: usize| {
        let summary = summarise(bytes.chunks(part).map(<[u8]>::to_vec), size).ok()?;
        let stored = postcard::to_stdvec(&summary).expect("a summary can be stored");
        start(postcard::from_bytes(&stored).expect("a summary can be loaded"), &["/start"]);
        Some(stored)
    };
    assert_eq!(stored(usize::MAX), stored(61));
    layer_of(&[("file", bytes)]);
});
