//! What the server and the commands hold to ask about images.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::Context;
use futures::future::join_all;
use tokio::sync::oneshot;

use super::Args;
use super::answers::{Answers, Counts, Limits};
use super::description::Description;
use super::failure::Failure;
use super::reference::Prefix;
use super::store::{Pending, Store};
use super::worker::{self, Priority};
use crate::engine::{Launch, Seen, policy};

/// The default reads nothing, and costs nothing.
#[derive(Clone, Default)]
pub struct Images(Option<Running>);

#[derive(Clone)]
struct Running {
    store: Arc<Store>,
    /// The store's thread ends when the last of these is dropped.
    _alive: Arc<oneshot::Sender<()>>,
}

impl Images {
    /// Reads the policy's registries, and looks tags up again as they age.
    pub fn for_server(args: &Args, policy: &policy::Images) -> anyhow::Result<Self> {
        if policy.registries.is_empty() {
            return Ok(Self::default());
        }
        let scope = policy.registries.iter().map(|registry| Prefix::new(registry)).collect();
        Self::start(args, policy, Some(scope), Limits::SERVER)
    }

    /// Reads any registry, and looks each tag up once.
    pub fn for_command(args: &Args, policy: &policy::Images) -> anyhow::Result<Self> {
        Self::start(args, policy, None, Limits::COMMAND)
    }

    fn start(args: &Args, policy: &policy::Images, scope: Option<Vec<Prefix>>, limits: Limits) -> anyhow::Result<Self> {
        let priority = if scope.is_some() { Priority::BelowReviews } else { Priority::Normal };
        let (runtime, alive) = worker::runtime(priority).context("cannot start the thread that reads images")?;
        let store = Store::new(args, policy, scope, limits, runtime)?;
        Ok(Self(Some(Running { store: Arc::new(store), _alive: Arc::new(alive) })))
    }

    fn store(&self) -> Option<&Arc<Store>> {
        self.0.as_ref().map(|running| &running.store)
    }

    /// Whether the image is of a registry that is read. Nothing is looked up.
    pub fn reads(&self, image: &str) -> bool {
        self.store().is_some_and(|store| matches!(store.in_scope(image), Ok(Some(_))))
    }

    /// Answers at once, and starts reading on a miss.
    pub fn seen(&self, launch: &Launch<'_>) -> Seen {
        self.ask(launch).0
    }

    /// As [`Self::seen`], with what to wait for. There is nothing if too many readings are under way, or slow.
    pub fn ask(&self, launch: &Launch<'_>) -> (Seen, Option<Pending>) {
        let Some(store) = self.store() else { return (Seen::Unread, None) };
        store.ask(launch).unwrap_or_else(|failure| (Seen::Unreadable(failure.why), None))
    }

    /// Blocks until no reading is under way. Returns whether any answer since the last call was [`Seen::Reading`].
    pub fn wait(&self) -> bool {
        self.store().is_some_and(|store| store.wait())
    }

    /// Reads these images side by side, and blocks.
    pub fn describe(&self, references: &[String]) -> Vec<Result<Description, Failure>> {
        let Some(store) = self.store() else { return Vec::new() };
        store.runtime.block_on(join_all(references.iter().map(|reference| store.describe(reference))))
    }

    /// Reads these images in the background, one at a time, so that their layers are in the cache.
    pub fn prefetch(&self, references: Vec<String>) {
        let Some(store) = self.store().cloned() else { return };
        store.runtime.clone().spawn(async move {
            for reference in references {
                let _ = store.describe(&reference).await;
            }
        });
    }

    /// The known images that were asked for last, the latest first.
    pub fn recent(&self, most: usize) -> Vec<String> {
        self.store().map(|store| store.answers.lock().recent(most)).unwrap_or_default()
    }

    /// The images whose last reading failed, and why.
    pub fn unreadable(&self) -> Vec<(String, Arc<str>)> {
        self.store().map(|store| store.answers.lock().unreadable()).unwrap_or_default()
    }

    pub fn counts(&self) -> Counts {
        let Some(store) = self.store() else { return Answers::new(Limits::SERVER).counts() };
        let library = &store.reader.library;
        Counts {
            layers_read: library.layers_read.load(Ordering::Relaxed),
            bytes_read: library.bytes_read.load(Ordering::Relaxed),
            bytes_wanted: library.bytes_wanted.load(Ordering::Relaxed),
            ..store.answers.lock().counts()
        }
    }
}
