//! Which of the table's programs a container runs, and where it tells them to look.

use super::image::Image;
use super::script::Words;
use super::{Build, Program, table};
use crate::engine::Sight;
use crate::engine::model::Model;
use crate::engine::path::file_name;
use crate::engine::view::{Container, ContainerIndex};

/// Of a Pod, the rules that only warn look at the programs of so many. Each look may take in the whole Pod.
pub const MOST_CONTAINERS: usize = 64;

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

pub fn calls<'c, 'p: 'c>(model: &Model<'p>, index: ContainerIndex, sight: Option<&'c Sight>) -> Vec<Call<'c>> {
    let (container, line) = (&model.pod.containers[index], model.command_line(index));
    let mut calls = Vec::new();
    for (program, command) in &line.runs {
        let (arguments, may_fail) = (command.arguments.clone(), command.may_fail);
        calls.push(Call { program, arguments, is_proved: true, may_fail, container, sight });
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
    if let Some(program) = line.by_image_name
        && !calls.iter().any(|call| call.is_of(program))
    {
        let arguments = Words::of(&[], &container.args);
        calls.push(Call { program, arguments, is_proved: false, may_fail: false, container, sight });
    }
    calls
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
