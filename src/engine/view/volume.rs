//! A volume: its type, and of its source the fields that rules read.

use std::fmt;

use serde::de::value::{Error as NoSuchType, StrDeserializer};
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::workload::ClaimTemplate;
use super::{Checked, Projection, Quantity, Slot, SourceIndex, SourceKind, Text, VolumeType};
use crate::engine::Mode;
use crate::engine::facts::disk::Claim;

#[derive(Clone, Debug, PartialEq)]
pub struct Volume<'a> {
    pub name: Text<'a>,
    /// `None` for a type that is newer than volwarden.
    pub kind: Option<VolumeType>,
    /// The type's key, as written.
    pub kind_key: Text<'a>,
    pub content: Content<'a>,
    /// Whether it has a field that the view does not hold.
    pub has_unknown: bool,
    /// Whether a mount of it has a field that the view does not hold.
    pub has_unknown_mount: bool,
    /// `None` for a volume that Kubernetes has yet to add.
    pub slot: Option<Slot>,
    /// Whether any container mounts it.
    pub mounted: bool,
    /// Whether any container takes it as a block device.
    pub attached: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content<'a> {
    Files(Projection<'a>),
    EmptyDir(EmptyDir<'a>),
    HostPath(HostPath<'a>),
    Claim { source: ClaimSource<'a>, read_only: bool },
    Other(Other),
}

#[derive(Clone, Debug, PartialEq)]
pub enum ClaimSource<'a> {
    Named(Text<'a>),
    /// An ephemeral volume's or a StatefulSet's, which makes a claim for each Pod.
    Template(Claim),
    /// A custom resource's controller supplies it.
    Unknown,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a claim")]
struct WrittenClaim<'a> {
    claim_name: Text<'a>,
    read_only: Option<bool>,
    volume_claim_template: Option<ClaimTemplate<'a>>,
}

impl<'a> From<WrittenClaim<'a>> for Content<'a> {
    fn from(written: WrittenClaim<'a>) -> Self {
        let source = match written.volume_claim_template {
            Some(template) => ClaimSource::Template(template.into_named_claim().1),
            None => ClaimSource::Named(written.claim_name),
        };
        Self::Claim { source, read_only: written.read_only == Some(true) }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "an emptyDir")]
pub struct EmptyDir<'a> {
    pub medium: Text<'a>,
    pub size_limit: Option<Quantity<'a>>,
    pub mode: Option<Mode>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, bound = "'de: 'a", expecting = "a hostPath")]
pub struct HostPath<'a> {
    pub path: Text<'a>,
    pub r#type: Text<'a>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a volume source")]
pub struct Other {
    pub read_only: Option<bool>,
}

impl<'a> Volume<'a> {
    fn new(kind: Option<VolumeType>, kind_key: Text<'a>, content: Content<'a>) -> Self {
        let name = Text::default();
        Self {
            name,
            kind,
            kind_key,
            content,
            has_unknown: false,
            has_unknown_mount: false,
            slot: None,
            mounted: false,
            attached: false,
        }
    }

    /// A volume that the engine has written itself.
    pub fn read(written: impl Deserializer<'a>) -> Option<Self> {
        super::list::renew_budget();
        Self::deserialize(written).ok()
    }

    /// The volume that the StatefulSet controller makes of a claim template.
    pub(super) fn of_claim_template(template: ClaimTemplate<'a>) -> Self {
        let (name, claim) = template.into_named_claim();
        Self::claim(name, ClaimSource::Template(claim))
    }

    pub(super) fn claim(name: Text<'a>, source: ClaimSource<'a>) -> Self {
        let kind = Some(VolumeType::PersistentVolumeClaim);
        Self { name, ..Self::new(kind, "persistentVolumeClaim".into(), Content::Claim { source, read_only: false }) }
    }

