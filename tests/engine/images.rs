//! What a few imaginary images show.

use std::sync::Arc;

use volwarden::engine::facts::image::{Becomes, Start, TokenSign};
use volwarden::engine::{Launch, Seen, Sight};

/// The user and group that each starts as, and the group that it switches to if that is root.
pub fn truth(image: &str) -> Option<(i64, i64, Option<i64>)> {
    match image {
        "root" | "supervisor" | "api-client" | "packed" => Some((0, 0, None)),
        "user" => Some((500, 600, None)),
        "root-group" => Some((500, 0, None)),
        "db" => Some((0, 0, Some(999))),
        "cache" => Some((0, 0, Some(1000))),
        _ => None,
    }
}

pub fn seen(launch: &Launch<'_>) -> Seen {
    let Some((user, group, ends_in)) = truth(launch.image) else {
        return match launch.image {
            "slow" => Seen::Reading,
            "private" => Seen::Unreadable("the registry refused the login".into()),
            _ => Seen::Unread,
        };
    };
    // A user that the image does not list lands in root's group.
    let own_group = if launch.user.is_none_or(|given| given == user) { group } else { 0 };
    let start =
        Start { user: launch.user.unwrap_or(user), group: launch.group.unwrap_or(own_group), ..Start::default() };
    let becomes = match (launch.image, ends_in) {
        ("supervisor", _) => Becomes::Unknown { why: "as it runs a supervisor".into() },
        (_, Some(group)) if start.user == 0 => {
            Becomes::Ends { user: Some(group), group, keeps_groups: false, how: "by gosu in its start script".into() }
        }
        _ => Becomes::Stays { why: "as its program has no way to switch".into() },
    };
    let token = match launch.image {
        "api-client" => TokenSign::Named,
        "packed" => TokenSign::Unknown,
        _ => TokenSign::Absent,
    };
    let runs_unseen_code = launch.command.contains(&"curl");
    Seen::Known(Arc::new(Sight { start: Some(start), becomes, token, runs_unseen_code, ..Sight::default() }))
}
