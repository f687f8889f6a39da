//! The kinds of workload that a cluster serves.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Context;
use k8s_openapi::api::{apps::v1 as apps, batch::v1 as batch, core::v1 as core};
use kube::Client;
use kube::api::ApiResource;
use kube::discovery::{self, ApiGroup, Scope};
use tokio::time::timeout;

use crate::cluster::list::Collection;
use crate::cluster::plain;
use crate::cluster::snapshot::Reader;
use crate::engine::Kind;
use crate::engine::policy::Policy;
use crate::report::Problem;

pub struct Served {
    pub resource: ApiResource,
    /// `None` for a custom resource.
    pub built_in: Option<Kind>,
}

pub struct Kinds {
    /// All that hold a Pod template.
    pub workloads: Vec<Served>,
    /// The other kinds of the custom workloads' groups. One may stand between a workload and its Pods, as Knative's
    /// Revision does.
    pub relatives: Vec<Served>,
}

impl Served {
    pub fn built_in(kind: Kind) -> Self {
        let resource = match kind {
            Kind::Pod => ApiResource::erase::<core::Pod>(&()),
            Kind::Deployment => ApiResource::erase::<apps::Deployment>(&()),
            Kind::StatefulSet => ApiResource::erase::<apps::StatefulSet>(&()),
            Kind::DaemonSet => ApiResource::erase::<apps::DaemonSet>(&()),
            Kind::ReplicaSet => ApiResource::erase::<apps::ReplicaSet>(&()),
            Kind::ReplicationController => ApiResource::erase::<core::ReplicationController>(&()),
            Kind::Job => ApiResource::erase::<batch::Job>(&()),
            Kind::CronJob => ApiResource::erase::<batch::CronJob>(&()),
        };
        Self { resource, built_in: Some(kind) }
    }

    pub fn collection(&self, namespace: Option<&str>) -> Collection {
        Collection::dynamic(&self.resource, namespace)
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.resource.group == group && self.resource.kind == kind
    }
}

pub const ONLY_PODS: &str = "those are judged only by their running Pods";

/// Another project's API may be down, or on its way out, and that is no reason to give up on the rest of the cluster.
pub fn unlisted(error: &anyhow::Error) -> Problem {
    Problem::note(format!("{error:#}, so {ONLY_PODS}"))
}

impl Kinds {
    pub async fn discover(reader: &mut Reader, policy: &Policy) -> anyhow::Result<Self> {
        let built_in = Kind::ALL.into_iter().filter(|&kind| kind != Kind::Pod).map(Served::built_in);
        let mut kinds = Self { workloads: built_in.collect(), relatives: Vec::new() };

        let wanted: BTreeSet<&str> = policy.custom_templates().map(|template| template.group).collect();
        let served = reader.client.list_api_groups().await.map_err(plain).context("cannot list the API groups")?;
        for name in served.groups.iter().map(|group| group.name.as_str()).filter(|name| wanted.contains(name)) {
            let resources = match discover_group(&reader.client, name).await {
                Ok(group) => group.resources_by_stability(),
                Err(error) => {
                    reader.gaps.push(unlisted(&error.context(format!("cannot list the kinds of {name}"))));
                    continue;
                }
            };
            for (resource, _) in resources.into_iter().filter(|(_, traits)| traits.scope == Scope::Namespaced) {
                let is_workload = !policy.template_pointers(name, &resource.kind).is_empty();
                let list = if is_workload { &mut kinds.workloads } else { &mut kinds.relatives };
                list.push(Served { resource, built_in: None });
            }
        }
        // Few clusters have all that is built in, but what the policy names may be misspelt.
        for own in &policy.workloads {
            if !kinds.workloads.iter().any(|served| served.is(&own.group, &own.kind)) {
                let note = format!("the policy's workload {} of {} is no kind of this cluster", own.kind, own.group);
                reader.gaps.push(Problem::note(note));
            }
        }
        Ok(kinds)
    }
}

async fn discover_group(client: &Client, name: &str) -> anyhow::Result<ApiGroup> {
    /// The client would go on asking an API that is down for many minutes.
    const PATIENCE: Duration = Duration::from_secs(5);
    let answer = timeout(PATIENCE, discovery::group(client, name)).await.ok().context("its API does not answer")?;
    answer.map_err(plain)
}
