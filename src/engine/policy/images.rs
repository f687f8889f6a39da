//! The policy's `images` section: which images the server reads, from where, and how long a review waits for one.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Images {
    /// The hosts or paths, such as `docker.io/library`, whose images the server reads. It reads no others.
    pub registries: Vec<String>,
    /// For a registry, the host or path to read its images from.
    pub mirrors: BTreeMap<String, String>,
    /// How long a review waits for all that it looks up, such as "2s" or "500ms". Unset: "2s".
    pub wait: Wait,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Wait(#[schemars(with = "String")] pub Duration);

impl Wait {
    /// The API server gives a webhook 30 seconds at most.
    const LONGEST: Duration = Duration::from_secs(25);
}

impl Default for Wait {
    fn default() -> Self {
        Self(Duration::from_secs(2))
    }
}

impl TryFrom<String> for Wait {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.parse::<SignedDuration>().map(Duration::try_from) {
            Ok(Ok(wait)) if wait <= Self::LONGEST => Ok(Self(wait)),
            _ => Err(format!("{text:?} is not a time from 0s to {:?}; write one such as \"2s\"", Self::LONGEST)),
        }
    }
}

impl Images {
    pub(super) fn validate(&self) -> Result<(), String> {
        let mirrors = self.mirrors.iter().flat_map(|(registry, mirror)| [registry, mirror]);
        let is_wrong = |name: &&String| name.is_empty() || name.contains("://") || name.contains([' ', '*', '@']);
        match self.registries.iter().chain(mirrors).find(is_wrong) {
            Some(name) => Err(format!("images: {name:?} is not a host or path, such as docker.io/library")),
            None => Ok(()),
        }
    }
}
