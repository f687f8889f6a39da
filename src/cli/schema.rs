//! `volwarden schema`

use super::Exit;
use super::output::Stream;
use crate::engine::policy::Policy;

/// Print the JSON Schema of the policy file
#[derive(clap::Args)]
#[command(after_help = "Example:\n  volwarden schema > policy.schema.json")]
pub struct Args {}

pub fn run(_: &Args) -> anyhow::Result<Exit> {
    Stream::Out.write(|out, _| writeln!(out, "{:#}", schemars::schema_for!(Policy).as_value()))?;
    Ok(Exit::Clean)
}
