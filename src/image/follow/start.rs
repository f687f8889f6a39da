//! Who a container starts as.

use crate::engine::Launch;
use crate::engine::facts::image::Start;
use crate::image::contents::{Accounts, Config};

/// `None` if the image does not have the user that it names, or a mount replaces its list of users.
pub fn start(config: &Config, launch: &Launch<'_>, accounts: Accounts<'_>) -> Option<Start> {
    let (user, named_group) = match (launch.user, config.user.split_once(':')) {
        (Some(user), _) => (user.to_string(), None),
        (None, Some((user, group))) => (user.into(), Some(group)),
        (None, None) => (config.user.clone(), None),
    };
    let user = accounts.user(if user.is_empty() { "0" } else { &user })?;
    // The kubelet passes on only the user of `USER app:staff`, so containerd takes the group from /etc/passwd.
    let group = launch.group.unwrap_or(user.gid.into());
    let named_group = named_group.and_then(|name| accounts.gid(name)).map(i64::from);
    Some(Start {
        user: user.uid.into(),
        group,
        other_group: named_group.filter(|&named| named != group && launch.group.is_none()),
        further_groups: accounts.further_groups(user).into_iter().map(i64::from).collect(),
    })
}
