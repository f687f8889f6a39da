//! Why a Pod fails: the likeliest cause and its cure first, and the detail below.

use std::io::{self, Write};

use serde::Serialize;

use super::files::write_container;
use crate::diagnose::{Cause, Certainty, Changes, Diagnosis};
use crate::report::text::{BOLD, GREEN, Paint, RED, YELLOW, inert};

pub fn write_json(all: &[Diagnosis], out: &mut dyn Write) -> io::Result<()> {
    #[derive(Serialize)]
    struct Whole<'a> {
        workloads: &'a [Diagnosis],
    }
    serde_json::to_writer_pretty(&mut *out, &Whole { workloads: all })?;
    writeln!(out)
}

pub fn write_human(all: &[Diagnosis], paint: Paint, out: &mut dyn Write) -> io::Result<()> {
    for (index, diagnosis) in all.iter().enumerate() {
        writeln!(out, "{}{}", if index > 0 { "\n" } else { "" }, paint.with(BOLD, inert(&heading(diagnosis))))?;
        if let Some(instead) = &diagnosis.instead {
            writeln!(out, "{}: {}", paint.with(GREEN.bold(), "No volume is to blame"), inert(instead))?;
        }
        for cause in &diagnosis.causes {
            let label = match cause.certainty {
                Certainty::Shown => "cause",
                Certainty::Likely => "likely cause",
                Certainty::Possible => "possible cause",
            };
            write_cause(&paint.with(RED.bold(), label), cause, paint, out)?;
        }
        if !diagnosis.risks.is_empty() {
            writeln!(out, "\n{}", paint.with(BOLD, "What may stop it later:"))?;
        }
        for risk in &diagnosis.risks {
            write_cause(&paint.with(YELLOW.bold(), "risk"), risk, paint, out)?;
        }
        if diagnosis.pod.is_some() {
            write_changes(&diagnosis.changes, paint, out)?;
        }
        for container in &diagnosis.containers {
            write_container(&[("now", container)], paint, out)?;
        }
    }
    Ok(())
}

fn heading(Diagnosis { kind, namespace, name, pod, census, state, .. }: &Diagnosis) -> String {
    match (census, pod) {
        (Some(census), Some(pod)) => format!("{kind} {namespace}/{name} ({census}), Pod {pod}: {state}"),
        _ => format!("{kind} {namespace}/{name}: {state}"),
    }
}

fn write_cause(label: &dyn std::fmt::Display, cause: &Cause, paint: Paint, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{label}: {}", paint.with(BOLD, inert(&cause.message)))?;
    writeln!(out, "  {}: {}", paint.with(GREEN.bold(), "cure"), inert(&cause.cure))?;
    match &cause.evidence {
        Some(evidence) => writeln!(out, "  seen: {}", inert(evidence)),
        None => Ok(()),
    }
}

fn write_changes(changes: &Changes, paint: Paint, out: &mut dyn Write) -> io::Result<()> {
    if changes.rules.is_empty() {
        return writeln!(out, "\nvolwarden changed nothing in this Pod.");
    }
    let against = changes.against.as_ref().map(|origin| format!(", against {origin}")).unwrap_or_default();
    let heading = format!("volwarden changed this Pod by {}{against}", changes.rules.join(", "));
    writeln!(out, "\n{}{}", paint.with(BOLD, inert(&heading)), if changes.items.is_empty() { "." } else { ":" })?;
    changes.items.iter().try_for_each(|change| writeln!(out, "  {}", inert(&change.message)))
}
