//! Keeps a table equal to a collection, and knows when it isn't.
//!
//! kube's `watcher` reconnects in silence, so on a quiet cluster nothing would say that a broken watch is whole again.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use futures::{AsyncBufReadExt, TryStreamExt};
use kube::Client;
use kube::api::{WatchEvent, WatchParams};
use parking_lot::RwLock;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

use super::list::{self, Collection};
use super::mark::{Marks, Position};
use super::objects::Object;
use super::request;
use super::tables::Table;

/// The API server checks RBAC only as a watch opens, and a lost network sends no word. A short watch finds both out.
const WATCH_SECONDS: u32 = 20;
/// How late the API server may be in opening or ending a watch.
const SLACK: Duration = Duration::from_secs(3);
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LAST_RETRY: Duration = Duration::from_secs(3);

#[derive(Debug, thiserror::Error)]
enum Broken {
    #[error("cannot {verb}: {cause}")]
    Call { verb: &'static str, cause: anyhow::Error, retry_after: Duration },
    #[error("the watch ended early")]
    Cut,
    #[error("the watch went silent")]
    Silent,
}

impl Broken {
    fn call(verb: &'static str, error: impl Into<list::Error>) -> Self {
        let error = error.into();
        Self::Call { verb, retry_after: error.retry_after(), cause: error.plain() }
    }

    fn retry_after(&self) -> Duration {
        match self {
            Self::Call { retry_after, .. } => *retry_after,
            Self::Cut | Self::Silent => Duration::ZERO,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Freshness {
    /// The first attempt has not ended.
    #[default]
    Starting,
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

/// How an object reached the table.
#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    Listed,
    Created,
    Changed,
}

#[derive(Default)]
struct State<T> {
    freshness: Freshness,
    table: T,
    /// The resource version that the table has reached.
    version: String,
}

pub struct Cache<T> {
    collection: Collection,
    state: RwLock<State<T>>,
    /// Told of every change to the state, once the table is current.
    moved: Notify,
    marks: Marks,
}

impl<T: Table> Cache<T> {
    pub fn new(collection: Collection) -> Self {
        Self { collection, state: RwLock::default(), moved: Notify::new(), marks: Marks::default() }
    }

    /// Looks something up, unless the watch is broken.
    pub fn read<R>(&self, look_up: impl FnOnce(&T) -> Option<R>) -> Option<R> {
        let state = self.state.read();
        if state.freshness == Freshness::Current { look_up(&state.table) } else { None }
    }

    pub async fn read_when_current<R>(&self, look_up: impl Fn(&T) -> R) -> R {
        loop {
            let moved = self.moved.notified();
            match self.read(|table| Some(look_up(table))) {
                Some(found) => return found,
                None => moved.await,
            }
        }
    }

    pub fn health(&self) -> Health<'_> {
        let state = self.state.read();
        Health { resource: &self.collection.plural, freshness: state.freshness, objects: state.table.objects() }
    }

    /// Waits until the table holds all that was stored before `moment`. False if that cannot be told.
    pub async fn catch_up(&self, client: &Client, moment: Instant) -> bool {
        let Some(start) = self.position() else { return false };
        let Some(mark) = self.marks.after(moment, client, &self.collection, start).await else { return false };
        loop {
            let moved = self.moved.notified();
            match self.position() {
                Some(position) if mark.is_reached(position) => return true,
                Some(_) => moved.await,
                None => return false,
            }
        }
    }

    fn position(&self) -> Option<Position> {
        let state = self.state.read();
        if state.freshness != Freshness::Current {
            return None;
        }
        Some(Position { version: state.version.parse().ok()?, objects: state.table.objects() })
    }

    /// Never returns. After any break it lists again: a resumed watch doesn't say when it has caught up.
    /// `observe` sees each object before any reader of the table can.
    pub async fn follow(&self, client: &Client, observe: impl Fn(&T::Object, Arrival)) {
        let mut retry = FIRST_RETRY;
        let mut reported = String::new();
        loop {
            let started = Instant::now();
            let Err(broken) = self.list_and_watch(client, &observe).await;
            if self.forget() == Freshness::Current {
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
            sleep(request::jittered(retry.max(broken.retry_after()))).await;
            retry = LAST_RETRY.min(2 * retry);
        }
    }

    /// Nothing reads a stale table, so it goes before the next is built. Returns how fresh it was.
    fn forget(&self) -> Freshness {
        let mut state = self.state.write();
        let freshness = match state.freshness {
            Freshness::Starting | Freshness::NeverSynced => Freshness::NeverSynced,
            Freshness::Current | Freshness::Stale => Freshness::Stale,
        };
        let old = std::mem::replace(&mut *state, State { freshness, ..State::default() });
        // Freeing a large table takes a while, and reviews wait for the lock.
        drop(state);
        self.moved.notify_waiters();
        old.freshness
    }

    async fn list_and_watch(
        &self,
        client: &Client,
        observe: &impl Fn(&T::Object, Arrival),
    ) -> Result<Infallible, Broken> {
        let insert = |page: Vec<T::Object>| {
            for object in page {
                observe(&object, Arrival::Listed);
                self.state.write().table.insert(object);
            }
        };
        let version = self.collection.list(client, insert).await.map_err(|error| Broken::call("list", error))?;
        self.state.write().version = version;
        loop {
            self.watch(client, observe).await?;
        }
    }

    /// One watch, from where the table is until the API server ends it on time.
    async fn watch(&self, client: &Client, observe: &impl Fn(&T::Object, Arrival)) -> Result<(), Broken> {
        let failed = |error: kube::Error| Broken::call("watch", error);
        let started = Instant::now();
        let length = Duration::from_secs(WATCH_SECONDS.into());
        let params = WatchParams::default().timeout(WATCH_SECONDS);
        let request = self.collection.watch_request(&params, &self.state.read().version).map_err(failed)?;
        let body = timeout(SLACK, request::send(client, request)).await.map_err(|_| Broken::Silent)?.map_err(failed)?;
        if std::mem::replace(&mut self.state.write().freshness, Freshness::Current) != Freshness::Current {
            info!(resource = self.collection.plural, objects = self.health().objects, "in sync");
            self.moved.notify_waiters();
        }

        let mut lines = body.lines();
        let apply = async {
            while let Some(line) = lines.try_next().await.map_err(|_| Broken::Cut)? {
                let event = serde_json::from_str(&line).map_err(|error| Broken::call("watch", error))?;
                self.apply(event, observe).map_err(failed)?;
                self.moved.notify_waiters();
            }
            if started.elapsed() + Duration::from_secs(1) < length { Err(Broken::Cut) } else { Ok(()) }
        };
        timeout(length + SLACK, apply).await.map_err(|_| Broken::Silent)?
    }

    fn apply(&self, event: WatchEvent<T::Object>, observe: &impl Fn(&T::Object, Arrival)) -> Result<(), kube::Error> {
        let store = |object: T::Object, arrival| {
            observe(&object, arrival);
            let mut state = self.state.write();
            state.version.clone_from(&object.metadata().resource_version);
            state.table.insert(object);
        };
        match event {
            WatchEvent::Added(object) => store(object, Arrival::Created),
            WatchEvent::Modified(object) => store(object, Arrival::Changed),
            WatchEvent::Deleted(object) => {
                let mut state = self.state.write();
                state.version.clone_from(&object.metadata().resource_version);
                state.table.remove(object.metadata());
            }
            WatchEvent::Bookmark(bookmark) => self.state.write().version = bookmark.metadata.resource_version,
            WatchEvent::Error(status) => return Err(kube::Error::Api(status)),
        }
        Ok(())
    }
}
