//! `volwarden explain`

use super::output::Stream;
use super::{Exit, images, input};
use crate::check::Review;
use crate::engine::{self, explain::explain};
use crate::manifest::find::Intent;
use crate::report::PassedOver;
use crate::report::explain::{Explained, write_human, write_json};

const EXAMPLES: &str = "\
Examples:
  volwarden explain deploy/web.yaml deploy/secrets.yaml
  kubectl get pod web -o yaml | volwarden explain --cluster -

A file named * stands for keys that are not known: give the ConfigMap or Secret too, or add --cluster.";

/// Show each container's files before and after volwarden, and who can read them
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// How to write the listing
    #[arg(long, short, value_name = "FORMAT", default_value = "human")]
    output: Format,

    #[command(flatten)]
    input: input::Args,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Human,
    Json,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let (input, mut problems) = args.input.read(Intent::Read)?;
    let bundle = input.bundle();
    let Review { results: explained, problems: unreadable, passed_over } = bundle.each(|mut workload, pod, context| {
        let before = explain(pod, context);
        workload.findings = engine::review(pod, context);
        // At `audit` the engine works the fixes out, and the webhook makes none.
        let changed = workload.findings.iter().any(|finding| !finding.edits.is_empty());
        let after = changed.then(|| explain(pod, context));
        Explained { workload, before, after }
    });
    problems.extend(unreadable);
    problems.extend(passed_over.iter().map(PassedOver::note));
    problems.extend(images::notes(&input.images));
    Stream::problems(&problems)?;
    Stream::Out.write(|out, paint| match args.output {
        Format::Human => write_human(&explained, paint, out),
        Format::Json => write_json(&explained, out),
    })?;
    Ok(if problems.iter().any(|problem| problem.fatal) { Exit::Failed } else { Exit::Clean })
}
