//! Any body, at every path.
#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use volwarden::admission::Phase;
use volwarden::engine::policy::Level;
use volwarden_fuzz::{answer, mutate, settles};

fuzz_target!(|body: &[u8]| {
    for level in [Level::Audit, Level::Safe, Level::Strict] {
        answer(body, Phase::Mutate, level);
        answer(body, Phase::Validate, level);
    }
    if let Ok(review) = serde_json::from_slice::<serde_json::Value>(body) {
        settles(review.clone(), Level::Safe);
        settles(review, Level::Strict);
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut rng = fastrand::Rng::with_seed(seed.into());
    let reshaped = if rng.u8(..4) > 0 { mutate::reshape(&data[..size], &mut rng) } else { None };
    match reshaped.filter(|body| body.len() <= max_size) {
        Some(body) => {
            data[..body.len()].copy_from_slice(&body);
            body.len()
        }
        None => fuzzer_mutate(data, size, max_size),
    }
});
