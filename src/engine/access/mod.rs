//! One plan for a Pod's access: who reads and writes what, which modes, which fsGroup, and why not.
//!
//! Modes and the fsGroup depend on each other, so they are decided here together. The rules only report their parts.

pub mod advice;
pub mod group;
pub mod keys;
pub mod lockout;
pub mod modes;
pub mod new_disk;
pub mod obstacles;
pub mod scripts;
mod shares;
pub mod words;

use self::group::{Blocker, Disks, Offer};
use self::keys::Keys;
use self::lockout::{Lockout, Odds};
use self::obstacles::{Obstacles, Possible};
use self::shares::Shares;
use super::model::api_token::ApiVolume;
use super::model::{Model, Switch};
use super::pass::Permit;
use super::run::Run;
use super::view::{ContainerIndex, Indexed, VolumeIndex};
use super::{Mode, RuleId, annotations};

#[derive(Default)]
pub struct Plan<'p> {
    pub keys: Keys<'p>,
    /// The fsGroup that suits the readers in need, added or not. `None` where the Pod has one, or nobody is in need.
    pub offer: Option<Offer>,
    pub new_group: Option<NewGroup<'p>>,
    /// Those that remain.
    pub lockouts: Vec<Lockout<'p>>,
    /// Those that a sealed key does not close already.
    pub secrets: Vec<OpenSecret>,
}

/// The fsGroup to add.
pub struct NewGroup<'p> {
    pub group: i64,
    pub purpose: Purpose<'p>,
    pub assumption: Option<Assumption>,
}

pub enum Purpose<'p> {
    Cures(Lockout<'p>),
    Closes(VolumeIndex),
}

/// What must hold for a fix that is not proved.
#[derive(Clone, Copy)]
pub enum Assumption {
    /// That this does not happen.
    Harmless(Possible),
    /// That the container does not read the volume after a switch of user.
    NotReadLater { container: ContainerIndex, volume: VolumeIndex },
    /// That the token, which an assumed fix has taken and which the fsGroup would have closed, is not needed.
    TokenUnread,
}

/// A volume with secret files that any user can read.
pub struct OpenSecret {
    pub volume: VolumeIndex,
    /// The mode of those files.
    pub mode: Mode,
    /// With the Pod's fsGroup as it is written.
    pub before: Obstacles,
    /// With the plan's or, where none is added, with the one that would have been.
    pub after: Obstacles,
    pub closes: bool,
    pub assumption: Option<Assumption>,
}

impl<'p> Plan<'p> {
    pub fn new(model: &Model<'p>, run: &Run<'_>) -> Self {
        let mut plan = Self::default();
        if model.pod.on_windows {
            return plan;
        }
        let [modes, groups, keys] =
            [RuleId::SecretMode, RuleId::FsGroup, RuleId::KeyMode].map(|rule| run.pass.permit(rule));
        if keys.runs {
            plan.keys = Keys::find(model, keys);
        }
        if groups.runs {
            plan.lockouts = lockout::find(model, &plan.keys);
        }
        if modes.runs {
            plan.secrets = open_secrets(model, &plan.keys, modes);
        }
        if plan.secrets.is_empty() && plan.lockouts.is_empty() {
            return plan;
        }

        let shares = Shares::new(model.pod);
        // The fsGroup of a new disk is given to one Pod only, so nothing may rely on it.
        let is_passing = annotations::was_changed_by(model.pod, RuleId::VolumeWrite);
        let lasting_group = if is_passing { None } else { model.pod.fs_group() };
        plan.weigh(model, &shares, lasting_group);
        plan.secrets.iter_mut().for_each(|secret| secret.before = secret.after);
        if lasting_group.is_none() {
            plan.choose_group(model, &shares, modes, groups);
        }
        if let Some(new) = &mut plan.new_group
            && new.assumption.is_none()
            && run.has_assumed(RuleId::TokenAutomount)
            && would_have_lost_token(model, new.group)
        {
            new.assumption = Some(Assumption::TokenUnread);
        }
        plan.close_secrets(modes);
        plan
    }

    /// Whether the Pod, with this plan made, could also get an fsGroup for its new disks and lose nothing.
    pub fn has_room_for(&self, model: &Model<'_>, group: i64) -> bool {
        if model.pod.fs_group().is_some() || self.new_group.is_some() {
            return false;
        }
        let with_group = obstacles::find(model, &Shares::new(model.pod), Some(group));
        let stays_readable = |secret: &OpenSecret| with_group[secret.volume].allow_closing(secret.assumption.is_some());
        self.lockouts.iter().all(|lockout| lockout.odds == Odds::Low)
            && self.secrets.iter().filter(|secret| secret.closes).all(stays_readable)
            && group::blocker(model, &self.keys, group, Disks::AreNew).is_none()
    }

    fn weigh(&mut self, model: &Model<'_>, shares: &Shares<'_>, fs_group: Option<i64>) {
        if !self.secrets.is_empty() {
            let obstacles = obstacles::find(model, shares, fs_group);
            for secret in &mut self.secrets {
                secret.after = obstacles[secret.volume];
                secret.after.is_likely = self.keys.suggest_switch(model, secret.volume);
            }
        }
    }

