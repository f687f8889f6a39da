//! Any bytes as a program, an account file or a configuration file. Its path and the command come first, a line each.
#![no_main]

use libfuzzer_sys::fuzz_target;
use volwarden_fuzz::image::{layer_of, start};

const LONGEST_PATH: usize = 200;

fuzz_target!(|input: &[u8]| {
    let mut parts = input.splitn(3, |byte| *byte == b'\n');
    let mut line = || parts.next().and_then(|line| str::from_utf8(line).ok());
    if let (Some(path), Some(command), Some(content)) = (line(), line(), parts.next())
        && path.len() <= LONGEST_PATH
        && let Some(layer) = layer_of(&[(path, content)])
    {
        start(layer, &command.split(' ').collect::<Vec<_>>());
    }
});
