//! The volume in which the API server gives a Pod its ServiceAccount's token.

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::engine::view::{
    Change, Container, ContainerIndex, Pod, Role, Source, SourceIndex, SourceKind, Volume, VolumeIndex, VolumeType,
};

pub const TOKEN_FOLDER: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const NAME_PREFIX: &str = "kube-api-access-";
const NEW_NAME: &str = "kube-api-access-xxxxx";
/// The API server asks for this odd lifetime so that it can tell its own tokens from a Pod's.
const LIFETIME_SECONDS: i64 = 3607;
/// Kubernetes puts this ConfigMap into every namespace, a moment after the namespace is made.
pub const ROOT_CA: &str = "kube-root-ca.crt";

/// The API server's volume, known by its name, its shape and its mount path together.
#[derive(Clone, Copy, Debug)]
pub struct ApiVolume {
    pub volume: VolumeIndex,
    /// `None` once it has been taken out.
    pub token: Option<SourceIndex>,
}

impl ApiVolume {
    pub fn find(pod: &Pod<'_>) -> Option<Self> {
        let mut standard = pod.mounts().filter(|at| at.mount.written_path == TOKEN_FOLDER && at.mount.is_whole());
        let named = standard.find(|at| at.volume.name.starts_with(NAME_PREFIX))?;
        Self::shaped(named.volume_index, named.volume)
    }

    pub fn mount_everywhere(self, pod: &Pod<'_>) -> Vec<Change> {
        mount_everywhere(pod, &pod.volumes[self.volume].name)
    }

    fn shaped(index: VolumeIndex, volume: &Volume<'_>) -> Option<Self> {
        if volume.kind != Some(VolumeType::Projected) {
            return None;
        }
        let sources = &volume.projection()?.sources;
        let token = sources.indices().find(|&source| is_api_token(&sources[source]));
        let companions = [
            (SourceKind::ConfigMap, ROOT_CA, "ca.crt"),
            (SourceKind::DownwardApi, "", "namespace"),
            (SourceKind::ConfigMap, "openshift-service-ca.crt", "service-ca.crt"),
        ];
        let [ca, namespace, openshift] = companions.map(|(kind, name, file)| {
            sources.iter().any(|source| source.kind == kind && source.name == name && writes_only(source, file))
        });
        let expected = 2 + usize::from(token.is_some()) + usize::from(openshift);
        (ca && namespace && sources.len() == expected && !volume.has_unknown).then_some(Self { volume: index, token })
    }
}

fn writes_only(source: &Source<'_>, file: &str) -> bool {
    matches!(&*source.items, [item] if item.path == file)
}

fn is_api_token(source: &Source<'_>) -> bool {
    source.kind == SourceKind::Token
        && writes_only(source, "token")
        && source.audience.is_empty()
        && source.expiration_seconds == Some(LIFETIME_SECONDS)
}

/// The containers that the API server would give the volume: all that have nothing at its path, ephemeral ones aside.
fn unserved<'p>(pod: &'p Pod<'_>) -> impl Iterator<Item = ContainerIndex> + 'p {
    let lacks = |container: &Container<'_>| container.mounts.iter().all(|mount| mount.written_path != TOKEN_FOLDER);
    pod.containers.indices().filter(move |&at| pod.containers[at].role != Role::Ephemeral && lacks(&pod.containers[at]))
}

/// Mounts the named volume where the API server would.
fn mount_everywhere(pod: &Pod<'_>, name: &str) -> Vec<Change> {
    unserved(pod).map(|container| Change::AddMount { container, name: name.into(), path: TOKEN_FOLDER }).collect()
}

/// What the API server does to a Pod that is to have a token. It reuses any volume with the prefix, whatever that holds.
pub fn automount(pod: &Pod<'_>) -> Vec<Change> {
    let existing = pod.volumes.iter().find(|volume| volume.name.starts_with(NAME_PREFIX));
    let name = existing.map_or(NEW_NAME, |volume| &volume.name);
    let mut changes = mount_everywhere(pod, name);
    if existing.is_none() && !changes.is_empty() {
        changes.extend(new_volume());
    }
    changes
}

/// Puts the token back into the volume that it was taken from.
pub fn refill(volume: VolumeIndex) -> Change {
    Change::AddToken { volume, lifetime_seconds: LIFETIME_SECONDS }
}

/// Every workload is foreseen with this volume, and building it each time took 8% of the server's time.
fn new_volume() -> Option<Change> {
    static WRITTEN: LazyLock<Value> = LazyLock::new(|| {
        json!({"name": NEW_NAME, "projected": {"defaultMode": 0o644, "sources": [
            {"serviceAccountToken": {"expirationSeconds": LIFETIME_SECONDS, "path": "token"}},
            {"configMap": {"name": ROOT_CA, "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
            {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": {"fieldPath": "metadata.namespace"}}]}},
        ]}})
    });
    static VIEW: LazyLock<Option<Volume<'static>>> = LazyLock::new(|| Volume::read(&*WRITTEN));
    Some(Change::AddFixedVolume(&WRITTEN, VIEW.as_ref()?))
}
