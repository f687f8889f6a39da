//! The four volume types whose files the kubelet writes, in one shape: a default mode and a list of sources.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use strum::IntoStaticStr;

use super::{Checked, Indexed, ItemIndex, Quantity, Slot, SourceIndex, Text};
use crate::engine::{DataKind, Mode};

#[derive(Clone, Debug, PartialEq)]
pub struct Projection<'a> {
    pub default_mode: Mode,
    /// The owner of the files that name none.
    pub default_user: Option<i64>,
    /// One, unless the volume is of type `projected`.
    pub sources: Indexed<SourceIndex, Source<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "camelCase")]
pub enum SourceKind {
    ConfigMap,
    Secret,
    #[strum(to_string = "downwardAPI")]
    DownwardApi,
    #[strum(to_string = "serviceAccountToken")]
    Token,
    #[strum(to_string = "clusterTrustBundle")]
    TrustBundle,
    #[strum(to_string = "podCertificate")]
    Certificate,
}

impl SourceKind {
    /// The key under which the API holds such a source.
    pub fn key(self) -> &'static str {
        self.into()
    }

    pub fn data(self) -> Option<DataKind> {
        match self {
            Self::ConfigMap => Some(DataKind::ConfigMap),
            Self::Secret => Some(DataKind::Secret),
            _ => None,
        }
    }

    /// Whether the kubelet makes the files itself. Those have no mode of their own, and may belong to the Pod's user.
    pub fn is_issued(self) -> bool {
        matches!(self, Self::Token | Self::TrustBundle | Self::Certificate)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Source<'a> {
    pub kind: SourceKind,
    /// In `projected.sources`.
    pub slot: Option<Slot>,
    /// The ConfigMap or Secret.
    pub name: Text<'a>,
    pub optional: Option<bool>,
    /// The files, where the Pod names them. For an issued source, they stand for its path fields.
    pub items: Indexed<ItemIndex, Item<'a>>,
    pub audience: Text<'a>,
    pub expiration_seconds: Option<i64>,
}

impl Source<'_> {
    /// Whether it writes a file for every key of its object, whatever those are.
    pub fn is_unlisted(&self) -> bool {
        self.items.is_empty() && self.kind.data().is_some()
    }

    pub(super) fn token(slot: Slot, lifetime_seconds: i64) -> Self {
        Self {
            kind: SourceKind::Token,
            slot: Some(slot),
            name: Text::default(),
            optional: None,
            items: vec![Item { path: "token".into(), ..Item::default() }].into(),
            audience: Text::default(),
            expiration_seconds: Some(lifetime_seconds),
        }
    }

    /// As an entry of `projected.sources`.
    pub fn to_json(&self) -> Value {
        let text = |text: &Text<'_>| (!text.is_empty()).then(|| json!(text));
        let issued = self.kind.is_issued();
        let fields = [
            ("name", text(&self.name)),
            ("optional", self.optional.map(Value::from)),
            ("items", (!issued && !self.items.is_empty()).then(|| json!(*self.items))),
            ("path", self.items.first().filter(|_| issued).map(|item| json!(item.path))),
            ("audience", text(&self.audience)),
            ("expirationSeconds", self.expiration_seconds.map(Value::from)),
        ];
        let given: Map<_, _> = fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect();
        Value::from_iter([(self.kind.key(), given)])
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"), expecting = "an item")]
pub struct Item<'a> {
    #[serde(skip_serializing_if = "Text::is_empty")]
    pub key: Text<'a>,
    pub path: Text<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field_ref: Option<Checked<FieldRef<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_field_ref: Option<Box<Checked<ResourceFieldRef<'a>>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    /// The file's owner.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<i64>,
    /// Whether it is the file in which the kubelet puts a certificate's private key.
    #[serde(skip)]
    pub is_private_key: bool,
}

impl Item<'_> {
    pub(super) fn has_unknown_inside(&self) -> bool {
        self.field_ref.as_ref().is_some_and(|field| field.has_unknown)
            || self.resource_field_ref.as_ref().is_some_and(|resource| resource.has_unknown)
    }

    /// Whether it shows a field that stays the same for the Pod's life.
    pub fn is_constant(&self) -> bool {
        let field = self.field_ref.as_ref().map_or("", |field| &field.field_path);
        matches!(field, "metadata.name" | "metadata.namespace" | "metadata.uid")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"), expecting = "a fieldRef")]
pub struct FieldRef<'a> {
    /// Always `v1`, which is also its default.
    #[serde(rename = "apiVersion", skip_serializing)]
    _version: serde::de::IgnoredAny,
    pub field_path: Text<'a>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"), expecting = "a resourceFieldRef")]
pub struct ResourceFieldRef<'a> {
    #[serde(skip_serializing_if = "Text::is_empty")]
    pub container_name: Text<'a>,
    pub resource: Text<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub divisor: Option<Quantity<'a>>,
}

impl<'a> Projection<'a> {
    pub fn items(&self) -> impl Iterator<Item = (SourceIndex, ItemIndex, &Item<'a>)> {
        let sources = self.sources.indexed();
        sources.flat_map(|(at, source)| source.items.indexed().map(move |(index, item)| (at, index, item)))
    }

    /// Whether [`Source::to_json`] says all that the sources do.
    pub fn can_be_copied(&self) -> bool {
        let is_partial = |source: &Source<'_>| matches!(source.kind, SourceKind::TrustBundle | SourceKind::Certificate);
        let has_owner = self.default_user.is_some() || self.items().any(|(_, _, item)| item.user.is_some());
        !has_owner && !self.sources.iter().any(is_partial)
    }

    /// Whether the API would accept every mode.
    pub fn modes_are_valid(&self) -> bool {
        self.default_mode.is_valid() && self.items().all(|(_, _, item)| item.mode.is_none_or(Mode::is_valid))
    }
}
