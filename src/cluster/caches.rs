//! The webhook's view of the cluster: a watched cache for each kind of object that the rules ask about.

use std::time::{Duration, Instant};

use futures::future::OptionFuture;
use k8s_openapi::api::core::v1 as core;
use k8s_openapi::api::rbac::v1 as rbac;
use k8s_openapi::api::storage::v1 as storage;
use kube::Client;
use parking_lot::RwLock;
use tokio::time::{sleep, timeout};
use tracing::{debug, info, warn};

use super::doubts::Doubts;
use super::list::Collection;
use super::objects::{Binding, ServiceAccount};
use super::tables::{Accounts, Bindings, Claims, Classes, Labels, Names, Volumes};
use super::watch::{Arrival, Cache, Freshness, Health};
use super::{Platform, Quota, request};
use crate::engine::{Account, DataKind, Grantee, Lookup};

/// The version changes with an upgrade of the control plane, which doesn't restart volwarden.
const PLATFORM_REFRESH: Duration = Duration::from_secs(60);
const PLATFORM_RETRY: Duration = Duration::from_secs(1);
const PLATFORM_TIMEOUT: Duration = Duration::from_secs(10);
const MOST_SEARCHES: u32 = 6;
const SEARCH_PERIOD: Duration = Duration::from_secs(10);

/// Until [`Caches::follow`] has filled them, they know nothing.
pub struct Caches {
    client: Option<Client>,
    accounts: Cache<Accounts>,
    role_bindings: Cache<Bindings>,
    cluster_role_bindings: Cache<Bindings>,
    config_maps: Option<Cache<Names>>,
    secrets: Option<Cache<Names>>,
    namespaces: Cache<Labels>,
    pub(super) claims: Cache<Claims>,
    pub(super) classes: Cache<Classes>,
    pub(super) volumes: Cache<Volumes>,
    pub(super) doubts: Doubts,
    /// An object that really is missing is not looked for at every review.
    pub(super) searches: Quota,
    platform: RwLock<Option<Platform>>,
}

impl Caches {
    /// `names` are the kinds whose names to watch as well. The client must not retry by itself: the caches do that.
    pub fn new(client: Option<Client>, names: &[DataKind]) -> Self {
        let names_of = |kind, all: Collection| names.contains(&kind).then(|| Cache::new(all.metadata_only()));
        Self {
            client,
            accounts: Cache::new(Collection::of::<core::ServiceAccount>(None)),
            role_bindings: Cache::new(Collection::of::<rbac::RoleBinding>(None)),
            cluster_role_bindings: Cache::new(Collection::of::<rbac::ClusterRoleBinding>(None)),
            config_maps: names_of(DataKind::ConfigMap, Collection::of::<core::ConfigMap>(None)),
            secrets: names_of(DataKind::Secret, Collection::of::<core::Secret>(None)),
            namespaces: Cache::new(Collection::of::<core::Namespace>(None).metadata_only()),
            claims: Cache::new(Collection::of::<core::PersistentVolumeClaim>(None)),
            classes: Cache::new(Collection::of::<storage::StorageClass>(None)),
            volumes: Cache::new(Collection::of::<core::PersistentVolume>(None)),
            doubts: Doubts::default(),
            searches: Quota::new(MOST_SEARCHES, SEARCH_PERIOD),
            platform: RwLock::default(),
        }
    }

    /// Keeps the caches in step with the cluster. Returns only if there is none.
    pub async fn follow(&self) {
        let Some(client) = &self.client else { return };
        let note_account = |account: &ServiceAccount, arrival| {
            if arrival == Arrival::Created {
                self.doubts.note_new_account(&account.metadata.namespace, &account.metadata.name);
            }
        };
        tokio::join!(
            self.accounts.follow(client, note_account),
            self.role_bindings.follow(client, log_covering),
            self.cluster_role_bindings.follow(client, log_covering),
            OptionFuture::from(self.config_maps.as_ref().map(|cache| cache.follow(client, ignore))),
            OptionFuture::from(self.secrets.as_ref().map(|cache| cache.follow(client, ignore))),
            self.namespaces.follow(client, ignore),
            self.claims.follow(client, ignore),
            self.classes.follow(client, ignore),
            self.volumes.follow(client, ignore),
            self.follow_platform(client),
            self.log_missing_bootstrap(),
        );
    }

    async fn follow_platform(&self, client: &Client) {
        loop {
            // The watches meet the same trouble, and report it.
            let pause = match timeout(PLATFORM_TIMEOUT, Platform::discover(client)).await {
                Ok(Ok(platform)) => {
                    if self.platform.write().replace(platform) != Some(platform) {
                        let Platform { minor_version, openshift } = platform;
                        info!(minor_version, openshift, "found the cluster");
                    }
                    PLATFORM_REFRESH
                }
                Ok(Err(error)) => {
                    debug!(%error, "cannot read the cluster's version");
                    PLATFORM_RETRY.max(request::retry_after(&error))
                }
                Err(_) => PLATFORM_RETRY,
            };
            sleep(request::jittered(pause)).await;
        }
    }

