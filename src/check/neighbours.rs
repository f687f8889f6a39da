//! What the files given together say about each other: ConfigMaps, Secrets, accounts, bindings and namespaces.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::File;
use crate::cluster::objects::{Binding, Metadata};
use crate::cluster::snapshot::{DataObject, Snapshot};
use crate::cluster::tables::{Bindings, Table};
use crate::engine::policy::Level;
use crate::engine::{Account, Data, DataKind, Facts, Grantee, Lookup, RoleRef};
use crate::manifest::{Node, Resource};

/// A repository may hold several versions of one object, as for dev and prod. The one nearest to a workload counts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reach<'a> {
    File(&'a str),
    Folder(Option<&'a Path>),
    All,
}

impl<'a> Reach<'a> {
    fn from(file: &'a File) -> [Self; 3] {
        [Self::File(&file.name), Self::Folder(file.origin.path().and_then(Path::parent)), Self::All]
    }
}

/// Objects by namespace and name. `None` means that there is such an object, and that its content is in doubt.
struct Versions<'a, V>(HashMap<(String, String), HashMap<Reach<'a>, Option<V>>>);

impl<V> Default for Versions<'_, V> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<'a, V: Clone + PartialEq> Versions<'a, V> {
    fn insert(&mut self, file: &'a File, namespace: &str, name: &str, value: Option<V>) {
        let versions = self.0.entry((namespace.to_owned(), name.to_owned())).or_default();
        for reach in Reach::from(file) {
            let known = versions.entry(reach).or_insert_with(|| value.clone());
            if *known != value {
                *known = None;
            }
        }
    }

    fn nearest(&self, file: &'a File, namespace: &str, name: &str) -> Option<Option<&V>> {
        let versions = self.0.get(&(namespace.to_owned(), name.to_owned()))?;
        Reach::from(file).iter().find_map(|reach| versions.get(reach)).map(Option::as_ref)
    }
}

#[derive(Default)]
pub struct Neighbours<'a> {
    config_maps: Versions<'a, Arc<Data>>,
    secrets: Versions<'a, Arc<Data>>,
    automount: Versions<'a, Option<bool>>,
    levels: Versions<'a, Level>,
    bindings: Bindings,
    /// The accounts that are bound in some namespace, and those bound in a namespace that the files leave open.
    /// `None` stands for all of a namespace's.
    bound_somewhere: HashSet<Option<String>>,
    bound_unplaced: HashSet<Option<String>>,
    /// A binding that cannot be read may name any account.
    unread_binding: bool,
}

impl<'a> Neighbours<'a> {
    pub fn new(files: &[File]) -> Self {
        Self { unread_binding: files.iter().any(|file| file.manifest.may_hide("RoleBinding")), ..Self::default() }
    }

    /// Takes note of an object, if rules ask about its kind. An empty `namespace` is one that nothing names.
    pub fn add(&mut self, file: &'a File, resource: &Resource<'_>, namespace: &str) {
        let (node, name) = (resource.node, resource.name());
        match (resource.api_version, resource.kind) {
            ("v1", "ConfigMap") => self.config_maps.insert(file, namespace, name, data(node, DataKind::ConfigMap)),
            ("v1", "Secret") => self.secrets.insert(file, namespace, name, data(node, DataKind::Secret)),
            ("v1", "ServiceAccount") => {
                let automount = node.get("automountServiceAccountToken").map_or(Ok(None), Option::deserialize);
                self.automount.insert(file, namespace, name, automount.ok());
            }
            ("v1", "Namespace") => {
                let label = node.get("metadata").and_then(|metadata| metadata.get("labels")?.str(Level::LABEL));
                self.levels.insert(file, "", name, label.and_then(|label| label.parse().ok()));
            }
            (group, "RoleBinding" | "ClusterRoleBinding") if group.starts_with("rbac.authorization.k8s.io/") => {
                self.add_binding(resource, namespace);
            }
            _ => {}
        }
    }

    fn add_binding(&mut self, resource: &Resource<'_>, namespace: &str) {
        let subjects = resource.node.get("subjects").into_iter().flat_map(|subjects| subjects.items());
        let binding = Binding {
            // Numbered, so that each version of a binding counts.
            metadata: Metadata {
                namespace: namespace.into(),
                name: self.bindings.objects().to_string(),
                ..Metadata::default()
            },
            role_ref: resource.node.get("roleRef").and_then(|role| RoleRef::deserialize(role).ok()).unwrap_or_default(),
            subjects: Some(subjects.filter_map(|subject| Deserialize::deserialize(subject).ok()).collect()),
        };
        for grantee in binding.grantees() {
            let (namespace, name) = match grantee {
                Grantee::Account { namespace, name } => (namespace, Some(name.to_owned())),
                Grantee::Namespace(namespace) => (namespace, None),
                Grantee::Everyone => continue,
            };
            if namespace.is_empty() {
                self.bound_unplaced.insert(name.clone());
            }
            self.bound_somewhere.insert(name);
        }
        self.bindings.insert(binding);
    }

    /// The label of a Namespace among the files.
    pub fn level(&self, file: &'a File, namespace: &str) -> Option<Level> {
        self.levels.nearest(file, "", namespace)?.copied()
    }
}

fn data(node: Node<'_>, kind: DataKind) -> Option<Arc<Data>> {
    let object = DataObject::<IgnoredAny>::deserialize(node).ok()?;
    let filled_later = object.is_placeholder() || node.str("type") == Some("kubernetes.io/service-account-token");
    (!filled_later).then(|| Arc::new(object.into_data(kind).1))
}

/// The facts for one workload: the files first, since they are what will be applied, then the cluster if there is one.
pub struct Around<'a> {
    pub neighbours: &'a Neighbours<'a>,
    pub file: &'a File,
    /// The workload's, or empty if that is left to whoever applies it.
    pub namespace: &'a str,
    pub live: Option<&'a Snapshot>,
}

impl Facts for Around<'_> {
    fn account(&self, _: &str, name: &str) -> Option<Account> {
        let Neighbours { automount, bindings, bound_somewhere, bound_unplaced, unread_binding, .. } = self.neighbours;
        let automount = match (automount.nearest(self.file, self.namespace, name), self.live) {
            (Some(written), _) => *written?,
            (None, Some(live)) => live.automount(self.namespace, name)?,
            (None, None) => (name == "default").then_some(None)?,
        };
        // Where either side has no namespace, they may well end in the same one, and the token is then needed.
        let perhaps = if self.namespace.is_empty() { bound_somewhere } else { bound_unplaced };
        let granted = bindings.grant(self.namespace, name)
            || perhaps.contains(&None)
            || perhaps.contains(&Some(name.to_owned()))
            || self.live.map_or(Some(false), |live| live.granted(self.namespace, name))?;
        (granted || !unread_binding).then_some(Account { automount, granted, covered: false })
    }

    fn data(&self, kind: DataKind, _: &str, name: &str) -> Lookup<'_> {
        let versions = match kind {
            DataKind::ConfigMap => &self.neighbours.config_maps,
            DataKind::Secret => &self.neighbours.secrets,
        };
        match (versions.nearest(self.file, self.namespace, name), self.live) {
            (Some(Some(data)), _) => Lookup::Known(data),
            (Some(None), _) => Lookup::Exists,
            (None, Some(live)) => live.data(kind, self.namespace, name),
            (None, None) => Lookup::Unknown,
        }
    }

    fn minor_version(&self) -> Option<u32> {
        self.live?.minor_version()
    }

    fn openshift(&self) -> bool {
        self.live.is_some_and(Snapshot::openshift)
    }
}
