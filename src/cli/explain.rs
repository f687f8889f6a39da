//! `volwarden explain`

use std::path::{Path, PathBuf};

use anyhow::bail;

use super::output::Stream;
use super::{Exit, images, input};
use crate::check::Review;
use crate::diagnose::{self, Target};
use crate::engine::policy::Policy;
use crate::engine::{self, explain::explain};
use crate::manifest::find::Intent;
use crate::report::explain::{Explained, diagnosis, write_human, write_json};
use crate::report::{PassedOver, Problem};

const EXAMPLES: &str = "\
Examples:
  volwarden explain pod/web-5d9c-x7k2p -n shop
  volwarden explain deployment/web -n shop --images
  volwarden explain deploy/web.yaml deploy/secrets.yaml
  kubectl get pod web -o yaml | volwarden explain --cluster -

A file named * stands for keys that are not known: give the ConfigMap or Secret too, or add --cluster.";

/// Say why a Pod fails on a volume, or show a manifest's files and who can read them
///
/// Given KIND/NAME, it reads that Pod or workload from the cluster, with its events and logs, and gives the likeliest
/// cause and its cure. Given files, it shows each container's files before and after volwarden.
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
    match objects(&args.input.paths)?[..] {
        [] => explain_files(args),
        ref words => explain_objects(args, words),
    }
}

/// The arguments as `KIND/NAME`, unless they are paths. A path that exists is never taken for an object.
fn objects(paths: &[PathBuf]) -> anyhow::Result<Vec<String>> {
    let absent = paths.iter().filter(|path| !path.exists()).filter_map(|path| path.to_str());
    let absent: Vec<_> = absent.collect();
    // kubectl also takes `pod NAME`.
    if let ([kind, name], 2) = (&absent[..], paths.len()) {
        let word = format!("{kind}/{name}");
        if Target::has_form(&word) && Target::parse(&word, &Policy::default()).is_ok() {
            return Ok(vec![word]);
        }
    }
    let words: Vec<_> = absent.into_iter().filter(|word| Target::has_form(word)).map(str::to_owned).collect();
    match (words.first(), paths.iter().find(|path| !words.iter().any(|word| Path::new(word) == *path))) {
        (Some(word), Some(path)) => {
            bail!("{word} is no file, and {} is no KIND/NAME: give either files or objects", path.display())
        }
        _ => Ok(words),
    }
}

fn explain_objects(args: &Args, words: &[String]) -> anyhow::Result<Exit> {
    let input = &args.input;
    let targets =
        |policy: &Policy| words.iter().map(|word| Target::parse(word, policy)).collect::<anyhow::Result<Vec<_>>>();
    let given = input.rules.offline()?;
    let mut policy = given.policy.clone();
    let mut notes = Vec::new();
    let fetched = input.connection.with(async |client| {
        // The installed policy adds only groups and kinds, so a Pod can be explained without it.
        match input.rules.add_installed(given, &client).await {
            Ok(in_force) => policy = in_force.policy,
            Err(error) => notes.push(Problem::note(format!("{error:#}"))),
        }
        let namespace = input.namespace.as_deref().unwrap_or(client.default_namespace());
        let mut cases = Vec::new();
        for target in targets(&policy)? {
            cases.push(diagnose::fetch(&client, namespace, target, &policy).await?);
        }
        Ok(cases)
    });
    // A misspelt path is likelier than a kind that only an unreachable cluster's policy knows.
    targets(&policy)?;
    let cases = fetched?;

    let images = input.images.open(&policy)?;
    let diagnoses = loop {
        let all =
            cases.iter().map(|case| diagnose::diagnose(case, &policy, &images)).collect::<anyhow::Result<Vec<_>>>()?;
        if !images::wait(&images) {
            break all;
        }
    };
    Stream::Out.write(|out, paint| match args.output {
        Format::Human => diagnosis::write_human(&diagnoses, paint, out),
        Format::Json => diagnosis::write_json(&diagnoses, out),
    })?;
    notes.extend(cases.iter().flat_map(|case| &case.gaps).map(Problem::note));
    notes.extend(images::notes(&images));
    Stream::problems(&notes)?;
    Ok(Exit::Clean)
}

fn explain_files(args: &Args) -> anyhow::Result<Exit> {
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
