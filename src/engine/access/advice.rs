//! The steps by which an author lets a reader at closed files. Advice is a fix made by hand, so each step must leave a
//! working Pod: where the reader is unknown, there is a step for each thing that it may be.

use super::group::{Blocker, Offer};
use super::words;
use crate::engine::model::{Model, Switch, User};
use crate::engine::view::ContainerIndex;
use crate::engine::{Mode, Seen};

/// Works for any user who never switches, and unlike an fsGroup changes no file.
const ROOTS_GROUP: &str = "supplementalGroups: [0]";
const ON_MISMATCH: &str = "fsGroupChangePolicy: OnRootMismatch";

pub struct Advice<'a, 'p> {
    pub model: &'a Model<'p>,
    pub reader: ContainerIndex,
    /// A mode that lets the group in.
    pub mode: Mode,
    /// `None` where the Pod has an fsGroup.
    pub offer: Option<Offer>,
}

impl Advice<'_, '_> {
    /// For a reader of whom it is known whether it switches user, and to which group.
    pub fn for_known_reader(&self) -> String {
        let mode = self.mode;
        let ends_in = match self.model.process(self.reader).switch {
            Switch::To { group, .. } => Some(group),
            _ => None,
        };
        let Some(Offer { group, blocker, .. }) = self.offer else {
            return match (ends_in, self.model.pod.fs_group()) {
                (Some(group), Some(given)) if group != given => self.change_group(&group.to_string()),
                _ => format!("set mode {mode}"),
            };
        };
        let group = ends_in.unwrap_or(group);
        let with_group = format!("set mode {mode} and fsGroup: {group}");
        let Some(blocker) = blocker else { return with_group };
        let without_group = match ends_in {
            Some(_) => self.copy(),
            None => format!("set mode {mode} and {ROOTS_GROUP}"),
        };
        let harm = self.harm(blocker, group);
        match blocker {
            Blocker::Disk(_) => {
                format!(
                    "{harm}: {without_group}; or, if its data may become group-writable, {with_group} with {ON_MISMATCH}"
                )
            }
            Blocker::MayTakeAway { .. } => {
                format!("{harm}: if it does not, {with_group}; otherwise {without_group}")
            }
            Blocker::OpenShift => format!("{harm}: run it under an SCC that sets one, and set mode {mode}"),
            _ => format!("{harm}: {without_group}"),
        }
    }

    /// For a reader that may switch to an unknown user. `may_all_be_root` speaks of all readers of the files.
    pub fn for_unknown_reader(&self, may_all_be_root: bool) -> String {
        let (mode, process) = (self.mode, self.model.process(self.reader));
        let final_group = "the group that it ends in";
        let Some(Offer { group, blocker, .. }) = self.offer else {
            return format!("if it never switches, set mode {mode}; if it does, {}", self.change_group(final_group));
        };
        let mut steps = Vec::new();
        if may_all_be_root {
            steps.push(format!("if it stays root, set mode {}", mode.narrowed(Mode(0o400))));
        }
        let stays_other = match process.user {
            User::Id(0) if may_all_be_root => None,
            User::Unknown if may_all_be_root => Some("if it stays another user"),
            _ => Some("if it never switches"),
        };
        let with_group = format!("set mode {mode} and fsGroup to {final_group}");
        match blocker {
            None | Some(Blocker::MayTakeAway { .. }) if may_all_be_root => {
                steps.push(format!("otherwise {with_group}"))
            }
            None | Some(Blocker::MayTakeAway { .. }) if process.may_be_root() => steps.push(with_group),
            None | Some(Blocker::MayTakeAway { .. }) => {
                steps.push(format!("if it never switches, set mode {mode} and fsGroup: {group}; if it does, the fsGroup is {final_group}"));
            }
            Some(Blocker::OpenShift) => {
                steps.push(format!("otherwise run it under an SCC that sets an fsGroup, and set mode {mode}"))
            }
            Some(blocker) => {
                steps.extend(stays_other.map(|answer| format!("{answer}, set mode {mode} and {ROOTS_GROUP}")));
                steps.push(match blocker {
                    Blocker::Disk(disk) => format!(
                        "if it switches, {with_group}, with {ON_MISMATCH} (that makes disk {:?} group-writable)",
                        self.model.volume_name(disk)
                    ),
                    _ => format!("if it switches, {}", self.copy()),
                });
            }
        }
        steps.join("; ")
    }

    /// How volwarden could be told what the reader does, and so make the fix itself.
    pub fn to_let_volwarden_tell(&self) -> &'static str {
        match (self.model.process(self.reader).may_be_root(), self.model.image(self.reader)) {
            (true, Seen::Unread) => "Or have volwarden read the image, or list it in the policy's fsGroup.images",
            (true, _) => "Or list the image in the policy's fsGroup.images",
            (false, _) => {
                "Or let volwarden do it: set allowPrivilegeEscalation: false, or list the image in fsGroup.images as never"
            }
        }
    }

    fn change_group(&self, group: &str) -> String {
        let has_disk = self.model.pod.volumes.iter().any(super::group::is_rewritten);
        let warning = if has_disk { ", which changes the group of every file on the Pod's disks" } else { "" };
        format!("set mode {} and change fsGroup to {group}{warning}", self.mode)
    }

    fn copy(&self) -> String {
        "set mode 0400, and have a root init container copy the files to an emptyDir for that user".into()
    }

    fn harm(&self, blocker: Blocker, group: i64) -> String {
        let model = self.model;
        match blocker {
            Blocker::OpenShift => "it needs an fsGroup, which OpenShift assigns".into(),
            Blocker::Disk(disk) => format!("an fsGroup would change every file on disk {:?}", model.volume_name(disk)),
            Blocker::Opaque(volume) => {
                format!("an fsGroup might undo a field of volume {:?} or of its mount", model.volume_name(volume))
            }
            Blocker::OwnerOnly { container, volume } => format!(
                "an fsGroup would open the owner-only files of volume {:?} in container {:?}",
                model.volume_name(volume),
                model.container_name(container)
            ),
            Blocker::OutOfRange => {
                format!(
                    "fsGroup {group} is outside the policy's ranges ({})",
                    model.context.policy.fs_group.describe_ranges()
                )
            }
            Blocker::Unmapped => format!("hostUsers: false does not map fsGroup {group}"),
            Blocker::TakesAway { container, volume } => {
                format!(
                    "an fsGroup would keep container {:?} from {}",
                    model.container_name(container),
                    words::files(model, volume)
                )
            }
            Blocker::MayTakeAway { container, volume } => format!(
                "an fsGroup would keep container {:?} from {} if it reads that as another user",
                model.container_name(container),
                words::files(model, volume)
            ),
        }
    }
}
