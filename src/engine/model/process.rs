//! Who a container's process may be, as far as the Pod and its image show.

use super::capabilities::Capabilities;
use super::switch::Evidence;
use super::{Groups, Identity, Model, Switch, launch};
use crate::engine::facts::image::Start;
use crate::engine::view::{ContainerIndex, Pod};
use crate::engine::{Seen, Sight, annotations};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum User {
    Id(i64),
    /// The image's, which `runAsNonRoot` keeps from being root.
    NonRoot,
    /// The image's, which may be anyone.
    Unknown,
}

/// How far the reading of an image has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    /// The Pod says enough, or nobody reads the image.
    #[default]
    NotRead,
    /// It has been read, or that has failed.
    Done,
    Awaited,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Membership {
    Yes,
    No,
    Maybe,
}

#[derive(Clone, Copy, Debug)]
pub struct Process {
    /// Who it starts as.
    pub user: User,
    /// The primary group that it starts with.
    pub group: Option<i64>,
    pub switch: Switch,
    pub image: Progress,
    in_root_group: Membership,
    capabilities: Capabilities,
}

/// What the Pod says of all its containers.
pub struct PodWide {
    declared_group: Option<i64>,
    adds_root_group: bool,
    omits_image_groups: bool,
}

impl PodWide {
    pub fn of(pod: &Pod<'_>) -> Self {
        let security = pod.security.as_ref();
        Self {
            declared_group: annotations::fs_group(pod).and_then(Result::ok),
            adds_root_group: security.is_some_and(|security| security.supplemental_groups.contains(&0)),
            omits_image_groups: security.is_some_and(|security| security.supplemental_groups_policy == "Strict"),
        }
    }
}

impl Process {
    pub(super) fn of(model: &Model<'_>, index: ContainerIndex, pod_wide: &PodWide) -> Self {
        let (pod, container) = (model.pod, &model.pod.containers[index]);
        let given_user = pod.security_of(container, |security| security.run_as_user);
        let given_group = pod.security_of(container, |security| security.run_as_group);
        let pod_says_all =
            given_user.is_some_and(|user| user != 0) && given_group.is_some() && !launch::may_escalate(container);
        let (image, sight) = match if pod_says_all { &Seen::Unread } else { model.image(index) } {
            Seen::Unread => (Progress::NotRead, None),
            Seen::Reading => (Progress::Awaited, None),
            Seen::Unreadable(_) => (Progress::Done, None),
            Seen::Known(sight) => (Progress::Done, Some(&**sight)),
        };
        // The kubelet refuses to start such an image, so nothing that it shows will come to pass.
        let must_not_be_root = pod.security_of(container, |security| security.run_as_non_root) == Some(true);
        let is_refused = |sight: &&Sight| must_not_be_root && sight.start.as_ref().is_some_and(|start| start.user == 0);
        let sight = sight.filter(|sight| !is_refused(sight));
        let start = sight.and_then(|sight| sight.start.as_ref());

        let user = match given_user.or(start.map(|start| start.user)) {
            Some(id) => User::Id(id),
            None if must_not_be_root => User::NonRoot,
            None => User::Unknown,
        };
        let may_be_root = matches!(user, User::Id(0) | User::Unknown);
        let capabilities = Capabilities::of(container.security_context.as_deref());
        let evidence = Evidence {
            container,
            policy: model.context.policy,
            may_be_root,
            capabilities,
            declared: pod_wide.declared_group,
            shown: sight.map(|sight| &sight.becomes),
        };
        Self {
            user,
            group: given_group.or(start.map(|start| start.group)),
            switch: evidence.switch(),
            image,
            in_root_group: in_root_group(given_group, start, pod_wide),
            capabilities,
        }
    }

    pub fn may_be_root(&self) -> bool {
        matches!(self.user, User::Id(0) | User::Unknown)
    }

    pub fn may_chown(&self) -> bool {
        self.may_be_root() && self.capabilities.chown
    }

    /// Everyone that it may start as.
    pub fn at_start(&self) -> impl Iterator<Item = Identity> + Clone + use<> {
        let uid = if let User::Id(id) = self.user { Some(id) } else { None };
        let other = |has_root_group| Identity::unprivileged(uid, Groups::Given { has_root_group });
        let may_be_other = self.user != User::Id(0);
        let candidates = [
            self.may_be_root().then(|| self.as_root()),
            (may_be_other && self.in_root_group != Membership::Yes).then(|| other(false)),
            (may_be_other && self.in_root_group != Membership::No).then(|| other(true)),
        ];
        candidates.into_iter().flatten()
    }

    /// Who it may become later.
    pub fn after_switch(&self) -> Option<Identity> {
        let (uid, groups) = match self.switch {
            Switch::Never => return None,
            // Root's group is its primary one, which goes with a switch unless SETGID is missing.
            Switch::KeepsGroups if self.capabilities.setgid => (None, Groups::Given { has_root_group: false }),
            Switch::KeepsGroups => (None, self.as_root().groups),
            Switch::Possible | Switch::Disputed(_) => (None, Groups::Switched(None)),
            Switch::To { group, user, .. } => (user, Groups::Switched(Some(group))),
        };
        Some(Identity::unprivileged(uid, groups))
    }

    pub fn as_root(&self) -> Identity {
        Identity {
            uid: Some(0),
            groups: Groups::Given { has_root_group: self.in_root_group != Membership::No },
            overrides_modes: self.capabilities.dac_override,
            reads_anything: self.capabilities.dac_read_search,
        }
    }
}

fn in_root_group(given_group: Option<i64>, start: Option<&Start>, pod_wide: &PodWide) -> Membership {
    if pod_wide.adds_root_group || given_group == Some(0) {
        return Membership::Yes;
    }
    if given_group.is_some() {
        return Membership::No;
    }
    // The image decides, and a user that it does not list lands in root's group.
    let Some(start) = start else { return Membership::Maybe };
    let is_listed_in_it = start.further_groups.contains(&0) && !pod_wide.omits_image_groups;
    match (start.group, start.other_group) {
        (0, None) => Membership::Yes,
        (_, None) if is_listed_in_it => Membership::Yes,
        // Runtimes differ on which of the two it gets.
        (0, Some(_)) | (_, Some(0)) => Membership::Maybe,
        _ => Membership::No,
    }
}
