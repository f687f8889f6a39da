//! One plan for a Pod's access: who reads what, which modes, which fsGroup, and why not.

pub mod group;
pub mod lockout;
pub mod obstacles;
mod shares;

use self::group::{Blocker, Offer};
use self::lockout::Lockout;
use self::obstacles::Obstacles;
use super::RuleId;
use super::case::Denial;
use super::model::Model;
use super::pass::Pass;
use super::view::{ContainerIndex, VolumeIndex};

#[derive(Default)]
pub struct Plan<'p> {
    /// The fsGroup to add.
    pub new_group: Option<(Offer, Purpose)>,
    /// Those that remain.
    pub lockouts: Vec<Lockout<'p>>,
    /// The fsGroup that was weighed for the lockouts, and not added.
    pub unused_offer: Option<Result<Offer, Blocker>>,
    pub secrets: Vec<OpenSecret>,
    /// The fsGroup that the secrets which stay open are waiting for.
    pub awaited_offer: Option<Result<Offer, Blocker>>,
}

pub enum Purpose {
    LetsIn(ContainerIndex, VolumeIndex),
    Closes(VolumeIndex),
}

/// A volume with secret files that any user can read.
pub struct OpenSecret {
    pub volume: VolumeIndex,
    pub closes: bool,
    /// With the Pod's fsGroup as it is written.
    pub before: Obstacles,
    /// With the plan's.
    pub after: Obstacles,
}

impl<'p> Plan<'p> {
    pub fn new(model: &Model<'p>, pass: &Pass<'_>) -> Self {
        let mut plan = Self::default();
        if model.pod.on_windows {
            return plan;
        }
        let (modes, groups) = (pass.permit(RuleId::SecretMode), pass.permit(RuleId::FsGroup));
        let open = open_volumes(model, pass);
        let existing = model.pod.fs_group();
        let before = if open.is_empty() { Default::default() } else { obstacles::find(model, existing) };
        let mut with_group = None;
        plan.lockouts = lockout::find(model, existing);

        let awaits = |&volume: &VolumeIndex| modes.may_fix() && before[volume].await_group(pass.is_strict);
        let to_close: Vec<VolumeIndex> = open.iter().copied().filter(awaits).collect();
        if groups.runs && existing.is_none() && !(plan.lockouts.is_empty() && to_close.is_empty()) {
            let in_need = plan.lockouts.iter().map(|lockout| lockout.at.volume_index).chain(to_close.iter().copied());
            let offer = group::offer(model, pass.is_strict, in_need);
            if let Ok(offer) = offer {
                let after = obstacles::find(model, Some(offer.group));
                let cured =
                    plan.lockouts.iter().find(|lockout| groups.may_fix() && lockout.is_cured_by(model, offer.group));
                let may_add = groups.may_fix() || groups.denies(Denial::OnRequest);
                let closable = to_close.iter().find(|&&volume| may_add && after[volume].allow_closing(pass.is_strict));
                let purpose = match cured {
                    Some(Lockout { at, .. }) => Some(Purpose::LetsIn(at.container_index, at.volume_index)),
                    None => closable.copied().map(Purpose::Closes),
                };
                if let Some(purpose) = purpose {
                    plan.lockouts.retain(|lockout| !lockout.is_cured_by(model, offer.group));
                    plan.new_group = Some((offer, purpose));
                    with_group = Some(after);
                }
            }
            if plan.new_group.is_none() {
                plan.unused_offer = Some(offer);
            }
        }

        let after = with_group.as_ref().unwrap_or(&before);
        let mut waiting = open.iter().copied().filter(|&volume| after[volume].await_group(pass.is_strict)).peekable();
        if waiting.peek().is_some() {
            plan.awaited_offer = Some(group::offer(model, pass.is_strict, waiting));
        }
        for volume in open {
            let closes = modes.may_fix() && after[volume].allow_closing(pass.is_strict);
            plan.secrets.push(OpenSecret { volume, closes, before: before[volume], after: after[volume] });
        }
        plan
    }
}

fn open_volumes(model: &Model<'_>, pass: &Pass<'_>) -> Vec<VolumeIndex> {
    let open = model.pod.projections().filter(|&(index, volume, projection)| {
        // An unmounted volume has no files, until an ephemeral container mounts it.
        (volume.mounted || pass.is_strict)
            && model.listing(index).classes.iter().any(|class| class.is_open_secret())
            // Overwriting a mode that the API would refuse would hide the API's error.
            && projection.modes_are_valid()
    });
    open.map(|(index, ..)| index).collect()
}
