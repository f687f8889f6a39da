//! The few fields of the cluster's objects that the engine asks about. The rest is skipped as it is parsed.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::engine::{Grantee, RoleRef, Subject};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    /// Empty for a cluster-wide object.
    pub namespace: String,
    pub name: String,
    pub resource_version: String,
}

/// For the kinds whose labels and annotations matter.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MarkedMetadata {
    #[serde(flatten)]
    pub plain: Metadata,
    pub creation_timestamp: Option<String>,
    labels: Option<BTreeMap<String, String>>,
    annotations: Option<BTreeMap<String, String>>,
}

impl MarkedMetadata {
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.as_ref()?.get(key).map(String::as_str)
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.as_ref()?.get(key).map(String::as_str)
    }

    /// Its labels and its annotations.
    pub fn marks(&self) -> impl Iterator<Item = (&str, &str)> {
        self.labels.iter().chain(&self.annotations).flatten().map(|(key, value)| (key.as_str(), value.as_str()))
    }
}

pub trait Object: serde::de::DeserializeOwned + Send + 'static {
    fn metadata(&self) -> &Metadata;
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ServiceAccount {
    pub metadata: Metadata,
    pub automount_service_account_token: Option<bool>,
}

/// A RoleBinding or a ClusterRoleBinding.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Binding {
    pub metadata: Metadata,
    pub role_ref: RoleRef,
    pub subjects: Option<Vec<Subject>>,
}

impl Binding {
    pub fn grantees(&self) -> impl Iterator<Item = Grantee<'_>> {
        let subjects = self.subjects.iter().flatten();
        subjects.filter_map(|subject| Grantee::of(subject, &self.role_ref, &self.metadata.namespace))
    }

    pub fn covers_everyone(&self) -> bool {
        self.grantees().any(|grantee| grantee == Grantee::Everyone)
    }

    /// Such as `RoleBinding shop/readers`.
    pub fn title(&self) -> String {
        match &self.metadata {
            Metadata { namespace, name, .. } if namespace.is_empty() => format!("ClusterRoleBinding {name}"),
            Metadata { namespace, name, .. } => format!("RoleBinding {namespace}/{name}"),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Namespace {
    pub metadata: MarkedMetadata,
}

/// Any object, by its name alone.
#[derive(Clone, Debug, Deserialize)]
pub struct Named {
    pub metadata: Metadata,
}

impl Object for ServiceAccount {
    fn metadata(&self) -> &Metadata {
        &self.metadata
    }
}

impl Object for Binding {
    fn metadata(&self) -> &Metadata {
        &self.metadata
    }
}

impl Object for Namespace {
    fn metadata(&self) -> &Metadata {
        &self.metadata.plain
    }
}

impl Object for Named {
    fn metadata(&self) -> &Metadata {
        &self.metadata
    }
}
