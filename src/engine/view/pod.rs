//! The Pod that the rules read.

use std::collections::HashSet;

use super::object::{Metadata, Spec};
use super::{
    ClaimSource, Container, ContainerIndex, Index, Indexed, Limits, Mount, Pairs, Projection, RepeatedKey, Role,
    Security, Slot, Text, Volume, VolumeIndex, Workload,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Pod<'a> {
    /// Only the reader of a file sees these, and sets them.
    pub repeated_keys: Vec<RepeatedKey>,
    pub(crate) workload: Workload<'a>,
    pub(crate) keeps_to_one_node: bool,
    pub(super) has_metadata: bool,
    pub(crate) labels: Pairs<'a>,
    pub(super) annotations: Option<Pairs<'a>>,
    pub(crate) account: Text<'a>,
    pub(crate) automount: Option<bool>,
    pub(crate) security: Option<Security<'a>>,
    pub(crate) limits: Option<Box<Limits<'a>>>,
    pub(crate) on_windows: bool,
    /// The nodes' architecture, where a selector chooses one.
    pub(crate) architecture: Option<Text<'a>>,
    pub(crate) has_user_namespace: bool,
    /// In the order in which they start: init, app, ephemeral.
    pub(crate) containers: Indexed<ContainerIndex, Container<'a>>,
    pub(crate) volumes: Indexed<VolumeIndex, Volume<'a>>,
    /// How many volumes the object holds, counting those that are to be removed.
    pub(super) volume_slots: usize,
}

/// What the containers do with one volume.
#[derive(Default)]
struct Use {
    mounted: bool,
    attached: bool,
    has_unknown_mount: bool,
}

impl<'a> Pod<'a> {
    pub(super) fn new(
        metadata: Option<Metadata<'a>>,
        spec: Spec<'a>,
        workload: Workload<'a>,
        claims: Vec<Volume<'a>>,
    ) -> Self {
        let keeps_to_one_node = spec.keeps_to_one_node();
        let has_metadata = metadata.is_some();
        let (labels, annotations) = metadata.map(|given| (given.labels, given.annotations)).unwrap_or_default();
        let selected = |key| spec.node_selector.as_ref()?.get(key);
        let os = spec.os.as_ref().map(|os| &os.name);
        let os = os.or_else(|| selected("kubernetes.io/os")).or_else(|| selected("beta.kubernetes.io/os"));
        let on_windows = os.is_some_and(|os| *os == "windows");
        let architecture = selected("kubernetes.io/arch").cloned();

        let mut lists = [
            (Role::Init, spec.init_containers),
            (Role::App, spec.containers),
            (Role::Ephemeral, spec.ephemeral_containers),
        ];
        for (role, list) in &mut lists {
            for (slot, container) in list.iter_mut().enumerate() {
                (container.role, container.slot, container.mount_slots) =
                    (*role, Slot::new(slot), container.mounts.len());
                container.mounts.iter_mut().enumerate().for_each(|(slot, mount)| mount.slot = Some(Slot::new(slot)));
            }
        }
        let [(_, init), (_, mut containers), (_, ephemeral)] = lists;
        containers.splice(..0, init.0);
        containers.extend(ephemeral.0);

        let mut volumes = spec.volumes.0;
        let volume_slots = volumes.len();
        volumes.iter_mut().enumerate().for_each(|(slot, volume)| volume.slot = Some(Slot::new(slot)));
        if !claims.is_empty() {
            // A claim template takes the place of a volume with its name.
            let claimed: HashSet<&str> = claims.iter().map(|claim| &*claim.name).collect();
            volumes.retain(|volume| !claimed.contains(&*volume.name));
            volumes.extend(claims);
        }

        let account = [spec.service_account_name, spec.service_account].into_iter().find(|name| !name.is_empty());
        let mut pod = Self {
            repeated_keys: Vec::new(),
            workload,
            keeps_to_one_node,
            has_metadata,
            labels: labels.unwrap_or_default(),
            annotations,
            account: account.unwrap_or_else(|| "default".into()),
            automount: spec.automount_service_account_token,
            security: spec.security_context,
            limits: spec.resources.and_then(|resources| resources.limits),
            on_windows,
            architecture,
            has_user_namespace: spec.host_users == Some(false),
            containers: containers.0.into(),
            volumes: volumes.into(),
            volume_slots,
        };
        pod.link();
        pod
    }

