//! From a workload to the one of its Pods that is most worth a look.

use std::collections::HashSet;

use anyhow::Context;
use jiff::Timestamp;
use k8s_openapi::api::{apps::v1::ReplicaSet, batch::v1::Job, core::v1::Pod};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use kube::api::ListParams;
use kube::core::Selector;
use serde::Deserialize;
use serde_json::{Value, json};

use super::events;
use super::owners::controller;
use super::source::Source;
use crate::diagnose::Target;
use crate::diagnose::state::State;
use crate::engine::Kind;
use crate::engine::policy::Policy;

pub struct Workload {
    /// Such as `1 of 3 Pods fails`.
    pub census: String,
    /// Why its controller cannot create a Pod.
    pub refusal: Option<String>,
}

#[derive(Deserialize)]
struct Child {
    metadata: ObjectMeta,
}

pub fn template<'o>(target: &Target, object: &'o Value, policy: &Policy) -> anyhow::Result<&'o Value> {
    let pointers = match target.built_in_kind() {
        Some(kind) => vec![kind.template_pointer()],
        None => policy.template_pointers(&target.group, &target.kind),
    };
    let is_template =
        |found: &&Value| found["spec"].is_object() && (found["metadata"].is_null() || found["metadata"].is_object());
    let template = pointers.into_iter().filter_map(|pointer| object.pointer(pointer)).find(is_template);
    template.with_context(|| format!("{target} has no Pod template: name one of its Pods"))
}

pub async fn read(
    source: &Source,
    target: &Target,
    object: &Value,
    policy: &Policy,
    now: Timestamp,
) -> anyhow::Result<(Workload, Option<Value>)> {
    let uid = object["metadata"]["uid"].as_str().unwrap_or_default();
    let (maker, pods) = match target.built_in_kind() {
        Some(Kind::CronJob) => match latest_job(source, uid).await? {
            Some(job) => (job.clone(), pods_of(source, &job, &job["spec"]["template"], Some(Kind::Job)).await?),
            None => (object.clone(), Vec::new()),
        },
        kind => (object.clone(), pods_of(source, object, template(target, object, policy)?, kind).await?),
    };
    let failing = pods.iter().filter(|(pod, _)| !State::of_pod(pod, now).is_well()).count();
    let census = match (failing, pods.len()) {
        (_, 0) => "no Pods".to_owned(),
        (_, 1) => "1 Pod".to_owned(),
        (0, all) => format!("{all} Pods, all well"),
        (failing, all) => format!("{failing} of {all} Pods in trouble"),
    };
    let refusal = refusal(source, &maker, pods.len()).await?;
    // One that is on its way out says the least; a new one is what a roll-out is waiting for.
    let worth = |(pod, _): &(Pod, Value)| {
        let state = State::of_pod(pod, now);
        let has_failed = matches!(state, State::Troubled(_) | State::Evicted(_));
        (
            pod.metadata.deletion_timestamp.is_none(),
            !state.is_well(),
            has_failed,
            pod.metadata.creation_timestamp.clone(),
        )
    };
    Ok((Workload { census, refusal }, pods.into_iter().max_by_key(worth).map(|(_, written)| written)))
}

/// From the API server's cache: without that, a selector makes it read every Pod of the namespace from etcd.
fn cached() -> ListParams {
    ListParams::default().match_any()
}

async fn latest_job(source: &Source, uid: &str) -> anyhow::Result<Option<Value>> {
    let jobs: Vec<Value> = source.list(&source.path::<Job>(), &cached()).await?;
    let own = jobs.into_iter().filter_map(|job| Some((Child::deserialize(&job).ok()?.metadata, job)));
    let own = own.filter(|(metadata, _)| controller(metadata).is_some_and(|owner| owner.uid == uid));
    Ok(own.max_by_key(|(metadata, _)| metadata.creation_timestamp.clone()).map(|(_, job)| job))
}

async fn pods_of(
    source: &Source,
    object: &Value,
    template: &Value,
    kind: Option<Kind>,
) -> anyhow::Result<Vec<(Pod, Value)>> {
    let written = match &object["spec"]["selector"] {
        selector if selector.get("matchLabels").or(selector.get("matchExpressions")).is_some() => selector.clone(),
        selector if kind == Some(Kind::ReplicationController) => json!({"matchLabels": selector}),
        _ => json!({"matchLabels": template["metadata"]["labels"]}),
    };
    let selector = Selector::try_from(LabelSelector::deserialize(written)?)?;
    if selector.selects_all() {
        return Ok(Vec::new());
    }
    let params = cached().labels_from(&selector);
    let found = source.try_list::<Value>(&source.path::<Pod>(), &params).await?;
    let found = found.with_context(|| format!("you may not list pods in namespace {}", source.namespace))?;

    // Selectors may overlap, so a Pod must also be the workload's own, or one of its ReplicaSets'.
    let uid = object["metadata"]["uid"].as_str().unwrap_or_default();
    let mut makers = HashSet::from([uid.to_owned()]);
    let mut knows_makers = kind.is_some();
    if kind == Some(Kind::Deployment) {
        let sets = source.try_list::<Child>(&source.path::<ReplicaSet>(), &params).await?;
        knows_makers = sets.is_some();
        let own =
            sets.into_iter().flatten().filter(|set| controller(&set.metadata).is_some_and(|owner| owner.uid == uid));
        makers.extend(own.filter_map(|set| set.metadata.uid));
    }
    let mut pods = Vec::new();
    for written in found {
        let pod = Pod::deserialize(&written).context("cannot read a Pod")?;
        if !knows_makers || controller(&pod.metadata).is_none_or(|owner| makers.contains(&owner.uid)) {
            pods.push((pod, written));
        }
    }
    Ok(pods)
}

/// A Deployment has the reason in a condition. The other controllers leave an event, which outlasts the trouble.
async fn refusal(source: &Source, object: &Value, pods: usize) -> anyhow::Result<Option<String>> {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    if let Some(failure) =
        conditions.find(|condition| condition["type"] == "ReplicaFailure" && condition["status"] == "True")
    {
        return Ok(failure["message"].as_str().map(str::to_owned));
    }
    let wanted = object["spec"]["replicas"].as_u64().or(object["status"]["desiredNumberScheduled"].as_u64());
    if pods as u64 >= wanted.unwrap_or(1) {
        return Ok(None);
    }
    let events = events::about(source, object["metadata"]["uid"].as_str()).await?;
    let latest = events.into_iter().find(|event| matches!(&*event.reason, "FailedCreate" | "SuccessfulCreate"));
    Ok(latest.filter(|event| event.reason == "FailedCreate").map(|event| event.message))
}
