//! What a container's own fields show of its programs. Several rules ask, and its script is read once for all.

use super::image::Image;
use super::script::{self, Command, Words};
use super::{Program, table};
use crate::engine::path::file_name;
use crate::engine::view::Container;

/// Bounds each list, for a script of any length.
const MOST: usize = 64;

/// Their values are command lines.
const COMMAND_VARIABLES: [&str; 2] = ["GIT_SSH_COMMAND", "RSYNC_RSH"];

#[derive(Clone, Default)]
pub struct CommandLine<'c> {
    /// Its runs of the table's programs.
    pub(super) runs: Vec<(&'static Program, Command<'c>)>,
    /// The program that the image runs by default, where the Pod leaves it that choice.
    pub(super) by_image_name: Option<&'static Program>,
    /// The files to which it redirects the output of a command that must not fail.
    pub(super) outputs: Vec<&'c str>,
}

impl<'c> CommandLine<'c> {
    pub fn of(container: &'c Container<'c>) -> Self {
        let mut line = Self { by_image_name: by_image_name(container), ..Self::default() };
        let words = Words::of(&container.command, &container.args);
        let may_redirect = words.clone().any(|word| word.contains('>'));
        script::for_each_command(words, &mut |command| {
            if may_redirect && !command.may_fail {
                let files = command.clone().outputs().filter(|word| is_plain_path(word));
                line.outputs.extend(files.take(MOST - line.outputs.len()));
            }
            line.note(command);
        });
        for env in container.env.iter().filter(|env| COMMAND_VARIABLES.contains(&&*env.name)) {
            script::commands_of(&env.value).for_each(|command| line.note(command));
        }
        line
    }

    fn note(&mut self, command: Command<'c>) {
        if let Some(program) = table::by_command(command.file_name())
            && self.runs.len() < MOST
        {
            self.runs.push((program, command));
        }
    }
}

/// Whether a word names the same file wherever the script runs.
pub(super) fn is_plain_path(word: &str) -> bool {
    word.starts_with('/') && !word.contains('$')
}

fn by_image_name(container: &Container<'_>) -> Option<&'static Program> {
    let keeps_entrypoint = container.command.iter().all(|word| file_name(word) == "docker-entrypoint.sh");
    let keeps_program = container.args.first().is_none_or(|word| word.starts_with('-') || word.ends_with(".conf"));
    if !keeps_entrypoint || !keeps_program {
        return None;
    }
    table::by_image_name(Image::of(&container.image)?.name)
}
