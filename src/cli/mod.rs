//! The command line. Each subcommand starts the threads or the runtime that it needs, and no other does.

mod audit;
mod check;
mod completions;
mod explain;
mod images;
mod input;
mod options;
mod output;
mod rules;
mod schema;
mod serve;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::report::text::inert;

const EXAMPLES: &str = "\
Examples:
  volwarden check deploy/             What would the webhook do to these manifests?
  volwarden check --fix deploy/       Do it in the files instead
  volwarden explain deploy/web.yaml   Why can't my container read this file?
  volwarden audit -A --level strict   What would strict do to this cluster?";

/// Makes the volumes of Kubernetes Pods safe without breaking the Pods.
#[derive(Parser)]
#[command(name = "volwarden", version, max_term_width = 100, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Check(check::Args),
    Explain(explain::Args),
    Audit(audit::Args),
    Images(images::Args),
    Rules(rules::Args),
    Schema(schema::Args),
    Serve(Box<serve::Args>),
    Completions(completions::Args),
}

/// How a command ended. An error counts as `Failed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Clean = 0,
    Findings = 1,
    Failed = 2,
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let matches = command().get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let exit = run(cli.command).unwrap_or_else(|error| {
        // With standard error gone too, only the exit code is left to tell.
        let _ = writeln!(io::stderr(), "error: {}", inert(&format!("{error:#}")));
        Exit::Failed
    });
    ExitCode::from(exit as u8)
}

fn run(command: Command) -> anyhow::Result<Exit> {
    match command {
        Command::Check(args) => check::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Audit(args) => audit::run(&args),
        Command::Images(args) => images::run(&args),
        Command::Rules(args) => rules::run(&args),
        Command::Schema(args) => schema::run(&args),
        Command::Serve(args) => serve::run(&args),
        Command::Completions(args) => completions::run(&args),
    }
}

/// kubectl runs a plugin as `kubectl-volwarden`, and its help should show what the user typed.
fn command() -> clap::Command {
    let program = std::env::args_os().next().unwrap_or_default();
    match Path::new(&program).file_stem() {
        Some(name) if name == "kubectl-volwarden" => Cli::command().bin_name("kubectl volwarden"),
        _ => Cli::command(),
    }
}
