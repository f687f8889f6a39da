//! `volwarden audit`

use std::collections::{BTreeSet, HashSet};
use std::mem;
use std::time::Duration;

use anyhow::{bail, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use kube::Client;

use super::Exit;
use super::images::{self, ImageOptions};
use super::options::{Connection, Rules};
use super::output::{Reporting, Stream};
use crate::audit::publish::{Published, publish};
use crate::audit::{Audit, Brief};
use crate::cluster::snapshot::{InForce, Reader, Scope};
use crate::engine::policy::Level;
use crate::report::text::count;
use crate::report::{Covered, GroupBy, Problem, Report};

const EXAMPLES: &str = "\
Examples:
  volwarden audit -n shop --level strict
  volwarden audit -A --output json > baseline.json
  volwarden audit -A --baseline baseline.json
  volwarden audit -A --images --group-by label:team --output html > report.html
  volwarden audit -A --publish

Exit code: 1 for a finding that --fail-on counts, 2 if some of the job could not be done, else 0.";

/// List the findings in a live cluster, by workload
///
/// It goes by the policy, minimumLevel and exclusions that are installed there. It reads with your credentials, and
/// says what they don't let it see. It changes nothing unless you add --publish.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
// A CronJob that has stored its findings has not failed.
#[command(mut_arg("fail_on", |fail_on| fail_on.default_value_if("publish", "true", "never")))]
pub struct Args {
    /// The namespace to audit [default: the kubeconfig's]
    #[arg(long, short)]
    namespace: Option<String>,

    /// Audit every namespace but kube-system and the others that the webhook never sees
    #[arg(long, short = 'A', conflicts_with = "namespace")]
    all_namespaces: bool,

    /// Leave out a namespace; may be repeated
    #[arg(long, value_name = "NAMESPACE")]
    exclude_namespace: Vec<String>,

    #[command(flatten)]
    rules: Rules,

    /// Raise each namespace's own level to at least this [default: the chart's minimumLevel]
    #[arg(long, value_name = "LEVEL", conflicts_with = "level", hide_possible_values = true)]
    minimum_level: Option<Level>,

    #[command(flatten)]
    reporting: Reporting,

    /// Group and count the findings by rule, namespace or label:KEY
    #[arg(long, value_name = "WHAT")]
    group_by: Option<GroupBy>,

    /// Also store the results as openreports.io Reports, and delete stale ones. Makes never the default of --fail-on
    #[arg(long)]
    publish: bool,

    #[command(flatten)]
    connection: Connection,

    #[command(flatten)]
    images: ImageOptions,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let reporter = args.reporting.prepare()?;
    let mut given = args.rules.offline()?;
    given.minimum_level = args.minimum_level.or(given.minimum_level);
    let (mut in_force, mut audit, closing) = args.connection.with(async |client| {
        let in_force = args.rules.add_installed(given, &client).await?;
        let (audit, closing) = args.audit(client, &in_force).await?;
        Ok((in_force, audit, closing))
    })?;

    let problems = [mem::take(&mut in_force.notes), mem::take(&mut audit.problems)].concat();
    let passed_over = mem::take(&mut audit.passed_over);
    let workloads = audit.workloads();
    let namespaces: HashSet<_> = workloads.iter().map(|workload| workload.namespace).collect();
    let mut report = Report {
        workloads,
        problems,
        passed_over,
        scope: count(namespaces.len(), "namespace"),
        covered: Covered::Namespaces(Box::new(|namespace| audit.covers(namespace))),
        overrides: &in_force.policy.overrides,
        exceptions: audit.exceptions(&in_force.policy),
        group_by: args.group_by.clone(),
        closing,
        ..Report::default()
    };
    if report.workloads.is_empty() {
        report.problems.push(Problem::note(format!("found no workload to check by {}", in_force.origin)));
    } else {
        report.policy = Some(in_force.origin.clone());
    }
    let exit = reporter.finish(&mut report, Stream::Out)?;
    ensure!(
        exit != Exit::Clean || audit.saw_all_workloads,
        "the audit cannot pass, as it could see only some of what was asked: you may not list every kind of workload"
    );
    Ok(exit)
}

impl Args {
    /// The audit, and what there is to say of its publishing.
    async fn audit(&self, client: Client, in_force: &InForce) -> anyhow::Result<(Audit, Vec<String>)> {
        let progress = progress_bar()?;
        let mut excluded = BTreeSet::from_iter(self.exclude_namespace.iter().cloned());
        let namespace = self.namespace.as_deref().unwrap_or(client.default_namespace()).to_owned();
        let scope = if self.all_namespaces { Scope::All } else { Scope::Only([namespace.clone()].into()) };
        let mut reader = Reader::new(client, scope, in_force.chosen_level.is_none()).await?;
        if self.all_namespaces {
            excluded.insert("kube-system".to_owned());
            excluded.extend(in_force.excluded.iter().cloned());
        } else if reader.absent.contains(&namespace) {
            bail!("the cluster has no namespace {namespace}");
        } else if in_force.excluded.contains(&namespace) {
            let note = format!("namespace {namespace} is excluded, so the webhook changes and denies nothing there");
            reader.gaps.push(Problem::note(note));
        }

        let label_key = match &self.group_by {
            Some(GroupBy::Label(key)) => Some(key.as_str()),
            _ => None,
        };
        let images = self.images.open(&in_force.policy)?;
        let brief = Brief { in_force, excluded: &excluded, label_key, images: &images, wait_for_images: images::wait };
        let mut audit = Audit::run(&mut reader, &brief, &progress).await?;
        audit.problems.extend(images::notes(&images));

        let mut closing = Vec::new();
        if self.publish {
            progress.set_message("publishing");
            match publish(&reader.client, &audit, &in_force.policy).await {
                Ok(Published { written, deleted }) => {
                    closing.push(format!("Published {}, and deleted {deleted}.", count(written, "report")));
                }
                Err(error) => audit.problems.push(Problem::error(format!("{error:#}"))),
            }
        }
        Ok((audit, closing))
    }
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
