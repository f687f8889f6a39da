//! Whether a process becomes another user, by the Pod, its annotation, the policy and the image together.

use super::capabilities::Capabilities;
use super::launch;
use crate::engine::facts::image::Becomes;
use crate::engine::policy::{ImageEntry, Policy};
use crate::engine::view::Container;

/// A switch, as `su` and `gosu` make it, drops the fsGroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Switch {
    Never,
    /// It may give up root, but keeps its groups and so the fsGroup.
    KeepsGroups,
    /// It may become anyone.
    Possible,
    /// It ends in this group.
    To {
        group: i64,
        user: Option<i64>,
        witness: Witness,
    },
    /// The image says one thing, and the annotation or the policy another.
    Disputed(Witness),
}

/// Who says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Witness {
    /// It speaks for whichever of the Pod's containers switch, so this one may not.
    Annotation,
    Policy,
    Image,
}

/// Envoy's entry point switches to this group, unless `ENVOY_UID` or `ENVOY_GID` says otherwise.
const ENVOY_GROUP: i64 = 101;
const ENVOY_IMAGE: &str = "envoyproxy/envoy";

/// All that is known of one container.
pub struct Evidence<'e> {
    pub container: &'e Container<'e>,
    pub policy: &'e Policy,
    pub may_be_root: bool,
    pub capabilities: Capabilities,
    /// From the annotation `volwarden/fs-group`.
    pub declared: Option<i64>,
    /// `None` where the image has not been read.
    pub shown: Option<&'e Becomes>,
}

impl Evidence<'_> {
    pub fn switch(&self) -> Switch {
        if self.may_be_root { self.of_root() } else { self.of_other_user() }
    }

    fn of_root(&self) -> Switch {
        let entry = self.policy.fs_group.image_entry(&self.container.image);
        let is_said_to_stay = matches!(self.shown, Some(Becomes::Stays { .. })) || entry == Some(ImageEntry::Never);
        if !self.capabilities.setgid {
            return if self.capabilities.setuid && !is_said_to_stay { Switch::KeepsGroups } else { Switch::Never };
        }
        match self.shown {
            Some(Becomes::Stays { .. }) => match entry {
                // An entry describes the image's own start, which the Pod's command or arguments may skip.
                Some(ImageEntry::Group(_)) if self.starts_as_image_does() => Switch::Disputed(Witness::Policy),
                Some(ImageEntry::Group(group)) => by_hand(group.into(), Witness::Policy),
                _ => Switch::Never,
            },
            Some(&Becomes::Ends { user, group, keeps_groups, .. }) => self.ending(user, group, keeps_groups, entry),
            Some(Becomes::Unknown { .. }) | None => match (self.declared, entry) {
                (Some(group), _) => by_hand(group, Witness::Annotation),
                (None, Some(ImageEntry::Group(group))) => by_hand(group.into(), Witness::Policy),
                (None, Some(ImageEntry::Never)) => Switch::Never,
                (None, None) if self.is_plain_envoy() => by_hand(ENVOY_GROUP, Witness::Policy),
                (None, None) => Switch::Possible,
            },
        }
    }

    /// Only a setuid program, such as sudo, can make it another user.
    fn of_other_user(&self) -> Switch {
        if !launch::may_escalate(self.container) {
            return Switch::Never;
        }
        let entry = self.policy.fs_group.image_entry(&self.container.image);
        match self.shown {
            Some(Becomes::Stays { .. }) => Switch::Never,
            Some(&Becomes::Ends { user, group, keeps_groups, .. }) => self.ending(user, group, keeps_groups, entry),
            _ if entry == Some(ImageEntry::Never) => Switch::Never,
            // A group in the policy says that the image switches when it starts as root, which here it does not.
            None if entry.is_some() || self.is_plain_envoy() => Switch::Never,
            _ => self.declared.map_or(Switch::Possible, |group| by_hand(group, Witness::Annotation)),
        }
    }

    /// What the image showed, unless someone says otherwise.
    fn ending(&self, user: Option<i64>, group: i64, keeps_groups: bool, entry: Option<ImageEntry>) -> Switch {
        if keeps_groups {
            return Switch::KeepsGroups;
        }
        match (self.declared, entry) {
            (Some(declared), _) if declared != group => Switch::Disputed(Witness::Annotation),
            (None, Some(ImageEntry::Never)) => Switch::Disputed(Witness::Policy),
            (None, Some(ImageEntry::Group(listed))) if i64::from(listed) != group => Switch::Disputed(Witness::Policy),
            _ => Switch::To { group, user, witness: Witness::Image },
        }
    }

    fn starts_as_image_does(&self) -> bool {
        self.container.command.is_empty() && self.container.args.is_empty()
    }

    fn is_plain_envoy(&self) -> bool {
        let container = self.container;
        let may_set = |variable: &str| {
            container.env.iter().any(|env| env.name == variable)
                || container.env_from.iter().any(|from| variable.starts_with(&*from.prefix))
        };
        container.image.contains(ENVOY_IMAGE)
            && crate::engine::policy::ImageName::new(&container.image).path() == ENVOY_IMAGE
            && !may_set("ENVOY_UID")
            && !may_set("ENVOY_GID")
    }
}

fn by_hand(group: i64, witness: Witness) -> Switch {
    Switch::To { group, user: None, witness }
}
