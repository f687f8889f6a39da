//! The changes that rules may ask for. Each is made to the view and yields the same as edits, so the two cannot differ.

use serde_json::{Value, json};

use super::{
    ContainerIndex, Content, Index, Item, ItemIndex, Mount, MountIndex, Pod, Projection, Security, Slot, Source,
    SourceIndex, Volume, VolumeIndex,
};
use crate::engine::{Edit, Mode};

/// Indices are those of the view as the rule saw it.
#[derive(Debug)]
pub enum Change {
    Mode {
        volume: VolumeIndex,
        place: Place,
        mode: Mode,
    },
    ContainerName {
        volume: VolumeIndex,
        source: SourceIndex,
        item: ItemIndex,
        name: String,
    },
    FsGroup(i64),
    /// An fsGroup with `fsGroupChangePolicy: OnRootMismatch`.
    NewDiskGroup(i64),
    Automount(bool),
    RemoveSource {
        volume: VolumeIndex,
        source: SourceIndex,
    },
    AddToken {
        volume: VolumeIndex,
        lifetime_seconds: i64,
    },
    AddVolume(Value),
    /// The same for a volume that is always alike, with its view ready made.
    AddFixedVolume(&'static Value, &'static Volume<'static>),
    RemoveVolume(VolumeIndex),
    /// A read-only mount of the whole volume.
    AddMount {
        container: ContainerIndex,
        name: String,
        path: &'static str,
    },
    /// Another volume in an existing mount, and maybe another path.
    Remount {
        container: ContainerIndex,
        mount: MountIndex,
        name: String,
        path: Option<String>,
    },
    RemoveMount {
        container: ContainerIndex,
        mount: MountIndex,
    },
}

/// Where in a volume a mode is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Default,
    Item { source: SourceIndex, item: ItemIndex },
}

impl Place {
    pub fn pointer(self, volume: &Volume<'_>) -> String {
        match self {
            Self::Default => volume.source_pointer("/defaultMode"),
            Self::Item { source, item } => format!("{}/items/{item}/mode", volume.entry_pointer(source)),
        }
    }
}

/// Makes one rule's changes. Removals wait for [`Editor::finish`], so that the rule's indices stay good.
pub struct Editor<'e, 'a> {
    pod: &'e mut Pod<'a>,
    /// Whether the object gets the changes, or only the view, which then shows what Kubernetes will add.
    in_object: bool,
    relink: bool,
    removed_volumes: Vec<VolumeIndex>,
    removed_mounts: Vec<(ContainerIndex, MountIndex)>,
}

impl<'a> Pod<'a> {
    pub(crate) fn edit(&mut self) -> Editor<'_, 'a> {
        Editor { pod: self, in_object: true, relink: false, removed_volumes: Vec::new(), removed_mounts: Vec::new() }
    }

    /// Adds to the view what is not in the object yet, and will be by the time that it runs.
    pub(crate) fn foresee(&mut self, changes: impl IntoIterator<Item = Change>) {
        let mut editor = Editor { in_object: false, ..self.edit() };
        changes.into_iter().for_each(|change| editor.apply(change, &mut Vec::new()));
        editor.finish();
    }

    /// The edit that gives the Pod an annotation.
    pub(crate) fn annotate(&self, key: &str, value: String) -> Edit {
        let (pointer, value) = match (self.has_metadata, &self.annotations) {
            (true, Some(_)) => (annotation_pointer(key), value.into()),
            (true, None) => ("/metadata/annotations".into(), json!({key: value})),
            (false, _) => ("/metadata".into(), json!({"annotations": {key: value}})),
        };
        Edit::Set { pointer, value }
    }
}

pub fn annotation_pointer(key: &str) -> String {
    format!("/metadata/annotations/{}", key.replace('/', "~1"))
}

/// Adds `value` to a list that has `slots` entries. An empty list may be absent or null, so it is written whole.
fn append(pointer: String, slots: &mut usize, value: Value) -> Edit {
    *slots += 1;
    if *slots == 1 { Edit::Set { pointer, value: json!([value]) } } else { Edit::Append { pointer, value } }
}