    /// Gives each mount that names no volume a claim of which nothing is known.
    pub(super) fn add_missing_claims(&mut self) {
        let mut seen = HashSet::new();
        for mount in self.containers.iter().flat_map(|container| &container.mounts) {
            if mount.volume.is_none() && seen.insert(&*mount.name) {
                self.volumes.push(Volume::claim(mount.name.clone(), ClaimSource::Unknown));
            }
        }
        self.link();
    }

    /// Points each mount at its volume, and marks the volumes in use.
    pub(super) fn link(&mut self) {
        let mut by_name: Vec<(&str, VolumeIndex)> =
            self.volumes.indexed().map(|(at, volume)| (&*volume.name, at)).collect();
        by_name.sort_unstable();
        let find = |name: &str| {
            let &(known, index) = by_name.get(by_name.partition_point(|&(known, _)| known < name))?;
            (known == name).then_some(index)
        };
        let mut uses = self.volumes.map(|_| Use::default());
        for container in self.containers.iter_mut() {
            for mount in container.mounts.iter_mut() {
                mount.volume = find(&mount.name);
                if let Some(index) = mount.volume {
                    uses[index].mounted = true;
                    uses[index].has_unknown_mount |= mount.has_unknown;
                }
            }
            for index in container.volume_devices.iter().filter_map(|device| find(&device.name)) {
                uses[index].attached = true;
            }
        }
        for (volume, used) in self.volumes.iter_mut().zip(&uses) {
            volume.mounted = used.mounted;
            volume.attached = used.attached;
            volume.has_unknown_mount = used.has_unknown_mount;
        }
    }

    pub fn has_containers(&self) -> bool {
        !self.containers.is_empty()
    }

    /// Whether it says that it is the API server's copy of a Pod that a node runs from a file. Anyone can say so.
    pub fn claims_to_be_mirror(&self) -> bool {
        self.annotation("kubernetes.io/config.mirror").is_some()
    }

    pub(crate) fn annotations(&self) -> impl Iterator<Item = &(Text<'a>, Text<'a>)> {
        self.annotations.iter().flat_map(Pairs::iter)
    }

    pub(crate) fn annotation(&self, key: &str) -> Option<&Text<'a>> {
        self.annotations.as_ref()?.get(key)
    }

    pub(crate) fn fs_group(&self) -> Option<i64> {
        self.security.as_ref()?.fs_group
    }

    /// A field of the container's `securityContext`, or else of the Pod's.
    pub(crate) fn security_of<T>(
        &self,
        container: &Container<'a>,
        field: impl Fn(&Security<'a>) -> Option<T>,
    ) -> Option<T> {
        container.security_context.as_deref().and_then(&field).or_else(|| field(self.security.as_ref()?))
    }

    pub(crate) fn volume_of(&self, mount: &Mount<'_>) -> Option<&Volume<'a>> {
        Some(&self.volumes[mount.volume?])
    }

    /// The volumes whose files the kubelet writes, each with its index.
    pub(crate) fn projections(&self) -> impl Iterator<Item = (VolumeIndex, &Volume<'a>, &Projection<'a>)> {
        self.volumes.indexed().filter_map(|(index, volume)| Some((index, volume, volume.projection()?)))
    }

    /// Every mount of a volume that exists.
    pub(crate) fn mounts(&self) -> impl Iterator<Item = Mounting<'_>> {
        self.containers.indices().flat_map(|container| self.mounts_of(container))
    }

    pub(crate) fn mounts_of(&self, container_index: ContainerIndex) -> impl Iterator<Item = Mounting<'_>> {
        let container = &self.containers[container_index];
        container.mounts.iter().filter_map(move |mount| {
            let (volume_index, volume) = (mount.volume?, self.volume_of(mount)?);
            Some(Mounting { container_index, container, mount, volume_index, volume })
        })
    }
}

/// A mount with both its ends.
#[derive(Clone, Copy)]
pub struct Mounting<'p> {
    pub container_index: ContainerIndex,
    pub container: &'p Container<'p>,
    pub mount: &'p Mount<'p>,
    pub volume_index: VolumeIndex,
    pub volume: &'p Volume<'p>,
}

impl Mounting<'_> {
    pub fn is_writable(&self) -> bool {
        !self.mount.read_only && !self.volume.is_read_only()
    }

    pub fn pointer(&self, field: &str) -> String {
        self.container.mount_pointer(self.mount, field)
    }
}
