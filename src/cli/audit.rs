//! `volwarden audit`

use std::collections::HashSet;
use std::time::Duration;

use anyhow::bail;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::Exit;
use super::options::{Connection, Rules};
use super::output::{Reporting, Stream};
use crate::audit::publish::{Published, publish};
use crate::audit::{Audit, Settings};
use crate::cluster::snapshot::{Reader, Scope};
use crate::engine::policy::Level;
use crate::report::text::count;
use crate::report::{Problem, Report};

const EXAMPLES: &str = "\
Examples:
  volwarden audit -n shop --level strict
  volwarden audit -A --output json
  volwarden audit -A --publish

Exit code: 0 if there are no findings or they were published, 1 if there are, 2 if the job could not be done.";

/// List the findings in a live cluster, by workload
///
/// It reads with your credentials, and says what they don't let it see. It changes nothing unless you add --publish.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The namespace to audit [default: the kubeconfig's]
    #[arg(long, short)]
    namespace: Option<String>,

    /// Audit every namespace but kube-system, which the webhook never sees
    #[arg(long, short = 'A', conflicts_with = "namespace")]
    all_namespaces: bool,

    /// Leave out a namespace; may be repeated
    #[arg(long, value_name = "NAMESPACE")]
    exclude_namespace: Vec<String>,

    #[command(flatten)]
    rules: Rules,

    /// Raise each namespace's own level to at least this, as the chart's minimumLevel does
    #[arg(long, value_name = "LEVEL", default_value = "ignore", conflicts_with = "level", hide_possible_values = true)]
    minimum_level: Level,

    #[command(flatten)]
    reporting: Reporting,

    /// Also store the findings as openreports.io Reports, and delete those that no longer hold
    #[arg(long)]
    publish: bool,

    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let mut excluded = args.exclude_namespace.clone();
    excluded.extend(args.all_namespaces.then(|| "kube-system".to_owned()));
    let settings = Settings {
        policy: &args.rules.offline()?.policy,
        level: args.rules.level,
        minimum: args.minimum_level,
        excluded: &excluded,
    };
    let (mut audit, published) = args.connection.with(async |client| {
        let progress = progress_bar()?;
        let namespace = args.namespace.as_deref().unwrap_or(client.default_namespace()).to_owned();
        let scope = if args.all_namespaces { Scope::All } else { Scope::Only([namespace].into()) };
        let mut reader = Reader::new(client, scope, settings.level.is_none()).await?;
        if let Some(absent) = reader.absent.first().filter(|_| !args.all_namespaces) {
            bail!("the cluster has no namespace {absent}");
        }
        let audit = Audit::run(&mut reader, &settings, &progress).await?;
        progress.set_message("publishing");
        let published = if args.publish { Some(publish(&reader.client, &audit).await) } else { None };
        Ok((audit, published))
    })?;

    let mut problems = std::mem::take(&mut audit.problems);
    let published =
        published.and_then(|result| result.map_err(|error| problems.push(Problem::error(format!("{error:#}")))).ok());
    let closing = published.map(|Published { written, deleted }| {
        format!("Published {}, and deleted {deleted}.", count(written, "report"))
    });
    let workloads = audit.workloads();
    let namespaces: HashSet<_> = workloads.iter().map(|workload| workload.namespace).collect();
    let (scope, closing) = (count(namespaces.len(), "namespace"), Vec::from_iter(closing));
    let mut report = Report { scope, workloads, problems, closing, ..Report::default() };
    Ok(match args.reporting.prepare()?.finish(&mut report, Stream::Out)? {
        // A CronJob that has stored its findings has not failed.
        Exit::Findings if args.publish => Exit::Clean,
        exit => exit,
    })
}

/// On standard error, if that is a terminal.
fn progress_bar() -> anyhow::Result<ProgressBar> {
    let style = ProgressStyle::with_template("{spinner} {bar:30} {human_pos}/{human_len} Pods  {msg}")?;
    let progress = ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear);
    if !progress.is_hidden() {
        progress.enable_steady_tick(Duration::from_millis(100));
    }
    Ok(progress)
}
