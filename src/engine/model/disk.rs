//! The disk behind a claim: what kind it is, and whether anything can have been written to it.

use super::Model;
use crate::engine::facts::disk::{Access, Claim, Storage, StorageClass};
use crate::engine::view::{ClaimSource, Volume, VolumeType};
use crate::engine::{Kind, Stage};

/// Words in the name of an unknown class that suggest a folder of a node or of a file server.
const FOLDER_WORDS: [&str; 8] = ["nfs", "efs", "smb", "cephfs", "file", "local", "hostpath", "manual"];

/// A volume whose claim is known.
pub struct Disk {
    pub claim: Claim,
    class: Option<StorageClass>,
    /// `None` where its class or provisioner is unknown.
    pub storage: Option<Storage>,
    /// The claim's name. Empty where it is yet to be chosen.
    name: String,
    /// Whether the claim is made for this Pod, so that no other can fill it first.
    is_own: bool,
}

/// How sure it is that a disk will be empty when the Pod gets it, the surest last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Newness {
    /// Unless another Pod mounts the claim first.
    Assumed,
    Proved,
}

impl Disk {
    pub fn of(model: &Model<'_>, volume: &Volume<'_>) -> Option<Self> {
        let (context, workload) = (model.context, &model.pod.workload);
        let stored = |name: &str| context.facts.claim(context.namespace, name);
        let (name, claim, is_own) = match volume.claim_source()? {
            ClaimSource::Unknown => return None,
            ClaimSource::Named(name) => {
                let owner = name.strip_prefix(&*volume.name).and_then(|rest| rest.strip_prefix('-'));
                (name.to_string(), stored(name)?, workload.is_member && owner == Some(&workload.name))
            }
            ClaimSource::Template(template) => {
                let name = match (workload.kind, volume.kind) {
                    (Some(Kind::Pod), _) if !workload.name.is_empty() => {
                        format!("{}-{}", &*workload.name, &*volume.name)
                    }
                    (_, Some(VolumeType::Ephemeral)) => String::new(),
                    _ => format!("{}-{}-0", &*volume.name, &*workload.name),
                };
                // A claim of that name is the template's by now, unless this Pod is only on its way in.
                let made = if name.is_empty() || context.stage == Stage::Pod { None } else { stored(&name) };
                (name, made.unwrap_or_else(|| template.clone()), true)
            }
        };
        let class = match claim.class.as_deref() {
            Some("") => None,
            name => context.facts.storage_class(name),
        };
        let storage = class.as_ref().and_then(|class| class.storage(&context.policy.fs_group.provisioners));
        Some(Self { claim, class, storage, name, is_own })
    }

    /// Whether it is, or is most likely, a file system of its own and no folder that is lent to it.
    pub fn may_be_disk(&self) -> bool {
        let name = self.claim.class.as_deref();
        let suggests_folder = |name: &str| name.is_empty() || FOLDER_WORDS.iter().any(|word| name.contains(word));
        self.claim.access <= Some(Access::ReadWriteOnce)
            && match self.storage {
                Some(storage) => storage != Storage::Folder,
                None => !name.is_some_and(suggests_folder),
            }
    }

    /// Whether a volume that someone made by hand may be the claim's. Such a one can be anything.
    /// At admission this may ask the API server, so ask it last.
    pub fn may_be_static(&self, model: &Model<'_>) -> bool {
        if self.claim.is_bound { self.class.is_none() } else { self.has_free_volume(model) == Some(true) }
    }

    /// Whether nothing shows that it will hold data.
    pub fn seems_empty(&self) -> bool {
        !self.claim.is_bound
            && !self.claim.may_get_data
            && !self.class.as_ref().is_some_and(StorageClass::may_give_data)
    }

    pub fn may_have_lost_and_found(&self) -> bool {
        self.may_be_disk() && self.class.as_ref().is_none_or(StorageClass::makes_lost_and_found)
    }

    /// `None` unless all is known, and says that a provisioner will make an empty disk for it.
    pub fn newness(&self, model: &Model<'_>) -> Option<Newness> {
        let is_made_empty = matches!(self.storage, Some(Storage::Disk | Storage::NodeDisk))
            && self.claim.is_for_one_node()
            && self.seems_empty()
            && self.has_free_volume(model) == Some(false);
        is_made_empty.then_some(if self.is_own { Newness::Proved } else { Newness::Assumed })
    }

    fn has_free_volume(&self, model: &Model<'_>) -> Option<bool> {
        let class = self.class.as_ref().map(|class| &class.name).or(self.claim.class.as_ref());
        model.context.facts.has_free_volume(class.map_or("", String::as_str), model.context.namespace, &self.name)
    }
}
