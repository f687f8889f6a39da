//! From a Pod to the workload that a person would edit.

use std::collections::HashMap;

use serde::Deserialize;

use crate::engine::Kind;

/// What an audit reads of any object, beside the engine's view of it.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Header {
    pub metadata: Metadata,
    status: Status,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub namespace: String,
    pub name: String,
    uid: String,
    labels: Labels,
    owner_references: Vec<Reference>,
}

#[derive(Debug, Default, Deserialize)]
struct Labels {
    #[serde(rename = "pod-template-hash")]
    template_hash: Option<String>,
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
struct Status {
    phase: String,
}

/// A workload of any kind, built in or not. Its fields are in the order of the report.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Owner {
    pub namespace: String,
    pub kind: String,
    pub name: String,
    pub api_version: String,
}

/// An owner, and its uid where that is known.
pub type Identified = (Owner, Option<String>);

impl Header {
    pub fn itself(&self, kind: Kind) -> Identified {
        let api_version = if kind.group().is_empty() { "v1".to_owned() } else { format!("{}/v1", kind.group()) };
        let Metadata { namespace, name, uid, .. } = &self.metadata;
        let owner = Owner { namespace: namespace.clone(), kind: kind.to_string(), name: name.clone(), api_version };
        (owner, Some(uid.clone()))
    }

    pub fn controller(&self) -> Option<Identified> {
        let Reference { api_version, kind, name, uid, .. } =
            self.metadata.owner_references.iter().find(|it| it.controller)?;
        let namespace = self.metadata.namespace.clone();
        Some((
            Owner { namespace, kind: kind.clone(), name: name.clone(), api_version: api_version.clone() },
            Some(uid.clone()),
        ))
    }

    /// Whether a Pod has run to its end, so that nothing about its files matters any more.
    pub fn is_finished(&self) -> bool {
        matches!(&*self.status.phase, "Succeeded" | "Failed")
    }
}

/// The ReplicaSets and Jobs, each with its controller if it has one.
#[derive(Default)]
pub struct Owners(HashMap<Owner, Option<Identified>>);

impl Owners {
    pub const BETWEEN: [Kind; 2] = [Kind::ReplicaSet, Kind::Job];

    pub fn insert(&mut self, kind: Kind, header: &Header) {
        self.0.insert(header.itself(kind).0, header.controller());
    }

    /// Those of a kind that nothing controls.
    pub fn independent(&self, kind: Kind) -> impl Iterator<Item = &Owner> {
        self.0
            .iter()
            .filter(move |(owner, above)| above.is_none() && owner.kind == kind.as_str())
            .map(|(owner, _)| owner)
    }

    pub fn of(&self, pod: &Header) -> Identified {
        let Some((owner, uid)) = pod.controller() else { return pod.itself(Kind::Pod) };
        // Without the right to list ReplicaSets, the name that a Deployment gave to one still tells.
        let deployment = || {
            let hash = pod.metadata.labels.template_hash.as_deref().filter(|_| owner.kind == "ReplicaSet")?;
            let name = owner.name.strip_suffix(hash)?.strip_suffix('-')?.to_owned();
            Some((Owner { kind: Kind::Deployment.to_string(), name, ..owner.clone() }, None))
        };
        self.0.get(&owner).cloned().unwrap_or_else(deployment).unwrap_or((owner, uid))
    }
}
