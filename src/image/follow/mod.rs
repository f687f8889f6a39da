//! Follows a container's command through its image, to learn who its processes become.

mod listing;
mod start;

use super::contents::{Accounts, Files, Image};
use crate::engine::facts::image::Becomes;
use crate::engine::{Launch, Sight};

/// What the image shows of a container that is started in this way.
pub fn sight(image: &Image, launch: &Launch<'_>) -> Sight {
    let files = Files::new(image, launch.mounts.iter().copied());
    let start = start::start(&image.config, launch, Accounts::of(&files));
    let has_sudo = || image.search(|name, _| matches!(name, "sudo" | "doas")).any(|(_, entry)| entry.is_executable());
    let becomes = match &start {
        Some(start) if start.user != 0 && !(launch.may_escalate && has_sudo()) => {
            Becomes::Stays { why: "as it does not start as root".into() }
        }
        _ => Becomes::Unknown { why: "as its command was not followed".into() },
    };
    let env = listing::data_variables(image, launch);
    Sight {
        start,
        becomes,
        token: listing::token(image),
        runs_unseen_code: true,
        commands: Vec::new(),
        hidden: listing::hidden(image, launch),
        folders: listing::folders(image, launch, env.iter().map(|(_, path)| path.as_str())),
        env,
    }
}

/// The links that were followed. They name the image's files, so they are not for an admission answer.
pub fn trace(_image: &Image, _launch: &Launch<'_>) -> Vec<String> {
    Vec::new()
}
