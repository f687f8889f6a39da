//! The files and folders that a container's programs have to write.

use std::borrow::Cow;

use super::call::Call;
use super::line::{CommandLine, is_plain_path};
use super::{DataFolder, LostAndFound, Operands, Place, table};
use crate::engine::model::Model;
use crate::engine::model::environment::{self, Variable};
use crate::engine::path;

/// Bounds the work on a script of any length.
const MOST_FILES: usize = 64;

/// A file that a command line changes.
pub struct Changed<'c> {
    /// The program's name, or `a redirection`.
    pub by: &'static str,
    pub path: Cow<'c, str>,
    /// Whether the container cannot do without the change.
    pub is_vital: bool,
}

/// Where one call keeps its data.
pub struct Data<'c> {
    pub folder: &'static DataFolder,
    pub path: Cow<'c, str>,
    /// Whether nothing that volwarden has not read could move it.
    pub is_sure: bool,
}

pub fn changed_files<'c>(line: &CommandLine<'c>, calls: &[Call<'c>]) -> Vec<Changed<'c>> {
    let mut changed = Vec::new();
    let mut note = |by, word: &'c str, is_vital| {
        if is_plain_path(word) && changed.len() < MOST_FILES {
            changed.push(Changed { by, path: path::absolute(word), is_vital });
        }
    };
    for call in calls.iter().filter(|call| !call.may_fail) {
        let Some(changes) = &call.program.changes else { continue };
        if !changes.with_flags.is_empty() && !call.has_any_flag(changes.with_flags) {
            continue;
        }
        let is_vital = call.is_proved && !table::is_file_tool(call.program);
        let note_operand = |word| note(call.program.name, word, is_vital);
        let mut operands = call.arguments.clone().take_while(|word| !word.contains(['<', '>']));
        match changes.operands {
            Operands::All => operands.for_each(note_operand),
            Operands::First => operands.find(|word| word.starts_with('/')).into_iter().for_each(note_operand),
            Operands::Last => operands.last().into_iter().for_each(note_operand),
        }
    }
    line.outputs.iter().for_each(|word| note("a redirection", word, false));
    changed
}

impl<'c> Call<'c> {
    fn has_any_flag(&self, flags: &[&str]) -> bool {
        self.arguments.clone().any(|word| flags.iter().any(|flag| word.starts_with(flag)))
    }

    /// The folders of the image that it must write. None are known once the Pod gives it another configuration.
    pub fn own_folders(&self) -> &'static [&'static str] {
        let main_file = self.program.configuration.as_ref().map(|configuration| configuration.file);
        let is_replaced = |file| self.container.mounts.iter().any(|mount| path::within(file, &mount.path).is_some());
        if self.is_reconfigured() || main_file.is_some_and(is_replaced) {
            return &[];
        }
        self.build().map_or(&[], |build| build.writes)
    }

    pub fn is_reconfigured(&self) -> bool {
        self.has_any_flag(self.program.reconfiguring_flags)
    }

    pub fn data(&self, model: &Model<'_>) -> Option<Data<'c>> {
        let folder = self.program.data.as_ref()?;
        let mut is_sure = true;
        let given = folder.places.iter().find_map(|place| match *place {
            Place::Flag(flag) => self.arguments.clone().values(flag).last(),
            Place::Variable(name) => match environment::variable(model, self.container, name) {
                Variable::Is(value) => Some(value),
                Variable::FromElsewhere => Some(""),
                Variable::Unset => self.image_variable(name),
                Variable::Unknown => {
                    is_sure = false;
                    None
                }
            },
            _ => None,
        });
        let path = given.or_else(|| self.build()?.data)?;
        path.starts_with('/').then(|| Data { folder, path: path::absolute(path), is_sure })
    }

    pub fn refuses_lost_and_found(&self) -> bool {
        match self.program.data.as_ref().map(|data| data.lost_and_found) {
            None | Some(LostAndFound::Harmless) => false,
            Some(LostAndFound::Refused) => true,
            Some(LostAndFound::RefusedBy { version, unless }) => {
                self.tag().starts_with(version) && !self.has_any_flag(&[unless])
            }
        }
    }
}
