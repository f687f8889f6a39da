//! What the files given together say about each other.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::versions::Versions;
use crate::check::part::Part;
use crate::cluster::disks::{ClaimObject, ClassObject, VolumeObject};
use crate::cluster::objects::{Binding, Metadata};
use crate::cluster::snapshot::DataObject;
use crate::cluster::tables::{Bindings, Table, Volumes};
use crate::engine::facts::disk::{Claim, StorageClass};
use crate::engine::policy::Level;
use crate::engine::programs::loaded_files;
use crate::engine::{Account, Data, DataKind, Grantee, RoleRef};
use crate::manifest::{Node, Resource};

/// The name that the default storage class is kept under too. No object can have it.
pub const DEFAULT_CLASS: &str = "/";

#[derive(Default)]
pub struct Neighbours<'a> {
    pub(super) config_maps: Versions<'a, Arc<Data>>,
    pub(super) secrets: Versions<'a, Arc<Data>>,
    /// Before any binding is counted.
    pub(super) accounts: Versions<'a, Account>,
    pub(super) claims: Versions<'a, Claim>,
    pub(super) classes: Versions<'a, StorageClass>,
    pub(super) volumes: Volumes,
    levels: Versions<'a, Level>,
    pub(super) bindings: Bindings,
    /// The accounts that are bound in some namespace, and those bound in a namespace that the files leave open.
    pub(super) bound_somewhere: Bound,
    pub(super) bound_unplaced: Bound,
    /// A binding that cannot be read may name any account.
    pub(super) has_unread_binding: bool,
}

/// Accounts by name, whatever their namespace.
#[derive(Default)]
pub struct Bound {
    names: HashSet<String>,
    all: bool,
}

impl Bound {
    fn insert(&mut self, name: Option<&str>) {
        match name {
            Some(name) => drop(self.names.insert(name.to_owned())),
            None => self.all = true,
        }
    }

    pub fn contains(&self, name: &str) -> bool {
        self.all || self.names.contains(name)
    }
}

impl<'a> Neighbours<'a> {
    pub fn new(parts: &[Part]) -> Self {
        let has_unread_binding = parts.iter().any(|part| part.file.manifest.may_hide("RoleBinding"));
        Self { has_unread_binding, ..Self::default() }
    }

    /// Takes note of an object, if rules ask about its kind. An empty `namespace` is one that nothing names.
    pub fn add(&mut self, part: &'a Part, resource: &Resource<'a>, namespace: &'a str) {
        let (node, name) = (resource.node, resource.name());
        match (resource.group(), resource.kind) {
            ("", "ConfigMap") => self.config_maps.insert(part, namespace, name, data(node, DataKind::ConfigMap)),
            ("", "Secret") => self.secrets.insert(part, namespace, name, data(node, DataKind::Secret)),
            ("", "ServiceAccount") => {
                let automount = node.get("automountServiceAccountToken").map_or(Ok(None), Option::deserialize);
                let account = automount.ok().map(|automount| Account { automount, ..Account::default() });
                self.accounts.insert(part, namespace, name, account);
            }
            ("", "Namespace") => {
                let label = node.pointer("/metadata/labels").and_then(|labels| labels.str(Level::LABEL));
                self.levels.insert(part, "", name, label.and_then(|label| label.parse().ok()));
            }
            ("", "PersistentVolumeClaim") => {
                self.claims.insert(
                    part,
                    namespace,
                    name,
                    ClaimObject::deserialize(node).ok().map(ClaimObject::into_fact),
                );
            }
            ("", "PersistentVolume") => {
                VolumeObject::deserialize(node).into_iter().for_each(|volume| self.volumes.insert(volume))
            }
            ("storage.k8s.io", "StorageClass") => {
                let class = ClassObject::deserialize(node).ok();
                let fact = class.as_ref().map(ClassObject::fact);
                if class.is_some_and(|class| class.is_default()) {
                    self.classes.insert(part, "", DEFAULT_CLASS, fact.clone());
                }
                self.classes.insert(part, "", name, fact);
            }
            ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding") => self.add_binding(node, namespace),
            _ => {}
        }
    }

    fn add_binding(&mut self, node: Node<'_>, namespace: &str) {
        let subjects = || node.get("subjects").into_iter().flat_map(Node::items);
        let is_templated = |subject: Node<'_>| {
            subject.entries().any(|(_, text)| text.as_str().is_some_and(|text| text.contains("{{")))
        };
        self.has_unread_binding |= subjects().any(is_templated);
        let binding = Binding {
            // Numbered, so that each version of a binding counts.
            metadata: Metadata {
                namespace: namespace.into(),
                name: self.bindings.objects().to_string(),
                ..Metadata::default()
            },
            role_ref: node.get("roleRef").and_then(|role| RoleRef::deserialize(role).ok()).unwrap_or_default(),
            subjects: Some(subjects().filter_map(|subject| Deserialize::deserialize(subject).ok()).collect()),
        };
        for grantee in binding.grantees() {
            let (namespace, name) = match grantee {
                Grantee::Account { namespace, name } => (namespace, Some(name)),
                Grantee::Namespace(namespace) => (namespace, None),
                Grantee::Everyone => continue,
            };
            if namespace.is_empty() {
                self.bound_unplaced.insert(name);
            }
            self.bound_somewhere.insert(name);
        }
        self.bindings.insert(binding);
    }

    /// The label of a Namespace among the files.
    pub fn level(&self, part: &'a Part, namespace: &str) -> Option<Level> {
        self.levels.nearest(part, "", namespace)?.known().copied()
    }
}

/// `None` for one that cannot be read, or that a controller will fill.
fn data(node: Node<'_>, kind: DataKind) -> Option<Arc<Data>> {
    let object = DataObject::<IgnoredAny>::deserialize(node).ok()?;
    if object.is_placeholder() || node.str("type") == Some("kubernetes.io/service-account-token") {
        return None;
    }
    let (_, data) = object.into_data(kind);
    // A Secret's values stay unread, since a finding names the files that a value loads.
    let loads = (kind == DataKind::ConfigMap).then(|| loads(node));
    Some(Arc::new(Data { loads, ..data }))
}

fn loads(config_map: Node<'_>) -> BTreeSet<String> {
    let entries = config_map.get("data").into_iter().flat_map(Node::entries);
    let texts = entries.filter_map(|(key, value)| key.as_str().zip(value.as_str()));
    texts.flat_map(|(key, text)| loaded_files(key, text)).map(str::to_owned).collect()
}
