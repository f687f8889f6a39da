//! The files that a container runs from a volume that the kubelet writes.

use strum::Display;

use crate::engine::model::api_token::TOKEN_FOLDER;
use crate::engine::model::{Class, Model};
use crate::engine::programs::{self, Words};
use crate::engine::view::{Container, Mounting};

/// It bounds the work on a script of any size.
const MOST_COMMANDS: usize = 64;

/// What runs the file, the most vital first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display)]
pub enum Runner {
    #[strum(to_string = "its command")]
    Command,
    #[strum(to_string = "a script of its command")]
    Shell,
    #[strum(to_string = "its {0}")]
    Handler(&'static str),
}

pub fn for_each<'p>(model: &Model<'p>, mut visit: impl FnMut(Mounting<'p>, Class, Runner)) {
    for (container_index, container) in model.pod.containers.indexed() {
        if !mounts_files(model, container) {
            continue;
        }
        let mut visit_path = |path: &str, runner| {
            let Some(found) = model.in_volume(container, path) else { return };
            let listing = model.listing(found.volume);
            if let [class] = *listing.classes_under(&found.inner)
                && (found.mount.path != path || !found.mount.is_whole())
            {
                let volume = &model.pod.volumes[found.volume];
                let at =
                    Mounting { container_index, container, mount: found.mount, volume_index: found.volume, volume };
                visit(at, class, runner);
            }
        };
        if let Some(path) = container.command_path() {
            visit_path(&path, Runner::Command);
        }
        // Without a command, the arguments go to the image's entry point, which may do anything with them.
        if !container.command.is_empty() {
            for_each_path(Words::of(&container.command, &container.args), |path| visit_path(path, Runner::Shell));
        }
        for (field, command) in container.handlers() {
            for_each_path(Words::of(command, &[]), |path| visit_path(path, Runner::Handler(field)));
        }
    }
}

fn mounts_files(model: &Model<'_>, container: &Container<'_>) -> bool {
    let mut own = container.mounts.iter().filter(|mount| mount.path != TOKEN_FOLDER);
    own.any(|mount| model.pod.volume_of(mount).is_some_and(|volume| volume.projection().is_some()))
}

/// The absolute paths that a command line needs to run.
fn for_each_path(line: Words<'_>, mut visit: impl FnMut(&str)) {
    let mut commands = 0;
    // After a test or a here-document, what looks like a command may never run.
    let mut is_in_doubt = false;
    programs::for_each_command(line, &mut |command| {
        commands += 1;
        if is_in_doubt || commands > MOST_COMMANDS {
            return;
        }
        if command.program.starts_with('/') && !command.program.contains(['$', '*']) && !command.may_fail {
            visit(&crate::engine::path::absolute(command.program));
        }
        let mut arguments = command.arguments.clone();
        is_in_doubt = matches!(command.program, "case") || arguments.any(|word| word == "-x" || word.starts_with("<<"));
    });
}
