//! Any text through `check --fix`: no panic, and a second run changes nothing.
#![no_main]

use libfuzzer_sys::fuzz_target;
use volwarden::check::fix_text;
use volwarden::engine::policy::Level;
use volwarden_fuzz::POLICY;

fuzz_target!(|text: &str| {
    for level in [Level::Safe, Level::Strict] {
        // Refusing to edit a file is always allowed.
        let Ok(fixed) = fix_text(text, &POLICY, level) else { continue };
        if fixed != text {
            let again = fix_text(&fixed, &POLICY, level).ok();
            assert_eq!(again.as_ref(), Some(&fixed), "{level}: a second run has more to do");
        }
    }
});
