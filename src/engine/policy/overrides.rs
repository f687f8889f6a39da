//! The policy's `overrides`: other settings for some Pods, maybe for a limited time.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Deserialize;
use wildmatch::WildMatch;

use super::{HostPath, ImageName, ImagePattern, Setting};
use crate::engine::{Pod, RuleId};

/// It applies to the Pods that match all that it gives.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Override {
    /// Namespaces, with `*` and `?` as wildcards. Unset: all.
    namespaces: Option<Vec<Pattern>>,
    /// Names of ServiceAccounts, with the same wildcards. Unset: all.
    service_accounts: Option<Vec<Pattern>>,
    /// Labels that the Pod must have. It needs `namespaces`, because whoever writes a Pod chooses its labels.
    selector: BTreeMap<String, String>,
    /// Images, written as in `fsGroup.images`. Every container of the Pod must match one. Unset: all.
    images: Option<Vec<ImagePattern>>,
    /// The settings for the Pods that match.
    pub rules: BTreeMap<RuleId, Setting>,
    /// Further folders of the node that those Pods may mount.
    pub host_paths: Vec<HostPath>,
    /// Why it exists, for reports.
    pub reason: Option<String>,
    /// Its last day in UTC, such as 2030-06-30, or the moment at which it ends, such as 2030-06-30T12:00:00Z.
    pub expires: Option<Expiry>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(from = "String")]
struct Pattern(#[schemars(with = "String")] WildMatch);

impl From<String> for Pattern {
    fn from(pattern: String) -> Self {
        Self(WildMatch::new(&pattern))
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Expiry {
    pub written: String,
    /// The first moment at which the override no longer applies.
    pub end: Timestamp,
}

impl TryFrom<String> for Expiry {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let end_of_day = |day: Date| TimeZone::UTC.to_timestamp(day.tomorrow()?.to_datetime(Time::midnight()));
        match written.parse::<Timestamp>().or_else(|_| written.parse().and_then(end_of_day)) {
            Ok(end) => Ok(Self { written, end }),
            Err(_) => Err(format!("{written:?} is not a date; write one such as 2030-06-30")),
        }
    }
}

fn admits(patterns: &Option<Vec<Pattern>>, name: &str) -> bool {
    patterns.as_ref().is_none_or(|patterns| patterns.iter().any(|pattern| pattern.0.matches(name)))
}

impl Override {
    pub fn has_ended(&self, now: Timestamp) -> bool {
        self.expires.as_ref().is_some_and(|expiry| now >= expiry.end)
    }

    /// Whether it is meant for the Pod, even if it has ended.
    pub fn matches(&self, namespace: &str, pod: &Pod<'_>) -> bool {
        let has_label =
            |(key, value): (&String, &String)| pod.labels.get(key).is_some_and(|has| *has == value.as_str());
        self.matches_account(namespace, &pod.account) && self.selector.iter().all(has_label) && self.matches_images(pod)
    }

    /// Whether it is meant for every Pod of the account.
    pub(super) fn covers_account(&self, namespace: &str, account: &str) -> bool {
        self.matches_account(namespace, account) && self.selector.is_empty() && self.images.is_none()
    }

    pub fn admits_namespace(&self, namespace: &str) -> bool {
        admits(&self.namespaces, namespace)
    }

    fn matches_account(&self, namespace: &str, account: &str) -> bool {
        self.admits_namespace(namespace) && admits(&self.service_accounts, account)
    }

    /// If one container were enough, any Pod could earn the exception by adding that one.
    fn matches_images(&self, pod: &Pod<'_>) -> bool {
        let Some(patterns) = &self.images else { return true };
        pod.containers.iter().all(|container| {
            let image = ImageName::new(&container.image);
            patterns.iter().any(|pattern| pattern.matches(&image))
        })
    }

    pub(super) fn validate(&self, index: usize) -> Result<(), String> {
        let section = format!("overrides[{index}]");
        if !self.selector.is_empty() && self.namespaces.is_none() {
            return Err(format!(
                "{section}: a selector needs namespaces, because whoever writes a Pod chooses its labels"
            ));
        }
        self.images.iter().flatten().try_for_each(|pattern| pattern.validate(&format!("{section}.images")))?;
        self.host_paths.iter().try_for_each(|entry| entry.validate(&format!("{section}.hostPaths")))
    }
}

/// The Pods that it is for: `namespaces shop; labels app=db`.
impl fmt::Display for Override {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names =
            |patterns: &Option<Vec<Pattern>>| patterns.iter().flatten().map(|name| name.0.to_string()).collect();
        let conditions: [(&str, Vec<String>); 4] = [
            ("namespaces", names(&self.namespaces)),
            ("accounts", names(&self.service_accounts)),
            ("labels", self.selector.iter().map(|(key, value)| format!("{key}={value}")).collect()),
            ("images", self.images.iter().flatten().map(|pattern| pattern.written.clone()).collect()),
        ];
        let given = conditions.iter().filter(|(_, values)| !values.is_empty());
        let given: Vec<String> = given.map(|(name, values)| format!("{name} {}", values.join(", "))).collect();
        if given.is_empty() { f.write_str("every Pod") } else { f.write_str(&given.join("; ")) }
    }
}
