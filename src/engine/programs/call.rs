//! Which of the table's programs a container runs, and where it tells them to look.

use super::image::Image;
use super::script::{self, Command, Words};
use super::{Build, Program, table};
use crate::engine::Sight;
use crate::engine::path::file_name;
use crate::engine::view::Container;

/// Bounds the work on a script of any length.
const MOST_CALLS: usize = 64;

/// Of a Pod, the rules that only warn look at the programs of so many. Each look may take in the whole Pod.
pub const MOST_CONTAINERS: usize = 64;

/// Their values are command lines.
const COMMAND_VARIABLES: [&str; 2] = ["GIT_SSH_COMMAND", "RSYNC_RSH"];

/// One run of a program of the table.
#[derive(Clone)]
pub struct Call<'c> {
    pub program: &'static Program,
    pub arguments: Words<'c>,
    /// Whether more than the image's name shows it.
    pub is_proved: bool,
    /// Whether its script goes on in another way if it fails.
    pub may_fail: bool,
    pub(super) container: &'c Container<'c>,
    sight: Option<&'c Sight>,
}

pub fn calls<'c>(container: &'c Container<'c>, sight: Option<&'c Sight>) -> Vec<Call<'c>> {
    let mut calls = Vec::new();
    let mut note = |command: Command<'c>| {
        if let Some(program) = table::by_command(command.file_name())
            && calls.len() < MOST_CALLS
        {
            let Command { arguments, may_fail, .. } = command;
            calls.push(Call { program, arguments, is_proved: true, may_fail, container, sight });
        }
    };
    script::for_each_command(Words::of(&container.command, &container.args), &mut note);
    for env in container.env.iter().filter(|env| COMMAND_VARIABLES.contains(&&*env.name)) {
        script::commands_of(&env.value).for_each(&mut note);
    }
    for command in sight.iter().flat_map(|sight| &sight.commands) {
        let mut arguments = Words::Image(command.iter());
        // An image's script may test the ground before it changes a file, so its file tools do not count.
        if let Some(program) = arguments.next().and_then(|path| table::by_command(file_name(path)))
            && !table::is_file_tool(program)
            && !calls.iter().any(|call| call.is_of(program))
        {
            calls.push(Call { program, arguments, is_proved: true, may_fail: false, container, sight });
        }
    }
    if let Some(program) = by_image_name(container)
        && !calls.iter().any(|call| call.is_of(program))
    {
        let arguments = Words::of(&[], &container.args);
        calls.push(Call { program, arguments, is_proved: false, may_fail: false, container, sight });
    }
    calls
}

/// The program that the image runs by default, where the Pod leaves it that choice.
fn by_image_name(container: &Container<'_>) -> Option<&'static Program> {
    let keeps_entrypoint = container.command.iter().all(|word| file_name(word) == "docker-entrypoint.sh");
    let keeps_program = container.args.first().is_none_or(|word| word.starts_with('-') || word.ends_with(".conf"));
    if !keeps_entrypoint || !keeps_program {
        return None;
    }
    let image = Image::of(&container.image)?;
    table::all().find(|program| program.builds.iter().any(|build| build.images.contains(&image.name)))
}

impl<'c> Call<'c> {
    pub fn is_of(&self, program: &Program) -> bool {
        self.program.name == program.name
    }

    /// Where the container's image keeps the program's files, if the table knows.
    pub fn build(&self) -> Option<&'static Build> {
        let folders = self.sight.iter().flat_map(|sight| &sight.folders);
        let is_marked = |build: &&Build| folders.clone().any(|folder| build.marker == Some(&folder.path));
        let image = Image::of(&self.container.image);
        let is_named = |build: &&Build| image.as_ref().is_some_and(|image| image.is_of(build));
        self.program.builds.iter().find(is_marked).or_else(|| self.program.builds.iter().find(is_named))
    }

    pub fn tag(&self) -> &'c str {
        Image::of(&self.container.image).map_or("", |image| image.tag)
    }

    /// What the image itself sets a variable to, where it has been read.
    pub(super) fn image_variable(&self, name: &str) -> Option<&'c str> {
        self.sight?.env.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }
}

/// The value that the Pod gives a variable. Empty where it comes from elsewhere.
pub fn variable<'c>(container: &'c Container<'c>, name: &str) -> Option<&'c str> {
    container.env.iter().rfind(|env| env.name == name).map(|env| &*env.value)
}
