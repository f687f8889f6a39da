//! The rules. Each is one file that holds its id, its documentation, its check and its fix.

mod config_data;
mod downward_api;
mod empty_dir;
mod fs_group;
mod hidden_directory;
mod host_path;
mod missing_reference;
mod mode_typo;
mod path_collision;
mod projected_merge;
mod secret_mode;
mod sub_path;
mod token_automount;
mod volume_type;

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::token_automount::late_binding;
use super::model::Model;
use super::run::Run;
use super::view::some_of;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RuleId {
    SecretMode,
    FsGroup,
    TokenAutomount,
    ProjectedMerge,
    ModeTypo,
    PathCollision,
    SubPath,
    HostPath,
    EmptyDir,
    VolumeType,
    MissingReference,
    HiddenDirectory,
    DownwardApi,
    ConfigData,
}

/// A rule and its documentation, which is Markdown.
pub struct Rule {
    pub id: &'static str,
    /// What it finds, in a few words.
    pub summary: &'static str,
    /// What `safe` does about it.
    pub at_safe: &'static str,
    /// What `strict` does about it.
    pub at_strict: &'static str,
    pub what: &'static str,
    pub why: &'static str,
    /// A manifest in which `check --level strict` finds it.
    pub bad: &'static str,
    /// The same manifest put right, in which nothing is found.
    pub good: &'static str,
    /// When volwarden fixes it, and why that is safe.
    pub fix: &'static str,
    pub(super) check: fn(&Model<'_>, &mut Run),
}

/// The order in which the rules run, each on the Pod as the earlier ones left it. Modes are settled last,
/// because they depend on which files and tokens each container ends up with.
pub(super) const FIX_ORDER: [RuleId; RuleId::ALL.len()] = [
    RuleId::ModeTypo,
    RuleId::DownwardApi,
    RuleId::TokenAutomount,
    RuleId::ProjectedMerge,
    RuleId::HostPath,
    RuleId::VolumeType,
    RuleId::PathCollision,
    RuleId::MissingReference,
    RuleId::HiddenDirectory,
    RuleId::SubPath,
    RuleId::EmptyDir,
    RuleId::ConfigData,
    RuleId::FsGroup,
    RuleId::SecretMode,
];

impl RuleId {
    pub const ALL: [Self; 14] = [
        Self::SecretMode,
        Self::FsGroup,
        Self::TokenAutomount,
        Self::ProjectedMerge,
        Self::ModeTypo,
        Self::PathCollision,
        Self::SubPath,
        Self::HostPath,
        Self::EmptyDir,
        Self::VolumeType,
        Self::MissingReference,
        Self::HiddenDirectory,
        Self::DownwardApi,
        Self::ConfigData,
    ];

    pub fn rule(self) -> &'static Rule {
        match self {
            Self::SecretMode => &secret_mode::RULE,
            Self::FsGroup => &fs_group::RULE,
            Self::TokenAutomount => &token_automount::RULE,
            Self::ProjectedMerge => &projected_merge::RULE,
            Self::ModeTypo => &mode_typo::RULE,
            Self::PathCollision => &path_collision::RULE,
            Self::SubPath => &sub_path::RULE,
            Self::HostPath => &host_path::RULE,
            Self::EmptyDir => &empty_dir::RULE,
            Self::VolumeType => &volume_type::RULE,
            Self::MissingReference => &missing_reference::RULE,
            Self::HiddenDirectory => &hidden_directory::RULE,
            Self::DownwardApi => &downward_api::RULE,
            Self::ConfigData => &config_data::RULE,
        }
    }

    pub fn as_str(self) -> &'static str {
        self.rule().id
    }

    /// The ids, once each and in the order of [`Self::ALL`], with commas between them.
    pub fn list(rules: impl Iterator<Item = Self>) -> String {
        let mut given = [false; Self::ALL.len()];
        rules.for_each(|rule| given[rule as usize] = true);
        Self::ALL.into_iter().filter(|&rule| given[rule as usize]).map(Self::as_str).collect::<Vec<_>>().join(",")
    }

    pub fn named(id: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|rule| rule.as_str() == id)
    }
}

impl fmt::Display for RuleId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// [`some_of`] for users' text, which reaches a message only quoted.
fn some_quoted(all: impl Iterator<Item = impl fmt::Debug>) -> String {
    some_of(all.map(|one| fmt::from_fn(move |f| one.fmt(f))))
}
