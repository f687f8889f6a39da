//! Any text as an image's reference, and as a registry's demand for a login.
#![no_main]

use libfuzzer_sys::fuzz_target;
use volwarden::image::Challenge;
use volwarden::image::reference::Reference;

fuzz_target!(|text: &str| {
    Challenge::parse(text);
    if let Ok(reference) = text.parse::<Reference>() {
        let long = reference.to_string();
        assert!(!long.contains(['?', '#', '%', '\\', ' ']) && !long.contains("/../"), "{long} could leave its URL");
        // The long form of a long name may be over the limit.
        if let Ok(again) = long.parse::<Reference>() {
            assert_eq!(again, reference);
        }
    }
});
