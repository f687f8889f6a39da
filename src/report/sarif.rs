//! SARIF 2.1.0, with all that GitHub's code scanning asks of it.

use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ring::digest;
use serde::Serialize;
use serde_json::{Value, json};

use super::json::{SinceBaseline, Summary};
use super::text::inert;
use super::{Problem, Report, Shown, Workload};
use crate::engine::survey::Excuse;
use crate::engine::{Action, Finding, RuleId, Severity};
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
    partial_fingerprints: Fingerprints,
    #[serde(skip_serializing_if = "Option::is_none")]
    suppressions: Option<Value>,
    properties: Properties<'a>,
}

#[derive(Serialize)]
struct Message {
    text: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Location {
    physical_location: Physical,
    logical_locations: [Logical; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Physical {
    artifact_location: Artifact,
    region: Region,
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
    end_line: usize,
    end_column: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Logical {
    fully_qualified_name: String,
    kind: &'static str,
}

/// GitHub reads no other key.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Fingerprints {
    primary_location_line_hash: String,
}

#[derive(Serialize)]
struct Properties<'a> {
    code: &'a str,
    action: Action,
    severity: Severity,
    assumes: Option<&'a str>,
}

pub fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let rules = Value::from_iter(RuleId::ALL.map(describe));
    let driver = json!({"name": "volwarden", "version": env!("CARGO_PKG_VERSION"), "rules": rules});
    let invocation = json!({
        "executionSuccessful": !report.has_errors(),
        "toolExecutionNotifications": Value::from_iter(report.problems.iter().map(notification)),
    });
    let totals =
        json!({"summary": Summary::of(report), "baseline": SinceBaseline::of(report), "policy": report.policy});
    writeln!(out, r#"{{"$schema": "{SCHEMA}", "version": "2.1.0", "runs": [{{"tool": {{"driver": {driver}}},"#)?;
    writeln!(out, r#""invocations": [{invocation}], "properties": {totals},"#)?;
    write!(out, r#""columnKind": "unicodeCodePoints", "results": ["#)?;
    report.write_items(out, |workload| report.shown(workload).map(move |shown| outcome(report, workload, shown)))?;
    writeln!(out, "]}}]}}")
}

fn describe(id: RuleId) -> Value {
    /// GitHub's limit for a description, in characters, less room for the braces that `message` doubles.
    const LONGEST: usize = 1000;
    let rule = id.rule();
    let opening: String = rule.what.chars().take(LONGEST).collect();
    json!({
        "id": id,
        "name": id,
        "shortDescription": message(rule.summary),
        "fullDescription": message(&opening),
        "help": {"text": message(rule.page).text, "markdown": literal_braces(rule.page)},
        "properties": {"tags": ["kubernetes", "volumes"]},
    })
}

fn outcome<'a>(report: &Report<'_>, workload: &Workload<'_>, shown: Shown<'a>) -> Outcome<'a> {
    let finding = shown.finding;
    let lines: Vec<String> = report.lines(workload, shown).iter().map(|line| inert(line).into_owned()).collect();
    let physical_location = match workload.place(finding) {
        Some(place) => physical(place.file, place.start(), place.end()),
        // GitHub refuses a result that is in no file, and does not ask that the file exists.
        None => {
            let namespace = workload.namespace.unwrap_or_default();
            physical(&format!("cluster/{namespace}/{}/{}", workload.kind, workload.name), None, None)
        }
    };
    let primary_location_line_hash = fingerprint(&physical_location.artifact_location.uri, workload, finding);
    let logical = Logical { fully_qualified_name: workload.title(), kind: "resource" };
    let suppression = |excuse| {
        let kind = if excuse == Excuse::Annotation { "inSource" } else { "external" };
        json!([{"kind": kind, "justification": report.explain_excuse(excuse)}])
    };
    Outcome {
        rule_id: finding.rule.as_str(),
        level: shown.level(["error", "warning", "note"]),
        message: message(&lines.join("\n")),
        locations: [Location { physical_location, logical_locations: [logical] }],
        partial_fingerprints: Fingerprints { primary_location_line_hash },
        suppressions: shown.excuse.map(suppression),
        properties: Properties {
            code: finding.code,
            action: finding.action,
            severity: finding.severity,
            assumes: finding.assumes.as_deref(),
        },
    }
}

/// The same whichever line the finding moves to, and however it is worded.
fn fingerprint(file: &str, workload: &Workload<'_>, finding: &Finding) -> String {
    let identity = [file, &workload.full_title(), workload.template, finding.code, &finding.subject].join("\0");
    let hash = digest::digest(&digest::SHA256, identity.as_bytes());
    let start = hash.as_ref().first_chunk().copied().unwrap_or_default();
    format!("{:016x}:1", u64::from_be_bytes(start))
}

fn notification(problem: &Problem) -> Value {
    let place = |file| json!({"physicalLocation": physical(file, problem.position, problem.position)});
    let level = if problem.fatal { "error" } else { "note" };
    let places = Value::from_iter(problem.file.as_deref().map(place));
    json!({"level": level, "message": message(&inert(&problem.message)), "locations": places})
}

/// Without positions, the start of the file.
fn physical(file: &str, start: Option<Position>, end: Option<Position>) -> Physical {
    let path = file.replace(std::path::MAIN_SEPARATOR, "/");
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    let uri = format!("{scheme}{}", utf8_percent_encode(path.trim_start_matches("./"), NOT_IN_PATH));
    let [start, end] = [start, end].map(|at| at.unwrap_or(Position { line: 1, column: 1 }));
    let region =
        Region { start_line: start.line, start_column: start.column, end_line: end.line, end_column: end.column };
    Physical { artifact_location: Artifact { uri }, region }
}

/// Even in SARIF's plain text, `[a](b)` is a link.
fn message(text: &str) -> Message {
    let mut text = literal_braces(text);
    if text.contains("](") {
        text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    }
    Message { text }
}

/// SARIF reads `{0}` as a placeholder.
fn literal_braces(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}
