//! The policy's `fsGroup` section: which groups volwarden may add, and which it accepts.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

/// The highest group that the API accepts as an fsGroup.
pub const MAX_GROUP: u32 = i32::MAX.unsigned_abs();

/// The `nonroot` group of distroless images, and inside the 65536 ids that a user namespace maps.
const DEFAULT_GROUP: u32 = 65532;

/// Envoy's entry point switches to group 101, unless `ENVOY_UID` or `ENVOY_GID` says otherwise.
pub const ENVOY_IMAGE: &str = "envoyproxy/envoy";
const ENVOY_GROUP: u32 = 101;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FsGroup {
    /// The group to add where nothing in the Pod suggests one. Unset: 65532, or else the start of the first range.
    #[schemars(range(max = MAX_GROUP))]
    default: Option<u32>,
    /// Images that start as root, by repository, each with the group that its process switches to.
    /// `envoyproxy/envoy: 101` is built in.
    images: BTreeMap<String, u32>,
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

    /// The entry for an image reference: the repository that matched, and its group.
    /// An entry without a registry matches in every registry, so that mirrors need no entry of their own.
    pub fn image_entry<'i>(&self, image: &'i str) -> Option<(&'i str, i64)> {
        let named = image.split('@').next().unwrap_or(image);
        let repository = named.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(named, |(name, _)| name);
        let hosted = repository.split_once('/').filter(|(host, _)| host.contains(['.', ':']) || *host == "localhost");
        let path = hosted.map_or(repository, |(_, path)| path);
        [repository, path, path.strip_prefix("library/").unwrap_or(path)].into_iter().find_map(|name| {
            let group = self.images.get(name).copied().or((name == ENVOY_IMAGE).then_some(ENVOY_GROUP))?;
            Some((name, group.into()))
        })
    }

    pub(super) fn validate(&self) -> Result<(), String> {
        let groups = self.default.iter().chain(self.images.values()).chain(self.ranges.iter().map(|range| &range.max));
        if let Some(group) = groups.copied().find(|&group| group > MAX_GROUP) {
            return Err(format!("fsGroup: {group} is above {MAX_GROUP}, the highest group that Kubernetes accepts"));
        }
        if let Some(Range { min, max }) = self.ranges.iter().find(|range| range.min > range.max) {
            return Err(format!("fsGroup.ranges: min {min} is above max {max}"));
        }
        let tagged = |image: &&String| image.rsplit('/').next().is_some_and(|name| name.contains([':', '@']));
        if let Some(image) = self.images.keys().find(tagged) {
            return Err(format!("fsGroup.images: {image:?} has a tag or digest; name the repository alone"));
        }
        match self.default {
            Some(group) if !self.allows(group.into()) => {
                Err(format!("fsGroup.default: {group} is outside fsGroup.ranges ({})", self.describe_ranges()))
            }
            _ => Ok(()),
        }
    }
}
