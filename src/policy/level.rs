//! How hard volwarden acts: a namespace's level, and the policy's setting for one rule.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How much volwarden may change and deny in a namespace.
// None is spelt `off`, which YAML reads as a boolean.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Finds nothing.
    Ignore,
    /// Changes nothing, and warns of what `safe` would do.
    Audit,
    /// Changes only what looks harmless, and warns of the rest.
    #[default]
    Safe,
    /// Forces the changes, and denies what it cannot fix.
    Strict,
}

impl Level {
    /// The namespace label that chooses the level.
    pub const LABEL: &str = "volwarden/level";
    pub const ALL: [Self; 4] = [Self::Ignore, Self::Audit, Self::Safe, Self::Strict];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ignore => "ignore",
            Self::Audit => "audit",
            Self::Safe => "safe",
            Self::Strict => "strict",
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("not a level: use ignore, audit, safe or strict")]
pub struct UnknownLevel;

impl FromStr for Level {
    type Err = UnknownLevel;

    fn from_str(text: &str) -> Result<Self, UnknownLevel> {
        Self::ALL.into_iter().find(|level| level.as_str() == text).ok_or(UnknownLevel)
    }
}

/// What one rule does, whatever `safe` or `strict` would make of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Setting {
    /// Finds nothing.
    Ignore,
    /// Warns, and neither changes nor denies.
    Warn,
    /// Changes what the level would, and warns instead of denying.
    Fix,
    /// Denies instead of changing or warning.
    Deny,
}
