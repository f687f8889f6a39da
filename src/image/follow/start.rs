//! Who a container starts as.

use super::process::Who;
use crate::engine::Launch;
use crate::engine::facts::image::Start;
use crate::image::contents::{Accounts, Config};

/// `None` if the image does not have the user that it names, or a mount replaces its list of users.
pub fn start(config: &Config, launch: &Launch<'_>, accounts: Accounts<'_>) -> Option<Start> {
    let (user, named_group) = named(config, launch);
    let user = accounts.user(&user)?;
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

/// A numeric user is known even where its groups are not.
pub fn who(config: &Config, launch: &Launch<'_>, accounts: Accounts<'_>) -> Option<Who> {
    let uid = accounts.uid(&named(config, launch).0)?;
    let certain = start(config, launch, accounts).filter(|start| start.other_group.is_none());
    Some(Who { uid, gid: certain.and_then(|start| start.group.try_into().ok()) })
}

fn named<'c>(config: &'c Config, launch: &Launch<'_>) -> (String, Option<&'c str>) {
    let (user, group) = config.user.split_once(':').map_or((&*config.user, None), |(user, group)| (user, Some(group)));
    match launch.user {
        Some(user) => (user.to_string(), None),
        None if user.is_empty() => ("0".into(), group),
        None => (user.into(), group),
    }
}
