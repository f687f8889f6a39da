//! Images that are made to exhaust the reader. Each runs on a test thread's small stack.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use volwarden::image::contents::{LayerBuilder, Node, Owner, TooLarge};

use crate::support::{File, base, expect, program, script, text};

#[test]
fn deep_nesting_is_unknown() {
    let nested = |open: &str, close: &str| script(&format!("{}server{}", open.repeat(5000), close.repeat(5000)));
    let shapes = [
        ("if true; then ", "; fi"),
        ("case a in a) ", ";; esac"),
        ("( ", " )"),
        ("echo \"$(", ")\""),
        ("${a:-", "}"),
        ("true && ", ""),
        ("cat <<A\n$(", ")\nA\n"),
        ("command ", ""),
        ("env ", ""),
    ];
    expect(shapes.map(|(open, close)| (nested(open, close), "? ")));
}

#[test]
fn endless_work_is_unknown() {
    let bodies = [
        "f() { f; f; }; f",
        "exec /start",
        ". /start",
        "a=eval\\ \\$a; eval $a",
        "a=xx; while true; do a=$a$a; done",
        "while true; do set -- \"$@\" \"$@\"; done",
        "l='1 2 3 4 5 6 7 8 9'; for a in $l; do for b in $l; do for c in $l; do for d in $l; do for e in $l; do for f in $l; do :; done; done; done; done; done; done",
    ];
    expect(bodies.map(|body| (script(body), "? too long")));
    expect([(base().with(&[("/a", text("#!/b")), ("/b", text("#!/a"))]).command("/a"), "? too long")]);
}

#[test]
fn many_undecided_tests_do_not_multiply() {
    let tests: String = (0..100).map(|n| format!("if grep -q {n} /etc/hosts; then v{n}=yes; fi\n")).collect();
    expect([(script(&format!("{tests}exec gosu app \"$@\"")), "1000:1100")]);
}

#[test]
fn a_listing_has_limits() {
    let owner = Owner { uid: 0, gid: 0, mode: 0o755 };
    let mut builder = LayerBuilder::default();
    assert_eq!(builder.add(&"a".repeat(5000), owner, Node::Folder), Err(TooLarge::Path));
    builder.add("loop", owner, Node::Symlink("loop")).unwrap();
    assert_eq!(builder.add("loop/inside", owner, Node::Folder), Err(TooLarge::Links));
    let long = "a".repeat(4000);
    let refusal = (0..10_000).find_map(|number| builder.add(&format!("{number}{long}"), owner, Node::Special).err());
    assert_eq!(refusal, Some(TooLarge::Listing));
}

const FRAGMENTS: &[&str] = &[
    " ",
    " ",
    "\n",
    ";",
    "é",
    "a",
    "$a",
    "\"",
    "'",
    "`",
    "\\",
    "$(",
    "${",
    "$((",
    "(",
    ")",
    "{",
    "}",
    "[",
    "]",
    "[[",
    "]]",
    "<<A",
    "\nA\n",
    "<",
    ">",
    "|",
    "&&",
    "&",
    "=",
    ":",
    "#",
    "%",
    "*",
    "!",
    "if ",
    "then ",
    "fi",
    "for a",
    "do ",
    "done",
    "while ",
    "case a in ",
    "esac",
    "set ",
    "cp ",
    "find ",
    "su ",
    "-c",
    "--",
    "$@",
    "shift",
    "eval ",
    "read ",
    "/",
];

proptest! {
    #![proptest_config(Config { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_later_text_hides_an_earlier_switch(parts in prop::collection::vec(prop::sample::select(FRAGMENTS), 0..24)) {
        prop_assert_ne!(script(&format!("gosu app server\ntrue\n{}", parts.concat())).answer(), "stays");
    }
}

#[test]
fn a_program_that_is_cut_short_is_unknown() {
    let File::Bytes(bytes) = program(&["libdaemon.so", "setgroups"]) else { unreachable!() };
    let cut = |length| base().with(&[("/app", File::Bytes(bytes[..length].to_vec()))]).command("/app");
    expect((4..bytes.len()).map(|length| (cut(length), "? ")));
}
