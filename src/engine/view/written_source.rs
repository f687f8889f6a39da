//! From the sources of a volume as they are written to a [`Projection`].

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Checked, Index, Item, List, Projection, Slot, Source, SourceKind, Text};
use crate::engine::Mode;

/// The fields of every kind of source, as written.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a volume source")]
pub(super) struct WrittenSource<'a> {
    name: Text<'a>,
    secret_name: Text<'a>,
    optional: Option<bool>,
    default_mode: Option<Mode>,
    default_user: Option<i64>,
    items: List<Checked<Item<'a>>>,
    path: Text<'a>,
    audience: Text<'a>,
    expiration_seconds: Option<i64>,
    credential_bundle_path: Text<'a>,
    key_path: Text<'a>,
    certificate_chain_path: Text<'a>,
    user: Option<i64>,
    // Known, and of no effect on who can read the files of a bundle or certificate.
    #[serde(rename = "signerName")]
    _signer: IgnoredAny,
    #[serde(rename = "labelSelector")]
    _selector: IgnoredAny,
    #[serde(rename = "keyType")]
    _key_type: IgnoredAny,
    #[serde(rename = "maxExpirationSeconds")]
    _lifetime: IgnoredAny,
    #[serde(rename = "userAnnotations")]
    _annotations: IgnoredAny,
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
    default_user: Option<i64>,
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
        let has_unknown = has_unknown || source.items.iter().any(|item| item.has_unknown || item.has_unknown_inside());
        let items = if kind.is_issued() {
            let files = [
                (source.path, false),
                (source.credential_bundle_path, true),
                (source.key_path, true),
                (source.certificate_chain_path, false),
            ];
            let given = files.into_iter().filter(|(path, _)| !path.is_empty());
            given
                .map(|(path, is_private_key)| Item { path, is_private_key, user: source.user, ..Item::default() })
                .collect()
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
        let default_user = written.default_user;
        let Checked { known: source, has_unknown } = Source::new(kind, written, true);
        Checked { known: Self { default_mode, default_user, sources: vec![source].into() }, has_unknown }
    }

    pub(super) fn projected(Checked { known: written, has_unknown }: Checked<WrittenProjected<'a>>) -> Checked<Self> {
        let has_unknown = has_unknown || written.sources.iter().any(|entry| entry.0.has_unknown);
        let entries = written.sources.0.into_iter().enumerate();
        let sources = entries
            .filter_map(|(slot, entry)| Some(Source { slot: Some(Slot::new(slot)), ..entry.0.known? }))
            .collect();
        let default_mode = written.default_mode.unwrap_or(Mode::DEFAULT);
        Checked { known: Self { default_mode, default_user: written.default_user, sources }, has_unknown }
    }
}