impl<'a> Editor<'_, 'a> {
    pub fn apply(&mut self, change: Change, edits: &mut Vec<Edit>) {
        match change {
            Change::Mode { volume, place, mode } => {
                match place {
                    Place::Default => self.projection(volume).map(|files| files.default_mode = mode),
                    Place::Item { source, item } => self.item(volume, source, item).map(|item| item.mode = Some(mode)),
                };
                edits.push(set(place.pointer(&self.pod.volumes[volume]), mode.0.into()));
            }
            Change::ContainerName { volume, source, item, name } => {
                if let Some(reference) =
                    self.item(volume, source, item).and_then(|item| item.resource_field_ref.as_mut())
                {
                    reference.known.container_name = name.clone().into();
                }
                let source = self.pod.volumes[volume].entry_pointer(source);
                edits.push(set(format!("{source}/items/{item}/resourceFieldRef/containerName"), name.into()));
            }
            Change::FsGroup(group) => self.set_fs_group(group, edits),
            Change::NewDiskGroup(group) => {
                const POLICY: &str = "OnRootMismatch";
                self.set_fs_group(group, edits);
                self.pod.security.get_or_insert_default().fs_group_change_policy = POLICY.into();
                edits.push(set("/spec/securityContext/fsGroupChangePolicy".into(), POLICY.into()));
            }
            Change::Automount(wanted) => {
                self.pod.automount = Some(wanted);
                edits.push(set("/spec/automountServiceAccountToken".into(), wanted.into()));
            }
            Change::RemoveSource { volume, source } => {
                let slot = self.projection(volume).and_then(|projection| projection.sources.remove(source).slot);
                let volume = &self.pod.volumes[volume];
                let pointer = volume.slot.and(slot).map(|slot| volume.source_pointer(&format!("/sources/{slot}")));
                edits.extend(pointer.map(|pointer| Edit::Remove { pointer }));
            }
            Change::AddToken { volume, lifetime_seconds } => {
                let Some(projection) = self.projection(volume) else { return };
                let token = Source::token(Slot::new(projection.sources.len()), lifetime_seconds);
                let value = token.to_json();
                projection.sources.push(token);
                edits.push(Edit::Append { pointer: self.pod.volumes[volume].source_pointer("/sources"), value });
            }
            Change::AddVolume(value) => {
                let Some(volume) = Volume::read(value.clone()) else { return };
                edits.extend(self.add_volume(volume, || value));
            }
            Change::AddFixedVolume(value, volume) => edits.extend(self.add_volume(volume.clone(), || value.clone())),
            Change::RemoveVolume(index) => {
                let volume = &self.pod.volumes[index];
                edits.extend(volume.slot.map(|_| Edit::Remove { pointer: volume.pointer() }));
                self.removed_volumes.push(index);
                self.relink = true;
            }
            Change::AddMount { container, name, path } => {
                let container = &mut self.pod.containers[container];
                let slot = self.in_object.then_some(Slot::new(container.mount_slots));
                if self.in_object {
                    let value = json!({"name": name, "mountPath": path, "readOnly": true});
                    edits.push(append(container.pointer("/volumeMounts"), &mut container.mount_slots, value));
                }
                container.mounts.push(Mount { read_only: true, slot, ..Mount::new(name.into(), path.into()) });
                self.relink = true;
            }
            Change::Remount { container, mount, name, path } => {
                let container = &mut self.pod.containers[container];
                let old = &container.mounts[mount];
                edits.push(set(container.mount_pointer(old, "/name"), name.clone().into()));
                edits.extend(path.clone().map(|path| set(container.mount_pointer(old, "/mountPath"), path.into())));
                let new = Mount::new(name.into(), path.map_or_else(|| old.written_path.clone(), Into::into));
                container.mounts[mount] = Mount { read_only: old.read_only, slot: old.slot, ..new };
                self.relink = true;
            }
            Change::RemoveMount { container, mount } => {
                let owner = &self.pod.containers[container];
                let removed = &owner.mounts[mount];
                edits.extend(removed.slot.map(|_| Edit::Remove { pointer: owner.mount_pointer(removed, "") }));
                self.removed_mounts.push((container, mount));
                self.relink = true;
            }
        }
    }

    pub fn finish(mut self) {
        if !self.relink {
            return;
        }
        self.removed_volumes.sort_unstable();
        self.removed_mounts.sort_unstable();
        self.pod.volumes.remove_where(|index| self.removed_volumes.binary_search(&index).is_ok());
        for owner in self.pod.containers.indices() {
            self.pod.containers[owner]
                .mounts
                .remove_where(|index| self.removed_mounts.binary_search(&(owner, index)).is_ok());
        }
        self.pod.link();
    }

    fn add_volume(&mut self, volume: Volume<'a>, value: impl FnOnce() -> Value) -> Option<Edit> {
        self.pod.volumes.push(Volume { slot: self.in_object.then_some(Slot::new(self.pod.volume_slots)), ..volume });
        self.relink = true;
        self.in_object.then(|| append("/spec/volumes".into(), &mut self.pod.volume_slots, value()))
    }

    fn set_fs_group(&mut self, group: i64, edits: &mut Vec<Edit>) {
        edits.push(match self.pod.security {
            Some(_) => set("/spec/securityContext/fsGroup".into(), group.into()),
            None => set("/spec/securityContext".into(), json!({"fsGroup": group})),
        });
        self.pod.security.get_or_insert_with(Security::default).fs_group = Some(group);
    }

    fn projection(&mut self, volume: VolumeIndex) -> Option<&mut Projection<'a>> {
        match &mut self.pod.volumes[volume].content {
            Content::Files(projection) => Some(projection),
            _ => None,
        }
    }

    fn item(&mut self, volume: VolumeIndex, source: SourceIndex, item: ItemIndex) -> Option<&mut Item<'a>> {
        Some(&mut self.projection(volume)?.sources[source].items[item])
    }
}

fn set(pointer: String, value: Value) -> Edit {
    Edit::Set { pointer, value }
}
