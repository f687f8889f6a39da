//! `mode-typo`.

use crate::support::{Case, pod};
use crate::transcript;

fn mounted(volume: &str) -> Case {
    pod(&format!(
        "{{containers: [{{name: app, volumeMounts: [{{name: v, mountPath: /v}}]}}], volumes: [{{name: v, {volume}}}]}}"
    ))
}

fn with_mode(mode: i64) -> Case {
    mounted(&format!("configMap: {{name: c, defaultMode: {mode}}}"))
}

#[test]
fn says_exactly_this() {
    let cases = [
        ("one that the API refuses", with_mode(755)),
        ("one that the API accepts", with_mode(440)),
        ("one that the API accepts", with_mode(440).strict()),
        ("on an item", mounted("configMap: {name: c, items: [{key: k, path: p, mode: 644}]}")),
        ("no mode in either base", with_mode(999).strict()),
    ];
    insta::assert_snapshot!(transcript::of(&["mode-typo"], cases));
}

#[test]
fn real_modes_are_never_typos() {
    for mode in [0, 256, 288, 292, 320, 365, 384, 416, 420, 432, 436, 438, 448, 488, 493, 504, 509, 511] {
        assert_eq!(with_mode(mode).strict().actions("mode-typo"), "", "{mode}");
    }
}

#[test]
fn what_is_no_mode_in_either_base_is_denied() {
    for mode in [999, 1777, -1, i64::MIN, 670, 764] {
        assert_eq!(with_mode(mode).strict().actions("mode-typo"), "deny", "{mode}");
    }
}

#[test]
fn the_mended_mode_is_what_secret_mode_sees() {
    let case = mounted("projected: {sources: [{secret: {name: s, items: [{key: k, path: k, mode: 644}]}}]}").strict();
    assert_eq!(*case.admit().get("/volumes/0/projected/sources/0/secret/items/0/mode"), 0o640);
}
