//! The webhook's facts: a watched cache for each kind of object that the rules ask about.

use std::time::Duration;

use futures::future::OptionFuture;
use k8s_openapi::api::core::v1::{ConfigMap, Secret, ServiceAccount};
use k8s_openapi::api::rbac::v1::{ClusterRoleBinding, RoleBinding};
use kube::Client;
use parking_lot::RwLock;
use tokio::time::{sleep, timeout};
use tracing::{debug, info};

use super::Platform;
use super::list::Collection;
use super::tables::{Accounts, Bindings, Names};
use super::watch::{Cache, Freshness, Health};
use crate::engine::{Account, DataKind, Facts, Lookup};

/// The version changes with an upgrade of the control plane, which doesn't restart volwarden.
const PLATFORM_REFRESH: Duration = Duration::from_secs(60);
const PLATFORM_RETRY: Duration = Duration::from_secs(1);
const PLATFORM_TIMEOUT: Duration = Duration::from_secs(10);

/// Until [`Caches::follow`] has filled them, they know nothing.
pub struct Caches {
    accounts: Cache<Accounts>,
    role_bindings: Cache<Bindings>,
    cluster_role_bindings: Cache<Bindings>,
    config_maps: Option<Cache<Names>>,
    secrets: Option<Cache<Names>>,
    platform: RwLock<Option<Platform>>,
}

impl Caches {
    /// `names` are the kinds whose names to watch as well.
    pub fn new(names: &[DataKind]) -> Self {
        let names_of = |kind, all: Collection| names.contains(&kind).then(|| Cache::new(all.metadata_only()));
        Self {
            accounts: Cache::new(Collection::of::<ServiceAccount>(None)),
            role_bindings: Cache::new(Collection::of::<RoleBinding>(None)),
            cluster_role_bindings: Cache::new(Collection::of::<ClusterRoleBinding>(None)),
            config_maps: names_of(DataKind::ConfigMap, Collection::of::<ConfigMap>(None)),
            secrets: names_of(DataKind::Secret, Collection::of::<Secret>(None)),
            platform: RwLock::default(),
        }
    }

    /// Keeps the caches in step with the cluster. Never returns.
    pub async fn follow(&self, client: &Client) {
        tokio::join!(
            self.accounts.follow(client),
            self.role_bindings.follow(client),
            self.cluster_role_bindings.follow(client),
            OptionFuture::from(self.config_maps.as_ref().map(|cache| cache.follow(client))),
            OptionFuture::from(self.secrets.as_ref().map(|cache| cache.follow(client))),
            self.follow_platform(client),
        );
    }

    async fn follow_platform(&self, client: &Client) {
        loop {
            match timeout(PLATFORM_TIMEOUT, Platform::discover(client)).await {
                Ok(Ok(platform)) => {
                    if self.platform.write().replace(platform) != Some(platform) {
                        info!(
                            minor_version = platform.minor_version,
                            openshift = platform.openshift,
                            "found the cluster"
                        );
                    }
                    sleep(PLATFORM_REFRESH).await;
                }
                // The watches meet the same trouble, and report it.
                failed => {
                    debug!(?failed, "cannot read the cluster's version");
                    sleep(PLATFORM_RETRY).await;
                }
            }
        }
    }

    pub fn health(&self) -> impl Iterator<Item = Health<'_>> {
        let names = [&self.config_maps, &self.secrets].into_iter().flatten().map(Cache::health);
        [self.accounts.health(), self.role_bindings.health(), self.cluster_role_bindings.health()]
            .into_iter()
            .chain(names)
    }

    /// What has never been read yet. A cache that goes stale later doesn't count: it does so on every replica at once.
    pub fn awaited(&self) -> Vec<&str> {
        let unsynced = self.health().filter(|cache| cache.freshness == Freshness::NeverSynced);
        unsynced.map(|cache| cache.resource).chain(self.platform.read().is_none().then_some("version")).collect()
    }
}

impl Facts for Caches {
    fn account(&self, namespace: &str, name: &str) -> Option<Account> {
        let account = self.accounts.read(|accounts| accounts.get(namespace, name))??;
        let account = self.role_bindings.read(|bindings| bindings.apply(account, namespace, name))?;
        self.cluster_role_bindings
            .read(|bindings| bindings.has_bootstrap().then(|| bindings.apply(account, namespace, name)))?
    }

    fn data(&self, kind: DataKind, namespace: &str, name: &str) -> Lookup<'_> {
        let cache = match kind {
            DataKind::ConfigMap => &self.config_maps,
            DataKind::Secret => &self.secrets,
        };
        match cache.as_ref().and_then(|cache| cache.read(|names| names.contains(namespace, name))) {
            Some(true) => Lookup::Exists,
            Some(false) => Lookup::Missing,
            None => Lookup::Unknown,
        }
    }

    fn minor_version(&self) -> Option<u32> {
        self.platform.read().and_then(|platform| platform.minor_version)
    }

    fn openshift(&self) -> bool {
        self.platform.read().is_some_and(|platform| platform.openshift)
    }
}
