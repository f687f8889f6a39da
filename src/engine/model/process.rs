//! Who a container's process may be, as far as the Pod shows, and what each of those may do with a file.

use super::Stat;
use crate::engine::annotations;
use crate::engine::policy::{ENVOY_IMAGE, Policy};
use crate::engine::view::{Container, Pod, Security, Text};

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
    /// The capabilities that it has if it starts as root. Any other user loses them at `exec`.
    powers: Powers,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Powers {
    dac_override: bool,
    dac_read_search: bool,
    chown: bool,
    setuid: bool,
}

/// One of the users that a process may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity {
    /// `None` for a user other than root that the Pod does not name.
    uid: Option<i64>,
    groups: Groups,
    powers: Powers,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Groups {
    /// Those that the runtime gave it, which include any fsGroup.
    Given { root: bool },
    /// After a switch, only the new user's own.
    Switched(Option<i64>),
}

/// The reason that the kernel applies one set of bits, or none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Owner,
    Group,
    Other,
}

pub const READ: i64 = 0o4;
pub const EXECUTE: i64 = 0o1;

impl Process {
    /// The process of each of the Pod's containers.
    pub fn of_all(pod: &Pod<'_>, policy: &Policy) -> Vec<Self> {
        let declared_group = annotations::fs_group(pod).and_then(Result::ok);
        let all_in_root_group = pod.security.iter().any(|it| it.supplemental_groups.contains(&0));
        let process = |container| Self::of(container, pod, policy, declared_group, all_in_root_group);
        pod.containers.iter().map(process).collect()
    }

    fn of(
        container: &Container<'_>,
        pod: &Pod<'_>,
        policy: &Policy,
        declared_group: Option<i64>,
        all_in_root_group: bool,
    ) -> Self {
        let own = container.security_context.as_deref();
        let contexts = || own.into_iter().chain(&pod.security);
        let user = match contexts().find_map(|it| it.run_as_user) {
            Some(id) => User::Id(id),
            None if contexts().find_map(|it| it.run_as_non_root) == Some(true) => User::NonRoot,
            None => User::Unknown,
        };
        let group = contexts().find_map(|it| it.run_as_group);
        let in_root_group = group == Some(0) || all_in_root_group;
        let mut process = Self { user, group, switch: Switch::Never, in_root_group, powers: Powers::default() };
        if process.may_be_root() {
            let has = |name, by_default| has_capability(own, name, by_default);
            process.powers = Powers {
                dac_override: has("DAC_OVERRIDE", true),
                dac_read_search: has("DAC_READ_SEARCH", false),
                chown: has("CHOWN", true),
                setuid: has("SETUID", true),
            };
            if has("SETGID", true) {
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
        self.powers.chown
    }

    /// Everyone that it may start as.
    pub fn at_start(&self) -> impl Iterator<Item = Identity> + use<> {
        let root = self.may_be_root().then_some(self.as_root());
        let uid = match self.user {
            User::Id(0) => None,
            User::Id(id) => Some(Some(id)),
            User::NonRoot | User::Unknown => Some(None),
        };
        // Without `runAsGroup` the image decides, and a user that it does not list lands in root's group.
        let memberships = [(false, !self.in_root_group), (true, self.in_root_group || self.group.is_none())];
        let others = memberships.into_iter().filter(|&(_, possible)| possible).filter_map(move |(root, _)| {
            Some(Identity { uid: uid?, groups: Groups::Given { root }, powers: Powers::default() })
        });
        root.into_iter().chain(others)
    }

    /// Who it may become later.
    pub fn after_switch(&self) -> Option<Identity> {
        let groups = match self.switch {
            Switch::Possible => Groups::Switched(None),
            Switch::Declared(group) | Switch::ByImage(group) => Groups::Switched(Some(group)),
            // With SETUID alone, root can give up its user but keeps its groups.
            Switch::Never if self.powers.setuid => self.as_root().groups,
            Switch::Never => return None,
        };
        Some(Identity { uid: None, groups, powers: Powers::default() })
    }

    fn as_root(&self) -> Identity {
        let groups = Groups::Given { root: self.in_root_group || self.group.is_none() };
        Identity { uid: Some(0), groups, powers: self.powers }
    }
}

impl Identity {
    pub fn standing(self, file: Stat) -> Standing {
        let in_group = match self.groups {
            Groups::Given { root } => root || file.fs_group.is_some(),
            Groups::Switched(group) => group == Some(file.group()),
        };
        match (self.uid == Some(file.owner), in_group) {
            (true, _) => Standing::Owner,
            (false, true) => Standing::Group,
            (false, false) => Standing::Other,
        }
    }

    /// [`READ`] and [`EXECUTE`], as far as it has them.
    pub fn rights(self, file: Stat) -> i64 {
        let Powers { dac_override, dac_read_search, .. } = self.powers;
        let by_mode = match self.standing(file) {
            Standing::Owner => file.mode.0 >> 6,
            Standing::Group => file.mode.0 >> 3,
            Standing::Other => file.mode.0,
        };
        // Even root cannot run a file that nobody may.
        let executes = dac_override && file.mode.0 & 0o111 != 0;
        by_mode & (READ | EXECUTE) | if dac_override || dac_read_search { READ } else { 0 } | i64::from(executes)
    }

    /// Whether it can read a closed file that another container copied into a volume that they share.
    /// The copy belongs to whoever made it and, because the folder is setgid, to the fsGroup if there is one.
    pub fn reads_copies(self, shared_user: Option<i64>, fs_group: Option<i64>) -> bool {
        let copy = Stat { owner: shared_user.unwrap_or(0), fs_group, mode: super::Mode(0o640) };
        match self.standing(copy) {
            Standing::Owner => true,
            Standing::Group => fs_group.is_some(),
            Standing::Other => false,
        }
    }
}

/// The runtime's order: `ALL` is added, then dropped; then single capabilities are added, then dropped.
fn has_capability(security: Option<&Security<'_>>, name: &str, by_default: bool) -> bool {
    let Some(security) = security else { return by_default };
    if security.privileged == Some(true) {
        return true;
    }
    let Some(capabilities) = &security.capabilities else { return by_default };
    // Some runtimes ignore a name with the `CAP_` prefix, so it counts when it is added and not when it is dropped.
    let unprefixed = |given: &Text<'_>, name| given.strip_prefix("CAP_").unwrap_or(given).eq_ignore_ascii_case(name);
    let added = |name| capabilities.add.iter().any(|given| unprefixed(given, name));
    let dropped = |name| capabilities.drop.iter().any(|given| given.eq_ignore_ascii_case(name));
    !dropped(name) && (added(name) || !dropped("ALL") && (by_default || added("ALL")))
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
