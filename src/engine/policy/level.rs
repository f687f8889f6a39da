//! How hard volwarden acts: a namespace's level, and the policy's setting for one rule.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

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
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    /// Finds nothing.
    Ignore,
    /// Changes nothing, and warns of what `safe` would do.
    Audit,
    /// Makes the fixes that are proved harmless, and warns of the rest.
    #[default]
    Safe,
    /// Makes the assumed fixes too, and denies what it cannot fix.
    Strict,
}

impl Level {
    /// The namespace label that chooses the level.
    pub const LABEL: &str = "volwarden/level";
    pub const ALL: [Self; Self::VARIANTS.len()] = *Self::VARIANTS.first_chunk().unwrap();

    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// What one rule does, whatever `safe` or `strict` would make of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Setting {
    /// Finds nothing.
    Ignore,
    /// Warns, and neither changes nor denies.
    Warn,
    /// Changes what the level would, and warns instead of denying.
    Fix,
    /// Makes assumed fixes too, and warns instead of denying.
    Force,
    /// Denies instead of changing or warning.
    Deny,
}
