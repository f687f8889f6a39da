//! Keeps a table equal to a collection, and knows when it isn't.
//!
//! kube's `watcher` reconnects in silence, so on a quiet cluster nothing would say that a broken watch is whole again.

use std::pin::pin;
use std::time::{Duration, Instant};

use futures::StreamExt;
use kube::Client;
use kube::api::{WatchEvent, WatchParams};
use parking_lot::RwLock;
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

use super::list::{self, Collection};
use super::objects::Object;
use super::tables::Table;

/// The API server checks RBAC only as a watch opens, and a lost network sends no word. A short watch finds both out.
const WATCH_SECONDS: u32 = 20;
/// How late the API server may be in opening or ending a watch.
const SLACK: Duration = Duration::from_secs(3);
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LAST_RETRY: Duration = Duration::from_secs(3);

#[derive(Debug, thiserror::Error)]
enum Broken {
    #[error("cannot list: {0}")]
    List(anyhow::Error),
    #[error("cannot watch: {0}")]
    Watch(anyhow::Error),
    #[error("the watch ended early")]
    Cut,
    #[error("the watch went silent")]
    Silent,
}

impl From<kube::Error> for Broken {
    fn from(error: kube::Error) -> Self {
        Self::Watch(super::plain(error))
    }
}

impl From<list::Error> for Broken {
    fn from(error: list::Error) -> Self {
        Self::List(match error {
            list::Error::Api(error) => super::plain(error),
            other => other.into(),
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Freshness {
    #[default]
    NeverSynced,
    Current,
    Stale,
}

/// How a cache is doing, for readiness and metrics.
pub struct Health<'a> {
    pub resource: &'a str,
    pub freshness: Freshness,
    pub objects: usize,
}

pub struct Cache<T> {
    collection: Collection,
    state: RwLock<(Freshness, T)>,
}

impl<T: Table> Cache<T> {
    pub fn new(collection: Collection) -> Self {
        Self { collection, state: RwLock::default() }
    }

    /// Looks something up, unless the table may be behind the cluster.
    pub fn read<R>(&self, look_up: impl FnOnce(&T) -> R) -> Option<R> {
        let (freshness, table) = &*self.state.read();
        (*freshness == Freshness::Current).then(|| look_up(table))
    }

    pub fn health(&self) -> Health<'_> {
        let (freshness, table) = &*self.state.read();
        Health { resource: &self.collection.plural, freshness: *freshness, objects: table.objects() }
    }

    /// Never returns. After any break it lists again: a resumed watch doesn't say when it has caught up.
    pub async fn follow(&self, client: &Client) {
        let mut retry = FIRST_RETRY;
        let mut reported = String::new();
        loop {
            let started = Instant::now();
            let Err(broken) = self.list_and_watch(client).await;
            if self.forget() {
                reported.clear();
                if started.elapsed() > LAST_RETRY {
                    retry = FIRST_RETRY;
                }
            }
            let error = broken.to_string();
            if error != reported {
                let resource = &self.collection.plural;
                warn!(resource, error, "out of sync, and retrying: rules that need these objects leave Pods alone");
                reported = error;
            }
            sleep(retry).await;
            retry = LAST_RETRY.min(2 * retry);
        }
    }

    /// Nothing reads a stale table, so it goes before the next is built. Returns whether it was current.
    fn forget(&self) -> bool {
        let (freshness, _table) = {
            let mut state = self.state.write();
            let freshness = state.0;
            if freshness == Freshness::Current {
                state.0 = Freshness::Stale;
            }
            (freshness, std::mem::take(&mut state.1))
        };
        freshness == Freshness::Current
    }

    async fn list_and_watch(&self, client: &Client) -> Result<std::convert::Infallible, Broken> {
        let insert = |page: Vec<T::Object>| page.into_iter().for_each(|object| self.state.write().1.insert(object));
        let mut version = self.collection.list(client, insert).await?;
        loop {
            self.watch(client, &mut version).await?;
        }
    }

    /// One watch, from `version` until the API server ends it on time.
    async fn watch(&self, client: &Client, version: &mut String) -> Result<(), Broken> {
        let started = Instant::now();
        let length = Duration::from_secs(WATCH_SECONDS.into());
        let request = self.collection.watch_request(&WatchParams::default().timeout(WATCH_SECONDS), version)?;
        let events =
            timeout(SLACK, client.request_events::<T::Object>(request)).await.map_err(|_| Broken::Silent)??;
        if std::mem::replace(&mut self.state.write().0, Freshness::Current) != Freshness::Current {
            info!(resource = self.collection.plural, objects = self.health().objects, "in sync");
        }

        let mut events = pin!(events);
        let apply = async {
            while let Some(event) = events.next().await {
                *version = self.apply(event?)?;
            }
            if started.elapsed() + Duration::from_secs(1) < length { Err(Broken::Cut) } else { Ok(()) }
        };
        timeout(length + SLACK, apply).await.map_err(|_| Broken::Silent)?
    }

    /// Returns the resource version that the table has reached.
    fn apply(&self, event: WatchEvent<T::Object>) -> Result<String, kube::Error> {
        match event {
            WatchEvent::Added(object) | WatchEvent::Modified(object) => {
                let version = object.metadata().resource_version.clone();
                self.state.write().1.insert(object);
                Ok(version)
            }
            WatchEvent::Deleted(object) => {
                self.state.write().1.remove(object.metadata());
                Ok(object.metadata().resource_version.clone())
            }
            WatchEvent::Bookmark(bookmark) => Ok(bookmark.metadata.resource_version),
            WatchEvent::Error(status) => Err(kube::Error::Api(status)),
        }
    }
}
