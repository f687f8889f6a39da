//! The few fields of the cluster's objects that the engine asks about. The rest is skipped as it is parsed.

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

pub trait Object: Clone + serde::de::DeserializeOwned + Send + 'static {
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

impl Object for Named {
    fn metadata(&self) -> &Metadata {
        &self.metadata
    }
}
