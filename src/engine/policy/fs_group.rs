//! The policy's `fsGroup` section: which groups volwarden may add, and which it accepts.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;

use super::{ImageName, ImagePattern};

/// The highest group that the API accepts as an fsGroup.
pub const MAX_GROUP: u32 = i32::MAX.unsigned_abs();

/// Images have a name for it, without which `groups` fails, and a user namespace maps it.
const DEFAULT_GROUP: u32 = 65534;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FsGroup {
    /// The group to add where nothing in the Pod suggests one. Unset: 65534, or else the start of the first range.
    #[schemars(range(max = MAX_GROUP))]
    default: Option<u32>,
    /// For images, the group that each switches to, or `never`. A key may have a tag and wildcards, and the most
    /// specific wins. `envoyproxy/envoy: 101` is built in.
    #[schemars(with = "BTreeMap<String, ImageEntry>")]
    images: ImageEntries,
    /// Further provisioners that make empty disks whose ownership the kubelet sets.
    pub provisioners: Vec<String>,
    /// The fsGroups that Pods may have. Empty: any.
    ranges: Vec<Range>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Range {
    #[schemars(range(max = MAX_GROUP))]
    min: u32,
    #[schemars(range(max = MAX_GROUP))]
    max: u32,
}

/// What the policy says of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
pub enum ImageEntry {
    /// It starts as root and switches to this group.
    Group(u32),
    /// It does not switch user.
    Never,
}

impl TryFrom<Value> for ImageEntry {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value.as_u64().map(u32::try_from) {
            Some(Ok(group)) if group <= MAX_GROUP => Ok(Self::Group(group)),
            _ if value == "never" => Ok(Self::Never),
            _ => Err(format!("{value} is neither a group from 0 to {MAX_GROUP} nor the word never")),
        }
    }
}

impl JsonSchema for ImageEntry {
    fn schema_name() -> Cow<'static, str> {
        "ImageEntry".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"type": "integer", "minimum": 0, "maximum": MAX_GROUP}, {"enum": ["never"]}]})
    }
}

/// The most specific first.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "BTreeMap<String, ImageEntry>")]
struct ImageEntries(Vec<(ImagePattern, ImageEntry)>);

impl From<BTreeMap<String, ImageEntry>> for ImageEntries {
    fn from(written: BTreeMap<String, ImageEntry>) -> Self {
        let mut entries: Vec<_> = written.into_iter().map(|(key, entry)| (ImagePattern::from(key), entry)).collect();
        entries.sort_by_key(|(pattern, _)| Reverse(pattern.specificity));
        Self(entries)
    }
}

impl FsGroup {
    pub fn allows(&self, group: i64) -> bool {
        self.ranges.is_empty() || self.ranges.iter().any(|range| (range.min.into()..=range.max.into()).contains(&group))
    }

    pub fn default_group(&self) -> i64 {
        let fallback = self.ranges.first().filter(|_| !self.allows(DEFAULT_GROUP.into()));
        self.default.or(fallback.map(|range| range.min)).unwrap_or(DEFAULT_GROUP).into()
    }

    /// The ranges as a message shows them.
    pub fn describe_ranges(&self) -> String {
        self.ranges.iter().map(|range| format!("{}-{}", range.min, range.max)).collect::<Vec<_>>().join(", ")
    }

    pub fn image_entry(&self, image: &str) -> Option<ImageEntry> {
        if self.images.0.is_empty() {
            return None;
        }
        let name = ImageName::new(image);
        self.images.0.iter().find(|(pattern, _)| pattern.matches(&name)).map(|&(_, entry)| entry)
    }

    pub(super) fn validate(&self) -> Result<(), String> {
        let groups = self.default.iter().chain(self.ranges.iter().map(|range| &range.max));
        if let Some(group) = groups.copied().find(|&group| group > MAX_GROUP) {
            return Err(format!("fsGroup: {group} is above {MAX_GROUP}, the highest group that Kubernetes accepts"));
        }
        if let Some(Range { min, max }) = self.ranges.iter().find(|range| range.min > range.max) {
            return Err(format!("fsGroup.ranges: min {min} is above max {max}"));
        }
        self.images.0.iter().try_for_each(|(pattern, _)| pattern.validate("fsGroup.images"))?;
        match self.default {
            Some(group) if !self.allows(group.into()) => {
                Err(format!("fsGroup.default: {group} is outside fsGroup.ranges ({})", self.describe_ranges()))
            }
            _ => Ok(()),
        }
    }
}
