//! The policy file: the default level, each rule's setting, the allow-lists and their overrides.

mod fs_group;
mod level;
mod parse;
mod secret_mode;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use wildmatch::WildMatch;

pub use self::fs_group::{ENVOY_IMAGE, FsGroup, MAX_GROUP};
pub use self::level::{Level, Setting, UnknownLevel};
pub use self::parse::PolicyError;
pub use self::secret_mode::SecretMode;
use crate::engine::{RuleId, VolumeType, path};

/// volwarden's policy. Every key is optional.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Policy {
    /// The level of namespaces that have no `volwarden/level` label.
    pub level: Level,
    /// A setting for each rule that should not follow the level. At `audit`, nothing is changed or denied all the same.
    pub rules: BTreeMap<RuleId, Setting>,
    /// The most that a secret file keeps when volwarden closes it. Unset: "0640".
    pub secret_mode: SecretMode,
    /// Which fsGroups volwarden adds and accepts.
    pub fs_group: FsGroup,
    /// The folders of the node that Pods may mount. Unset: none.
    pub host_paths: Vec<HostPath>,
    /// The volume types that Pods may use. Unset: all.
    pub volume_types: Option<Vec<VolumeType>>,
    /// Other rule settings for some namespaces and ServiceAccounts. Where several match, the last one wins.
    pub overrides: Vec<Override>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct HostPath {
    /// An absolute path. It allows itself and all that lies under it; the longest one that matches decides.
    #[schemars(pattern(r"^(/|\\\\|[A-Za-z]:)"))]
    pub prefix: String,
    /// Whether every mount of it must be read-only.
    #[serde(default)]
    pub read_only: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Override {
    /// Namespaces, with `*` and `?` as wildcards. Unset: all.
    namespaces: Option<Vec<Pattern>>,
    /// Names of ServiceAccounts, with the same wildcards. Unset: all.
    service_accounts: Option<Vec<Pattern>>,
    /// The settings for Pods that match both lists.
    rules: BTreeMap<RuleId, Setting>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(from = "String")]
struct Pattern(#[schemars(with = "String")] WildMatch);

impl From<String> for Pattern {
    fn from(pattern: String) -> Self {
        Self(WildMatch::new(&pattern))
    }
}

impl Override {
    fn matches(&self, namespace: &str, account: &str) -> bool {
        let admits = |patterns: &Option<Vec<Pattern>>, name| {
            patterns.as_ref().is_none_or(|patterns| patterns.iter().any(|pattern| pattern.0.matches(name)))
        };
        admits(&self.namespaces, namespace) && admits(&self.service_accounts, account)
    }
}

impl Policy {
    /// The settings that apply to an account's Pods. Of several for one rule, the last holds.
    pub fn settings(&self, namespace: &str, account: &str) -> impl Iterator<Item = (RuleId, Setting)> {
        let overrides = self.overrides.iter().filter(move |entry| entry.matches(namespace, account));
        self.rules.iter().chain(overrides.flat_map(|entry| &entry.rules)).map(|(&rule, &setting)| (rule, setting))
    }

    fn validate(&self) -> Result<(), String> {
        if let Some(entry) =
            self.host_paths.iter().find(|entry| !entry.prefix.starts_with('/') && !path::is_windows(&entry.prefix))
        {
            return Err(format!("hostPaths: prefix {:?} is not an absolute path", entry.prefix));
        }
        self.fs_group.validate()
    }
}
