//! The policy file: the default level, each rule's setting, the allow-lists and their overrides.

mod fs_group;
mod image_pattern;
mod images;
mod level;
mod overrides;
mod secret_mode;
pub mod workloads;

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

pub use self::fs_group::{FsGroup, ImageEntry, MAX_GROUP};
pub use self::image_pattern::{
    DOCKER_HUB, ImageName, ImagePattern, long_name, split_registry, split_tag, usual_registry,
};
pub use self::images::Images;
pub use self::level::{Level, Setting};
pub use self::overrides::{Expiry, Override};
pub use self::secret_mode::SecretMode;
use self::workloads::CustomWorkload;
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
    /// Which images the server reads, and from where.
    pub images: Images,
    /// The folders of the node that Pods may mount. Unset: none.
    pub host_paths: Vec<HostPath>,
    /// The volume types that Pods may use. Unset: all.
    pub volume_types: Option<Vec<VolumeType>>,
    /// Custom resources that hold Pod templates, beyond those that are built in.
    pub workloads: Vec<CustomWorkload>,
    /// Exceptions: other settings for some Pods. Where several match, the last one wins.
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

impl HostPath {
    fn validate(&self, section: &str) -> Result<(), String> {
        if self.prefix.starts_with('/') || path::is_windows(&self.prefix) {
            return Ok(());
        }
        Err(format!("{section}: prefix {:?} is not an absolute path", self.prefix))
    }
}

impl Policy {
    pub fn allows(&self, kind: VolumeType) -> bool {
        self.volume_types.as_ref().is_none_or(|allowed| allowed.contains(&kind))
    }

    /// The setting of a rule for an account's Pods, short of overrides that choose among those Pods.
    pub fn account_setting(&self, rule: RuleId, namespace: &str, account: &str, now: Timestamp) -> Option<Setting> {
        let applies = |entry: &&Override| entry.covers_account(namespace, account) && !entry.has_ended(now);
        let overridden = self.overrides.iter().rev().filter(applies).find_map(|entry| entry.rules.get(&rule));
        overridden.or(self.rules.get(&rule)).copied()
    }

    /// Whether running Pods of the account may have been admitted without their token.
    pub fn may_take_token(&self, level: Level, namespace: &str, account: &str, now: Timestamp) -> bool {
        match self.account_setting(RuleId::TokenAutomount, namespace, account, now) {
            _ if level < Level::Safe => false,
            Some(Setting::Ignore | Setting::Warn | Setting::Deny) => false,
            Some(Setting::Force) => true,
            // At `safe` only an image can prove that a token is needless, and only that of `default`.
            None | Some(Setting::Fix) => {
                level == Level::Strict || (account == "default" && !self.images.registries.is_empty())
            }
        }
    }

    /// Checks what the types cannot. The error names the key.
    pub fn validate(&self) -> Result<(), String> {
        self.host_paths.iter().try_for_each(|entry| entry.validate("hostPaths"))?;
        self.overrides.iter().enumerate().try_for_each(|(index, entry)| entry.validate(index))?;
        self.workloads.iter().try_for_each(CustomWorkload::validate)?;
        self.images.validate()?;
        self.fs_group.validate()
    }
}
