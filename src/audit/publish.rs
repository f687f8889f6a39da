//! Findings as openreports.io Reports, one for each workload. Policy Reporter shows them.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, bail};
use futures::{StreamExt, TryStreamExt, stream};
use kube::api::{ApiResource, DeleteParams, DynamicObject, GroupVersionKind, Patch, PatchParams};
use kube::{Api, Client};
use serde::Serialize;
use serde_json::{Value, json};

use super::owners::Owner;
use super::{Audit, Tally};
use crate::cluster::list::{self, Collection};
use crate::cluster::objects::Named;
use crate::cluster::plain;
use crate::cluster::snapshot::Scope;
use crate::engine::policy::{Policy, Setting};
use crate::engine::{Action, Finding, RuleId, Severity};

const SOURCE: &str = "volwarden";
const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
const PARALLEL_WRITES: usize = 8;
/// etcd refuses an object over 1.5 MiB. The summary still counts every result.
const MAX_RESULTS: usize = 500;

pub struct Published {
    pub written: usize,
    pub deleted: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    Fail,
    Warn,
    Skip,
    Pass,
    Error,
}

/// Writes the audit's reports, and deletes volwarden's others from the namespaces that the audit saw.
pub async fn publish(client: &Client, audit: &Audit, policy: &Policy) -> anyhow::Result<Published> {
    let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("openreports.io", "v1alpha1", "Report"));
    let reports = |namespace: &str| Api::<DynamicObject>::namespaced_with(client.clone(), namespace, &resource);
    let mut stale = existing(client, &resource, &audit.seen).await?;

    let write = async |tally: &Tally| {
        let (namespace, name) = (&tally.owner.id.namespace, name(&tally.owner));
        let patch = Patch::Apply(report(&resource, tally, policy, audit.now.as_second()));
        match reports(namespace).patch_metadata(&name, &PatchParams::apply(SOURCE).force(), &patch).await {
            Ok(_) => Ok(()),
            // A namespace that is being deleted takes no new objects, and needs no report.
            Err(kube::Error::Api(status)) if status.is_not_found() || status.message.contains("being terminated") => {
                Ok(())
            }
            Err(error) => Err(plain(error).context(format!("cannot write report {namespace}/{name}"))),
        }
    };
    stream::iter(audit.tallies.values()).map(write).buffer_unordered(PARALLEL_WRITES).try_collect::<()>().await?;

    for Tally { owner, .. } in audit.tallies.values() {
        stale.remove(&(owner.id.namespace.clone(), name(owner)));
    }
    let delete = async |(namespace, name): &(String, String)| {
        let deleted = reports(namespace).delete_opt(name, &DeleteParams::default()).await;
        deleted.map(drop).map_err(plain).with_context(|| format!("cannot delete report {namespace}/{name}"))
    };
    stream::iter(&stale).map(delete).buffer_unordered(PARALLEL_WRITES).try_collect::<()>().await?;
    Ok(Published { written: audit.tallies.len(), deleted: stale.len() })
}

/// The namespaces and names of volwarden's reports.
async fn existing(client: &Client, resource: &ApiResource, scope: &Scope) -> anyhow::Result<HashSet<(String, String)>> {
    let places: Vec<Option<&str>> = match scope {
        Scope::All => vec![None],
        Scope::Only(namespaces) => namespaces.iter().map(|namespace| Some(namespace.as_str())).collect(),
    };
    let mut names = HashSet::new();
    for place in places {
        let ours = Collection::dynamic(resource, place).labelled(&format!("{MANAGED_BY}={SOURCE}")).metadata_only();
        let keep = |page: Vec<Named>| {
            names.extend(page.into_iter().map(|report| (report.metadata.namespace, report.metadata.name)));
        };
        let error = match ours.list(client, keep).await {
            Ok(_) => continue,
            Err(list::Error::Api(kube::Error::Api(status))) if status.code == 404 => {
                bail!("cannot publish: the cluster has no reports.openreports.io; install the OpenReports CRDs")
            }
            Err(error) => error.plain(),
        };
        return Err(error.context("cannot list the published reports"));
    }
    Ok(names)
}

/// The same on every run, and valid whatever an owner reference holds.
fn name(Owner { id, api_version, .. }: &Owner) -> String {
    const READABLE: usize = 200;
    let whole = format!("{}-{}", id.kind.to_lowercase(), id.name);
    let readable: String =
        whole.chars().map(|c| if matches!(c, 'a'..='z' | '0'..='9') { c } else { '-' }).take(READABLE).collect();
    // FNV-1a, because the standard library's hash may change between releases.
    let identity = format!("{api_version}/{}/{}", id.kind, id.name);
    let hash = identity.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    format!("{SOURCE}-{readable}-{hash:08x}")
}

fn report(resource: &ApiResource, tally: &Tally, policy: &Policy, now: i64) -> Value {
    let workload = tally.workload();
    let mut results: Vec<(Outcome, RuleId, Option<&Finding>)> = Vec::new();
    for finding in &workload.findings {
        let outcome = if finding.action == Action::Deny { Outcome::Fail } else { Outcome::Warn };
        results.push((outcome, finding.rule, Some(finding)));
    }
    results
        .extend(workload.skipped.iter().map(|skipped| (Outcome::Skip, skipped.finding.rule, Some(&skipped.finding))));
    for rule in RuleId::ALL {
        if policy.rules.get(&rule) != Some(&Setting::Ignore) && results.iter().all(|&(_, found, _)| found != rule) {
            results.push((Outcome::Pass, rule, None));
        }
    }
    results.sort_by_key(|&(outcome, ..)| outcome);

    let outcomes = [Outcome::Fail, Outcome::Warn, Outcome::Skip, Outcome::Pass, Outcome::Error];
    let total = |outcome| results.iter().filter(|result| result.0 == outcome).count();
    let summary = BTreeMap::from(outcomes.map(|outcome| (outcome, total(outcome))));
    let results = results.iter().take(MAX_RESULTS).map(|&(outcome, rule, finding)| {
        let mut result = json!({
            "source": SOURCE, "category": "Volumes", "policy": rule, "rule": rule, "result": outcome,
            "timestamp": {"seconds": now, "nanos": 0},
        });
        if let Some(finding) = finding {
            describe(&mut result, finding, tally);
        }
        result
    });

    let Owner { id, api_version, uid, .. } = &tally.owner;
    let mut scope = json!({"apiVersion": api_version, "kind": id.kind, "namespace": id.namespace, "name": id.name});
    if let Some(uid) = uid {
        scope["uid"] = uid.as_str().into();
    }
    json!({
        "apiVersion": resource.api_version,
        "kind": resource.kind,
        "metadata": {"name": name(&tally.owner), "labels": {MANAGED_BY: SOURCE}},
        "source": SOURCE,
        "scope": scope,
        "summary": summary,
        "results": Value::from_iter(results),
    })
}

fn describe(result: &mut Value, finding: &Finding, tally: &Tally) {
    result["message"] = finding.message.as_str().into();
    result["severity"] = match finding.severity {
        Severity::Fault => "high".into(),
        Severity::Risk => "medium".into(),
        Severity::Advice => "low".into(),
    };
    // The schema takes only strings here.
    result["properties"] = json!({
        "code": finding.code, "severity": finding.severity, "action": finding.action, "level": tally.level,
        "pointer": finding.pointer, "help": finding.help,
    });
    if let Some(assumption) = &finding.assumes {
        result["properties"]["assumes"] = assumption.as_str().into();
    }
}
