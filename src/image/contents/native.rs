//! What is kept of a native program, and the names in its file that show what it can do.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::Effect;
use super::needles::{Needles, Search};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sign {
    DropsGroups,
    ChangesUser,
    StartsPrograms,
    Go,
    NamesSwitchTool,
    /// So short that a large file has it by chance.
    MayNameSu,
    /// A launcher with a compressed Python program behind it.
    Bundle,
}

/// In the names of imports. A linker stores a name that ends another only once, so these match the ends of names.
pub(super) static IMPORTS: LazyLock<Needles<Sign>> = LazyLock::new(|| {
    Needles::new(&[
        ("setgroups\0", Sign::DropsGroups),
        ("initgroups\0", Sign::DropsGroups),
        ("capng_change_id\0", Sign::DropsGroups),
        ("setuid\0", Sign::ChangesUser),
        ("seteuid\0", Sign::ChangesUser),
        ("setreuid\0", Sign::ChangesUser),
        ("setresuid\0", Sign::ChangesUser),
        ("execl\0", Sign::StartsPrograms),
        ("execle\0", Sign::StartsPrograms),
        ("execlp\0", Sign::StartsPrograms),
        ("execv\0", Sign::StartsPrograms),
        ("execve\0", Sign::StartsPrograms),
        ("execvp\0", Sign::StartsPrograms),
        ("execvpe\0", Sign::StartsPrograms),
        ("system\0", Sign::StartsPrograms),
        ("popen\0", Sign::StartsPrograms),
        ("posix_spawn\0", Sign::StartsPrograms),
        ("posix_spawnp\0", Sign::StartsPrograms),
    ])
});

/// Anywhere in a program. The abilities here are names in Go's function table, which survives stripping.
pub(super) static ANYWHERE: LazyLock<Needles<Sign>> = LazyLock::new(|| {
    Needles::new(&[
        ("runtime.goexit\0", Sign::Go),
        ("syscall.Setgroups\0", Sign::DropsGroups),
        ("unix.Setgroups\0", Sign::DropsGroups),
        ("syscall.Setuid\0", Sign::DropsGroups),
        ("syscall.AllThreadsSyscall", Sign::DropsGroups),
        ("syscall.forkExec\0", Sign::StartsPrograms),
        ("syscall.Exec\0", Sign::StartsPrograms),
        ("setpriv\0", Sign::NamesSwitchTool),
        ("setpriv -", Sign::NamesSwitchTool),
        ("--reuid", Sign::NamesSwitchTool),
        ("runuser", Sign::NamesSwitchTool),
        ("--userspec", Sign::NamesSwitchTool),
        ("/bin/su\0", Sign::NamesSwitchTool),
        ("/bin/su ", Sign::NamesSwitchTool),
        ("su -c ", Sign::NamesSwitchTool),
        ("su -s ", Sign::NamesSwitchTool),
        ("\0su ", Sign::MayNameSu),
        ("\0su\0", Sign::MayNameSu),
        ("_MEIPASS", Sign::Bundle),
    ])
});

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Abilities {
    pub effect: Effect,
    pub starts_programs: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Native {
    /// `None` where the file does not show them, as a static C program does not.
    pub abilities: Option<Abilities>,
    /// The libraries that a program links.
    pub needs: Vec<Box<str>>,
    /// The name by which programs link this library.
    pub library: Option<Box<str>>,
    /// The arguments of `configure`, where the program records them. They hold nginx's default user and file.
    pub built_with: Option<Box<str>>,
}

impl Abilities {
    pub(super) fn shown_by(search: &Search<Sign>) -> Self {
        let effect = if search.saw(Sign::DropsGroups) {
            Effect::DropsGroups
        } else if search.saw(Sign::ChangesUser) {
            Effect::ChangesUser
        } else {
            Effect::None
        };
        Self { effect, starts_programs: search.saw(Sign::StartsPrograms) }
    }

    pub fn add(&mut self, more: Self) {
        self.effect = self.effect.max(more.effect);
        self.starts_programs |= more.starts_programs;
    }
}

impl Native {
    pub(super) fn weight(&self) -> usize {
        let texts = self.needs.iter().chain(&self.library).chain(&self.built_with);
        size_of::<Self>() + texts.map(|text| size_of::<Box<str>>() + text.len()).sum::<usize>()
    }
}