    pub fn claim_source(&self) -> Option<&ClaimSource<'a>> {
        match &self.content {
            Content::Claim { source, .. } => Some(source),
            _ => None,
        }
    }

    /// Whether any container has a use for it. If none has, the kubelet never sets it up.
    pub fn is_used(&self) -> bool {
        self.mounted || self.attached
    }

    pub fn projection(&self) -> Option<&Projection<'a>> {
        match &self.content {
            Content::Files(projection) => Some(projection),
            _ => None,
        }
    }

    /// Whether it may behave in a way that volwarden cannot foresee.
    pub fn is_opaque(&self) -> bool {
        self.has_unknown || self.has_unknown_mount
    }

    /// Whether no mount of it can be written to, whatever the mount says.
    pub fn is_read_only(&self) -> bool {
        match &self.content {
            Content::Files(_) => true,
            Content::Claim { read_only, .. } => *read_only,
            Content::Other(other) => other.read_only == Some(true) || self.kind == Some(VolumeType::Image),
            Content::EmptyDir(_) | Content::HostPath(_) => false,
        }
    }

    pub fn pointer(&self) -> String {
        self.slot.map_or_else(|| "/spec/volumes".into(), |slot| format!("/spec/volumes/{slot}"))
    }

    /// The pointer to a field of the source, such as `/path`, or with `""` to the source itself.
    pub fn source_pointer(&self, field: &str) -> String {
        let Some(slot) = self.slot else { return self.pointer() };
        ["/spec/volumes/", &slot.to_string(), "/", &self.kind_key, field].concat()
    }

    /// The pointer to one of the projection's sources.
    pub fn entry_pointer(&self, source: SourceIndex) -> String {
        match self.projection().map(|projection| &projection.sources[source]) {
            Some(super::Source { slot: Some(slot), kind, .. }) => {
                self.source_pointer(&format!("/sources/{slot}/{}", kind.key()))
            }
            _ => self.source_pointer(""),
        }
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Volume<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(VolumeVisitor)
    }
}

struct VolumeVisitor;

impl<'de> Visitor<'de> for VolumeVisitor {
    type Value = Volume<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a volume")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Volume<'de>, A::Error> {
        let mut name = Text::default();
        let mut found: Option<Volume<'de>> = None;
        while let Some(key) = map.next_key::<Text<'de>>()? {
            if key == "name" {
                name = map.next_value()?;
                continue;
            }
            let kind = VolumeType::deserialize(StrDeserializer::<NoSuchType>::new(&key)).ok();
            let Some(Checked { known, has_unknown }) = read_content(kind, &mut map)? else { continue };
            let this = Volume { has_unknown, ..Volume::new(kind, key, known) };
            // Beside a known type, an unknown key is a new field and not a new type.
            found = Some(match found {
                Some(earlier) => Volume { has_unknown: true, ..if kind.is_some() { this } else { earlier } },
                None => this,
            });
        }
        // The API server makes an emptyDir of a volume with no source.
        let empty =
            || Volume::new(Some(VolumeType::EmptyDir), "emptyDir".into(), Content::EmptyDir(EmptyDir::default()));
        Ok(Volume { name, ..found.unwrap_or_else(empty) })
    }
}

fn read_content<'de, A: MapAccess<'de>>(
    kind: Option<VolumeType>,
    map: &mut A,
) -> Result<Option<Checked<Content<'de>>>, A::Error> {
    let plain = |known| Checked { known, has_unknown: false };
    let files = |Checked { known, has_unknown }| Checked { known: Content::Files(known), has_unknown };
    let empty_dir = |Checked { known, has_unknown }| Checked { known: Content::EmptyDir(known), has_unknown };
    let mut direct = |kind| Ok(map.next_value::<Option<_>>()?.map(|written| files(Projection::direct(kind, written))));
    match kind {
        Some(VolumeType::ConfigMap) => direct(SourceKind::ConfigMap),
        Some(VolumeType::Secret) => direct(SourceKind::Secret),
        Some(VolumeType::DownwardApi) => direct(SourceKind::DownwardApi),
        Some(VolumeType::Projected) => Ok(map.next_value::<Option<_>>()?.map(Projection::projected).map(files)),
        Some(VolumeType::EmptyDir) => Ok(map.next_value::<Option<_>>()?.map(empty_dir)),
        Some(VolumeType::HostPath) => Ok(map.next_value::<Option<_>>()?.map(Content::HostPath).map(plain)),
        Some(VolumeType::PersistentVolumeClaim | VolumeType::Ephemeral) => {
            Ok(map.next_value::<Option<WrittenClaim<'de>>>()?.map(Content::from).map(plain))
        }
        Some(_) => Ok(map.next_value::<Option<_>>()?.map(Content::Other).map(plain)),
        None => Ok(map.next_value::<Option<IgnoredAny>>()?.map(|_| plain(Content::Other(Other::default())))),
    }
}
