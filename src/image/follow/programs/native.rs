//! Native programs that no table knows, judged by what they import.

use super::options::is_listed;
use super::switch_tools::Tool;
use super::{Role, is_supervisor, utilities};
use crate::engine::path::file_name;
use crate::image::contents::{Abilities, Content, Effect, Entry, Native};
use crate::image::follow::disk::{Drift, Located};
use crate::image::follow::doubt::Doubt;
use crate::image::follow::process::{Arg, Process};
use crate::image::follow::walk::{Place, Walk};

/// They offer the calls that drop groups, and most programs that link them never ask for those.
const SYSTEM_LIBRARIES: &str = "libc ld-linux-x86-64 ld-linux-aarch64 ld-musl-x86_64 ld-musl-aarch64 libpthread
    libsystemd libpam libcap libcap-ng libselinux libaudit libuv libmount libblkid";

/// Where a distribution keeps its own scripts.
const PACKAGED: &[&str] = &["/bin/", "/sbin/", "/lib/", "/etc/", "/usr/bin/", "/usr/sbin/", "/usr/lib", "/usr/share/"];

impl Walk<'_> {
    pub(super) fn native(&mut self, entry: &Entry<'_>, args: &[Arg], process: &Process) -> Result<(), Doubt> {
        self.let_drift(Drift::Contents, process);
        if process.who.uid != 0 {
            return Ok(());
        }
        let Some(Content::Native(native)) = entry.content else { return Err(Doubt::OpaqueProgram) };
        let abilities = self.abilities(native).ok_or(Doubt::OpaqueProgram)?;
        self.allow(abilities.effect, Doubt::ProgramDrops, process)?;
        if abilities.starts_programs { self.starts_programs(args, process) } else { Ok(()) }
    }

    /// A program's own, and those of the libraries that it links directly.
    fn abilities(&self, native: &Native) -> Option<Abilities> {
        let mut all = native.abilities?;
        let own =
            native.needs.iter().filter(|name| !is_listed(name.split('.').next().unwrap_or(name), SYSTEM_LIBRARIES));
        for library in own.filter_map(|name| self.libraries.get(&**name)) {
            all.add(*library);
        }
        Some(all)
    }

    pub(super) fn allow(&mut self, effect: Effect, doubt: Doubt, process: &Process) -> Result<(), Doubt> {
        self.may_change_user |= effect == Effect::ChangesUser && process.who.uid == 0;
        if effect == Effect::DropsGroups { Err(doubt) } else { Ok(()) }
    }

    /// For a program that can start others, perhaps those that its arguments name.
    pub(super) fn starts_programs(&mut self, args: &[Arg], process: &Process) -> Result<(), Doubt> {
        self.let_drift(Drift::Contents, process);
        if process.who.uid != 0 {
            return Ok(());
        }
        if self.place != Place::Handler || !self.has_used_tool {
            self.may_use_tool = true;
        }
        self.hands_over_nothing(args, process)
    }

    pub(super) fn hands_over_nothing(&mut self, args: &[Arg], process: &Process) -> Result<(), Doubt> {
        for word in args.iter().flat_map(|arg| words(arg.beginning())) {
            if !self.spend(1, process) || self.may_switch(word, process) {
                return Err(Doubt::HandsOver);
            }
        }
        Ok(())
    }

    /// Whether the image has a script of its own that calls a switch tool of the base system, and that the walk did
    /// not reach. Its entrypoint does not count, as no program starts that.
    pub fn has_unread_switching_script(&self) -> bool {
        let image = self.disk.files.image;
        let is_entrypoint = |path: &str| {
            image.config.entrypoint.iter().chain(&image.config.cmd).any(|word| file_name(word) == file_name(path))
        };
        let mut scripts = image.search(|_, content| match content {
            Some(Content::Text(text)) if text.starts_with("#!") => {
                let mut code = text.lines().filter(|line| !line.trim_start().starts_with('#')).flat_map(words);
                code.any(|word| matches!(file_name(word), "su" | "runuser" | "setpriv" | "chroot"))
            }
            _ => false,
        });
        scripts.any(|(path, _)| {
            let is_packaged = PACKAGED.iter().any(|folder| path.starts_with(folder)) || path.contains("/node_modules/");
            !is_packaged && !is_entrypoint(&path) && !self.scripts.contains(&path)
        })
    }

    /// Whether a word, if it were run as a command, could lead to another user.
    fn may_switch(&self, word: &str, process: &Process) -> bool {
        let name = file_name(word);
        match self.disk.command(word, process) {
            Located::File(_, entry) if entry.is_executable() && !utilities::is_utility(name) => match entry.content {
                _ if is_supervisor(name) || matches!(Role::of(name), Some(Role::Shell | Role::Tool(_))) => true,
                Some(Content::Native(native)) => {
                    self.abilities(native).is_none_or(|can| can.effect == Effect::DropsGroups)
                }
                Some(content) => content.shebang().is_some(),
                None => false,
            },
            _ => name.ends_with(".sh"),
        }
    }
}

/// Whether code in a language that is not read names a switch tool.
pub fn names_switch_tool(code: &str) -> bool {
    words(code).any(|word| file_name(word).parse::<Tool>().is_ok())
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_in_path = |letter: char| letter.is_alphanumeric() || "/._-+".contains(letter);
    text.split(move |letter| !is_in_path(letter)).filter(|word| !word.is_empty() && !word.starts_with('-'))
}
