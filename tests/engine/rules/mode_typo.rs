use super::*;

fn with_mode(mode: i64) -> Case {
    mounted(&format!("configMap: {{name: c, defaultMode: {mode}}}"), "/c")
}

#[test]
fn real_modes_are_never_typos() {
    for mode in [0, 256, 288, 292, 320, 365, 384, 416, 420, 432, 436, 438, 448, 488, 493, 504, 509, 511] {
        assert_eq!(with_mode(mode).actions("mode-typo"), "", "{mode}");
    }
}

#[test]
fn safe_fixes_only_what_the_api_would_refuse() {
    assert_eq!(*safe(with_mode(755)).admit().get("/volumes/0/configMap/defaultMode"), 0o755);
    safe(with_mode(440)).admit().is_untouched().warns("mode 440 is decimal and means 0670; write 0440, or 288 in JSON");
    assert_eq!(*with_mode(440).admit().get("/volumes/0/configMap/defaultMode"), 0o440);
}

#[test]
fn what_is_no_mode_in_either_base_is_denied() {
    for mode in [999, 1777, -1, i64::MIN, 670, 764] {
        assert_eq!(with_mode(mode).actions("mode-typo"), "deny", "{mode}");
    }
}

#[test]
fn the_mended_mode_is_what_secret_mode_sees() {
    let case = mounted("projected: {sources: [{secret: {name: s, items: [{key: k, path: k, mode: 644}]}}]}", "/s");
    assert_eq!(*case.admit().get("/volumes/0/projected/sources/0/secret/items/0/mode"), 0o640);
}
