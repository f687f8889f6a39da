//! What a cluster holds besides its Pods, read once with the caller's credentials.

mod data;
mod reader;

use std::collections::HashMap;

use anyhow::Context;
use k8s_openapi::api::{core::v1 as core, rbac::v1 as rbac};

pub use self::data::DataObject;
pub use self::reader::{Reader, Scope, try_list};
use crate::cluster::list::Collection;
use crate::cluster::objects::Metadata;
use crate::cluster::tables::{Accounts, Bindings, Table};
use crate::cluster::{Platform, plain};
use crate::engine::policy::Level;
use crate::engine::{Account, Data, DataKind, Facts, Lookup};

pub struct Snapshot {
    platform: Platform,
    levels: HashMap<String, Level>,
    accounts: Accounts,
    accounts_seen: Scope,
    bindings: Bindings,
    /// A binding in any namespace may name an account, so it takes all of them to know that none does.
    all_bindings_seen: bool,
    config_maps: Stored,
    secrets: Stored,
}

/// The ConfigMaps or the Secrets, by namespace and name.
struct Stored {
    objects: HashMap<String, HashMap<String, Data>>,
    seen: Scope,
}

impl Snapshot {
    pub async fn take(reader: &mut Reader) -> anyhow::Result<Self> {
        const NO_TOKENS: &str = "token-automount cannot tell which tokens are unused";
        let client = reader.client.clone();
        let platform = Platform::discover(&client).await.map_err(plain).context("cannot read the cluster's version")?;

        let mut accounts = Accounts::default();
        let accounts_seen = reader.list(Collection::of::<core::ServiceAccount>, NO_TOKENS, fill(&mut accounts)).await?;

        let mut bindings = Bindings::default();
        let in_cluster =
            try_list(&client, &Collection::of::<rbac::ClusterRoleBinding>(None), fill(&mut bindings)).await?;
        let in_namespaces = try_list(&client, &Collection::of::<rbac::RoleBinding>(None), fill(&mut bindings)).await?;
        for namespace in reader.namespaces.iter().filter(|_| !in_namespaces) {
            try_list(&client, &Collection::of::<rbac::RoleBinding>(Some(namespace)), fill(&mut bindings)).await?;
        }
        match (in_cluster, in_namespaces) {
            (true, true) => {}
            (true, false) => reader.gap("list rolebindings in every namespace", NO_TOKENS),
            (false, true) => reader.gap("list clusterrolebindings", NO_TOKENS),
            (false, false) => reader.gap("list clusterrolebindings, nor rolebindings in every namespace", NO_TOKENS),
        }

        Ok(Self {
            platform,
            levels: reader.levels.clone(),
            accounts,
            accounts_seen,
            bindings,
            all_bindings_seen: in_cluster && in_namespaces,
            config_maps: Stored::read(reader, DataKind::ConfigMap, Collection::of::<core::ConfigMap>).await?,
            secrets: Stored::read(reader, DataKind::Secret, Collection::of::<core::Secret>).await?,
        })
    }

    /// The namespace's label.
    pub fn level(&self, namespace: &str) -> Option<Level> {
        self.levels.get(namespace).copied()
    }

    /// The account's own setting, if the account is known. Every namespace gets a `default`, even one yet to be made.
    pub fn automount(&self, namespace: &str, name: &str) -> Option<Option<bool>> {
        let to_come = name == "default" && self.accounts_seen.contains(namespace);
        self.accounts.automount(namespace, name).or(to_come.then_some(None))
    }

    /// Whether any binding covers the account, if that can be known.
    pub fn granted(&self, namespace: &str, name: &str) -> Option<bool> {
        Some(self.bindings.grant(namespace, name)).filter(|&granted| granted || self.all_bindings_seen)
    }
}

fn fill<T: Table>(table: &mut T) -> impl FnMut(Vec<T::Object>) {
    |page| page.into_iter().for_each(|object| table.insert(object))
}

impl Stored {
    async fn read(
        reader: &mut Reader,
        kind: DataKind,
        collection: fn(Option<&str>) -> Collection,
    ) -> anyhow::Result<Self> {
        let mut objects: HashMap<String, HashMap<String, Data>> = HashMap::new();
        let keep = |page: Vec<DataObject<Metadata>>| {
            for (metadata, data) in page.into_iter().map(|object| object.into_data(kind)) {
                objects.entry(metadata.namespace).or_default().insert(metadata.name, data);
            }
        };
        let seen = reader.list(collection, &format!("a missing {kind} or key goes unnoticed"), keep).await?;
        Ok(Self { objects, seen })
    }
}

impl Facts for Snapshot {
    fn account(&self, namespace: &str, name: &str) -> Option<Account> {
        Some(Account {
            automount: self.automount(namespace, name)?,
            granted: self.granted(namespace, name)?,
            covered: false,
        })
    }

    fn data(&self, kind: DataKind, namespace: &str, name: &str) -> Lookup<'_> {
        let stored = match kind {
            DataKind::ConfigMap => &self.config_maps,
            DataKind::Secret => &self.secrets,
        };
        match stored.objects.get(namespace).and_then(|objects| objects.get(name)) {
            Some(data) => Lookup::Known(data),
            None if stored.seen.contains(namespace) => Lookup::Missing,
            None => Lookup::Unknown,
        }
    }

    fn minor_version(&self) -> Option<u32> {
        self.platform.minor_version
    }

    fn openshift(&self) -> bool {
        self.platform.openshift
    }
}
