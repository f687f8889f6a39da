//! One page for someone who will not read a terminal. It loads nothing, and needs its script only for the filters.

mod charts;
mod findings;
mod overview;

use std::fmt::{self, Display};
use std::io::{self, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use ring::digest;

use super::text::inert;
use super::{GroupBy, Report, summary};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

pub fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    // There is always a chart by rule.
    let group_by = match &report.group_by {
        Some(GroupBy::Rule) | None => &GroupBy::Namespace,
        Some(other) => other,
    };
    write_head(report, out)?;
    overview::write_problems(report, out)?;
    overview::write_totals(report, out)?;
    overview::write_progress(report, out)?;
    charts::write_secrets(report, out)?;
    charts::write_groups(report, group_by, out)?;
    overview::write_exceptions(report, out)?;
    findings::write(report, group_by, out)?;
    writeln!(out, "</main>\n<script>{SCRIPT}</script>\n</body>\n</html>")
}

fn write_head(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    // Were a name ever to get through as markup, the browser would still neither run it nor load anything for it.
    let script_hash = BASE64_STANDARD.encode(digest::digest(&digest::SHA256, SCRIPT.as_bytes()));
    let policy = report.policy.as_ref().map(|policy| format!(" It used {policy}.")).unwrap_or_default();
    writeln!(
        out,
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{script_hash}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Volume safety report</title>
<style>{STYLE}</style>
</head>
<body>
<main>
<header>
<h1>Volume safety report</h1>
<p class="quiet">volwarden {version} checked {extent} on {now}.{policy}</p>
</header>"#,
        version = env!("CARGO_PKG_VERSION"),
        extent = Text(&summary::extent(report)),
        now = Timestamp::now().strftime("%-d %B %Y at %H:%M UTC"),
        policy = Text(&policy),
    )
}

/// Users' words, made harmless as an element's text and as a quoted attribute.
struct Text<'a>(&'a str);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = inert(self.0);
        let mut written = 0;
        for (at, special) in text.match_indices(['&', '<', '>', '"']) {
            let entity = match special {
                "&" => "&amp;",
                "<" => "&lt;",
                ">" => "&gt;",
                _ => "&quot;",
            };
            write!(f, "{}{entity}", &text[written..at])?;
            written = at + 1;
        }
        f.write_str(&text[written..])
    }
}

/// `20,000`
fn number(value: usize) -> impl Display {
    indicatif::HumanCount(value as u64)
}
