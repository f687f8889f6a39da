//! Reading one Pod and what it refers to, by name, so that the cluster's size does not count.

mod events;
mod logs;
mod owners;
mod references;
mod source;
mod workload;

use std::collections::HashMap;

use anyhow::{Context, bail};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::Client;
use serde::Deserialize;
use serde_json::Value;

pub use self::events::Event;
use self::owners::Origin;
pub use self::references::{Claim, References};
pub use self::source::Answer;
use self::source::Source;
use self::workload::Workload;
use super::Target;
use crate::engine::Kind;
use crate::engine::policy::Policy;

/// All that was read about one Pod, or about the template of a workload that has none.
pub struct Case {
    pub(super) target: Target,
    pub(super) namespace: String,
    pub(super) now: Timestamp,
    pub(super) workload: Option<Workload>,
    /// As the API server sent it, for the engine.
    pub(super) examined: (Kind, Value),
    /// A template has no name and no status.
    pub(super) pod: Pod,
    pub(super) events: Vec<Event>,
    /// By container.
    pub(super) logs: HashMap<String, String>,
    /// What the Pod was made from, if volwarden changed it.
    pub(super) origin: Option<Origin>,
    pub(super) references: References,
    /// What could not be seen, in words.
    pub gaps: Vec<String>,
}

impl Case {
    pub(super) fn pod_name(&self) -> Option<&str> {
        self.pod.metadata.name.as_deref()
    }
}

pub async fn fetch(client: &Client, namespace: &str, target: Target, policy: &Policy) -> anyhow::Result<Case> {
    let source = Source::new(client.clone(), namespace);
    let now = Timestamp::now();
    let object = get_target(&source, &target).await?;
    let (workload, chosen) = if target.built_in_kind() == Some(Kind::Pod) {
        (None, Some(object.clone()))
    } else {
        let (workload, chosen) = workload::read(&source, &target, &object, policy, now).await?;
        (Some(workload), chosen)
    };
    let (examined, written) = match chosen {
        Some(pod) => ((Kind::Pod, pod.clone()), pod),
        None => {
            let mut template = workload::template(&target, &object, policy)?.clone();
            template["metadata"]["name"] = Value::Null;
            (target.built_in_kind().map_or_else(|| (Kind::Pod, template.clone()), |kind| (kind, object)), template)
        }
    };
    let pod = Pod::deserialize(&written).with_context(|| format!("cannot read {target}"))?;
    let (events, references, origin, logs) = futures::try_join!(
        events::about(&source, pod.metadata.uid.as_deref()),
        References::read(&source, &pod),
        owners::origin(&source, &pod),
        async { Ok(logs::read(&source, &pod, now).await) },
    )?;
    let (namespace, gaps) = (namespace.to_owned(), source.into_gaps());
    Ok(Case { target, namespace, now, workload, examined, pod, events, logs, origin, references, gaps })
}

async fn get_target(source: &Source, target: &Target) -> anyhow::Result<Value> {
    let api_version = match target.built_in_kind() {
        Some(_) if target.group.is_empty() => "v1".to_owned(),
        Some(_) => format!("{}/v1", target.group),
        None => {
            let group: Option<Value> = source.get("/apis", &target.group).await?.into_found();
            let version = group.as_ref().and_then(|group| group["preferredVersion"]["groupVersion"].as_str());
            version.with_context(|| format!("the cluster has no kind {} in {}", target.kind, target.group))?.to_owned()
        }
    };
    match source.get(&source.path_in(&api_version, &target.plural), &target.name).await? {
        Answer::Found(object) => Ok(object),
        Answer::Absent => bail!("namespace {} has no {target}", source.namespace),
        Answer::Forbidden => bail!("you may not get {} in namespace {}", target.plural, source.namespace),
    }
}
