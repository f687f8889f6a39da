//! Any text in a Pod's three annotations. The input holds them in this order, with `|` between.
#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use serde_json::Value;
use volwarden::engine::policy::Level;
use volwarden_fuzz::settles;

const KEYS: [&str; 3] = ["volwarden/project", "volwarden/skip", "volwarden/fs-group"];

static REVIEW: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../seeds/review/small.json")).expect("the seed is JSON"));

fuzz_target!(|text: &str| {
    let mut review = REVIEW.clone();
    review["request"]["object"]["metadata"]["annotations"] = KEYS.into_iter().zip(text.split('|')).collect();
    settles(review.clone(), Level::Safe);
    settles(review, Level::Strict);
});
