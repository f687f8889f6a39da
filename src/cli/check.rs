//! `volwarden check`

use std::mem;

use super::Exit;
use super::input::{self, Input};
use super::output::{Reporting, Stream};
use crate::check::{File, Fix};
use crate::engine::policy::Level;
use crate::engine::{Action, RuleId};
use crate::manifest::edit::Edited;
use crate::manifest::file::{self, Origin};
use crate::manifest::map_all;
use crate::report::text::count;
use crate::report::{Problem, Report, Workload, diff};

const EXAMPLES: &str = "\
Examples:
  volwarden check deploy/
  helm template ./chart | volwarden check --level strict -
  volwarden check --diff deploy/web.yaml
  volwarden check --fix deploy/
  volwarden check --output sarif . > volwarden.sarif

Exit code: 0 if there are no findings, 1 if there are, 2 if some of the job could not be done.";

/// Show what the webhook would do to manifests, or fix them
///
/// Files given together are each other's context: a Pod is checked against the ConfigMaps, Secrets, ServiceAccounts,
/// role bindings and Namespaces among them.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Make the fixes in the files, and report what remains. With -, write the fixed text to standard output
    #[arg(long)]
    fix: bool,

    /// Show what --fix would change, and change nothing
    #[arg(long, conflicts_with_all = ["fix", "output"])]
    diff: bool,

    #[command(flatten)]
    reporting: Reporting,

    #[command(flatten)]
    input: input::Args,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let reporter = args.reporting.prepare()?;
    let mut input = args.input.read()?;
    let mut stream = Stream::Out;
    let mut closing = None;
    if args.diff {
        closing = Some(show_fixes(&mut input)?);
    } else if args.fix {
        closing = Some(make_fixes(&mut input));
        if let Some(piped) = input.files.iter().find(|file| file.origin == Origin::Stdin) {
            let bytes = piped.saved.garbled.clone().unwrap_or_else(|| piped.saved.encode(piped.manifest.text()));
            Stream::Out.write(|out, _| out.write_all(&bytes))?;
            stream = Stream::Err;
        }
    }

    let mut problems = mem::take(&mut input.problems);
    let bundle = input.bundle();
    let (workloads, unreadable) = bundle.review();
    problems.extend(unreadable);
    let closing = closing.into_iter().chain(advice(&workloads, args.fix || args.diff).map(str::to_owned)).collect();
    let mut report = Report { workloads, problems, scope: count(input.files.len(), "file"), closing, ..Report::default() };
    let exit = if args.diff { reporter.finish_with_summary(&mut report)? } else { reporter.finish(&mut report, stream)? };
    // The process is about to end, so freeing a large input value by value would only cost time.
    mem::forget(report);
    mem::forget(bundle);
    mem::forget(input);
    Ok(exit)
}

/// How to get the webhook's fixes into the files.
fn advice(workloads: &[Workload<'_>], fixing: bool) -> impl Iterator<Item = &'static str> {
    let mut fixes = workloads.iter().flat_map(|workload| {
        workload
            .findings
            .iter()
            .filter(|finding| finding.action == Action::Fix)
            .map(|finding| (workload.level, finding.rule))
    });
    let in_files = !fixing && fixes.clone().next().is_some();
    let tokens = fixes.any(|(level, rule)| rule == RuleId::TokenAutomount && level < Level::Strict);
    let lines = [
        (in_files, "The webhook makes each fix in the Pods. To make them in the files, add --fix or --diff."),
        (
            tokens,
            "Below strict, --fix leaves API tokens, and any fix that needs one gone: set automountServiceAccountToken first.",
        ),
    ];
    lines.into_iter().filter_map(|(applies, line)| applies.then_some(line))
}

/// A fix that is ready to be shown or made.
struct Ready {
    file: usize,
    findings: usize,
    edited: Edited,
}

/// The fixes that are safe. Each other one becomes a note, and its findings remain.
fn safe_fixes(input: &mut Input) -> Vec<Ready> {
    let mut ready = Vec::new();
    for Fix { file: index, findings, edited } in input.bundle().fixes() {
        let file = &input.files[index];
        let (why, offset) = match edited {
            Ok(_) if file.saved.garbled.is_some() => {
                let offset = file.manifest.text().find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
                ("these bytes are not UTF-8, and would be lost; save the file as UTF-8".to_owned(), offset)
            }
            Ok(edited) => {
                ready.push(Ready { file: index, findings, edited });
                continue;
            }
            Err(why) => (why.to_string(), why.offset()),
        };
        input.problems.push(file.problem(Problem::note(format!("not fixed, and left as it is: {why}")), offset));
    }
    ready
}

fn tally(fixes: &[Ready]) -> String {
    format!("{} in {}", count(fixes.iter().map(|fix| fix.findings).sum(), "finding"), count(fixes.len(), "file"))
}

fn show_fixes(input: &mut Input) -> anyhow::Result<String> {
    let fixes = safe_fixes(input);
    Stream::Out.write(|out, paint| {
        fixes.iter().try_for_each(|fix| {
            let File { name, saved, manifest, .. } = &input.files[fix.file];
            diff::write(name, saved.prefix(), manifest, &fix.edited, paint, out)
        })
    })?;
    Ok(format!("--fix would fix {}.", tally(&fixes)))
}

/// Writes the fixed files, and leaves `input` holding what is now on disk.
fn make_fixes(input: &mut Input) -> String {
    let mut fixes = safe_fixes(input);
    let written = map_all(&fixes, |fix| {
        let File { origin, name, saved, manifest } = &input.files[fix.file];
        let Some(path) = origin.path() else { return Ok(()) };
        file::replace(path, &saved.encode(manifest.text()), &saved.encode(fix.edited.manifest.text()))
            .map_err(|error| Problem::error(format!("cannot be written: {error}")).in_file(name, None))
    });
    let mut written = written.into_iter();
    fixes.retain(|_| {
        written.next().is_some_and(|result| result.map_err(|problem| input.problems.push(problem)).is_ok())
    });
    let closing = format!("Fixed {}.", tally(&fixes));
    for fix in fixes {
        input.files[fix.file].manifest = fix.edited.manifest;
    }
    closing
}
