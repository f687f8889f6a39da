//! The engine, run over a live cluster: its Pods by owning workload, and the templates of workloads that have none.

mod owners;
pub mod publish;

use std::collections::BTreeMap;

use anyhow::ensure;
use indicatif::ProgressBar;
use k8s_openapi::api::{apps::v1 as apps, batch::v1 as batch, core::v1 as core};
use kube::Api;
use kube::api::ListParams;
use serde_json::value::RawValue;

use self::owners::{Header, Identified, Owner, Owners};
use crate::cluster::list::Collection;
use crate::cluster::snapshot::{Reader, Scope, Snapshot};
use crate::engine::policy::{Level, Policy};
use crate::engine::{self, Context, Finding, Kind, RuleId, Severity, Stage};
use crate::report::{Problem, Source, Workload};

pub struct Settings<'a> {
    pub policy: &'a Policy,
    /// One level for all, in place of each namespace's own.
    pub level: Option<Level>,
    /// What a lower label, or a lower level in the policy, is raised to.
    pub minimum: Level,
    pub excluded: &'a [String],
}

pub struct Audit {
    workloads: BTreeMap<Owner, Tally>,
    /// Where Pods could be listed.
    pub seen: Scope,
    pub problems: Vec<Problem>,
}

/// What the Pods of one workload showed.
struct Tally {
    uid: Option<String>,
    level: Level,
    pods: usize,
    /// Each finding once, with the Pods to restart if it is about running Pods and not about their template.
    findings: Vec<(Finding, Vec<String>)>,
}

impl Audit {
    pub async fn run(reader: &mut Reader, settings: &Settings<'_>, progress: &ProgressBar) -> anyhow::Result<Self> {
        progress.set_message("accounts, bindings and names");
        let snapshot = Snapshot::take(reader).await?;
        let mut audit = Self { workloads: BTreeMap::new(), seen: Scope::All, problems: Vec::new() };

        progress.set_message("owners");
        let mut owners = Owners::default();
        for kind in Owners::BETWEEN {
            let keep = |page: Vec<Header>| page.iter().for_each(|header| owners.insert(kind, header));
            let headers = |namespace: Option<&str>| collection(kind, namespace).metadata_only();
            reader.list(headers, "their Pods may be listed under the wrong owner", keep).await?;
        }

        progress.set_message("Pods");
        if !progress.is_hidden() {
            progress.set_length(count_pods(reader).await.unwrap_or(0));
        }
        let review_pods = |page: Vec<Box<RawValue>>| {
            progress.inc(page.len() as u64);
            for object in page {
                // The webhook leaves alone the Pods that a node runs from its own files.
                let running =
                    |pod: &Header| Some(owners.of(pod)).filter(|(it, _)| !pod.is_finished() && it.kind != "Node");
                audit.review(Kind::Pod, &object, &snapshot, settings, |_, pod| running(pod));
            }
        };
        audit.seen =
            reader.list(|namespace| collection(Kind::Pod, namespace), "those are left out", review_pods).await?;
        ensure!(!audit.seen.is_empty(), "you may not list pods in {}", reader.describe());

        progress.set_message("workloads without Pods");
        for kind in Kind::ALL.into_iter().filter(|&kind| kind != Kind::Pod) {
            // A cluster keeps many old ReplicaSets, which are seldom worth reading whole.
            let is_between = Owners::BETWEEN.contains(&kind);
            if is_between && owners.independent(kind).all(|owner| audit.workloads.contains_key(owner)) {
                continue;
            }
            let idle = |audit: &Self, header: &Header| {
                let covered = is_between && header.controller().is_some();
                Some(header.itself(kind)).filter(|(owner, _)| !covered && !audit.workloads.contains_key(owner))
            };
            let review_templates = |page: Vec<Box<RawValue>>| {
                page.iter().for_each(|object| audit.review(kind, object, &snapshot, settings, idle));
            };
            let consequence = "those without Pods are left out";
            reader.list(|namespace| collection(kind, namespace), consequence, review_templates).await?;
        }
        audit.problems.append(&mut reader.gaps);
        Ok(audit)
    }

