//! `volwarden completions`

use clap::CommandFactory;

use super::output::Stream;
use super::{Cli, Exit};

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Examples:
  source <(volwarden completions bash)
  volwarden completions fish > ~/.config/fish/completions/volwarden.fish")]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    // The generator panics when a write fails, so it gets a buffer that cannot.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "volwarden", &mut script);
    Stream::Out.write(|out, _| out.write_all(&script))?;
    Ok(Exit::Clean)
}
