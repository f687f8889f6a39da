//! Findings as openreports.io Reports, one for each workload that has any. Policy Reporter shows them.

use std::collections::HashSet;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, anyhow};
use futures::{StreamExt, TryStreamExt, stream};
use kube::api::{ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};

use super::{Audit, Owner, Scope, Tally};
use crate::cluster::plain;
use crate::engine::Action;

const SOURCE: &str = "volwarden";
const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
const PARALLEL_WRITES: usize = 8;
/// etcd refuses an object over 1.5 MiB. The summary still counts every finding.
const MAX_RESULTS: usize = 500;

pub struct Published {
    pub written: usize,
    pub deleted: usize,
}

/// Writes the audit's reports, and deletes volwarden's others from the namespaces that the audit saw.
pub async fn publish(client: &Client, audit: &Audit) -> anyhow::Result<Published> {
    let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("openreports.io", "v1alpha1", "Report"));
    let reports = |namespace: &str| Api::<DynamicObject>::namespaced_with(client.clone(), namespace, &resource);
    let mut stale = match &audit.seen {
        Scope::All => existing(vec![Api::all_with(client.clone(), &resource)]).await?,
        Scope::Only(namespaces) => existing(namespaces.iter().map(|namespace| reports(namespace)).collect()).await?,
    };

    let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs());
    let found: Vec<_> = audit.workloads.iter().filter(|(_, tally)| !tally.findings.is_empty()).collect();
    let write = async |&(owner, tally): &(&Owner, &Tally)| {
        let (name, params) = (name(owner), PatchParams::apply(SOURCE).force());
        let patch = Patch::Apply(report(&resource, owner, tally, now));
        match reports(&owner.namespace).patch_metadata(&name, &params, &patch).await {
            // A namespace that is being deleted takes no new objects, and needs no report.
            Err(kube::Error::Api(status)) if status.is_not_found() || status.message.contains("being terminated") => {
                Ok(())
            }
            result => result
                .map(drop)
                .map_err(plain)
                .with_context(|| format!("cannot write report {}/{name}", owner.namespace)),
        }
    };
    stream::iter(&found).map(write).buffer_unordered(PARALLEL_WRITES).try_collect::<()>().await?;

    for (owner, _) in &found {
        stale.remove(&(owner.namespace.clone(), name(owner)));
    }
    let delete = async |(namespace, name): &(String, String)| {
        let deleted = reports(namespace).delete_opt(name, &DeleteParams::default()).await;
        deleted.map(drop).map_err(plain).with_context(|| format!("cannot delete report {namespace}/{name}"))
    };
    stream::iter(&stale).map(delete).buffer_unordered(PARALLEL_WRITES).try_collect::<()>().await?;
    Ok(Published { written: found.len(), deleted: stale.len() })
}

/// The namespaces and names of volwarden's reports.
async fn existing(places: Vec<Api<DynamicObject>>) -> anyhow::Result<HashSet<(String, String)>> {
    let mut names = HashSet::new();
    for reports in places {
        let mut params = ListParams::default().labels(&format!("{MANAGED_BY}={SOURCE}")).limit(500);
        loop {
            let page = reports.list_metadata(&params).await.map_err(|error| match error {
                kube::Error::Api(status) if status.code == 404 => {
                    anyhow!("cannot publish: the cluster has no reports.openreports.io; install the OpenReports CRDs")
                }
                error => plain(error).context("cannot list the published reports"),
            })?;
            names.extend(page.iter().map(|report| (report.namespace().unwrap_or_default(), report.name_any())));
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                break;
            }
        }
    }
    Ok(names)
}

/// The same on every run, and valid whatever an owner reference holds.
fn name(owner: &Owner) -> String {
    const READABLE: usize = 200;
    let whole = format!("{}-{}", owner.kind.to_lowercase(), owner.name);
    let readable: String =
        whole.chars().map(|c| if matches!(c, 'a'..='z' | '0'..='9') { c } else { '-' }).take(READABLE).collect();
    // FNV-1a, because the standard library's hash may change between releases.
    let identity = [&*owner.api_version, &owner.kind, &owner.name].join("/");
    let hash = identity.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    format!("{SOURCE}-{readable}-{hash:08x}")
}

fn report(resource: &ApiResource, owner: &Owner, tally: &Tally, now: u64) -> Value {
    let workload = tally.workload(owner);
    let results = workload.findings.iter().take(MAX_RESULTS).map(|finding| {
        let (result, severity) = match finding.action {
            Action::Deny => ("fail", "high"),
            Action::Warn => ("warn", "medium"),
            Action::Fix => ("warn", "low"),
        };
        let properties =
            json!({"action": finding.action, "level": tally.level, "pointer": workload.pointer(finding), "help": finding.help});
        json!({
            "source": SOURCE, "category": "Volumes", "policy": finding.rule.as_str(), "rule": finding.rule.as_str(),
            "result": result, "severity": severity, "message": finding.message, "properties": properties,
            "timestamp": {"seconds": now, "nanos": 0},
        })
    });
    let failed = workload.findings.iter().filter(|finding| finding.action == Action::Deny).count();
    let mut scope =
        json!({"apiVersion": owner.api_version, "kind": owner.kind, "namespace": owner.namespace, "name": owner.name});
    if let Some(uid) = &tally.uid {
        scope["uid"] = uid.as_str().into();
    }
    json!({
        "apiVersion": resource.api_version,
        "kind": resource.kind,
        "metadata": {"name": name(owner), "labels": {MANAGED_BY: SOURCE}},
        "source": SOURCE,
        "scope": scope,
        "summary": {"pass": 0, "fail": failed, "warn": workload.findings.len() - failed, "error": 0, "skip": 0},
        "results": Value::from_iter(results),
    })
}
