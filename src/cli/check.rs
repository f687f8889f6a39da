//! `volwarden check`

use std::mem;

use anyhow::Context;

use super::input::{self, Input};
use super::output::{Reporting, Stream};
use super::{Exit, images};
use crate::check::{Bundle, Repair, Review};
use crate::engine::{Action, Fixes};
use crate::manifest::find::Intent;
use crate::manifest::map_all;
use crate::report::diff::{Diff, diff};
use crate::report::text::count;
use crate::report::{Covered, Problem, Report, Workload};

const EXAMPLES: &str = "\
Examples:
  volwarden check                      All manifests, charts and overlays under this folder
  volwarden check charts/web --values prod.yaml --level strict
  volwarden check --images deploy/     Also read the images, to know who reads each secret
  volwarden check --diff deploy/web.yaml
  volwarden check --fix deploy/
  volwarden check --output sarif . > volwarden.sarif

Exit code: 1 for findings from --fail-on upwards, 2 if some of the job could not be done, else 0.";

/// Show what the webhook would do to manifests, charts and overlays, or fix them
///
/// Files given together are each other's context: a Pod is checked against the ConfigMaps, Secrets, ServiceAccounts,
/// role bindings, claims, storage classes and Namespaces among them. Charts and overlays are rendered with your own
/// helm, and kustomize or kubectl.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Make the proved fixes in the files, and report what remains. With -, write the fixed text to standard output
    #[arg(long, group = "fixing")]
    fix: bool,

    /// Show what --fix would change, and change nothing
    #[arg(long, group = "fixing", conflicts_with = "output")]
    diff: bool,

    /// With --fix or --diff, also make the fixes that rest on an assumption
    #[arg(long, requires = "fixing")]
    unsafe_fixes: bool,

    #[command(flatten)]
    reporting: Reporting,

    #[command(flatten)]
    input: input::Args,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let reporter = args.reporting.prepare()?;
    let fixes = if args.unsafe_fixes { Fixes::Assumed } else { Fixes::Proved };
    let (mut input, mut problems) = args.input.read(if args.fix || args.diff { Intent::Fix } else { Intent::Read })?;
    let mut stream = Stream::Out;
    let mut closing = Vec::new();
    if args.fix {
        closing.push(make_fixes(&mut input, fixes, &mut problems)?);
        if let Some(piped) = input.files.piped() {
            Stream::Out.write(|out, _| out.write_all(&piped.bytes()))?;
            stream = Stream::Err;
        }
    }
    let bundle = input.bundle();
    if args.diff {
        closing.push(show_fixes(&input, &bundle, fixes, &mut problems)?);
    }

    let Review { results: workloads, problems: unreadable, passed_over } = bundle.review();
    problems.extend(unreadable);
    problems.extend(images::notes(&input.images));
    closing.extend(advice(&workloads, args));
    let mut report = Report {
        workloads,
        problems,
        passed_over,
        closing,
        scope: input.files.scope(),
        covered: Covered::Files(input.files.names()),
        policy: args.input.cluster.then(|| input.in_force.origin.clone()),
        overrides: &input.in_force.policy.overrides,
        ..Report::default()
    };
    let exit = if args.diff { reporter.finish_with_summary(&mut report) } else { reporter.finish(&mut report, stream) };
    // The process is about to end, so freeing a large input value by value would only cost time.
    mem::forget(report);
    mem::forget(bundle);
    mem::forget(input);
    exit
}

/// How to get the webhook's fixes into the files.
fn advice(workloads: &[Workload<'_>], args: &Args) -> Vec<String> {
    let mut fixes =
        workloads.iter().flat_map(|workload| &workload.findings).filter(|finding| finding.action == Action::Fix);
    let mut lines = Vec::new();
    if !args.fix && !args.diff && fixes.clone().next().is_some() {
        lines.push("The webhook makes each fix in the Pods. To make them in the files, add --fix or --diff.".into());
    }
    if !args.unsafe_fixes && fixes.any(|fix| fix.assumes.is_some()) {
        lines.push("A fix that rests on an assumption is written only with --unsafe-fixes.".into());
    }
    lines
}

fn tally(repairs: &[Repair<'_>]) -> String {
    let findings = repairs.iter().map(|repair| repair.findings).sum();
    let files = repairs.iter().map(|repair| repair.files.len()).sum();
    format!("{} in {}", count(findings, "finding"), count(files, "file"))
}

fn show_fixes(input: &Input, bundle: &Bundle<'_>, fixes: Fixes, problems: &mut Vec<Problem>) -> anyhow::Result<String> {
    let mut repairs = input.files.repairs(bundle, fixes);
    problems.append(&mut repairs.problems);
    let files: Vec<_> = repairs.ready.iter().flat_map(|repair| &repair.files).collect();
    Stream::Out.write(|out, paint| {
        let diffs = map_all(&files, |(file, edited)| diff(file, edited, paint));
        for ((file, _), Diff { bytes, flaw }) in files.iter().zip(diffs) {
            out.write_all(&bytes)?;
            let note = |flaw| Problem::note(format!("this diff will not apply, so use --fix: {flaw}"));
            problems.extend(flaw.map(|flaw| note(flaw).in_file(&file.name, None)));
        }
        Ok(())
    })?;
    let closing = format!("--fix would fix {}.", tally(&repairs.ready));
    mem::forget(repairs);
    Ok(closing)
}

/// Writes the fixed files, and leaves `input` holding what is now on disk.
fn make_fixes(input: &mut Input, fixes: Fixes, problems: &mut Vec<Problem>) -> anyhow::Result<String> {
    let bundle = input.bundle();
    let mut repairs = input.files.repairs(&bundle, fixes);
    repairs.write().context("cannot write the fixes")?;
    problems.append(&mut repairs.problems);
    let closing = format!("Fixed {}.", tally(&repairs.ready));
    let written = repairs.ready.into_iter().flat_map(|repair| repair.files);
    let fixed = written.map(|(file, edited)| (file.name.clone(), edited.manifest)).collect();
    drop(bundle);
    problems.extend(input.files.update(fixed));
    Ok(closing)
}
