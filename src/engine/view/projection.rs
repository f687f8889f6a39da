//! The four volume types whose files the kubelet writes, in one shape: a default mode and a list of sources.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Checked, List, Quantity, Text};
use crate::engine::{DataKind, Mode};

#[derive(Clone, Debug, PartialEq)]
pub struct Projection<'a> {
    pub default_mode: Mode,
    /// One, unless the volume is of type `projected`.
    pub sources: Vec<Source<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceKind {
    ConfigMap,
    Secret,
    DownwardApi,
    Token,
    TrustBundle,
    Certificate,
}

impl SourceKind {
    /// The key under which the API holds such a source.
    pub fn key(self) -> &'static str {
        match self {
            Self::ConfigMap => "configMap",
            Self::Secret => "secret",
            Self::DownwardApi => "downwardAPI",
            Self::Token => "serviceAccountToken",
            Self::TrustBundle => "clusterTrustBundle",
            Self::Certificate => "podCertificate",
        }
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
    /// Its index in `projected.sources`.
    pub slot: Option<usize>,
    /// The ConfigMap or Secret.
    pub name: Text<'a>,
    pub optional: Option<bool>,
    /// The files, where the Pod names them. For an issued source, they stand for its path fields.
    pub items: Vec<Item<'a>>,
    pub audience: Text<'a>,
    pub expiration_seconds: Option<i64>,
}

impl Source<'_> {
    /// Whether it writes a file for every key of its object, whatever those are.
    pub fn is_unlisted(&self) -> bool {
        self.items.is_empty() && self.kind.data().is_some()
    }

    pub(super) fn token(slot: usize, lifetime_seconds: i64) -> Self {
        Self {
            kind: SourceKind::Token,
            slot: Some(slot),
            name: Text::default(),
            optional: None,
            items: vec![Item { path: "token".into(), ..Item::default() }],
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
            ("items", (!issued && !self.items.is_empty()).then(|| json!(self.items))),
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
    pub field_ref: Option<FieldRef<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_field_ref: Option<Box<ResourceFieldRef<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
}

impl Item<'_> {
    /// Whether it shows a field that stays the same for the Pod's life.
    pub fn is_constant(&self) -> bool {
        let field = self.field_ref.as_ref().map_or("", |field| &field.field_path);
        matches!(field, "metadata.name" | "metadata.namespace" | "metadata.uid")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"), expecting = "a fieldRef")]
pub struct FieldRef<'a> {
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

/// The fields of every kind of source, as written.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a volume source")]
pub(super) struct WrittenSource<'a> {
    name: Text<'a>,
    secret_name: Text<'a>,
    optional: Option<bool>,
    default_mode: Option<Mode>,
    items: List<Checked<Item<'a>>>,
    path: Text<'a>,
    audience: Text<'a>,
    expiration_seconds: Option<i64>,
    credential_bundle_path: Text<'a>,
    key_path: Text<'a>,
    certificate_chain_path: Text<'a>,
}

type Written<'a> = Option<Box<Checked<WrittenSource<'a>>>>;

/// One entry of `projected.sources`, as written.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a projected source")]
struct WrittenEntry<'a> {
    config_map: Written<'a>,
    secret: Written<'a>,
    #[serde(rename = "downwardAPI")]
    downward_api: Written<'a>,
    service_account_token: Written<'a>,
    cluster_trust_bundle: Written<'a>,
    pod_certificate: Written<'a>,
}

/// An entry reduced to its source as soon as it is read, so that a long list of them stays small.
#[derive(Deserialize)]
#[serde(from = "Checked<WrittenEntry<'a>>", bound = "'de: 'a")]
struct Entry<'a>(Checked<Option<Source<'a>>>);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a projected volume")]
pub(super) struct WrittenProjected<'a> {
    default_mode: Option<Mode>,
    sources: List<Entry<'a>>,
}

impl<'a> From<Checked<WrittenEntry<'a>>> for Entry<'a> {
    fn from(Checked { known: entry, has_unknown }: Checked<WrittenEntry<'a>>) -> Self {
        let mut given = [
            (SourceKind::Secret, entry.secret),
            (SourceKind::ConfigMap, entry.config_map),
            (SourceKind::DownwardApi, entry.downward_api),
            (SourceKind::Token, entry.service_account_token),
            (SourceKind::TrustBundle, entry.cluster_trust_bundle),
            (SourceKind::Certificate, entry.pod_certificate),
        ]
        .into_iter()
        .filter_map(|(kind, written)| Some(Source::new(kind, *written?, false)));
        let first = given.next();
        // The API refuses an entry with two sources, and a merge must not hide that by dropping one.
        let has_unknown = has_unknown || given.next().is_some() || first.as_ref().is_some_and(|one| one.has_unknown);
        Self(Checked { known: first.map(|one| one.known), has_unknown })
    }
}

impl<'a> Source<'a> {
    fn new(kind: SourceKind, written: Checked<WrittenSource<'a>>, direct: bool) -> Checked<Self> {
        let Checked { known: source, has_unknown } = written;
        // The view holds only the paths of bundles and certificates.
        let has_unknown = has_unknown
            || matches!(kind, SourceKind::TrustBundle | SourceKind::Certificate)
            || source.items.iter().any(|item| item.has_unknown);
        let items = if kind.is_issued() {
            let paths = [source.path, source.credential_bundle_path, source.key_path, source.certificate_chain_path];
            paths.into_iter().filter(|path| !path.is_empty()).map(|path| Item { path, ..Item::default() }).collect()
        } else {
            source.items.0.into_iter().map(|item| item.known).collect()
        };
        let known = Self {
            kind,
            slot: None,
            name: if direct && kind == SourceKind::Secret { source.secret_name } else { source.name },
            optional: source.optional,
            items,
            audience: source.audience,
            expiration_seconds: source.expiration_seconds,
        };
        Checked { known, has_unknown }
    }
}

impl<'a> Projection<'a> {
    pub(super) fn direct(kind: SourceKind, written: Checked<WrittenSource<'a>>) -> Checked<Self> {
        let default_mode = written.known.default_mode.unwrap_or(Mode::DEFAULT);
        let Checked { known: source, has_unknown } = Source::new(kind, written, true);
        Checked { known: Self { default_mode, sources: vec![source] }, has_unknown }
    }

    pub(super) fn projected(Checked { known: written, has_unknown }: Checked<WrittenProjected<'a>>) -> Checked<Self> {
        let has_unknown = has_unknown || written.sources.iter().any(|entry| entry.0.has_unknown);
        let entries = written.sources.0.into_iter().enumerate();
        let sources = entries.filter_map(|(slot, entry)| Some(Source { slot: Some(slot), ..entry.0.known? })).collect();
        Checked { known: Self { default_mode: written.default_mode.unwrap_or(Mode::DEFAULT), sources }, has_unknown }
    }

    /// Every item, with the indices of its source and of itself.
    pub fn items(&self) -> impl Iterator<Item = (usize, usize, &Item<'a>)> {
        let sources = self.sources.iter().enumerate();
        sources.flat_map(|(at, source)| source.items.iter().enumerate().map(move |(index, item)| (at, index, item)))
    }

    /// Whether the API would accept every mode.
    pub fn modes_are_valid(&self) -> bool {
        self.default_mode.is_valid() && self.items().all(|(_, _, item)| item.mode.is_none_or(Mode::is_valid))
    }
}
