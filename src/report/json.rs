//! `{"findings": [...]}`, one finding to a line.

use std::io::{self, Write};

use serde::Serialize;

use super::Report;
use crate::engine::Action;

#[derive(Serialize)]
struct Item<'a> {
    rule: &'a str,
    action: Action,
    kind: &'a str,
    namespace: Option<&'a str>,
    name: &'a str,
    file: Option<&'a str>,
    line: Option<usize>,
    pointer: String,
    message: &'a str,
    help: &'a str,
}

pub fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    write!(out, r#"{{"findings": ["#)?;
    report.write_items(out, |workload, finding, text| {
        let item = Item {
            rule: finding.rule.as_str(),
            action: finding.action,
            kind: workload.kind,
            namespace: workload.namespace,
            name: workload.name,
            file: workload.file(),
            line: workload.place(finding).map(|place| place.start.line),
            pointer: workload.pointer(finding),
            message: &finding.message,
            help: &finding.help,
        };
        serde_json::to_writer(text, &item)
    })?;
    writeln!(out, "]}}")
}
