//! What the images showed and what a fix assumes, in words.

use super::Assumption;
use super::obstacles::Possible;
use crate::engine::Seen;
use crate::engine::facts::image::Becomes;
use crate::engine::model::{Model, Progress, User};
use crate::engine::view::ContainerIndex;

/// What a container's image showed, or why it could not tell. `None` where nobody was asked to read it.
pub fn shown(model: &Model<'_>, container: ContainerIndex) -> Option<String> {
    let process = model.process(container);
    if process.image == Progress::NotRead {
        return None;
    }
    let sight = match model.image(container) {
        Seen::Unread => return None,
        Seen::Reading => return Some("has an image that is still being read".into()),
        Seen::Unreadable(why) => return Some(format!("has an image that could not be read: {why}")),
        Seen::Known(sight) => sight,
    };
    Some(match (&sight.becomes, process.user, process.group) {
        (Becomes::Ends { keeps_groups: true, how, .. }, ..) => format!("may leave root and keep its groups, {how}"),
        (Becomes::Ends { group, how, .. }, ..) => format!("ends in group {group}, {how}"),
        (Becomes::Unknown { why }, ..) => format!("may switch user, {why}"),
        (Becomes::Stays { why }, User::Id(0), _) => format!("stays root, {why}"),
        (Becomes::Stays { .. }, User::Id(user), Some(group)) => {
            format!("stays user {user} in group {group}, by its image")
        }
        (Becomes::Stays { why }, ..) => format!("keeps its user, {why}"),
    })
}

/// The same as the end of a message: `; container "db" ends in group 999, by gosu in its start script`.
pub fn evidence(model: &Model<'_>, container: Option<ContainerIndex>) -> String {
    let clause =
        |container| Some(format!("; container {:?} {}", model.container_name(container), shown(model, container)?));
    container.and_then(clause).unwrap_or_default()
}

impl Assumption {
    /// It continues "assumes that".
    pub fn describe(self, model: &Model<'_>) -> String {
        let name = |container| model.container_name(container);
        match self {
            Self::Harmless(Possible::MaySwitch(container) | Possible::MayEndElsewhere { container, .. }) => {
                format!("container {:?} does not switch user", name(container))
            }
            Self::Harmless(
                Possible::CopyMayLeave { container, .. } | Possible::CopyMayChangeHands { container, .. },
            ) => {
                format!("container {:?} copies the secret for no other user", name(container))
            }
            Self::NotReadLater { container, volume } => {
                format!("container {:?} does not read {} as another user", name(container), files(model, volume))
            }
            Self::TokenUnread => "nothing in the Pod reads the API token".into(),
        }
    }
}

/// A volume as its author knows it, who has never seen the name of the token's.
pub fn files(model: &Model<'_>, volume: crate::engine::view::VolumeIndex) -> String {
    if crate::engine::model::api_token::ApiVolume::find(model.pod).is_some_and(|api| api.volume == volume) {
        "its API token".into()
    } else {
        format!("volume {:?}", model.volume_name(volume))
    }
}
