//! The containers that cannot read the files that they mount, or run their command from them.

use crate::engine::model::{Class, FileKind, Identity, Model, Switch, User};
use crate::engine::view::{Mounting, Projection};

#[derive(Clone, Copy)]
pub struct Lockout<'p> {
    pub at: Mounting<'p>,
    pub class: Class,
    /// Whether it is the container's command that it cannot run, and not a file that it cannot read.
    pub runs: bool,
    /// Whether it holds for every user that the process may be.
    pub certain: bool,
}

impl Lockout<'_> {
    pub fn is_cured_by(&self, model: &Model<'_>, fs_group: i64) -> bool {
        check(model, self.at, self.class, self.runs, Some(fs_group)).is_none()
    }
}

/// One for each container and volume and each of reading and running, were the Pod to have this fsGroup.
pub fn find<'p>(model: &Model<'p>, fs_group: Option<i64>) -> Vec<Lockout<'p>> {
    let mut found = Vec::new();
    let commands = model.pod.containers.map(|container| model.in_volume(container, &container.command_path()?));
    for at in model.pod.mounts() {
        let listing = model.listing(at.volume_index);
        let classes = listing.classes_in(at.mount);
        let restricted = classes
            .iter()
            .filter(|class| matches!(class.kind, FileKind::Issued | FileKind::IssuedKey) || !class.mode.all_read());
        let unread = restricted.filter_map(|&class| check(model, at, class, false, fs_group));
        found.extend(unread.max_by_key(|lockout| lockout.certain));
        if let Some(command) =
            commands[at.container_index].as_ref().filter(|command| std::ptr::eq(command.mount, at.mount))
            && let [class] = *listing.classes_under(&command.inner)
        {
            found.extend(check(model, at, class, true, fs_group));
        }
    }
    let key = |lockout: &Lockout<'_>| (lockout.at.volume_index, lockout.at.container_index, lockout.runs);
    found.sort_by_key(|lockout| (key(lockout), !lockout.certain));
    found.dedup_by_key(|lockout| key(lockout));
    // A mode that the API would refuse says nothing about the files.
    let valid = |lockouts: &&[Lockout<'p>]| lockouts[0].at.volume.projection().is_some_and(Projection::modes_are_valid);
    found.chunk_by(|a, b| a.at.volume_index == b.at.volume_index).filter(valid).flatten().copied().collect()
}

fn check<'p>(
    model: &Model<'_>,
    at: Mounting<'p>,
    class: Class,
    runs: bool,
    fs_group: Option<i64>,
) -> Option<Lockout<'p>> {
    let file = model.stat(class, fs_group);
    let process = model.process(at.container_index);
    let lacks = |identity: Identity| if runs { !identity.rights(file).execute } else { !identity.rights(file).read };
    let certain = process.at_start().all(lacks);
    // A user that the Pod does not show is presumed to be one that the author had in mind.
    let at_start = process.user != User::Unknown && process.at_start().any(lacks);
    let switches = match process.switch {
        Switch::ByImage(_) => true,
        // The annotation speaks for the whole Pod, and an owner-only file shows a container that reads as root.
        Switch::Declared(_) => !class.mode.is_owner_only(),
        Switch::Never | Switch::Possible => false,
    };
    let later = switches && !runs && process.after_switch().is_some_and(lacks);
    (certain || at_start || later).then_some(Lockout { at, class, runs, certain })
}
