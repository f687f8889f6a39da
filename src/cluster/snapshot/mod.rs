//! What a cluster holds besides its Pods, read once with the caller's credentials.

mod data;
mod in_force;
mod installed;
mod reader;

use std::collections::HashMap;

use anyhow::Context;
use k8s_openapi::api::{core::v1 as core, rbac::v1 as rbac, storage::v1 as storage};

pub use self::data::DataObject;
pub use self::in_force::InForce;
pub use self::reader::{Reader, Scope, try_list};
use crate::cluster::list::Collection;
use crate::cluster::objects::Metadata;
use crate::cluster::tables::{Accounts, Bindings, Claims, Classes, Table, Volumes};
use crate::cluster::{Platform, plain};
use crate::engine::facts::disk::{Claim, StorageClass};
use crate::engine::policy::Level;
use crate::engine::{Account, Data, DataKind, Facts, Lookup, some_of};
use crate::report::Problem;

const NO_TOKENS: &str = "token-automount cannot tell which tokens are unused";

pub struct Snapshot {
    platform: Platform,
    levels: HashMap<String, Level>,
    accounts: Accounts,
    accounts_seen: Scope,
    grants: Grants,
    config_maps: Stored,
    secrets: Stored,
    claims: Claims,
    classes: Option<Classes>,
    volumes: Option<Volumes>,
}

struct Grants {
    bindings: Bindings,
    /// Whether an account that none of them names has no rights. A binding in any namespace may name it.
    complete: bool,
}

/// The ConfigMaps or the Secrets, by namespace and name.
struct Stored {
    objects: HashMap<String, HashMap<String, Data>>,
    seen: Scope,
}

impl Snapshot {
    pub async fn take(reader: &mut Reader) -> anyhow::Result<Self> {
        let platform = Platform::discover(&reader.client).await;
        let platform = platform.map_err(plain).context("cannot read the cluster's version")?;
        let mut accounts = Accounts::default();
        let accounts_seen = reader.list(Collection::of::<core::ServiceAccount>, NO_TOKENS, fill(&mut accounts)).await?;
        let mut claims = Claims::default();
        let no_claims = "faults of disks go unnoticed";
        reader.list(Collection::of::<core::PersistentVolumeClaim>, no_claims, fill(&mut claims)).await?;
        Ok(Self {
            platform,
            levels: reader.levels(),
            accounts,
            accounts_seen,
            grants: Grants::read(reader).await?,
            config_maps: Stored::read(reader, DataKind::ConfigMap, Collection::of::<core::ConfigMap>).await?,
            secrets: Stored::read(reader, DataKind::Secret, Collection::of::<core::Secret>).await?,
            claims,
            classes: read_storage(reader, Collection::of::<storage::StorageClass>(None)).await?,
            volumes: read_storage(reader, Collection::of::<core::PersistentVolume>(None)).await?,
        })
    }

    /// The namespace's label.
    pub fn level(&self, namespace: &str) -> Option<Level> {
        self.levels.get(namespace).copied()
    }

    /// The account as if nothing were bound to it. Every namespace gets a `default`, even one yet to be made.
    pub fn unbound_account(&self, namespace: &str, name: &str) -> Option<Account> {
        match self.accounts.get(namespace, name) {
            None if name == "default" && self.accounts_seen.contains(namespace) => Some(Account::default()),
            found => found,
        }
    }

    /// The account with what the cluster's bindings give it, if that can be known.
    pub fn apply_bindings(&self, account: Account, namespace: &str, name: &str) -> Option<Account> {
        let account = self.grants.bindings.apply(account, namespace, name);
        if account.granted || self.grants.complete { Some(account) } else { None }
    }
}

fn fill<T: Table>(table: &mut T) -> impl FnMut(Vec<T::Object>) {
    |page| page.into_iter().for_each(|object| table.insert(object))
}

/// The classes or the volumes, if the caller may list them.
async fn read_storage<T: Table>(reader: &mut Reader, all: Collection) -> anyhow::Result<Option<T>> {
    let mut table = T::default();
    if try_list(&reader.client, &all, fill(&mut table)).await? {
        return Ok(Some(table));
    }
    reader.gap(&format!("list {}", all.plural), "no disk is known to be new");
    Ok(None)
}

impl Grants {
    async fn read(reader: &mut Reader) -> anyhow::Result<Self> {
        let (client, mut bindings) = (&reader.client, Bindings::default());
        let role_bindings = Collection::of::<rbac::RoleBinding>;
        let in_cluster =
            try_list(client, &Collection::of::<rbac::ClusterRoleBinding>(None), fill(&mut bindings)).await?;
        let in_namespaces = try_list(client, &role_bindings(None), fill(&mut bindings)).await?;
        if !in_namespaces {
            for namespace in &reader.namespaces {
                try_list(client, &role_bindings(Some(namespace)), fill(&mut bindings)).await?;
            }
        }
        match (in_cluster, in_namespaces) {
            (true, true) => {}
            (true, false) => reader.gap("list rolebindings in every namespace", NO_TOKENS),
            (false, true) => reader.gap("list clusterrolebindings", NO_TOKENS),
            (false, false) => reader.gap("list clusterrolebindings, nor rolebindings in every namespace", NO_TOKENS),
        }
        if in_cluster && !bindings.has_bootstrap() {
            let note = "the cluster lacks RBAC's own bindings, so an account without a binding may have every right";
            reader.gaps.push(Problem::note(format!("{note}, and {NO_TOKENS}")));
        }
        let covering = bindings.covering();
        if !covering.is_empty() {
            reader.gaps.push(Problem::note(format!(
                "every ServiceAccount has rights through {}, so no token is taken on an assumption",
                some_of(covering.iter())
            )));
        }
        Ok(Self { complete: in_cluster && in_namespaces && bindings.has_bootstrap(), bindings })
    }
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
        self.apply_bindings(self.unbound_account(namespace, name)?, namespace, name)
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

    fn claim(&self, namespace: &str, name: &str) -> Option<Claim> {
        self.claims.get(namespace, name)
    }

    fn storage_class(&self, name: Option<&str>) -> Option<StorageClass> {
        self.classes.as_ref()?.get(name)
    }

    fn has_free_volume(&self, class: &str, namespace: &str, claim: &str) -> Option<bool> {
        Some(self.volumes.as_ref()?.has_free(class, namespace, claim))
    }

    fn minor_version(&self) -> Option<u32> {
        self.platform.minor_version
    }

    fn openshift(&self) -> bool {
        self.platform.openshift
    }
}
