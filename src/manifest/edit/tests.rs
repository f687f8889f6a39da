use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{Revision, Unsafe, edit};
use crate::engine::Edit;
use crate::manifest::Manifest;

const HEAD: &str = "apiVersion: v1\nkind: X\n";

fn set(pointer: &str, value: Value) -> Edit {
    Edit::Set { pointer: pointer.to_owned(), value }
}

fn append(pointer: &str, value: Value) -> Edit {
    Edit::Append { pointer: pointer.to_owned(), value }
}

fn remove(pointer: &str) -> Edit {
    Edit::Remove { pointer: pointer.to_owned() }
}

fn edited(text: &str, edits: &[Edit]) -> Result<String, Unsafe> {
    let manifest = Manifest::parse(text.to_owned());
    let revision = Revision { resource: &manifest.resources()[0], base: "", edits: edits.iter().collect() };
    edit(&manifest, &[revision]).map(|edited| edited.manifest.text().to_owned())
}

/// Holds with either line end, and with none after the last line.
#[track_caller]
fn becomes(before: &str, edits: &[Edit], after: &str) {
    let forms: [fn(String) -> String; 3] =
        [|text| text, |text| text.replace('\n', "\r\n"), |text| text.trim_end().to_owned()];
    for form in forms {
        assert_eq!(edited(&form(format!("{HEAD}{before}")), edits), Ok(form(format!("{HEAD}{after}"))));
    }
}

#[test]
fn a_scalar_keeps_its_quotes_and_its_comment() {
    let edits =
        [set("/mode", 416.into()), set("/defaultMode", 32.into()), set("/a", "x y".into()), set("/b", "no".into())];
    becomes(
        "mode: 420  # why\ndefaultMode: 0o644\na: 'old'\nb: old\n",
        &edits,
        "mode: 0640  # why\ndefaultMode: 0o40\na: 'x y'\nb: \"no\"\n",
    );
}

#[test]
fn additions_follow_the_documents_indentation() {
    let edits = [set("/s/c", json!({"d": [{"e": 1, "f": 2}]})), append("/s/l", json!({"mode": 256, "n": {"o": true}}))];
    becomes(
        "s:\n    l:\n      -   a: 1\n          # b: 2\n# end\n",
        &edits,
        "s:\n    l:\n      -   a: 1\n          # b: 2\n      -   mode: 0400\n          \"n\":\n              o: true\n    c:\n        d:\n          -   e: 1\n              f: 2\n# end\n",
    );
    becomes("l:\n- {a: 1}\n", &[append("/l", json!({"a": 2}))], "l:\n- {a: 1}\n- {a: 2}\n");
    becomes("s:\n  t: |\n    # text\n", &[set("/s/u", 1.into())], "s:\n  t: |\n    # text\n  u: 1\n");
}

#[test]
fn empty_values_open_into_blocks() {
    let edits = [set("/a/k", 1.into()), set("/b", json!({"k": 2})), set("/c", 3.into()), append("/d", "x".into())];
    becomes(
        "a: {} # one\nb: null\nc: # three\nd: []\n",
        &edits,
        "a: # one\n  k: 1\nb:\n  k: 2\nc: 3 # three\nd:\n- x\n",
    );
}

#[test]
fn removal_keeps_every_comment() {
    becomes(
        "l:\n  # above\n  - a: \"#no\" # right\n    # within\n    b: | # header\n      # content\n  - c: 1\n",
        &[remove("/l/0")],
        "l:\n  # above\n  # right\n  # within\n  # header\n  - c: 1\n",
    );
    becomes("l: # key\n- a # item\nm: 1\n", &[remove("/l/0")], "l: [] # key\n# item\nm: 1\n");
    becomes("l: [\n  a, # one\n  b # two\n]\n", &[remove("/l/1")], "l: [\n  a # one\n  # two\n]\n");
    becomes("l:\n- a: 1\n  b: 2\n", &[remove("/l/0/a")], "l:\n- b: 2\n");
}

