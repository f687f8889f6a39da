//! The events that Kubernetes has recorded about one object.

use k8s_openapi::api::core::v1 as core;
use kube::api::ListParams;

use super::source::Source;

pub struct Event {
    pub reason: String,
    /// A probe's or a hook's holds the program's output.
    pub message: String,
    pub container: Option<String>,
}

/// The latest first. By uid, since a StatefulSet's Pod has the name of those before it.
pub async fn about(source: &Source, uid: Option<&str>) -> anyhow::Result<Vec<Event>> {
    let Some(uid) = uid else { return Ok(Vec::new()) };
    let params = ListParams::default().fields(&format!("involvedObject.uid={uid}"));
    let mut events: Vec<core::Event> = source.list(&source.path::<core::Event>(), &params).await?;
    events.sort_by_key(|event| {
        let in_series = event.series.as_ref().and_then(|series| series.last_observed_time.as_ref());
        let precise = in_series.or(event.event_time.as_ref()).map(|time| time.0);
        precise.or(event.last_timestamp.as_ref().map(|time| time.0))
    });
    let brief = |event: core::Event| Event {
        reason: event.reason.unwrap_or_default(),
        message: event.message.unwrap_or_default(),
        // As in `spec.containers{web}`.
        container: event.involved_object.field_path.and_then(|field| Some(field.split(['{', '}']).nth(1)?.to_owned())),
    };
    Ok(events.into_iter().rev().map(brief).collect())
}
