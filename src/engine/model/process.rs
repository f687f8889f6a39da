//! Who a container's process may be, as far as the Pod shows.

use super::capabilities::Capabilities;
use super::{Groups, Identity};
use crate::engine::annotations;
use crate::engine::policy::{ENVOY_IMAGE, Policy};
use crate::engine::view::{Container, Pod};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum User {
    Id(i64),
    /// The image's, which `runAsNonRoot` keeps from being root.
    NonRoot,
    /// The image's, which may be anyone.
    Unknown,
}

/// Whether the process may become another user, as `su` and `gosu` do. That drops the fsGroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Switch {
    Never,
    Possible,
    /// The Pod's annotation names the group of whichever container switches.
    Declared(i64),
    /// The policy knows that this image switches, and to which group.
    ByImage(i64),
}

#[derive(Clone, Copy, Debug)]
pub struct Process {
    pub user: User,
    pub group: Option<i64>,
    pub switch: Switch,
    /// Whether the Pod puts it in root's group.
    in_root_group: bool,
    capabilities: Capabilities,
}

impl Process {
    pub fn of(container: &Container<'_>, pod: &Pod<'_>, policy: &Policy) -> Self {
        let declared_group = annotations::fs_group(pod).and_then(Result::ok);
        let all_in_root_group = pod.security.iter().any(|security| security.supplemental_groups.contains(&0));
        let own = container.security_context.as_deref();
        let contexts = || own.into_iter().chain(&pod.security);
        let user = match contexts().find_map(|security| security.run_as_user) {
            Some(id) => User::Id(id),
            None if contexts().find_map(|security| security.run_as_non_root) == Some(true) => User::NonRoot,
            None => User::Unknown,
        };
        let group = contexts().find_map(|security| security.run_as_group);
        let in_root_group = group == Some(0) || all_in_root_group;
        let mut process =
            Self { user, group, switch: Switch::Never, in_root_group, capabilities: Capabilities::default() };
        if process.may_be_root() {
            process.capabilities = Capabilities::of(own);
            if process.capabilities.setgid {
                let by_image = || image_group(container, policy).map(Switch::ByImage);
                process.switch = declared_group.map(Switch::Declared).or_else(by_image).unwrap_or(Switch::Possible);
            }
        }
        process
    }

    pub fn may_be_root(&self) -> bool {
        matches!(self.user, User::Id(0) | User::Unknown)
    }

    pub fn may_chown(&self) -> bool {
        self.capabilities.chown
    }

    /// Everyone that it may start as.
    pub fn at_start(&self) -> impl Iterator<Item = Identity> + use<> {
        let uid = if let User::Id(id) = self.user { Some(id) } else { None };
        let other = |has_root_group| Identity::unprivileged(uid, Groups::Given { has_root_group });
        let may_be_other = self.user != User::Id(0);
        // Without `runAsGroup` the image decides, and a user that it does not list lands in root's group.
        let may_have_root_group = self.in_root_group || self.group.is_none();
        let candidates = [
            self.may_be_root().then(|| self.as_root()),
            (may_be_other && !self.in_root_group).then(|| other(false)),
            (may_be_other && may_have_root_group).then(|| other(true)),
        ];
        candidates.into_iter().flatten()
    }

    /// Who it may become later.
    pub fn after_switch(&self) -> Option<Identity> {
        let groups = match self.switch {
            Switch::Possible => Groups::Switched(None),
            Switch::Declared(group) | Switch::ByImage(group) => Groups::Switched(Some(group)),
            // With SETUID alone, root can give up its user but keeps its groups.
            Switch::Never if self.capabilities.setuid => self.as_root().groups,
            Switch::Never => return None,
        };
        Some(Identity::unprivileged(None, groups))
    }

    fn as_root(&self) -> Identity {
        Identity {
            uid: Some(0),
            groups: Groups::Given { has_root_group: self.in_root_group || self.group.is_none() },
            overrides_modes: self.capabilities.dac_override,
            reads_anything: self.capabilities.dac_read_search,
        }
    }
}

fn image_group(container: &Container<'_>, policy: &Policy) -> Option<i64> {
    let (repository, group) = policy.fs_group.image_entry(&container.image)?;
    let may_set = |variable: &str| {
        container.env.iter().any(|env| env.name == variable)
            || container.env_from.iter().any(|from| variable.starts_with(&*from.prefix))
    };
    let overridden = repository.ends_with(ENVOY_IMAGE) && (may_set("ENVOY_UID") || may_set("ENVOY_GID"));
    (!overridden).then_some(group)
}
