//! The `caBundle` of each entry in the webhook configurations. Helm owns the objects; volwarden owns that one field.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use futures::{Stream, StreamExt, stream};
use k8s_openapi::{
    ByteString,
    api::admissionregistration::v1::{MutatingWebhookConfiguration, ValidatingWebhookConfiguration},
};
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, Patch, PatchParams},
    runtime::{WatchStreamExt, watcher::watch_object},
};
use pem::Pem;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use serde::Deserialize;
use serde_json::json;
use tracing::info;

use super::managed::FIELD_MANAGER;
use crate::cluster::plain;

/// CA certificates in DER. Being a set, it reads the same from every replica.
pub type Bundle = BTreeSet<Vec<u8>>;

/// The mutating and the validating configuration, which share a name.
pub struct Bundles {
    apis: [Api<DynamicObject>; 2],
    pub name: String,
}

/// One configuration, as it was read.
pub struct Configuration {
    api: Api<DynamicObject>,
    name: String,
    version: Option<String>,
    entries: Vec<(String, Bundle)>,
}

#[derive(Deserialize)]
struct Body {
    #[serde(default)]
    webhooks: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    name: String,
    client_config: ClientConfig,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClientConfig {
    #[serde(default)]
    ca_bundle: ByteString,
}

impl Bundles {
    pub fn new(client: &Client, name: &str) -> Self {
        let kinds = [
            ApiResource::erase::<MutatingWebhookConfiguration>(&()),
            ApiResource::erase::<ValidatingWebhookConfiguration>(&()),
        ];
        Self { apis: kinds.map(|kind| Api::all_with(client.clone(), &kind)), name: name.to_owned() }
    }

    pub fn changes(&self) -> impl Stream<Item = ()> + use<> {
        stream::select_all(
            self.apis.clone().map(|api| watch_object(api, &self.name).default_backoff().map(drop).boxed()),
        )
    }

    /// Those that exist. An operator may have deleted one in an outage, which must not keep the other from working.
    pub async fn read(&self) -> Result<Vec<Configuration>> {
        let mut found = Vec::new();
        for api in &self.apis {
            let object =
                api.get_opt(&self.name).await.map_err(plain).context("cannot read the webhook configuration")?;
            let Some(object) = object else { continue };
            let entries = Body::deserialize(object.data)?.webhooks.into_iter();
            found.push(Configuration {
                api: api.clone(),
                name: self.name.clone(),
                version: object.metadata.resource_version,
                entries: entries.map(|entry| (entry.name, decode(&entry.client_config.ca_bundle.0))).collect(),
            });
        }
        Ok(found)
    }
}

impl Configuration {
    pub fn trusts(&self, certificate: &[u8]) -> bool {
        self.entries.iter().all(|(_, bundle)| bundle.contains(certificate))
    }

    /// Makes every entry trust `needed` and, with `prune`, nothing else.
    pub async fn write(&self, needed: &Bundle, prune: bool) -> Result<()> {
        let changed = self.entries.iter().filter_map(|(name, present)| {
            let wanted = if prune { needed.clone() } else { present | needed };
            (wanted != *present).then(|| json!({"name": name, "clientConfig": {"caBundle": encode(wanted)}}))
        });
        let changed: Vec<_> = changed.collect();
        if changed.is_empty() {
            return Ok(());
        }
        // Naming the entries keeps their order, which a strategic merge would otherwise change.
        let order: Vec<_> = self.entries.iter().map(|(name, _)| json!({"name": name})).collect();
        let patch = json!({
            "metadata": {"resourceVersion": self.version},
            "$setElementOrder/webhooks": order,
            "webhooks": changed,
        });
        match self.api.patch(&self.name, &PatchParams::apply(FIELD_MANAGER), &Patch::Strategic(patch)).await {
            Ok(_) => info!(resource = self.api.resource_url(), name = self.name, "updated caBundle"),
            // Someone else wrote first. Their change starts another pass.
            Err(kube::Error::Api(status)) if status.is_conflict() => {}
            Err(error) => return Err(plain(error)).context("cannot write caBundle"),
        }
        Ok(())
    }
}

fn decode(text: &[u8]) -> Bundle {
    CertificateDer::pem_slice_iter(text).map_while(Result::ok).map(|certificate| certificate.to_vec()).collect()
}

fn encode(bundle: Bundle) -> ByteString {
    let blocks: Vec<_> = bundle.into_iter().map(|certificate| Pem::new("CERTIFICATE", certificate)).collect();
    ByteString(pem::encode_many(&blocks).into_bytes())
}