#[test]
fn flow_style_stays_on_its_line() {
    becomes("l: [a, b, c]\n", &[remove("/l/2"), remove("/l/0")], "l: [b]\n");
    becomes("l: [a, b]\n", &[append("/l", "c".into()), remove("/l/1"), remove("/l/0")], "l: [c]\n");
    becomes("m: { a: 1 } # c\n", &[set("/m/mode", 288.into())], "m: { a: 1, mode: 0440 } # c\n");
}

#[test]
fn json_comes_out_as_its_own_printer_would_write_it() {
    let edits =
        [set("/s/c/mode", 416.into()), append("/s/l", json!({"a": [1]})), set("/s/n", json!({})), remove("/s/l/1")];
    let before = json!({"apiVersion": "v1", "kind": "X", "s": {"c": {}, "l": [1, {"b": 2}]}});
    let after = json!({"apiVersion": "v1", "kind": "X", "s": {"c": {"mode": 416}, "l": [1, {"a": [1]}], "n": {}}});
    assert_eq!(edited(&format!("{before}"), &edits), Ok(format!("{after}")));
    assert_eq!(edited(&format!("{before:#}"), &edits), Ok(format!("{after:#}")));
}

#[test]
fn an_anchor_changes_only_if_all_that_share_it_should() {
    let both = [set("/a/mode", 416.into()), set("/b/mode", 416.into())];
    becomes("a: &x {mode: 0644}\nb: *x\n", &both, "a: &x {mode: 0640}\nb: *x\n");
    becomes("a: &x\n  k: 1\nb: {<<: *x}\n", &both[1..], "a: &x\n  k: 1\nb: {mode: 0640, <<: *x}\n");
    for text in
        ["a: &x {mode: 0644}\nb: *x\n", "a: &x {mode: 0644}\nb: {<<: *x}\n", "a: {mode: &x 0644}\nb: {mode: *x}\n"]
    {
        for one in both.chunks(1) {
            assert!(matches!(edited(&format!("{HEAD}{text}"), one), Err(Unsafe::SharedAnchor { .. })), "{text}");
        }
    }
}

const LAYOUTS: [&str; 6] = [
    "l:\n- a: 1 #1\n#2\n- a: 2\n  b: [x] #3\n\n-\n  a: |+ #4\n    text\n\nz: 1\n",
    "l:   #1\n    -   {a: 1} #2\n    - #3\n      a: 2\n    - &unused\n      a:\n      #4\n",
    "l: [{a: 1}, { a: 2 }, {a: }] #1\n#2\n#3\n#4\n",
    "l: [ #1\n  {a: 1}, #2\n  {a: 2, #3\n   b: 3},\n  {\n    a: 3\n  }, #4\n]\n",
    "l: [{a: 1} #1\n  , {a: 2, #2\n   b: 2}, #3\n  {a: 3} #4\n  ]\n",
    "l:\n  [\n    {a: 1}, {a: 2}, #1\n    #2\n    {a: 3}] #3\n#4\n",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), cases: 1000, ..ProptestConfig::default() })]

    #[test]
    fn any_mix_of_edits_succeeds_and_loses_no_comment(
        layout in prop::sample::select(&LAYOUTS[..]),
        line_end in prop::sample::select(&["\n", "\r\n", "\r"][..]),
        fates in prop::array::uniform3(0..6),
        appended in 0..3,
    ) {
        let mut edits: Vec<_> = (0..appended).map(|n| append("/l", json!({"new": {"n": [n]}}))).collect();
        for (index, fate) in fates.into_iter().enumerate().rev() {
            edits.extend(match fate {
                0 => vec![remove(&format!("/l/{index}"))],
                1 => vec![set(&format!("/l/{index}/a"), "new".into())],
                2 => vec![set(&format!("/l/{index}/c"), json!({"d": 1}))],
                3 => vec![set(&format!("/l/{index}/c"), 1.into()), remove(&format!("/l/{index}/a"))],
                4 => vec![set(&format!("/l/{index}/a"), json!([1]))],
                _ => vec![],
            });
        }
        let after = edited(&format!("{HEAD}{layout}").replace('\n', line_end), &edits).unwrap();
        for comment in ["#1", "#2", "#3", "#4"] {
            prop_assert_eq!(after.matches(comment).count(), 1, "{}", after);
        }
        prop_assert!(!after.replace(line_end, "").contains(['\n', '\r']));
    }
}
