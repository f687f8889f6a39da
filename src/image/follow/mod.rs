//! Follows a container's command through its image, to learn who its processes become. Nothing is run.
//!
//! A wrong "stays" locks a Pod out of its files, and "unknown" costs a warning, so every link that is not understood
//! makes the answer unknown.

mod disk;
mod doubt;
mod launch;
mod listing;
mod pattern;
mod process;
mod programs;
mod shell;
mod start;
mod walk;

use self::disk::{Disk, Drift};
use self::doubt::Doubt;
use self::walk::{Ending, Place, Walk};
use super::contents::{Accounts, Files, Image};
use crate::engine::facts::image::Becomes;
use crate::engine::{Launch, Sight};

/// What the image shows of a container that is started in this way.
pub fn sight(image: &Image, launch: &Launch<'_>) -> Sight {
    let env = listing::data_variables(image, launch);
    let mut sight = Sight {
        start: start::start(&image.config, launch, Accounts::of(&files(image, launch))),
        becomes: Becomes::Unknown { why: Doubt::UnknownStart.to_string() },
        token: listing::token(image),
        runs_unseen_code: true,
        commands: Vec::new(),
        hidden: listing::hidden(image, launch),
        folders: listing::folders(image, launch, env.iter().map(|(_, path)| path.as_str())),
        env,
    };
    if let Some(walk) = walk(image, launch) {
        sight.becomes = becomes(&walk, launch).unwrap_or_else(|doubt| Becomes::Unknown { why: doubt.to_string() });
        sight.runs_unseen_code = walk.runs_unseen_code || launch.is_interactive;
        sight.commands = walk.commands;
    }
    sight
}

/// The links that were followed. They name the image's files, so they are not for an admission answer.
pub fn trace(image: &Image, launch: &Launch<'_>) -> Vec<String> {
    walk(image, launch).map(|walk| walk.trace).unwrap_or_default()
}

fn files<'a>(image: &'a Image, launch: &Launch<'_>) -> Files<'a> {
    Files::new(image, launch.mounts.iter().copied())
}

/// `None` if it is unknown who starts.
fn walk<'a>(image: &'a Image, launch: &Launch<'_>) -> Option<Walk<'a>> {
    let files = files(image, launch);
    let who = start::who(&image.config, launch, Accounts::of(&files))?;
    let commands = launch::commands(&image.config, launch, who);
    let mut walk = Walk::new(Disk::new(files), programs::added_tool(image), who);
    walk.run(&commands.main, &commands.process);

    // Probes and hooks run beside the command, at any time.
    walk.place = Place::Handler;
    walk.disk.let_drift(Drift::Listing);
    for handler in &commands.handlers {
        walk.run(handler, &commands.process);
    }
    Some(walk)
}

fn becomes(walk: &Walk<'_>, launch: &Launch<'_>) -> Result<Becomes, Doubt> {
    let is_root = walk.first.uid == 0;
    if launch.may_escalate
        && (!is_root || !walk.endings.is_empty())
        && let Some(tool) = programs::escalating_tool(walk.disk.files.image)
    {
        return Err(Doubt::MayEscalate(tool));
    }
    if !is_root {
        return Ok(Becomes::Stays { why: "as it does not start as root".into() });
    }
    if let Some(doubt) = walk.doubt {
        return Err(doubt);
    }
    if let Some(tool) = walk.added_tool
        && walk.may_use_tool
    {
        return Err(Doubt::HasTool(tool));
    }
    match walk.endings.first() {
        Some(first) => ends(first, walk),
        None if walk.may_use_tool && walk.has_unread_switching_script() => Err(Doubt::HasScript),
        None if walk.may_change_user => Ok(Becomes::Ends {
            user: None,
            group: walk.first.gid.ok_or(Doubt::UnknownStart)?.into(),
            keeps_groups: true,
            how: "as its program can give up root but not its groups".into(),
        }),
        None => Ok(Becomes::Stays { why: "as nothing that it runs can switch".into() }),
    }
}

fn ends(first: &Ending, walk: &Walk<'_>) -> Result<Becomes, Doubt> {
    let endings = &walk.endings;
    if endings.iter().any(|ending| ending.gid != first.gid) {
        return Err(Doubt::SeveralGroups);
    }
    let is_one_user = endings.iter().all(|ending| ending.uid == first.uid);
    Ok(Becomes::Ends {
        user: if is_one_user { first.uid.map(i64::from) } else { None },
        group: first.gid.into(),
        keeps_groups: endings.iter().all(|ending| ending.keeps_groups),
        how: first.how.clone(),
    })
}
