//! The Secret in which the replicas share their CA.
//!
//! Its layout is a promise to later releases: `tls.crt` is one self-signed CA certificate and `tls.key` its PKCS #8
//! key, both in PEM. Other keys are left alone. An earlier CA lives on only in `caBundle`, so a rotation and a lost
//! Secret take the same path.

use std::time::Duration;

use anyhow::{Context, Result};
use futures::{Stream, StreamExt};
use k8s_openapi::api::core::v1::Secret;
use kube::{
    Api, Client,
    api::{Patch, PatchParams},
    runtime::{WatchStreamExt, watcher::watch_object},
};
use serde_json::json;
use tracing::info;

use super::{
    authority::{Authority, Life},
    managed::FIELD_MANAGER,
    now,
};
use crate::cluster::plain;

const CERTIFICATE: &str = "tls.crt";
const KEY: &str = "tls.key";

pub struct CaSecret {
    api: Api<Secret>,
    name: String,
}

impl CaSecret {
    pub fn new(client: Client, name: &str) -> Self {
        Self { api: Api::default_namespaced(client), name: name.to_owned() }
    }

    pub fn changes(&self) -> impl Stream<Item = ()> + use<> {
        watch_object(self.api.clone(), &self.name).default_backoff().map(drop)
    }

    /// The shared CA, after replacing one that is missing, corrupt or due.
    pub async fn authority(&self, lifetime: Duration) -> Result<Authority> {
        loop {
            let secret =
                self.get().await.map_err(plain).with_context(|| format!("cannot read Secret {}", self.name))?;
            let reason = match parse(&secret) {
                Ok(authority) if !authority.life.is_due(now(), lifetime) => return Ok(authority),
                Ok(_) => "two thirds of its life have passed".to_owned(),
                Err(error) => format!("{error:#}"),
            };
            let (certificate, key) = Authority::generate(Life::starting(now(), lifetime))?;
            // The version makes this a compare-and-swap. A replica that loses the race reads the winner's CA.
            let patch = Patch::Merge(json!({
                "metadata": {"resourceVersion": secret.metadata.resource_version},
                "stringData": {CERTIFICATE: certificate, KEY: key},
            }));
            match self.api.patch(&self.name, &PatchParams::apply(FIELD_MANAGER), &patch).await {
                Ok(secret) => {
                    info!(secret = self.name, reason, "made a new CA");
                    return parse(&secret);
                }
                Err(kube::Error::Api(status)) if status.is_conflict() => {}
                Err(error) => return Err(plain(error)).with_context(|| format!("cannot write Secret {}", self.name)),
            }
        }
    }

    async fn get(&self) -> kube::Result<Secret> {
        if let Some(secret) = self.api.get_opt(&self.name).await? {
            return Ok(secret);
        }
        // RBAC can limit creation to one name only when it is done by an apply, and replicas may all do this one.
        let empty = Patch::Apply(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": self.name}}));
        self.api.patch(&self.name, &PatchParams::apply(FIELD_MANAGER), &empty).await
    }
}

fn parse(secret: &Secret) -> Result<Authority> {
    let value = |key| secret.data.as_ref().and_then(|data| data.get(key)).with_context(|| format!("there is no {key}"));
    Authority::parse(&value(CERTIFICATE)?.0, &value(KEY)?.0)
}
