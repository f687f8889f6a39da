//! Claims, storage classes and volumes as a cluster or a manifest holds them, and the facts that they give.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::objects::{MarkedMetadata, Metadata, Object};
use crate::engine::facts::disk::{Claim, StorageClass};

/// The old way to choose a class, which still goes before the field.
const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";
const DEFAULT_CLASS_ANNOTATIONS: [&str; 2] =
    ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"];
/// The domains of the labels and annotations that backup and import tools put on a claim that they will fill.
const RESTORE_DOMAINS: [&str; 10] = [
    "cdi.kubevirt.io",
    "k8up.io",
    "kanister.io",
    "kasten.io",
    "kubestash.com",
    "stash.appscode.com",
    "stork.libopenstorage.org",
    "trilio.io",
    "velero.io",
    "volsync.backube",
];

/// A PersistentVolumeClaim.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct ClaimObject {
    metadata: MarkedMetadata,
    spec: ClaimSpec,
    status: Option<Status>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaimSpec {
    storage_class_name: Option<String>,
    access_modes: Option<Vec<String>>,
    volume_name: Option<String>,
    selector: Option<IgnoredAny>,
    data_source: Option<IgnoredAny>,
    data_source_ref: Option<IgnoredAny>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Status {
    phase: Option<String>,
}

fn phase(status: Option<&Status>) -> Option<&str> {
    status?.phase.as_deref()
}

impl ClaimObject {
    pub fn fact(&self) -> Claim {
        let Self { metadata, spec, status } = self;
        let modes = spec.access_modes.as_deref().unwrap_or_default();
        let names_volume = spec.volume_name.as_ref().is_some_and(|name| !name.is_empty());
        let has_source = spec.data_source.is_some() || spec.data_source_ref.is_some();
        Claim {
            class: metadata.annotation(CLASS_ANNOTATION).or(spec.storage_class_name.as_deref()).map(str::to_owned),
            for_one_node: !modes.is_empty() && modes.iter().all(|mode| mode.starts_with("ReadWriteOnce")),
            is_bound: matches!(phase(status.as_ref()), Some("Bound" | "Lost")),
            may_get_data: names_volume || has_source || spec.selector.is_some() || metadata.keys().any(is_restore_mark),
        }
    }
}

fn is_restore_mark(key: &str) -> bool {
    key.split_once('/').is_some_and(|(domain, _)| RESTORE_DOMAINS.iter().any(|known| domain.ends_with(known)))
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
    status: Option<Status>,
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
        match phase(self.status.as_ref()) {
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