    /// Reviews an object if `owner_of` says whose findings they are.
    fn review(
        &mut self,
        kind: Kind,
        object: &RawValue,
        snapshot: &Snapshot,
        &Settings { policy, level, minimum, excluded }: &Settings<'_>,
        owner_of: impl Fn(&Self, &Header) -> Option<Identified>,
    ) {
        let header: Header = serde_json::from_str(object.get()).unwrap_or_default();
        let (namespace, name) = (&*header.metadata.namespace, &header.metadata.name);
        let level = level.unwrap_or_else(|| snapshot.level(namespace).unwrap_or(policy.level).max(minimum));
        if level == Level::Ignore || excluded.iter().any(|excluded| excluded == namespace) {
            return;
        }
        let Some((owner, uid)) = owner_of(self, &header) else { return };
        let pod = match serde_json::from_str::<engine::Object<'_>>(object.get()) {
            Ok(object) => object.into_pod(kind),
            Err(error) => {
                return self.problems.push(Problem::error(format!("cannot read {kind} {namespace}/{name}: {error}")));
            }
        };
        let Some(mut pod) = pod else { return };
        let tally = self.workloads.entry(owner).or_insert(Tally { uid, level, pods: 0, findings: Vec::new() });
        tally.pods += usize::from(kind == Kind::Pod);
        for finding in engine::review(
            &mut pod,
            &Context { policy, level, namespace, stage: Stage::Cluster, facts: snapshot, now: jiff::Timestamp::now() },
        ) {
            tally.add(finding, (kind == Kind::Pod).then_some(name));
        }
    }

    pub fn workloads(&self) -> Vec<Workload<'_>> {
        self.workloads.iter().map(|(owner, tally)| tally.workload(owner)).collect()
    }
}

impl Tally {
    fn add(&mut self, finding: Finding, pod: Option<&String>) {
        // The rule's only advice is to restart a Pod whose token was withheld.
        let withheld = finding.rule == RuleId::TokenAutomount && finding.severity == Severity::Advice;
        let pod = pod.filter(|_| withheld).cloned();
        let same = |known: &Finding| known.rule == finding.rule && known.message == finding.message;
        // A first Pod has no repeats, and may have very many findings.
        match self.findings.iter_mut().take_while(|_| self.pods > 1).find(|(known, _)| same(known)) {
            Some((_, pods)) => pods.extend(pod),
            None => self.findings.push((Finding { edits: Vec::new(), ..finding }, pod.into_iter().collect())),
        }
    }

    fn workload<'a>(&self, owner: &'a Owner) -> Workload<'a> {
        let with_pods = |(finding, pods): &(Finding, Vec<String>)| match &pods[..] {
            [] => finding.clone(),
            pods => Finding { message: format!("{} (Pods: {})", finding.message, pods.join(", ")), ..finding.clone() },
        };
        let template = Kind::of(&owner.api_version, &owner.kind).map_or("", Kind::template_pointer);
        let source = Source::Cluster { pods: self.pods, label: None };
        let workload = Workload::new(&owner.kind, Some(&owner.namespace), &owner.name, self.level, template, source);
        Workload { findings: self.findings.iter().map(with_pods).collect(), ..workload }
    }
}

fn collection(kind: Kind, namespace: Option<&str>) -> Collection {
    match kind {
        Kind::Pod => Collection::of::<core::Pod>(namespace),
        Kind::Deployment => Collection::of::<apps::Deployment>(namespace),
        Kind::StatefulSet => Collection::of::<apps::StatefulSet>(namespace),
        Kind::DaemonSet => Collection::of::<apps::DaemonSet>(namespace),
        Kind::ReplicaSet => Collection::of::<apps::ReplicaSet>(namespace),
        Kind::ReplicationController => Collection::of::<core::ReplicationController>(namespace),
        Kind::Job => Collection::of::<batch::Job>(namespace),
        Kind::CronJob => Collection::of::<batch::CronJob>(namespace),
    }
}

/// For the progress bar: a page of one says how many more there are.
async fn count_pods(reader: &Reader) -> Option<u64> {
    let client = reader.client.clone();
    let pods = if reader.everywhere {
        Api::<core::Pod>::all(client)
    } else {
        Api::namespaced(client, reader.namespaces.first()?)
    };
    let page = pods.list_metadata(&ListParams::default().limit(1)).await.ok()?;
    Some(page.items.len() as u64 + page.metadata.remaining_item_count.unwrap_or(0).unsigned_abs())
}
