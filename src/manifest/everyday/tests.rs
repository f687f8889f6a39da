use serde_json::json;

use super::parse;
use crate::manifest::parse::parse_any;

const BLOCKS: &str = r#"# above
a: b c # beside
list:
- x
- k: 'v\'
  "q": "\n\u00e9"
  e:
-   n:
      - --flag=a:b
      - [a b, {c: d}, 'e']
yes: /x#y
a: -1
"#;

fn samples() -> [String; 4] {
    let object = json!({"a": [1, -2.5, true, null, {}], "value": {"b": "\"e\\", "c": []}});
    [BLOCKS.to_owned(), BLOCKS.replace('\n', "\r\n"), format!("{object}"), format!("{object:#}")]
}

/// Says whether the short cut took it.
fn agrees(text: &str) -> bool {
    let Some(tree) = parse(text, 0..text.len()) else { return false };
    assert_eq!(Ok(tree), parse_any(text, 0..text.len()), "{text:?}");
    true
}

#[test]
fn takes_everyday_yaml_and_json() {
    for text in samples().into_iter().chain([include_str!("../../../examples/envoy-sidecar.yaml").to_owned()]) {
        assert!(agrees(&text), "{text}");
    }
}

#[test]
fn gives_the_full_parsers_tree_or_none_after_any_damage() {
    const ROUNDS: usize = 30_000;
    const PIECES: &str =
        " /  /\n/\n /\n  /\r\n/\r/\t/:/: /-/- /#/ #/,/[/]/{/}/\"/'/\\/?/? /&a /*a/!/|/>/%/.../---/<</~/a/é";
    let pieces: Vec<_> = PIECES.split('/').collect();
    let (mut random, samples) = (fastrand::Rng::with_seed(1), samples());
    let mut taken = 0;
    for _ in 0..ROUNDS {
        let mut text: Vec<char> = samples[random.usize(..samples.len())].chars().collect();
        for _ in 0..random.usize(1..4) {
            let start = random.usize(..=text.len());
            let end = text.len().min(start + random.usize(..4));
            text.splice(start..end, pieces[random.usize(..pieces.len())].chars().take(random.usize(..8)));
        }
        taken += usize::from(agrees(&String::from_iter(text)));
    }
    assert!(taken > ROUNDS / 20, "{taken}");
}
