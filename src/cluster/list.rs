//! Paged lists that never hold a page's text.

use std::io::{self, BufReader, Read};
use std::pin::Pin;
use std::time::Duration;

use futures::{AsyncRead, AsyncReadExt};
use kube::api::{ApiResource, DynamicObject, ListParams, WatchParams};
use kube::core::Request;
use kube::{Client, Resource};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::runtime::Handle;
use tokio::time::timeout;

use super::objects::Named;
use super::request::{self, HttpRequest};

const PAGE_SIZE: u32 = 500;
/// How long the API server may stay silent in the middle of a list.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Api(#[from] kube::Error),
    #[error("cannot read the API server's answer: {0}")]
    Read(#[from] serde_json::Error),
    #[error("the API server did not answer in time")]
    Silent,
    #[error("the task that read the answer was stopped")]
    Stopped,
}

impl Error {
    /// With kube's errors put briefly.
    pub fn plain(self) -> anyhow::Error {
        match self {
            Self::Api(error) => super::plain(error),
            other => other.into(),
        }
    }

    /// How long the API server asked to be left alone. Zero if it did not.
    pub(super) fn retry_after(&self) -> Duration {
        match self {
            Self::Api(error) => request::retry_after(error),
            _ => Duration::ZERO,
        }
    }
}

/// The objects of one kind, in one namespace or in all.
pub struct Collection {
    pub plural: String,
    request: Request,
    metadata_only: bool,
    label_selector: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Page<T> {
    pub metadata: PageMetadata,
    pub items: Option<Vec<T>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct PageMetadata {
    pub resource_version: String,
    pub r#continue: String,
    pub remaining_item_count: Option<usize>,
}

impl Collection {
    pub fn of<K: Resource<DynamicType = ()>>(namespace: Option<&str>) -> Self {
        Self::dynamic(&ApiResource::erase::<K>(&()), namespace)
    }

    pub fn dynamic(resource: &ApiResource, namespace: Option<&str>) -> Self {
        let request = Request::new(DynamicObject::url_path(resource, namespace));
        Self { plural: resource.plural.clone(), request, metadata_only: false, label_selector: None }
    }

    /// Lists only the objects that match a label selector.
    #[must_use]
    pub fn labelled(self, selector: &str) -> Self {
        Self { label_selector: Some(selector.to_owned()), ..self }
    }

    /// Asks the API server to send nothing but each object's metadata.
    #[must_use]
    pub fn metadata_only(self) -> Self {
        Self { metadata_only: true, ..self }
    }

    /// Hands each page's objects to `take`, and returns the resource version that they all belong to.
    pub async fn list<T>(&self, client: &Client, mut take: impl FnMut(Vec<T>)) -> Result<String, Error>
    where
        T: DeserializeOwned + Send + 'static,
    {
        let mut params =
            ListParams { label_selector: self.label_selector.clone(), ..ListParams::default() }.limit(PAGE_SIZE);
        loop {
            let request = if self.metadata_only { Request::list_metadata } else { Request::list };
            let page = page(client, request(&self.request, &params).map_err(kube::Error::BuildRequest)?).await?;
            take(page.items.unwrap_or_default());
            if page.metadata.r#continue.is_empty() {
                return Ok(page.metadata.resource_version);
            }
            params = params.continue_token(&page.metadata.r#continue);
        }
    }

    /// The metadata of the first objects, as they are stored at this moment.
    pub(super) async fn first_names(&self, client: &Client, limit: u32) -> Result<Page<Named>, Error> {
        let request = self.request.list_metadata(&ListParams::default().limit(limit));
        page(client, request.map_err(kube::Error::BuildRequest)?).await
    }

    pub(super) fn watch_request(&self, params: &WatchParams, version: &str) -> Result<HttpRequest, kube::Error> {
        let request = &self.request;
        if self.metadata_only { request.watch_metadata(params, version) } else { request.watch(params, version) }
            .map_err(kube::Error::BuildRequest)
    }
}

/// kube's own `list` holds a page's text twice over, and logs it if it doesn't parse. Even with metadata alone,
/// that text has `last-applied-configuration`: up to 256 KiB an object, and a copy of a Secret's data.
async fn page<T: DeserializeOwned + Send + 'static>(client: &Client, request: HttpRequest) -> Result<Page<T>, Error> {
    let body = timeout(PATIENCE, request::send(client, request)).await.map_err(|_| Error::Silent)??;
    let body = BufReader::new(Blocking(Box::pin(body)));
    Ok(tokio::task::spawn_blocking(|| serde_json::from_reader(body)).await.map_err(|_| Error::Stopped)??)
}

/// A body as serde reads it, on a blocking thread.
struct Blocking(Pin<Box<dyn AsyncRead + Send>>);

impl Read for Blocking {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Handle::current().block_on(timeout(PATIENCE, self.0.read(buffer)))?
    }
}
