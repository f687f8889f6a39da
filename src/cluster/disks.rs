//! Claims, storage classes and volumes as a cluster or a manifest holds them, and the facts that they give.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::objects::{MarkedMetadata, Metadata, Object};
use crate::engine::facts::disk::{CLASS_ANNOTATION, Claim, ClaimSpec, StorageClass};

const DEFAULT_CLASS_ANNOTATIONS: [&str; 2] =
    ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"];

/// A PersistentVolumeClaim.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct ClaimObject {
    metadata: MarkedMetadata,
    spec: ClaimSpec,
}

impl ClaimObject {
    pub fn into_fact(self) -> Claim {
        Claim::new(self.spec, self.metadata.marks())
    }
}

/// A StorageClass.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct ClassObject {
    metadata: MarkedMetadata,
    provisioner: String,
    parameters: Option<BTreeMap<String, String>>,
}

impl ClassObject {
    pub fn fact(&self) -> StorageClass {
        StorageClass {
            name: self.metadata().name.clone(),
            provisioner: self.provisioner.clone(),
            parameters: self.parameters.clone().into_iter().flatten().collect(),
        }
    }

    pub fn is_default(&self) -> bool {
        DEFAULT_CLASS_ANNOTATIONS.iter().any(|key| self.metadata.annotation(key) == Some("true"))
    }

    /// The order in which Kubernetes prefers default classes.
    pub(super) fn precedence(&self) -> impl Ord {
        (Reverse(self.metadata.creation_timestamp.as_deref()), self.metadata().name.as_str())
    }
}

/// A PersistentVolume.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct VolumeObject {
    metadata: MarkedMetadata,
    spec: VolumeSpec,
    status: Option<VolumeStatus>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct VolumeStatus {
    phase: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct VolumeSpec {
    storage_class_name: Option<String>,
    claim_ref: Option<ClaimRef>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct ClaimRef {
    namespace: String,
    name: String,
    uid: Option<IgnoredAny>,
}

/// The claims that could bind to a volume.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Offer<'a> {
    Class(&'a str),
    Claim { namespace: &'a str, name: &'a str },
}

impl VolumeObject {
    /// `None` for a volume whose claim has gone: it binds to no other until someone edits it.
    pub fn offer(&self) -> Option<Offer<'_>> {
        let Some(claim) = &self.spec.claim_ref else {
            let class = self.metadata.annotation(CLASS_ANNOTATION).or(self.spec.storage_class_name.as_deref());
            return Some(Offer::Class(class.unwrap_or_default()));
        };
        match self.status.as_ref().map(|status| status.phase.as_str()) {
            Some("Released" | "Failed") if claim.uid.is_some() => None,
            _ => Some(Offer::Claim { namespace: &claim.namespace, name: &claim.name }),
        }
    }
}

impl Object for ClaimObject {
    fn metadata(&self) -> &Metadata {
        &self.metadata.plain
    }
}

impl Object for ClassObject {
    fn metadata(&self) -> &Metadata {
        &self.metadata.plain
    }
}

impl Object for VolumeObject {
    fn metadata(&self) -> &Metadata {
        &self.metadata.plain
    }
}
