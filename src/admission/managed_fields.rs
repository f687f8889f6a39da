//! A short cut past `metadata.managedFields`, which no rule reads.
//!
//! It is about half of a review, in tokens of a few bytes. A search passes over it much faster than a parser.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem::Finder;

const START: &[u8] = br#""managedFields":["#;
/// How the API server goes on after the list. Its quotes are not escaped, so this cannot lie inside a string.
const END: &[u8] = br#"]},"spec":"#;
/// A copy of anything larger costs more memory than the time is worth.
const LARGEST_BODY: usize = 1 << 20;

/// Empties each list. One is left alone unless its end is certain: no other bracket may come before it.
pub fn emptied(body: &[u8]) -> Cow<'_, [u8]> {
    static STARTS: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(START));
    if body.len() > LARGEST_BODY {
        return body.into();
    }
    let (mut kept, mut copied) = (Vec::new(), 0);
    for inside in STARTS.find_iter(body).map(|start| start + START.len()) {
        let bracket = memchr::memchr2(b'[', b']', &body[inside..]).map(|length| inside + length);
        if let Some(end) = bracket.filter(|&end| body[end..].starts_with(END)) {
            kept.reserve(inside - copied + body.len() - end);
            kept.extend_from_slice(&body[copied..inside]);
            copied = end;
        }
    }
    if copied == 0 {
        return body.into();
    }
    kept.extend_from_slice(&body[copied..]);
    kept.into()
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn changes_nothing_else_in_a_real_review() {
        let body = std::fs::read("examples/envoy-sidecar.review.json").unwrap();
        let [mut before, mut after] = [&body, &*emptied(&body)].map(|it| serde_json::from_slice::<Value>(it).unwrap());
        let take = |review: &mut Value| review["request"]["object"]["metadata"]["managedFields"].take();
        assert!(take(&mut before)[0].is_object() && take(&mut after) == serde_json::json!([]));
        assert_eq!(before, after);
    }

    #[test]
    fn hides_nothing_that_lies_outside_the_list() {
        for body in [
            r#"{"metadata":{"managedFields":[],"labels":{},"finalizers":[]},"spec":{}}"#,
            r#"{"metadata":{"managedFields":[{"a":{"b":[]},"spec":1}]},"spec":{}}"#,
            r#"{"metadata":{"managedFields":[{"a":"]},\"spec\":"}]},"spec":{}}"#,
            r#"{"metadata":{"a":"\"managedFields\":[","b":1},"c":{"d":[]},"spec":{}}"#,
            r#"{"metadata":{"managedFields":["#,
        ] {
            assert_eq!(emptied(body.as_bytes()), body.as_bytes());
        }
    }
}