    fn choose_group(&mut self, model: &Model<'p>, shares: &Shares<'_>, modes: Permit, groups: Permit) {
        let Some(in_need) = self.in_need(model, modes) else { return };
        let offer = Offer::new(model, &self.keys, &shares.readers(model.pod, |volume| in_need[volume]));
        self.offer = Some(offer);
        self.weigh(model, shares, Some(offer.group));
        if !groups.may_fix() || model.pod.fs_group().is_some() {
            return;
        }
        let risk = match offer.blocker {
            Some(Blocker::MayTakeAway { container, volume }) => Some(Assumption::NotReadLater { container, volume }),
            _ => None,
        };
        let cured = self.lockouts.iter().filter(|lockout| lockout.is_cured_by(model, offer.group));
        let closable = self.secrets.iter().filter(|secret| {
            modes.may_fix()
                && secret.before.await_group(modes.may_assume())
                && secret.after.allow_closing(modes.may_assume())
        });
        let cured = cured.max_by_key(|lockout| lockout.odds).copied();
        let (purpose, assumption) = if let Some(lockout) = cured
            && lockout.odds == Odds::Certain
            && offer.fears_only_sudo(model)
        {
            // The Pod fails as it is, which outweighs a use of sudo that nothing shows.
            (Purpose::Cures(lockout), None)
        } else if let Some(lockout) = cured
            && offer.can_be_taken(model, groups.may_assume())
        {
            (Purpose::Cures(lockout), risk)
        } else if let Some(secret) = closable.min_by_key(|secret| secret.after.possible.is_some())
            && offer.can_be_taken(model, groups.may_assume() || modes.may_assume())
        {
            // A secret that may be closed on an assumption brings its fsGroup on one too.
            (Purpose::Closes(secret.volume), secret.after.possible.map(Assumption::Harmless).or(risk))
        } else {
            return;
        };
        self.lockouts.retain(|lockout| !lockout.is_cured_by(model, offer.group));
        self.new_group = Some(NewGroup { group: offer.group, purpose, assumption });
    }

    /// The volumes whose readers the fsGroup is to suit: those that it would help now or, failing that, in advice.
    fn in_need(&self, model: &Model<'_>, modes: Permit) -> Option<Indexed<VolumeIndex, bool>> {
        let locked = self.lockouts.iter().map(|lockout| lockout.at.volume_index);
        let waiting = self.secrets.iter().filter(|secret| secret.before.await_group(modes.may_assume()));
        let mut volumes: Vec<VolumeIndex> = locked.chain(waiting.map(|secret| secret.volume)).collect();
        if volumes.is_empty() {
            let held = self.secrets.iter().filter(|secret| !secret.before.allow_closing(modes.may_assume()));
            volumes.extend(held.map(|secret| secret.volume));
        }
        if volumes.is_empty() {
            return None;
        }
        let mut in_need = model.pod.volumes.map(|_| false);
        volumes.into_iter().for_each(|volume| in_need[volume] = true);
        Some(in_need)
    }

    fn close_secrets(&mut self, modes: Permit) {
        for secret in &mut self.secrets {
            let obstacles = if self.new_group.is_some() { secret.after } else { secret.before };
            secret.closes = modes.may_fix() && obstacles.allow_closing(modes.may_assume());
            secret.assumption = obstacles.possible.map(Assumption::Harmless);
            // What is harmless only after an assumed fix is assumed too.
            if let Some(new) = &self.new_group
                && !secret.before.allow_closing(false)
            {
                secret.assumption = secret.assumption.or(new.assumption);
            }
        }
    }
}

fn open_secrets(model: &Model<'_>, keys: &Keys<'_>, modes: Permit) -> Vec<OpenSecret> {
    let mut secrets = Vec::new();
    for (index, volume, projection) in model.pod.projections() {
        let Some(class) = model.listing(index).classes.iter().find(|class| class.is_open_secret()) else { continue };
        // An unmounted volume has no files, until an ephemeral container mounts it.
        let has_files = volume.mounted || modes.is_thorough;
        // Overwriting a mode that the API would refuse would hide the API's error.
        if has_files && projection.modes_are_valid() && !keys.seals(index) {
            let (before, after) = Default::default();
            secrets.push(OpenSecret {
                volume: index,
                mode: class.mode,
                before,
                after,
                closes: false,
                assumption: None,
            });
        }
    }
    secrets
}

fn would_have_lost_token(model: &Model<'_>, fs_group: i64) -> bool {
    let api_volume = ApiVolume::find(model.pod).map(|api| api.volume);
    let mut holders = model.pod.mounts().filter(|at| Some(at.volume_index) == api_volume);
    holders.any(|at| match model.process(at.container_index).switch {
        Switch::Never | Switch::KeepsGroups => false,
        Switch::To { group, .. } => group != fs_group,
        Switch::Possible | Switch::Disputed(_) => true,
    })
}
