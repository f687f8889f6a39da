//! From a Pod to the workload that a person would edit.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;

use super::kinds::{Kinds, ONLY_PODS, Served, unlisted};
use crate::cluster::snapshot::Reader;
use crate::engine::{Kind, api_group};

/// More than any real chain of owners has. Owner references can form a circle.
const MOST_STEPS: usize = 8;

/// What an audit reads of any object, beside the engine's view of it.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Header {
    pub metadata: Metadata,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub namespace: String,
    pub name: String,
    uid: String,
    labels: BTreeMap<String, String>,
    owner_references: Vec<Reference>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Reference {
    api_version: String,
    kind: String,
    name: String,
    uid: String,
    controller: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct PodHeader {
    pub metadata: Metadata,
    status: PodStatus,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct PodStatus {
    phase: String,
}

impl PodHeader {
    /// Whether the Pod has run to its end, so that nothing about its files matters any more.
    pub fn is_finished(&self) -> bool {
        matches!(&*self.status.phase, "Succeeded" | "Failed")
    }
}

/// A workload of any kind, built in or not. Its fields are in the order of the report.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id {
    pub namespace: String,
    pub kind: String,
    pub name: String,
    pub group: String,
}

#[derive(Clone, Debug)]
pub struct Owner {
    pub id: Id,
    pub api_version: String,
    pub uid: Option<String>,
    /// Its value for the label that the report is grouped by.
    pub label: Option<String>,
}

impl Owner {
    fn new(api_version: &str, kind: &str, namespace: &str, name: &str, uid: Option<&str>) -> Self {
        let group = api_group(api_version);
        let id = Id { namespace: namespace.into(), kind: kind.into(), name: name.into(), group: group.into() };
        Self { id, api_version: api_version.into(), uid: uid.map(str::to_owned), label: None }
    }
}

impl Id {
    pub fn built_in(&self) -> Option<Kind> {
        Kind::in_group(&self.group, &self.kind)
    }
}

impl Metadata {
    fn controller(&self) -> Option<Owner> {
        let Reference { api_version, kind, name, uid, .. } =
            self.owner_references.iter().find(|reference| reference.controller)?;
        Some(Owner::new(api_version, kind, &self.namespace, name, Some(uid)))
    }
}

struct Listed {
    itself: Owner,
    controller: Option<Owner>,
}

/// Every workload that could be listed, each with its controller.
pub struct Owners<'a> {
    listed: HashMap<Id, Listed>,
    label_key: Option<&'a str>,
    /// Whether every built-in kind could be listed.
    pub complete: bool,
}

impl<'a> Owners<'a> {
    pub async fn read(reader: &mut Reader, kinds: &Kinds, label_key: Option<&'a str>) -> anyhow::Result<Self> {
        let mut owners = Self { listed: HashMap::new(), label_key, complete: true };
        for kind in &kinds.workloads {
            if let Some(forbidden) = owners.list(reader, kind).await? {
                reader.gap(&forbidden, ONLY_PODS);
                owners.complete &= kind.built_in.is_none();
            }
        }
        for kind in &kinds.relatives {
            let mut controllers = owners.listed.values().filter_map(|listed| listed.controller.as_ref());
            if controllers.any(|controller| kind.is(&controller.id.group, &controller.id.kind)) {
                owners.list(reader, kind).await?;
            }
        }
        Ok(owners)
    }

    /// Adds the objects of one kind, and returns what the caller may not do, if anything.
    async fn list(&mut self, reader: &mut Reader, kind: &Served) -> anyhow::Result<Option<String>> {
        let insert = |page: Vec<Header>| {
            for Header { metadata } in page {
                let itself = self.itself(kind, &metadata);
                self.listed.insert(itself.id.clone(), Listed { itself, controller: metadata.controller() });
            }
        };
        match reader.list_allowed(|namespace| kind.collection(namespace).metadata_only(), insert).await {
            Ok(seen) => Ok(reader.forbidden(&kind.resource.plural, &seen)),
            Err(error) if kind.built_in.is_some() => Err(error),
            Err(error) => {
                reader.gaps.push(unlisted(&error));
                Ok(None)
            }
        }
    }

    pub fn itself(&self, kind: &Served, metadata: &Metadata) -> Owner {
        let Metadata { namespace, name, uid, .. } = metadata;
        let owner = Owner::new(&kind.resource.api_version, &kind.resource.kind, namespace, name, Some(uid));
        Owner { label: self.label(metadata), ..owner }
    }

    fn label(&self, metadata: &Metadata) -> Option<String> {
        metadata.labels.get(self.label_key?).cloned()
    }

    /// The workload whose findings this one's are. What an unknown operator controls stands for itself, but for a
    /// ReplicaSet or a Job, which nobody edits.
    fn above(&self, id: &Id) -> Option<&Owner> {
        let controller = self.listed.get(id)?.controller.as_ref()?;
        match self.listed.get(&controller.id) {
            Some(listed) => Some(&listed.itself),
            None if matches!(id.built_in(), Some(Kind::ReplicaSet | Kind::Job)) => Some(controller),
            None => None,
        }
    }

    /// Whether it was listed, and no other workload stands for it.
    pub fn is_top(&self, id: &Id) -> bool {
        self.listed.contains_key(id) && self.above(id).is_none()
    }

    pub fn has_top(&self, kind: &Served) -> bool {
        self.listed.keys().any(|id| kind.is(&id.group, &id.kind) && self.is_top(id))
    }

    pub fn of_pod(&self, pods: &Served, pod: &Metadata) -> Owner {
        let Some(controller) = pod.controller() else { return self.itself(pods, pod) };
        let controller = match self.listed.get(&controller.id) {
            Some(listed) => &listed.itself,
            None => &deployment_by_name(&controller, pod).unwrap_or(controller),
        };
        let chain = std::iter::successors(Some(controller), |owner| self.above(&owner.id));
        let mut top = chain.take(MOST_STEPS).last().unwrap_or(controller).clone();
        top.label = top.label.or_else(|| self.label(pod));
        top
    }
}

/// Without the right to list ReplicaSets, the name that a Deployment gave to one still tells.
fn deployment_by_name(controller: &Owner, pod: &Metadata) -> Option<Owner> {
    if controller.id.built_in() != Some(Kind::ReplicaSet) {
        return None;
    }
    let hash = pod.labels.get("pod-template-hash")?;
    let name = controller.id.name.strip_suffix(hash.as_str())?.strip_suffix('-')?;
    Some(Owner::new(&controller.api_version, Kind::Deployment.as_str(), &pod.namespace, name, None))
}
