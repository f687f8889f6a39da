//! The table of programs. The comment on each row gives its source.

mod databases;
mod servers;
mod tools;

use super::Program;

pub fn all() -> impl Iterator<Item = &'static Program> {
    databases::ROWS.iter().chain(servers::ROWS).chain(tools::ROWS)
}

/// The program that is run under this file name.
pub fn by_command(file_name: &str) -> Option<&'static Program> {
    all().find(|program| program.commands.contains(&file_name))
}
