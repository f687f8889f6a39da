//! The bookkeeping of merges on one state of a Pod: names, shared volumes, and originals that lose their last mount.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::sources::{self, Member, Refusal};
use crate::engine::model::Model;
use crate::engine::model::api_token::{ApiVolume, TOKEN_FOLDER};
use crate::engine::path;
use crate::engine::view::{Change, ContainerIndex, Indexed, MountIndex, Source, Volume, VolumeIndex, VolumeType};

pub const NAME_PREFIX: &str = "merged-";
/// Each container may get its own copy of a volume's items, so a small Pod could ask for a huge patch.
/// Merges may hold this many items and sources beyond those of the Pod's own volumes.
pub const SPARE_ITEMS: usize = 5_000;

/// Each member's volume and subfolder.
type Recipe = Vec<(Option<VolumeIndex>, String)>;

pub enum Merged {
    /// Another container needed the same volume.
    Existing(String),
    /// With the recipe, other containers may use the volume too.
    New(Value, Option<Recipe>),
}

pub struct Ledger<'m, 'p> {
    pub model: &'m Model<'p>,
    api_volume: Option<VolumeIndex>,
    /// How many mounts each volume has left.
    mounts_left: Indexed<VolumeIndex, usize>,
    names: HashSet<String>,
    /// The names of the volumes made so far, for containers that need the same.
    made: HashMap<Recipe, String>,
    /// For each container, its mounts in the order of their paths.
    sorted: HashMap<ContainerIndex, Vec<MountIndex>>,
    items_left: usize,
}

impl<'m, 'p> Ledger<'m, 'p> {
    pub fn new(model: &'m Model<'p>) -> Self {
        let mut mounts_left = model.pod.volumes.map(|_| 0);
        model.pod.mounts().for_each(|mounting| mounts_left[mounting.volume_index] += 1);
        let is_merged = |volume: &&Volume<'_>| volume.name.starts_with(NAME_PREFIX);
        let (merged, own): (Vec<_>, Vec<_>) = model.pod.volumes.iter().partition(is_merged);
        let total = |volumes: &[&Volume<'_>]| -> usize {
            volumes.iter().filter_map(|volume| volume.projection()).flat_map(|files| &files.sources).map(size).sum()
        };
        Self {
            model,
            api_volume: ApiVolume::find(model.pod).map(|api| api.volume),
            mounts_left,
            names: merged.iter().map(|volume| volume.name.to_string()).collect(),
            made: HashMap::new(),
            sorted: HashMap::new(),
            items_left: (SPARE_ITEMS + total(&own)).saturating_sub(total(&merged)),
        }
    }

    /// `None` for a volume of another type, and for the API token's, which others know by its shape.
    pub fn member<'s>(&self, container: ContainerIndex, index: MountIndex, subfolder: &'s str) -> Option<Member<'s>>
    where
        'p: 's,
    {
        let mount = &self.model.pod.containers[container].mounts[index];
        if mount.volume == self.api_volume {
            return None;
        }
        let volume = self.model.pod.volume_of(mount)?;
        Some(Member { index, mount, volume, projection: volume.projection()?, subfolder })
    }

    /// How the members can become one volume at `folder`. `requested` says that the author asked for it.
    pub fn plan<'s>(
        &mut self,
        container: ContainerIndex,
        folder: &str,
        members: &[Member<'s>],
        requested: bool,
    ) -> Result<Merged, Refusal<'s>>
    where
        'p: 's,
    {
        if !self.model.context.policy.allows(VolumeType::Projected) {
            return Err(Refusal::NotAllowed);
        }
        members.iter().try_for_each(Member::check_mount)?;
        // The API server gives the token to each container that has nothing mounted at its path.
        let keeps_token_out = |member: &&Member<'_>| member.mount.written_path == TOKEN_FOLDER;
        if let Some(member) = members.iter().find(keeps_token_out)
            && !members.iter().find(|member| *member.mount.path == *folder).is_some_and(|kept| keeps_token_out(&kept))
        {
            return Err(Refusal::KeepsTokenOut(member.volume));
        }
        let mounts = &self.model.pod.containers[container].mounts;
        let sorted = self.sorted.entry(container).or_insert_with(|| {
            let mut sorted: Vec<MountIndex> = mounts.indices().collect();
            sorted.sort_by(|&a, &b| path::compare(&mounts[a].path, &mounts[b].path));
            sorted
        });
        let from = sorted.partition_point(|&mount| path::compare(&mounts[mount].path, folder).is_lt());
        let inside =
            sorted[from..].iter().map_while(|&mount| Some((mount, path::within(&mounts[mount].path, folder)?)));
        let merged: HashSet<MountIndex> = members.iter().map(|member| member.index).collect();
        let mut neighbours = inside
            .filter(|(mount, _)| !merged.contains(mount))
            .map(|(mount, inner)| (&mounts[mount], inner))
            .peekable();

        // The kubelet makes the folders for nested mounts in the volume itself, where every container would see them.
        let recipe = || members.iter().map(|member| (member.mount.volume, member.subfolder.to_owned())).collect();
        let recipe: Option<Recipe> = neighbours.peek().is_none().then(recipe);
        if let Some(name) = recipe.as_ref().and_then(|recipe| self.made.get(recipe)) {
            return Ok(Merged::Existing(name.clone()));
        }
        for source in members.iter().flat_map(|member| &member.projection.sources) {
            self.items_left = self.items_left.checked_sub(size(source)).ok_or(Refusal::TooLarge)?;
        }
        Ok(Merged::New(sources::merge(self.model, members, neighbours, requested)?, recipe))
    }

    /// The merged volume's name, and the changes that put it in the members' place.
    pub fn changes(
        &mut self,
        container: ContainerIndex,
        folder: &str,
        members: &[Member<'_>],
        plan: Merged,
    ) -> (String, Vec<Change>) {
        let mut changes = Vec::new();
        let name = match plan {
            Merged::Existing(name) => name,
            Merged::New(projected, recipe) => {
                let name = self.new_name(&members[0].volume.name);
                changes.push(Change::AddVolume(Value::from_iter([
                    ("name", name.clone().into()),
                    ("projected", projected),
                ])));
                self.made.extend(recipe.map(|recipe| (recipe, name.clone())));
                name
            }
        };
        let kept = members.iter().find(|member| *member.mount.path == *folder).unwrap_or(&members[0]);
        let path = (*kept.mount.path != *folder).then(|| folder.to_owned());
        changes.push(Change::Remount { container, mount: kept.index, name: name.clone(), path });
        for member in members {
            if member.index != kept.index {
                changes.push(Change::RemoveMount { container, mount: member.index });
            }
            if let Some(volume) = member.mount.volume {
                self.mounts_left[volume] -= 1;
                if self.mounts_left[volume] == 0 {
                    changes.push(Change::RemoveVolume(volume));
                }
            }
        }
        (name, changes)
    }

    /// A DNS label, as a volume's name must be, that no other volume has.
    fn new_name(&mut self, first_member: &str) -> String {
        let stem = first_member.trim_start_matches(NAME_PREFIX);
        let stem = stem[..stem.floor_char_boundary(48)].trim_end_matches('-');
        let mut name = format!("{NAME_PREFIX}{stem}");
        let mut number = self.names.len();
        while !self.names.insert(name.clone()) {
            number += 1;
            name = format!("{NAME_PREFIX}{stem}-{number}");
        }
        name
    }
}

fn size(source: &Source<'_>) -> usize {
    1 + source.items.len()
}
