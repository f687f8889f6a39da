//! The command line. Each subcommand starts the threads or the runtime that it needs, and no other does.

mod completions;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

/// Makes the volumes of Kubernetes Pods safe without breaking the Pods.
#[derive(Parser)]
#[command(name = "volwarden", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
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
        let _ = writeln!(io::stderr(), "error: {error:#}");
        Exit::Failed
    });
    ExitCode::from(exit as u8)
}

fn run(command: Command) -> anyhow::Result<Exit> {
    match command {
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

/// Writes to standard output, with colour only on a terminal. A reader that stops early, as `head` does, is no error.
fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    let mut out = io::BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(anyhow::Error::new(error).context("cannot write to standard output"))
        }
        _ => Ok(()),
    }
}
