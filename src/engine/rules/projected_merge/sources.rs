//! The projected volume that gives a container the same files as several mounts do, or the reason that none can.

use serde_json::Value;

use crate::engine::model::{Listing, Model};
use crate::engine::view::{Mount, MountIndex, Projection, Source, Volume};
use crate::engine::{Mode, path};

/// One of the mounts to merge.
pub struct Member<'p> {
    pub index: MountIndex,
    pub mount: &'p Mount<'p>,
    pub volume: &'p Volume<'p>,
    pub projection: &'p Projection<'p>,
    /// Where its files go in the merged volume; empty for the top.
    pub subfolder: &'p str,
}

/// Each holds the volume to blame.
pub enum Refusal<'p> {
    SubPath(&'p Volume<'p>),
    UnknownField(&'p Volume<'p>),
    /// Without `items`, its files cannot move to a subfolder.
    CannotMove(&'p Volume<'p>),
    /// Without `items`, it may share a file name with another source.
    UnknownKeys(&'p Volume<'p>),
    ModesDiffer(&'p Volume<'p>),
    /// It is mounted in the API token's place, which the merge would leave free.
    KeepsTokenOut(&'p Volume<'p>),
    Clash(String),
    /// It stays mounted at or inside the merged volume, where it would hide files or fail to mount.
    InTheWay(&'p Mount<'p>),
    TooLarge,
    /// The policy allows no projected volume.
    NotAllowed,
}

impl<'p> Member<'p> {
    pub fn check_mount(&self) -> Result<(), Refusal<'p>> {
        if !self.mount.is_whole() {
            Err(Refusal::SubPath(self.volume))
        } else if self.mount.has_unknown
            || self.mount.has_options
            || self.volume.has_unknown
            || !self.projection.can_be_copied()
        {
            Err(Refusal::UnknownField(self.volume))
        } else {
            Ok(())
        }
    }
}

/// `neighbours` are the container's other mounts at or inside the merged volume, each with its path from there.
/// `requested` says that the author asked for the merge, and so answers for keys that cannot be seen.
pub fn merge<'p>(
    model: &Model<'_>,
    members: &[Member<'p>],
    mut neighbours: impl Iterator<Item = (&'p Mount<'p>, &'p str)>,
    requested: bool,
) -> Result<Value, Refusal<'p>> {
    if let Some(member) = members.iter().find(|member| !member.projection.modes_are_valid()) {
        return Err(Refusal::ModesDiffer(member.volume));
    }
    let sources =
        || members.iter().flat_map(|member| member.projection.sources.iter().map(move |source| (member, source)));
    let unlisted = || sources().filter(|(_, source)| source.is_unlisted());
    if let Some((member, _)) = unlisted().find(|(member, _)| !member.subfolder.is_empty()) {
        return Err(Refusal::CannotMove(member.volume));
    }
    let unseen = unlisted().any(|(_, source)| model.data_of(source).is_none());
    if unseen
        && !requested
        && let Some((member, _)) = unlisted().nth(1)
    {
        return Err(Refusal::UnknownKeys(member.volume));
    }

    // Files that no item names can only take the volume's default mode.
    let mut bound =
        sources().filter(|(_, source)| source.is_unlisted() || source.kind.is_issued()).map(|(member, _)| member);
    let default_mode = bound.next().or(members.first()).map_or(Mode::DEFAULT, |member| member.projection.default_mode);
    if let Some(member) = bound.find(|member| member.projection.default_mode != default_mode) {
        return Err(Refusal::ModesDiffer(member.volume));
    }

    // The last source wins a shared name, so those with unseen keys go first: a named file is then never replaced.
    let ordered = unlisted().chain(sources().filter(|(_, source)| !source.is_unlisted()));
    let sources = ordered.map(|(member, source)| moved(source, member, default_mode)).collect();
    let merged = Projection { default_mode, default_user: None, sources };
    let listing = Listing::new(&merged, |source| model.data_of(source));
    if let Some((file, _)) = listing.clashes().next() {
        return Err(Refusal::Clash(file.path.to_string()));
    }
    // A single file cannot be mounted inside a read-only volume, so none may be moved around one.
    let is_in_the_way = |&(mount, inner): &(&Mount<'_>, &str)| {
        inner.is_empty() || (requested && !mount.is_whole()) || !listing.displaced_by(inner).is_empty()
    };
    if let Some((mount, _)) = neighbours.find(is_in_the_way) {
        return Err(Refusal::InTheWay(mount));
    }
    let mode = (default_mode != Mode::DEFAULT).then(|| ("defaultMode", default_mode.0.into()));
    Ok(mode.into_iter().chain([("sources", merged.sources.iter().map(Source::to_json).collect::<Value>())]).collect())
}

/// The source with its files in the member's subfolder, and their modes spelt out where the default changes.
fn moved<'p>(source: &Source<'p>, member: &Member<'p>, default_mode: Mode) -> Source<'p> {
    let mut source = source.clone();
    let own_default = Some(member.projection.default_mode).filter(|&mode| mode != default_mode);
    for item in source.items.iter_mut() {
        item.mode = item.mode.or(own_default);
        if !member.subfolder.is_empty() {
            item.path = path::join(member.subfolder, &item.path).into();
        }
    }
    source
}
