//! The engine, run over a live cluster: its Pods by owning workload, and the templates of workloads that have none.

mod kinds;
mod ledger;
mod owners;
pub mod publish;
mod review;
mod tally;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::ensure;
use indicatif::ProgressBar;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::api::ListParams;
use serde_json::value::RawValue;

use self::kinds::{Kinds, Served};
use self::ledger::Ledger;
use self::owners::{Header, Id, Owners, PodHeader};
use self::review::Reviewer;
use self::tally::Tally;
use crate::cluster::snapshot::{InForce, Reader, Scope, Snapshot};
use crate::engine::policy::{Level, Policy};
use crate::engine::survey::Excuse;
use crate::engine::{Kind, some_of};
use crate::image::Images;
use crate::report::text::count;
use crate::report::{Exception, PassedOver, Problem, Workload};

/// What to audit, and by which rules.
pub struct Brief<'a> {
    pub in_force: &'a InForce,
    /// The namespaces to leave out.
    pub excluded: &'a BTreeSet<String>,
    /// The label that the report is grouped by.
    pub label_key: Option<&'a str>,
    pub images: &'a Images,
    /// Waits for the images that are being read, and says whether there were any.
    pub wait_for_images: fn(&Images) -> bool,
}

pub struct Audit {
    tallies: BTreeMap<Id, Tally>,
    /// Where Pods could be listed.
    seen: Scope,
    /// The namespaces that are excluded, or at level `ignore`.
    left_out: BTreeSet<String>,
    /// Whether the workloads that have no Pods could be listed too.
    pub saw_all_workloads: bool,
    pub problems: Vec<Problem>,
    pub passed_over: Vec<PassedOver>,
    now: Timestamp,
}

impl Audit {
    pub async fn run(reader: &mut Reader, brief: &Brief<'_>, progress: &ProgressBar) -> anyhow::Result<Self> {
        let &Brief { in_force, images, .. } = brief;
        progress.set_message("accounts, bindings, names and disks");
        let snapshot = Snapshot::take(reader).await?;
        let level = |namespace: &str| {
            if brief.excluded.contains(namespace) {
                Level::Ignore
            } else {
                in_force.level(namespace, snapshot.level(namespace))
            }
        };
        let left_out =
            BTreeSet::from_iter(reader.namespaces.iter().filter(|name| level(name) == Level::Ignore).cloned());

        progress.set_message("owners");
        let kinds = Kinds::discover(reader, &in_force.policy).await?;
        let owners = Owners::read(reader, &kinds, brief.label_key).await?;
        let (pods, now) = (Served::built_in(Kind::Pod), Timestamp::now());
        let mut ledger = Ledger::new(Reviewer { snapshot: &snapshot, in_force, images, now });
        let wait = || progress.suspend(|| (brief.wait_for_images)(images));

        progress.set_message("Pods");
        if !progress.is_hidden() {
            progress.set_length(count_pods(reader).await.unwrap_or(0));
        }
        let review_pods = |page: Vec<Box<RawValue>>| {
            progress.inc(page.len() as u64);
            for object in page {
                let pod: PodHeader = serde_json::from_str(object.get()).unwrap_or_default();
                let owner = owners.of_pod(&pods, &pod.metadata);
                // The webhook leaves alone the Pods that a node runs from its own files.
                if !pod.is_finished() && owner.id.kind != "Node" {
                    ledger.enter(&pods, pod.metadata.name, object, owner, level(&pod.metadata.namespace));
                }
            }
        };
        let seen = reader.list_allowed(|namespace| pods.collection(namespace), review_pods).await?;
        ensure!(!seen.is_empty(), "you may not list pods in {}", reader.describe());
        ledger.settle(wait);

        progress.set_message("workloads");
        // A cluster keeps many old ReplicaSets, which are seldom worth reading whole.
        for kind in kinds.workloads.iter().filter(|kind| owners.has_top(kind)) {
            let review_templates = |page: Vec<Box<RawValue>>| {
                for object in page {
                    let Header { metadata } = serde_json::from_str(object.get()).unwrap_or_default();
                    let owner = owners.itself(kind, &metadata);
                    if owners.is_top(&owner.id) {
                        ledger.enter(kind, metadata.name, object, owner, level(&metadata.namespace));
                    }
                }
            };
            reader.list_allowed(|namespace| kind.collection(namespace), review_templates).await?;
        }
        ledger.settle(wait);

        let Ledger { mut tallies, ignored, mut problems, passed_over, .. } = ledger;
        if let Some(key) = brief.label_key {
            for Tally { owner, .. } in tallies.values_mut().filter(|tally| tally.owner.label.is_none()) {
                owner.label = reader.label(&owner.id.namespace, key).map(str::to_owned);
            }
        }
        problems.extend(unseen_pods(reader, &seen, &left_out));
        problems.extend(note_ignored(&ignored));
        problems.append(&mut reader.gaps);
        Ok(Self { tallies, seen, left_out, saw_all_workloads: owners.complete, problems, passed_over, now })
    }

    pub fn workloads(&self) -> Vec<Workload<'_>> {
        self.tallies.values().map(Tally::workload).collect()
    }

    /// Whether the audit would have shown a finding in the namespace.
    pub fn covers(&self, namespace: &str) -> bool {
        self.seen.contains(namespace) && !self.left_out.contains(namespace)
    }

    /// What became of each override that is meant for the audited namespaces.
    pub fn exceptions(&self, policy: &Policy) -> Vec<Exception> {
        let entries = policy.overrides.iter().enumerate();
        let mut exceptions: Vec<_> = entries.map(|(index, entry)| Exception::new(index, entry, self.now)).collect();
        for tally in self.tallies.values() {
            for &index in &tally.overrides {
                exceptions[index].workloads += 1;
            }
            for skipped in tally.skipped() {
                if let Excuse::Override(index) = skipped.by {
                    exceptions[index].findings += 1;
                }
            }
        }
        if let Scope::Only(namespaces) = &self.seen {
            let is_for_here =
                |index: usize| namespaces.iter().any(|name| policy.overrides[index].admits_namespace(name));
            exceptions.retain(|exception| is_for_here(exception.index));
        }
        exceptions
    }
}

/// An error, if Pods that were asked for could not be listed.
fn unseen_pods(reader: &Reader, seen: &Scope, left_out: &BTreeSet<String>) -> Option<Problem> {
    let Scope::Only(seen) = seen else { return None };
    let forbidden = reader.forbidden("pods", &Scope::Only(seen | left_out))?;
    Some(Problem::error(format!("could see only some of what was asked: you may not {forbidden}")))
}

fn note_ignored(ignored: &BTreeSet<Id>) -> Option<Problem> {
    if ignored.is_empty() {
        return None;
    }
    let namespaces: BTreeSet<&str> = ignored.iter().map(|id| id.namespace.as_str()).collect();
    let (workloads, namespaces) = (count(ignored.len(), "workload"), some_of(namespaces.iter()));
    Some(Problem::note(format!("left out {workloads} whose namespace is excluded or at level ignore: {namespaces}")))
}

/// For the progress bar: a page of one says how many more there are.
async fn count_pods(reader: &Reader) -> Option<u64> {
    let client = reader.client.clone();
    let pods =
        if reader.everywhere { Api::<Pod>::all(client) } else { Api::namespaced(client, reader.namespaces.first()?) };
    let page = pods.list_metadata(&ListParams::default().limit(1)).await.ok()?;
    Some(page.items.len() as u64 + page.metadata.remaining_item_count.unwrap_or(0).unsigned_abs())
}
