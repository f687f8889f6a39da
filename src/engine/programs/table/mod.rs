//! The table of programs. The comment on each row gives its source.

mod databases;
mod servers;
mod tools;

use std::sync::LazyLock;

use super::{KeyFile, Place, Program};
use crate::engine::path::file_name;

static ALL: LazyLock<Vec<&Program>> =
    LazyLock::new(|| databases::ROWS.iter().chain(servers::ROWS).chain(tools::ROWS).chain(tools::FILE_TOOLS).collect());

pub fn all() -> impl Iterator<Item = &'static Program> {
    ALL.iter().copied()
}

/// The program that is run under this file name.
pub fn by_command(file_name: &str) -> Option<&'static Program> {
    all().find(|program| program.commands.contains(&file_name))
}

/// The program that images of this name run.
pub fn by_image_name(name: &str) -> Option<&'static Program> {
    all().find(|program| program.builds.iter().any(|build| build.images.contains(&name)))
}

/// Each place where a program may find a key.
pub fn key_places() -> &'static [(&'static Program, &'static KeyFile, Place)] {
    static PLACES: LazyLock<Vec<(&Program, &KeyFile, Place)>> = LazyLock::new(|| {
        let files = all().flat_map(|program| program.keys.iter().map(move |file| (program, file)));
        files.flat_map(|(program, file)| file.places.iter().map(move |&place| (program, file, place))).collect()
    });
    &PLACES
}

pub fn is_file_tool(program: &Program) -> bool {
    tools::FILE_TOOLS.iter().any(|tool| tool.name == program.name)
}

/// The variables by which an image may move a program's data.
pub fn variables() -> impl Iterator<Item = &'static str> {
    all().filter_map(|program| program.data.as_ref()).flat_map(|data| data.places).filter_map(|place| match *place {
        Place::Variable(name) => Some(name),
        _ => None,
    })
}

/// The files that a ConfigMap's or Secret's value loads, as it names them, if the key is a known main file's name.
pub fn loaded_files<'t>(key: &str, text: &'t str) -> impl Iterator<Item = &'t str> {
    let mut known = all().filter_map(|program| program.configuration.as_ref());
    let directives = known.find(|configuration| file_name(configuration.file) == key).map(|found| found.loads);
    directives.into_iter().flat_map(move |directives| {
        let uncommented = text.lines().filter_map(|line| line.split('#').next());
        uncommented.flat_map(|line| line.split([';', '{', '}'])).filter_map(move |statement| {
            let (directive, file) = statement.trim().split_once(char::is_whitespace)?;
            // A pattern that matches nothing is no error.
            let is_needed = directives.contains(&directive) && !file.contains(['*', '$']);
            is_needed.then(|| file.trim().trim_matches(['"', '\'']))
        })
    })
}