    async fn log_missing_bootstrap(&self) {
        if !self.cluster_role_bindings.read_when_current(Bindings::has_bootstrap).await {
            warn!(
                "RBAC's own bindings are missing, as under AlwaysAllow: grants are unknown, so Pods keep their token"
            );
        }
    }

    fn required(&self) -> impl Iterator<Item = Health<'_>> {
        let names = [&self.config_maps, &self.secrets].into_iter().flatten().map(Cache::health);
        let grants = [self.accounts.health(), self.role_bindings.health(), self.cluster_role_bindings.health()];
        grants.into_iter().chain(names)
    }

    /// The server is of use without the right to read these.
    fn optional(&self) -> [Health<'_>; 4] {
        [self.namespaces.health(), self.claims.health(), self.classes.health(), self.volumes.health()]
    }

    pub fn health(&self) -> impl Iterator<Item = Health<'_>> {
        self.required().chain(self.optional())
    }

    /// What readiness waits for. A cache that goes stale later doesn't count: it does so on every replica at once.
    pub fn awaited(&self) -> Vec<&str> {
        if self.client.is_none() {
            return Vec::new();
        }
        let unread = self.required().filter(|cache| cache.freshness == Freshness::NeverSynced);
        let untried = self.health().filter(|cache| cache.freshness == Freshness::Starting);
        let mut awaited: Vec<&str> = unread.chain(untried).map(|cache| cache.resource).collect();
        if self.platform().is_none() {
            awaited.push("version");
        }
        awaited
    }

    /// As the watches have it. A review asks through its [`Inquiry`](super::Inquiry).
    pub(super) fn account(&self, namespace: &str, name: &str) -> Option<Account> {
        let account = self.accounts.read(|accounts| accounts.get(namespace, name))?;
        let account = self.role_bindings.read(|bindings| Some(bindings.apply(account, namespace, name)))?;
        self.cluster_role_bindings
            .read(|bindings| bindings.has_bootstrap().then(|| bindings.apply(account, namespace, name)))
    }

    /// Whether an account would be known, if there were one.
    pub(super) fn knows_grants(&self) -> bool {
        self.cluster_role_bindings.read(|bindings| Some(bindings.has_bootstrap())) == Some(true)
    }

    pub fn data(&self, kind: DataKind, namespace: &str, name: &str) -> Lookup<'static> {
        let cache = match kind {
            DataKind::ConfigMap => &self.config_maps,
            DataKind::Secret => &self.secrets,
        };
        match cache.as_ref().and_then(|cache| cache.read(|names| Some(names.contains(namespace, name)))) {
            Some(true) => Lookup::Exists,
            Some(false) => Lookup::Missing,
            None => Lookup::Unknown,
        }
    }

    pub fn platform(&self) -> Option<Platform> {
        *self.platform.read()
    }

    /// Looks something up in the namespaces' labels, if they are known.
    pub fn labels<R>(&self, look_up: impl FnOnce(&Labels) -> R) -> Option<R> {
        self.namespaces.read(|labels| Some(look_up(labels)))
    }

    /// A binding is under review. Until the watch has it, reviews of the grantee's Pods check with the API server.
    pub fn expect_binding(&self, grantee: Grantee<'_>) {
        self.doubts.note_binding(grantee);
    }

    /// Whether the account can have no Pods: it does not exist, or it was made just now.
    pub fn is_unused(&self, namespace: &str, name: &str) -> bool {
        let is_missing = self.accounts.read(|accounts| Some(accounts.get(namespace, name).is_none()));
        is_missing == Some(true) || self.doubts.is_unused(namespace, name)
    }

    pub(super) async fn catch_up_with_accounts(&self, moment: Instant) -> bool {
        let Some(client) = &self.client else { return false };
        let caught_up = tokio::join!(
            self.accounts.catch_up(client, moment),
            self.role_bindings.catch_up(client, moment),
            self.cluster_role_bindings.catch_up(client, moment),
        );
        caught_up == (true, true, true)
    }

    pub(super) async fn catch_up_with_disks(&self, moment: Instant) -> bool {
        let Some(client) = &self.client else { return false };
        let caught_up = tokio::join!(
            self.claims.catch_up(client, moment),
            self.classes.catch_up(client, moment),
            self.volumes.catch_up(client, moment),
        );
        caught_up == (true, true, true)
    }
}

fn ignore<O>(_: &O, _: Arrival) {}

fn log_covering(binding: &Binding, _: Arrival) {
    if binding.covers_everyone() {
        let (binding, role) = (binding.title(), &binding.role_ref.name);
        warn!(?binding, ?role, "this binding covers every ServiceAccount, so no token is removed on an assumption");
    }
}
