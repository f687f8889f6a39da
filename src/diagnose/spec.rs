//! What a Pod refers to, by name.

use k8s_openapi::api::core::v1::{Container, KeyToPath, Pod, Volume};

use crate::engine::DataKind;

/// A ConfigMap or Secret, or one of its keys, that the Pod asks for.
pub struct Need<'p> {
    pub kind: DataKind,
    pub name: &'p str,
    pub key: Option<&'p str>,
    pub is_optional: bool,
    pub needer: Needer<'p>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Needer<'p> {
    Volume(&'p str),
    /// The environment of this container.
    Container(&'p str),
}

pub fn containers(pod: &Pod) -> impl Iterator<Item = &Container> {
    pod.spec.iter().flat_map(|spec| spec.init_containers.iter().flatten().chain(&spec.containers))
}

pub fn volumes(pod: &Pod) -> impl Iterator<Item = &Volume> {
    pod.spec.iter().flat_map(|spec| spec.volumes.iter().flatten())
}

/// The name of the claim behind a volume. An ephemeral volume's is made from the Pod's name.
pub fn claim_name(pod: &Pod, volume: &Volume) -> Option<String> {
    match (&volume.persistent_volume_claim, &volume.ephemeral) {
        (Some(claim), _) => Some(claim.claim_name.clone()),
        (None, Some(_)) => Some(format!("{}-{}", pod.metadata.name.as_ref()?, volume.name)),
        (None, None) => None,
    }
}

/// Those of volumes that nothing mounts are left out, as the kubelet never sets those up.
pub fn needs(pod: &Pod) -> Vec<Need<'_>> {
    let mounts = containers(pod).flat_map(|container| container.volume_mounts.iter().flatten());
    let mounted: std::collections::HashSet<_> = mounts.map(|mount| &mount.name).collect();
    let of_volumes = volumes(pod).filter(|volume| mounted.contains(&volume.name)).flat_map(volume_needs);
    of_volumes.chain(containers(pod).flat_map(environment_needs)).collect()
}

pub fn volume_needs<'p>(volume: &'p Volume) -> Vec<Need<'p>> {
    let mut needs = Vec::new();
    let mut add = |kind, name: &'p str, items: &'p Option<Vec<KeyToPath>>, optional: Option<bool>| {
        let keys = items.iter().flatten().map(|item| Some(item.key.as_str()));
        for key in [None].into_iter().chain(keys) {
            needs.push(Need {
                kind,
                name,
                key,
                is_optional: optional == Some(true),
                needer: Needer::Volume(&volume.name),
            });
        }
    };
    if let Some(map) = &volume.config_map {
        add(DataKind::ConfigMap, &map.name, &map.items, map.optional);
    }
    if let Some(secret) = &volume.secret {
        add(DataKind::Secret, secret.secret_name.as_deref().unwrap_or_default(), &secret.items, secret.optional);
    }
    for source in volume.projected.iter().flat_map(|projected| projected.sources.iter().flatten()) {
        if let Some(map) = &source.config_map {
            add(DataKind::ConfigMap, &map.name, &map.items, map.optional);
        }
        if let Some(secret) = &source.secret {
            add(DataKind::Secret, &secret.name, &secret.items, secret.optional);
        }
    }
    needs
}

fn environment_needs<'p>(container: &'p Container) -> Vec<Need<'p>> {
    let mut needs = Vec::new();
    let mut add = |kind, name: &'p str, key: Option<&'p str>, optional: Option<bool>| {
        needs.push(Need {
            kind,
            name,
            key,
            is_optional: optional == Some(true),
            needer: Needer::Container(&container.name),
        });
    };
    for source in container.env_from.iter().flatten() {
        if let Some(map) = &source.config_map_ref {
            add(DataKind::ConfigMap, &map.name, None, map.optional);
        }
        if let Some(secret) = &source.secret_ref {
            add(DataKind::Secret, &secret.name, None, secret.optional);
        }
    }
    for source in container.env.iter().flatten().filter_map(|variable| variable.value_from.as_ref()) {
        if let Some(map) = &source.config_map_key_ref {
            add(DataKind::ConfigMap, &map.name, Some(&map.key), map.optional);
        }
        if let Some(secret) = &source.secret_key_ref {
            add(DataKind::Secret, &secret.name, Some(&secret.key), secret.optional);
        }
    }
    needs
}

/// Every word of a container's command, probes and hooks.
pub fn command_words(container: &Container) -> impl Iterator<Item = &str> {
    let probes = [&container.startup_probe, &container.readiness_probe, &container.liveness_probe];
    let probes = probes.into_iter().flatten().map(|probe| &probe.exec);
    let hooks = container.lifecycle.iter().flat_map(|hooks| &hooks.post_start).map(|hook| &hook.exec);
    let handlers = probes.chain(hooks).flatten().map(|action| &action.command);
    [&container.command, &container.args].into_iter().chain(handlers).flatten().flatten().map(String::as_str)
}
