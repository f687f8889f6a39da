//! Any text as an image's start script.
#![no_main]

use libfuzzer_sys::fuzz_target;
use volwarden_fuzz::image::{layer_of, start};

fuzz_target!(|script: &str| {
    let script = format!("#!/bin/bash\n{script}");
    let layer = layer_of(&[("start", script.as_bytes())]).expect("the path is relative");
    start(layer, &["/start", "cat", "--flag=value"]);
});
