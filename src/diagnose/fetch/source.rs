//! Single requests to the API server, for which a refusal is an answer.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Context;
use kube::api::{ListParams, LogParams};
use kube::core::Request;
use kube::{Client, Resource};
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::cluster::plain;

/// A Pod may refer to a Secret by any text.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');
/// A log comes from the node, which may be the thing that is down.
const LOG_PATIENCE: Duration = Duration::from_secs(3);

pub struct Source {
    pub client: Client,
    pub namespace: String,
    /// What could not be seen, in words.
    gaps: Mutex<BTreeSet<String>>,
}

pub enum Answer<T> {
    Found(T),
    Absent,
    Forbidden,
}

impl<T> Answer<T> {
    pub fn found(&self) -> Option<&T> {
        match self {
            Self::Found(found) => Some(found),
            Self::Absent | Self::Forbidden => None,
        }
    }

    pub fn into_found(self) -> Option<T> {
        match self {
            Self::Found(found) => Some(found),
            Self::Absent | Self::Forbidden => None,
        }
    }
}

#[derive(Deserialize)]
struct List<T> {
    items: Option<Vec<T>>,
}

impl Source {
    pub fn new(client: Client, namespace: &str) -> Self {
        Self { client, namespace: namespace.to_owned(), gaps: Mutex::default() }
    }

    /// The path of a kind's objects in the namespace.
    pub fn path<K: Resource<DynamicType = ()>>(&self) -> String {
        K::url_path(&(), Some(&escape(&self.namespace)))
    }

    pub fn path_in(&self, api_version: &str, plural: &str) -> String {
        let root = if api_version.contains('/') { "apis" } else { "api" };
        format!("/{root}/{api_version}/namespaces/{}/{plural}", escape(&self.namespace))
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str, name: &str) -> anyhow::Result<Answer<T>> {
        if matches!(name, "" | "." | "..") {
            return Ok(Answer::Absent);
        }
        self.send("get", path, Request::new(path).get(&escape(name), &Default::default())?).await
    }

    /// Empty where that is forbidden.
    pub async fn list<T: DeserializeOwned>(&self, path: &str, params: &ListParams) -> anyhow::Result<Vec<T>> {
        Ok(self.try_list(path, params).await?.unwrap_or_default())
    }

    pub async fn try_list<T: DeserializeOwned>(
        &self,
        path: &str,
        params: &ListParams,
    ) -> anyhow::Result<Option<Vec<T>>> {
        let answer: Answer<List<T>> = self.send("list", path, Request::new(path).list(params)?).await?;
        Ok(answer.into_found().map(|list| list.items.unwrap_or_default()))
    }

    /// The end of a container's log. `None` where it cannot be had.
    pub async fn log(&self, pod: &str, container: &str, previous: bool) -> Option<String> {
        let (container, tail_lines, limit_bytes) = (Some(container.to_owned()), Some(200), Some(1 << 20));
        let params = LogParams { container, previous, tail_lines, limit_bytes, ..LogParams::default() };
        let request = Request::new(self.path_in("v1", "pods")).logs(pod, &params).ok()?;
        let read = async {
            let mut bytes = Vec::new();
            let stream = self.client.request_stream(request).await.map_err(plain)?;
            futures::AsyncReadExt::read_to_end(&mut std::pin::pin!(stream), &mut bytes).await?;
            anyhow::Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        let why = match tokio::time::timeout(LOG_PATIENCE, read).await {
            Ok(Ok(text)) => return Some(text),
            Ok(Err(error)) => error.to_string(),
            Err(_) => "the node did not answer in time".into(),
        };
        self.gaps.lock().insert(format!("could not read the log: {why}"));
        None
    }

    pub fn into_gaps(self) -> Vec<String> {
        self.gaps.into_inner().into_iter().collect()
    }

    async fn send<T: DeserializeOwned>(
        &self,
        verb: &str,
        path: &str,
        request: hyper::Request<Vec<u8>>,
    ) -> anyhow::Result<Answer<T>> {
        let plural = path.rsplit('/').next().unwrap_or(path);
        match self.client.request(request).await {
            Ok(found) => Ok(Answer::Found(found)),
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(Answer::Absent),
            Err(kube::Error::Api(status)) if status.code == 403 => {
                self.gaps.lock().insert(format!("could not see everything: you may not {verb} {plural}"));
                Ok(Answer::Forbidden)
            }
            Err(error) => Err(plain(error)).with_context(|| format!("cannot {verb} {plural}")),
        }
    }
}

fn escape(name: &str) -> String {
    utf8_percent_encode(name, ESCAPED).to_string()
}
