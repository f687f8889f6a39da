//! The ConfigMap in which replicas note the images that they have used, so that a new one can read them at once.
//!
//! Its one key is a JSON map from an image to when it was last noted. It is only a hint: anything else counts as empty.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{Patch, PatchParams};
use kube::{Api, Client};
use serde_json::json;
use tokio::time::sleep;
use tracing::{info, warn};

use crate::cluster::plain;
use crate::image::Images;
use crate::tls::FIELD_MANAGER;

const KEY: &str = "images.json";
const MOST_IMAGES: usize = 200;
/// How soon a newly read image is noted. Nothing is sent while there is none.
const INTERVAL: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_secs(30);
/// After this, an image that the replica still has among its latest is noted again.
const RENEWAL: SignedDuration = SignedDuration::from_hours(24);
const LIFETIME: SignedDuration = SignedDuration::from_hours(7 * 24);

type Notes = HashMap<String, Timestamp>;

pub struct RecentImages {
    api: Api<ConfigMap>,
    name: String,
    images: Images,
    /// What this replica need not note again for now.
    noted: Notes,
}

impl RecentImages {
    pub fn new(client: Client, name: &str, images: Images) -> Self {
        Self { api: Api::default_namespaced(client), name: name.to_owned(), images, noted: Notes::new() }
    }

    /// Never returns.
    pub async fn run(mut self) {
        while let Err(error) = self.start_reading().await {
            self.back_off(error).await;
        }
        loop {
            sleep(INTERVAL).await;
            match self.note().await {
                Ok(()) => {}
                // Another replica wrote first. The next turn builds on that.
                Err(kube::Error::Api(status)) if status.is_conflict() => {}
                Err(error) => self.back_off(error).await,
            }
        }
    }

    async fn back_off(&self, error: kube::Error) {
        warn!(config_map = self.name, error = %plain(error), "cannot share the images in use with other replicas");
        sleep(RETRY).await;
    }

    async fn start_reading(&mut self) -> kube::Result<()> {
        (self.noted, _) = self.read().await?;
        let images: Vec<String> = latest(self.noted.clone()).into_iter().map(|(image, _)| image).collect();
        info!(images = images.len(), "starting on the images that were used lately");
        self.images.prefetch(images);
        Ok(())
    }

    async fn note(&mut self) -> kube::Result<()> {
        let now = Timestamp::now();
        self.noted.retain(|_, noted| now.duration_since(*noted) < RENEWAL);
        let unnoted = self.images.recent(MOST_IMAGES).into_iter().filter(|image| !self.noted.contains_key(image));
        let new: Notes = unnoted.map(|image| (image, now)).collect();
        if new.is_empty() {
            return Ok(());
        }
        let (mut notes, version) = self.read().await?;
        notes.extend(new.clone());
        let text =
            latest(notes).into_iter().map(|(image, noted)| (image, noted.to_string())).collect::<serde_json::Value>();
        // RBAC can limit creation to one name only when it is done by an apply. The version makes it a compare-and-swap.
        let metadata = json!({"name": self.name, "resourceVersion": version});
        let applied =
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {KEY: format!("{text:#}")}});
        self.api.patch(&self.name, &PatchParams::apply(FIELD_MANAGER).force(), &Patch::Apply(applied)).await?;
        self.noted.extend(new);
        Ok(())
    }

    /// The notes, and the ConfigMap's resource version.
    async fn read(&self) -> kube::Result<(Notes, Option<String>)> {
        let stored = self.api.get_opt(&self.name).await?.unwrap_or_default();
        let notes = stored.data.and_then(|data| serde_json::from_str(data.get(KEY)?).ok());
        Ok((notes.unwrap_or_default(), stored.metadata.resource_version))
    }
}

/// Those worth keeping, the latest first.
fn latest(notes: Notes) -> Vec<(String, Timestamp)> {
    let now = Timestamp::now();
    let mut kept: Vec<_> = notes.into_iter().filter(|(_, noted)| now.duration_since(*noted) < LIFETIME).collect();
    kept.sort_by_key(|&(_, noted)| Reverse(noted));
    kept.truncate(MOST_IMAGES);
    kept
}
