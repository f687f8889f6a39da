//! Single requests to the API server, for which a refusal is an answer.

use std::collections::BTreeSet;

use anyhow::Context;
use kube::api::ListParams;
use kube::core::Request;
use kube::{Client, Resource};
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::cluster::plain;

/// A Pod may refer to a Secret by any text.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');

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

    pub fn note_gap(&self, gap: String) {
        self.gaps.lock().insert(gap);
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
                self.note_gap(format!("could not see everything: you may not {verb} {plural}"));
                Ok(Answer::Forbidden)
            }
            Err(error) => Err(plain(error)).with_context(|| format!("cannot {verb} {plural}")),
        }
    }
}

fn escape(name: &str) -> String {
    utf8_percent_encode(name, ESCAPED).to_string()
}
