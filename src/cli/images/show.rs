//! The output of `volwarden images`.

use std::io::{self, Write};

use indicatif::DecimalBytes;
use serde::Serialize;

use crate::engine::facts::image::{Becomes, Start, TokenSign};
use crate::image::{Description, Failure};
use crate::report::text::{BOLD, Paint, count, inert};

const FILES_SHOWN: usize = 5;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Human,
    Json,
}

type Reading<'a> = (&'a str, Result<Description, Failure>);

#[derive(Serialize)]
struct Entry<'a> {
    reference: &'a str,
    #[serde(flatten)]
    description: Option<&'a Description>,
    error: Option<&'a str>,
}

pub fn write(readings: &[Reading<'_>], format: Format, paint: Paint, out: &mut dyn Write) -> io::Result<()> {
    match format {
        Format::Json => {
            let entries = readings.iter().map(|(reference, result)| Entry {
                reference,
                description: result.as_ref().ok(),
                error: result.as_ref().err().map(|failure| &*failure.why),
            });
            serde_json::to_writer_pretty(&mut *out, &serde_json::json!({"images": entries.collect::<Vec<_>>()}))?;
            writeln!(out)
        }
        Format::Human => {
            let described = readings.iter().filter_map(|(reference, result)| Some((reference, result.as_ref().ok()?)));
            for (index, (reference, description)) in described.enumerate() {
                writeln!(out, "{}{}", if index == 0 { "" } else { "\n" }, paint.with(BOLD, inert(reference)))?;
                for (label, lines) in rows(description) {
                    for (index, line) in lines.iter().enumerate() {
                        writeln!(out, "  {:10} {}", if index == 0 { label } else { "" }, inert(line))?;
                    }
                }
            }
            Ok(())
        }
    }
}

fn rows(image: &Description) -> [(&'static str, Vec<String>); 7] {
    let Description { digest, architecture, sight, .. } = image;
    let layers = format!("{} for {architecture}, {}", count(image.layers, "layer"), DecimalBytes(image.size));
    [
        ("Digest", vec![digest.to_string()]),
        ("Read", vec![layers]),
        ("Command", vec![if image.command.is_empty() { "none".to_owned() } else { format!("{:?}", image.command) }]),
        ("Starts as", vec![start(sight.start.as_ref(), &image.user)]),
        ("Then", vec![becomes(&sight.becomes)]),
        ("Followed", image.steps.clone()),
        ("API token", token(image)),
    ]
}

fn start(start: Option<&Start>, written: &str) -> String {
    let Some(Start { user, group, other_group, further_groups }) = start else {
        return format!("unknown: the image has no user {written:?}");
    };
    let mut text = format!("user {user}, group {group}");
    if let Some(other) = other_group {
        text += &format!(" (or {other}, by the runtime)");
    }
    if !further_groups.is_empty() {
        text += &format!(", also in {}", further_groups.iter().map(i64::to_string).collect::<Vec<_>>().join(", "));
    }
    if !written.is_empty() {
        text += &format!(", from User {written:?}");
    }
    text
}

fn becomes(becomes: &Becomes) -> String {
    match becomes {
        Becomes::Stays { why } => format!("stays as it starts, {why}"),
        Becomes::Ends { user, group, keeps_groups, how } => {
            let user = user.map(|user| format!(" as user {user}")).unwrap_or_default();
            let fs_group = if *keeps_groups { "keeps" } else { "loses" };
            format!("ends in group {group}{user}, {how}; it {fs_group} an fsGroup")
        }
        Becomes::Unknown { why } => format!("unknown, {why}"),
    }
}

fn token(image: &Description) -> Vec<String> {
    let (verdict, files) = match image.sight.token {
        TokenSign::Absent => return vec!["no file names its folder".to_owned()],
        TokenSign::Unknown => ("packed code that cannot be opened may name its folder", &image.packed_files),
        TokenSign::Named => ("the image names its folder", &image.token_files),
    };
    let mut lines = vec![verdict.to_owned()];
    lines.extend(files.iter().take(FILES_SHOWN).map(|path| format!("in {path}")));
    if files.len() > FILES_SHOWN {
        lines.push("and in more files".to_owned());
    }
    lines
}
