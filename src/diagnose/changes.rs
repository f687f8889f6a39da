//! What volwarden changed in a Pod, against the template that the Pod was made from.

use k8s_openapi::api::core::v1::Pod;
use serde::Serialize;
use serde_json::Value;

use super::Case;
use crate::engine::{Mode, RuleId, annotations};

#[derive(Debug, Default, Serialize)]
pub struct Changes {
    /// The rules that the Pod's annotation names.
    pub rules: Vec<String>,
    /// Whose template the Pod was compared with, such as `ReplicaSet web-5d9c`.
    pub against: Option<String>,
    pub items: Vec<Change>,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub volume: Option<String>,
    pub message: String,
}

impl Changes {
    pub(super) fn of(case: &Case) -> Self {
        let listed = changed_by(&case.pod).map(|rule| rule.to_string());
        let mut changes = Self { rules: listed.collect(), ..Self::default() };
        if changes.by(RuleId::TokenAutomount) && !case.has_token() {
            changes.add(None, "the API token was withheld".into());
        }
        if let Some(origin) = &case.origin {
            changes.against = Some(origin.title.clone());
            changes.compare(&origin.template["spec"], &case.examined.1["spec"]);
        }
        changes
    }

    pub(super) fn by(&self, rule: RuleId) -> bool {
        self.rules.iter().any(|listed| RuleId::named(listed) == Some(rule))
    }

    /// Whether volwarden closed a volume's files. With no template to compare, any may have been.
    pub(super) fn closed(&self, volume: &str) -> bool {
        let is_changed = self.items.iter().any(|change| change.volume.as_deref() == Some(volume));
        self.by(RuleId::SecretMode) && (is_changed || self.against.is_none())
    }

    fn add(&mut self, volume: Option<&str>, message: String) {
        self.items.push(Change { volume: volume.map(str::to_owned), message });
    }

    /// Only the fields that volwarden writes: other differences are other webhooks' work.
    fn compare(&mut self, before: &Value, after: &Value) {
        if self.rules.iter().all(|rule| RuleId::named(rule) == Some(RuleId::TokenAutomount)) {
            return;
        }
        for field in ["fsGroup", "fsGroupChangePolicy"] {
            let (old, new) = (&before["securityContext"][field], &after["securityContext"][field]);
            if old.is_null() && !new.is_null() {
                self.add(None, format!("{field} {new} was added"));
            }
        }
        for old in list(&before["volumes"]) {
            let name = old["name"].as_str().unwrap_or_default();
            match list(&after["volumes"]).find(|new| new["name"] == name) {
                Some(new) if old["projected"].is_null() == new["projected"].is_null() => {
                    self.compare_modes(name, old, new)
                }
                _ if self.by(RuleId::ProjectedMerge) => {
                    self.add(Some(name), format!("volume {name:?} was merged into a projected volume"));
                }
                _ => {}
            }
        }
    }

    fn compare_modes(&mut self, name: &str, before: &Value, after: &Value) {
        let mut steps: Vec<_> = modes(before).into_iter().zip(modes(after)).filter(|(old, new)| old != new).collect();
        steps.dedup();
        for (old, new) in steps {
            self.add(Some(name), format!("volume {name:?}: mode {old} -> {new}"));
        }
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The mode of each of a volume's items, or of a source's files where it has no items.
fn modes(volume: &Value) -> Vec<Mode> {
    let holders = ["secret", "configMap", "downwardAPI", "projected"].map(|kind| &volume[kind]);
    let Some(holder) = holders.into_iter().find(|holder| !holder.is_null()) else { return Vec::new() };
    let default = holder["defaultMode"].as_i64().map_or(Mode::DEFAULT, Mode);
    let sources = list(&holder["sources"]).filter_map(Value::as_object).flat_map(|source| source.values());
    let sources: Vec<_> = if holder["sources"].is_null() { vec![holder] } else { sources.collect() };
    let of_source = |source: &Value| match source["items"].as_array() {
        Some(items) => items.iter().map(|item| item["mode"].as_i64().map_or(default, Mode)).collect(),
        None => vec![default],
    };
    sources.into_iter().flat_map(of_source).collect()
}

/// The rules that volwarden has recorded on the Pod.
pub(super) fn changed_by(pod: &Pod) -> impl Iterator<Item = RuleId> {
    let marks = pod.metadata.annotations.as_ref();
    annotations::rules_in(marks.and_then(|marks| marks.get(annotations::CHANGED)).map_or("", String::as_str))
}

impl Case {
    /// Whether the API server's volume is there, with the token in it.
    pub(super) fn has_token(&self) -> bool {
        let api_volumes = super::spec::volumes(&self.pod).filter(|volume| volume.name.starts_with("kube-api-access-"));
        let mut sources = api_volumes.filter_map(|volume| volume.projected.as_ref()?.sources.as_ref()).flatten();
        sources.any(|source| source.service_account_token.is_some())
    }
}
