//! All that the engine says of some manifests, word for word, to compare with a snapshot.

use std::fmt::Write;

use volwarden::engine::{self, Finding};

use crate::support::Case;

/// `rules` are those whose findings to show.
pub fn of<'t>(rules: &[&str], cases: impl IntoIterator<Item = (&'t str, Case)>) -> String {
    let mut text = String::new();
    for (title, case) in cases {
        writeln!(text, "# {title} ({})", case.level).unwrap();
        let mut findings = case.check();
        findings.retain(|finding| rules.contains(&finding.rule.as_str()));
        for Finding { action, code, subject, severity, pointer, message, help, assumes, .. } in &findings {
            writeln!(text, "{action} {severity} {code} [{subject}] {pointer}\n  {message}\n  help: {help}").unwrap();
            assumes.iter().for_each(|assumes| writeln!(text, "  assumes that {assumes}").unwrap());
        }
        for edit in engine::edits(&findings) {
            writeln!(text, "  {}", serde_json::to_string(&edit.operation("").unwrap()).unwrap()).unwrap();
        }
        writeln!(text).unwrap();
    }
    text
}
