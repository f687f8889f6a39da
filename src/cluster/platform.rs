//! Which Kubernetes a cluster runs.

use futures::AsyncReadExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIGroupList;
use k8s_openapi::apimachinery::pkg::version::Info;
use kube::Client;
use serde::de::DeserializeOwned;

use super::request;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Platform {
    pub minor_version: Option<u32>,
    pub openshift: bool,
}

impl Platform {
    /// Every authenticated user may ask for this.
    pub async fn discover(client: &Client) -> Result<Self, kube::Error> {
        let (version, groups): (Info, APIGroupList) =
            futures::try_join!(get(client, "/version"), get(client, "/apis"))?;
        Ok(Self {
            // EKS and GKE say "34+".
            minor_version: version.minor.trim_end_matches('+').parse().ok(),
            openshift: groups.groups.iter().any(|group| group.name == "security.openshift.io"),
        })
    }
}

async fn get<T: DeserializeOwned>(client: &Client, path: &str) -> Result<T, kube::Error> {
    let request = hyper::Request::get(path).body(Vec::new()).map_err(kube::Error::HttpError)?;
    let mut text = Vec::new();
    request::send(client, request).await?.read_to_end(&mut text).await.map_err(kube::Error::ReadEvents)?;
    serde_json::from_slice(&text).map_err(kube::Error::SerdeError)
}
