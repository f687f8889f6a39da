//! Gets an image's recipe and the summaries of its layers: from the cache, or else from the registry.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use futures::{TryStreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, mpsc};

use super::bounded::Bounded;
use super::cache::Cache;
use super::contents::Layer;
use super::failure::{Cause, Failure};
use super::reference::Digest;
use super::registry::{Descriptor, Recipe, Visit};
use super::{layer, worker};

/// The layers that are read at once. Each keeps two threads busy, and may take tens of MB.
const LAYERS: usize = 3;
/// One image, or large layers, leave a place free, so that a new tag's small layer need not wait.
const SHARE: usize = LAYERS - 1;
const LARGE_LAYER: u64 = 32 << 20;
const PARTS_AHEAD: usize = 4;

/// For the summaries that were used last, which are mostly those of base images.
const AT_HAND_BYTES: usize = 4 << 20;
const LARGEST_IMAGE_SUMMARY: usize = 64 << 20;

type Turn = tokio::sync::Mutex<()>;

pub struct Library {
    cache: Cache,
    at_hand: Mutex<Bounded<Digest, Arc<Layer>>>,
    /// So that images that share a layer download it once. By host too, so that no registry holds up another.
    downloads: Mutex<HashMap<(String, Digest), Weak<Turn>>>,
    places: Arc<Semaphore>,
    large_places: Semaphore,
    pub layers_read: AtomicU64,
    pub bytes_read: AtomicU64,
    /// The sizes of the layers that were begun or are waiting.
    pub bytes_wanted: AtomicU64,
}

impl Library {
    pub fn new(cache: Cache) -> Self {
        Self {
            cache,
            at_hand: Mutex::new(Bounded::new(AT_HAND_BYTES)),
            downloads: Mutex::default(),
            places: Arc::new(Semaphore::new(LAYERS)),
            large_places: Semaphore::new(SHARE),
            layers_read: AtomicU64::new(0),
            bytes_read: AtomicU64::new(0),
            bytes_wanted: AtomicU64::new(0),
        }
    }

    /// The recipe, once the cache has the summary of each of its layers.
    pub async fn stock(
        self: &Arc<Self>,
        visit: &Visit<'_>,
        digest: &Digest,
        architecture: Option<&str>,
    ) -> Result<Recipe, Failure> {
        let key = format!("{}@{digest} for {architecture:?} on {}", visit.repository.name, std::env::consts::ARCH);
        let recipe = match self.cache.get(&key) {
            Some(recipe) => recipe,
            None => {
                let recipe = Recipe::fetch(visit, digest, architecture).await?;
                self.cache.put(&key, &recipe);
                recipe
            }
        };
        let mut layers = recipe.layers.clone();
        layers.retain(|layer| !self.has(&layer.digest));
        // The longest is begun first, so that it does not end alone.
        layers.sort_by_key(|layer| Reverse(layer.size));
        self.bytes_wanted.fetch_add(layers.iter().map(|layer| layer.size).sum(), Ordering::Relaxed);
        let layers = stream::iter(layers.into_iter().map(Ok));
        layers.try_for_each_concurrent(SHARE, |layer| self.stock_layer(visit, layer)).await?;
        Ok(recipe)
    }

    fn has(&self, layer: &Digest) -> bool {
        self.cache.has(&layer.to_string()) || self.at_hand.lock().get(layer).is_some()
    }

    async fn stock_layer(self: &Arc<Self>, visit: &Visit<'_>, layer: Descriptor) -> Result<(), Failure> {
        let turn = self.turn(visit.repository.name.host(), &layer.digest);
        let _turn = turn.lock().await;
        if self.has(&layer.digest) {
            self.bytes_wanted.fetch_sub(layer.size, Ordering::Relaxed);
            return Ok(());
        }
        let _large_place = if layer.size > LARGE_LAYER { Some(self.large_places.acquire().await) } else { None };
        self.download(visit, layer).await?;
        self.layers_read.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }

    fn turn(&self, host: &str, layer: &Digest) -> Arc<Turn> {
        let mut downloads = self.downloads.lock();
        downloads.retain(|_, turn| turn.strong_count() > 0);
        let entry = downloads.entry((host.to_owned(), layer.clone())).or_default();
        let turn = entry.upgrade().unwrap_or_default();
        *entry = Arc::downgrade(&turn);
        turn
    }

    async fn download(self: &Arc<Self>, visit: &Visit<'_>, layer: Descriptor) -> Result<(), Failure> {
        let place = self.places.clone().acquire_owned().await;
        let mut blob = visit.layer(&layer).await?;
        let (parts, mut arriving) = mpsc::channel(PARTS_AHEAD);
        let library = self.clone();
        let summarised = worker::spawn(move || {
            let _place = place;
            // Only `None` marks a whole layer with the right digest. A download that fails just closes the channel.
            let mut is_verified = false;
            let parts = std::iter::from_fn(|| {
                let part: Option<Vec<u8>> = arriving.blocking_recv()?;
                is_verified = part.is_none();
                part
            });
            let summary = layer::summarise(parts.fuse(), layer.size)?;
            if is_verified {
                library.cache.put(&layer.digest.to_string(), &summary);
            }
            Ok(())
        });
        loop {
            let part = blob.next_part().await?;
            let length = part.as_ref().map_or(0, Vec::len);
            self.bytes_read.fetch_add(length as u64, Ordering::Relaxed);
            if parts.send(part).await.is_err() || length == 0 {
                return summarised.await;
            }
        }
    }

    /// `None` if the cache has lost one since it was stocked. It blocks.
    pub fn layers(&self, recipe: &Recipe) -> Result<Option<Vec<Arc<Layer>>>, Failure> {
        let mut layers = Vec::new();
        let (mut weight, mut is_whole) = (0, true);
        // It goes on after a loss, so that the cache drops all that is damaged.
        for Descriptor { digest, .. } in &recipe.layers {
            let Some(layer) = self.layer(digest) else {
                is_whole = false;
                continue;
            };
            weight += layer.weight();
            if weight > LARGEST_IMAGE_SUMMARY {
                return Err(Cause::Invalid.because("it has too many files"));
            }
            layers.push(layer);
        }
        Ok(is_whole.then_some(layers))
    }

    fn layer(&self, digest: &Digest) -> Option<Arc<Layer>> {
        if let Some(layer) = self.at_hand.lock().get(digest) {
            return Some(layer.clone());
        }
        let layer: Arc<Layer> = Arc::new(self.cache.get(&digest.to_string())?);
        self.at_hand.lock().put(digest.clone(), layer.clone(), layer.weight() + 256);
        Some(layer)
    }
}
