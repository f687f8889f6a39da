//! The containers that cannot read the files that they mount, or run a script from them.

use super::keys::Keys;
use super::scripts::{self, Runner};
use crate::engine::model::api_token::ApiVolume;
use crate::engine::model::{Class, Identity, Model, Switch, User, Witness};
use crate::engine::view::{Mounting, Projection};

#[derive(Clone, Copy)]
pub struct Lockout<'p> {
    pub at: Mounting<'p>,
    pub class: Class,
    pub need: Need,
    pub odds: Odds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Read,
    Run(Runner),
}

/// How likely the container is to fail, the least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Odds {
    /// Only if it reads an owner-only file after its switch. Start scripts often read those before.
    Low,
    /// For some of the users that it may be.
    Fair,
    Certain,
}

impl Lockout<'_> {
    pub fn is_cured_by(&self, model: &Model<'_>, fs_group: i64) -> bool {
        check(model, self.at, self.class, self.need, Some(fs_group)).is_none()
    }
}

/// One for each container, volume and need, with the Pod's fsGroup as it is written.
pub fn find<'p>(model: &Model<'p>, keys: &Keys<'_>) -> Vec<Lockout<'p>> {
    let fs_group = model.pod.fs_group();
    // Most Pods never read their token, so its loss after a switch is no sign of a fault.
    let api_volume = ApiVolume::find(model.pod).map(|api| api.volume);
    let mut found = Vec::new();
    for at in model.pod.mounts().filter(|at| Some(at.volume_index) != api_volume && !keys.is_hopeless(at)) {
        let classes = model.listing(at.volume_index).classes_in(at.mount);
        let restricted = classes.iter().filter(|&&class| !model.stat(class, fs_group).mode.all_read());
        let unread = restricted.filter_map(|&class| check(model, at, class, Need::Read, fs_group));
        if let Some(mut lockout) = unread.max_by_key(|lockout| lockout.odds) {
            if keys.wants_group(&at) {
                lockout.odds = Odds::Certain;
            }
            found.push(lockout);
        }
    }
    scripts::for_each(model, |at, class, runner| found.extend(check(model, at, class, Need::Run(runner), fs_group)));

    // The first of each is the likeliest.
    let key = |lockout: &Lockout<'_>| (lockout.at.volume_index, lockout.at.container_index, lockout.need != Need::Read);
    found.sort_by_key(|lockout| (key(lockout), std::cmp::Reverse(lockout.odds), lockout.need));
    found.dedup_by_key(|lockout| key(lockout));
    // A mode that the API would refuse says nothing about the files.
    let is_understood = |lockouts: &&[Lockout<'p>]| {
        let volume = lockouts[0].at.volume;
        volume.projection().is_some_and(Projection::modes_are_valid)
    };
    let by_volume = found.chunk_by(|a, b| a.at.volume_index == b.at.volume_index);
    by_volume.filter(is_understood).flatten().copied().collect()
}

fn check<'p>(
    model: &Model<'_>,
    at: Mounting<'p>,
    class: Class,
    need: Need,
    fs_group: Option<i64>,
) -> Option<Lockout<'p>> {
    let file = model.stat(class, fs_group);
    let lockout = |odds| Some(Lockout { at, class, need, odds: if at.volume.is_opaque() { Odds::Fair } else { odds } });
    if need != Need::Read && !file.mode.anyone_executes() {
        return lockout(Odds::Certain);
    }
    let process = model.process(at.container_index);
    let lacks = |identity: Identity| match need {
        Need::Read => !identity.rights(file).read,
        Need::Run(_) => !identity.rights(file).execute,
    };
    if process.at_start().all(lacks) {
        return lockout(Odds::Certain);
    }
    // A user that the Pod does not show is presumed to be one that the author had in mind.
    if process.user != User::Unknown && process.at_start().any(lacks) {
        return lockout(Odds::Fair);
    }
    let Switch::To { witness, .. } = process.switch else { return None };
    if need != Need::Read || !process.after_switch().is_some_and(lacks) {
        return None;
    }
    match witness {
        // It speaks for the whole Pod, and an owner-only file shows a container that reads as root.
        Witness::Annotation if class.mode.is_owner_only() || !process.may_be_root() => None,
        Witness::Image if class.mode.is_owner_only() => lockout(Odds::Low),
        _ => lockout(Odds::Fair),
    }
}
