//! `volwarden rules`

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::Exit;
use super::output::Stream;
use crate::engine::RuleId;
use crate::report::rules;

/// List the rules, or show what one of them finds and why
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  volwarden rules\n  volwarden rules secret-mode")]
pub struct Args {
    /// The rule to show
    #[arg(hide_possible_values = true, value_parser = rule_ids())]
    id: Option<RuleId>,

    /// Print the whole reference, as Markdown
    #[arg(long, conflicts_with = "id")]
    markdown: bool,
}

fn rule_ids() -> impl TypedValueParser<Value = RuleId> {
    PossibleValuesParser::new(RuleId::ALL.map(RuleId::as_str)).try_map(|id| RuleId::named(&id).ok_or("no such rule"))
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let text = match args.id {
        Some(id) => rules::page(id.rule()),
        None if args.markdown => rules::reference(),
        None => rules::list(),
    };
    Stream::Out.write(|out, _| out.write_all(text.as_bytes()))?;
    Ok(Exit::Clean)
}
