//! SARIF 2.1.0, which code scanning services read.

use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{Value, json};

use super::text::inert;
use super::{Problem, Report};
use crate::engine::{Action, RuleId};
use crate::manifest::Position;

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const NOT_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Outcome<'a> {
    rule_id: &'a str,
    level: &'a str,
    message: Message,
    locations: [Location; 1],
}

#[derive(Serialize)]
struct Message {
    text: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Location {
    #[serde(skip_serializing_if = "Option::is_none")]
    physical_location: Option<Physical>,
    logical_locations: Vec<Logical>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Physical {
    artifact_location: Artifact,
    #[serde(skip_serializing_if = "Option::is_none")]
    region: Option<Region>,
}

#[derive(Serialize)]
struct Artifact {
    uri: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Region {
    start_line: usize,
    start_column: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Logical {
    fully_qualified_name: String,
    kind: &'static str,
}

pub fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let rules = RuleId::ALL.map(RuleId::rule).map(|rule| {
        let help = super::rules::page(rule);
        let help = json!({"text": message(&help).text, "markdown": literal_braces(&help)});
        json!({"id": rule.id, "shortDescription": message(rule.summary), "help": help})
    });
    let driver = json!({"name": "volwarden", "version": env!("CARGO_PKG_VERSION"), "rules": Value::from_iter(rules)});
    let invocation = json!({
        "executionSuccessful": !report.problems.iter().any(|problem| problem.fatal),
        "toolExecutionNotifications": Value::from_iter(report.problems.iter().map(notification)),
    });
    writeln!(out, r#"{{"$schema": "{SCHEMA}", "version": "2.1.0", "runs": [{{"tool": {{"driver": {driver}}},"#)?;
    write!(out, r#""invocations": [{invocation}], "columnKind": "unicodeCodePoints", "results": ["#)?;
    report.write_items(out, |workload, finding, text| {
        let title = workload.title();
        let outcome = Outcome {
            rule_id: finding.rule.as_str(),
            level: if finding.action == Action::Deny { "error" } else { "warning" },
            message: message(&format!(
                "{}: {}\nhelp: {}",
                inert(&title),
                inert(&finding.message),
                inert(&finding.help)
            )),
            locations: [Location {
                physical_location: workload.place(finding).map(|place| physical(place.file, Some(place.start))),
                logical_locations: vec![Logical { fully_qualified_name: title, kind: "resource" }],
            }],
        };
        serde_json::to_writer(text, &outcome)
    })?;
    writeln!(out, "]}}]}}")
}

fn notification(problem: &Problem) -> Value {
    let place = problem.file.iter().map(|file| json!({"physicalLocation": physical(file, problem.position)}));
    let level = if problem.fatal { "error" } else { "note" };
    json!({"level": level, "message": message(&inert(&problem.message)), "locations": Value::from_iter(place)})
}

fn physical(file: &str, position: Option<Position>) -> Physical {
    let path = file.replace(std::path::MAIN_SEPARATOR, "/");
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    let uri = format!("{scheme}{}", utf8_percent_encode(path.trim_start_matches("./"), NOT_IN_PATH));
    let region = position.map(|at| Region { start_line: at.line, start_column: at.column });
    Physical { artifact_location: Artifact { uri }, region }
}

/// Even in SARIF's plain text, `[a](b)` is a link.
fn message(text: &str) -> Message {
    let text = literal_braces(text);
    Message {
        text: if text.contains("](") {
            text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]")
        } else {
            text
        },
    }
}

/// SARIF reads `{0}` as a placeholder.
fn literal_braces(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}
