//! The end of the log of each container that runs or has crashed.

use std::collections::HashMap;
use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, ensure};
use futures::AsyncReadExt;
use futures::future::join_all;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ContainerStatus, Pod};
use kube::api::LogParams;
use kube::{Api, ResourceExt};
use tokio::time::timeout;

use super::source::Source;
use crate::cluster::plain;
use crate::diagnose::state::{self, Trouble};

/// A log comes from the node, which may be the thing that is down.
const PATIENCE: Duration = Duration::from_secs(3);
const MOST_LINES: i64 = 200;
const MOST_BYTES: i64 = 1 << 20;

/// By container. For one that has crashed and runs again, the log of the crash.
pub async fn read(source: &Source, pod: &Pod, now: Timestamp) -> HashMap<String, String> {
    let api = Api::namespaced(source.client.clone(), &source.namespace);
    let name = pod.name_any();
    let of_container = async |status: &ContainerStatus| {
        let is_running = state::is_running(status);
        let log = match Trouble::of(status, now) {
            Some(Trouble::Exited(_)) => timeout(PATIENCE, of_crash(&api, &name, &status.name, is_running)).await,
            None | Some(Trouble::Unready) if is_running => {
                timeout(PATIENCE, tail(&api, &name, &status.name, false)).await
            }
            _ => return None,
        };
        match log.ok().context("the node did not answer in time").flatten() {
            Ok(text) => Some((status.name.clone(), text)),
            Err(error) => {
                source.note_gap(format!("could not read the log: {error}"));
                None
            }
        }
    };
    join_all(state::statuses(pod).map(of_container)).await.into_iter().flatten().collect()
}

/// A container that loops may have started or ended since its status was read, which makes it the other log.
async fn of_crash(api: &Api<Pod>, pod: &str, container: &str, previous: bool) -> anyhow::Result<String> {
    let expected = tail(api, pod, container, previous).await;
    if expected.as_ref().is_ok_and(|text| !text.is_empty()) {
        return expected;
    }
    tail(api, pod, container, !previous).await.or(expected)
}

async fn tail(api: &Api<Pod>, pod: &str, container: &str, previous: bool) -> anyhow::Result<String> {
    let params = LogParams {
        container: Some(container.to_owned()),
        previous,
        tail_lines: Some(MOST_LINES),
        limit_bytes: Some(MOST_BYTES),
        ..LogParams::default()
    };
    let mut bytes = Vec::new();
    pin!(api.log_stream(pod, &params).await.map_err(plain)?).read_to_end(&mut bytes).await?;
    // The kubelet says this in place of the log, and with no error.
    ensure!(!bytes.starts_with(b"unable to retrieve container logs"), "the node no longer has it");
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
