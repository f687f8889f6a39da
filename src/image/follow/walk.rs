//! What following a command has found so far, and what it may still spend.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::disk::{self, Change, Disk, Drift};
use super::doubt::Doubt;
use super::process::{Arg, Process, Who};
use crate::engine::path;
use crate::image::contents::{Abilities, Accounts, Effect, Language};

const MOST_STEPS: usize = 200_000;
/// Steps end a long walk first, unless the image was made to have every step slow.
const MOST_TIME: Duration = Duration::from_secs(3);
/// Of statements, functions and programs within each other. It bounds the stack.
const MOST_DEPTH: usize = 120;
const MOST_TRACED: usize = 100;
const MOST_COMMANDS: usize = 32;
const MOST_WORDS: usize = 128;

/// A switch from root to another user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ending {
    pub uid: Option<u32>,
    pub gid: u32,
    pub keeps_groups: bool,
    pub how: String,
}

/// Where the command that is being followed was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Place {
    #[strum(to_string = "its command")]
    Command,
    #[strum(to_string = "its start script")]
    Script,
    #[strum(to_string = "a probe or hook")]
    Handler,
}

pub struct Walk<'a> {
    pub disk: Disk<'a>,
    pub accounts: Accounts<'a>,
    pub place: Place,
    /// A switch tool that the image has, and that no base system does.
    pub added_tool: Option<&'static str>,
    /// What the image's libraries can do, by the names under which programs link them.
    pub libraries: BTreeMap<&'a str, Abilities>,
    /// What each language's code can do, once it has been asked.
    pub sources: Vec<(Language, Effect)>,
    pub endings: Vec<Ending>,
    /// The first reason not to know what root does.
    pub doubt: Option<Doubt>,
    /// Whether root has run a program that could start `added_tool`, with no later call of a tool to explain it.
    pub may_use_tool: bool,
    pub has_used_tool: bool,
    /// Whether root has run a program that can give up root, though not its groups.
    pub may_change_user: bool,
    /// Where root has copied mounted files, which keep their mode, and has not given them away.
    pub copies: Vec<Arg>,
    pub runs_unseen_code: bool,
    pub commands: Vec<Vec<Option<String>>>,
    pub scripts: BTreeSet<String>,
    pub trace: Vec<String>,
    pub first: Who,
    /// What follows a switch is read only to learn its programs, so it cannot spend root's steps.
    root_steps: usize,
    other_steps: usize,
    depth: usize,
    started: Instant,
}

impl<'a> Walk<'a> {
    pub fn new(disk: Disk<'a>, added_tool: Option<&'static str>, first: Who) -> Self {
        Self {
            accounts: Accounts::of(&disk.files),
            libraries: disk.files.image.libraries(),
            sources: Vec::new(),
            disk,
            place: Place::Command,
            added_tool,
            endings: Vec::new(),
            doubt: None,
            may_use_tool: false,
            has_used_tool: false,
            may_change_user: false,
            copies: Vec::new(),
            runs_unseen_code: false,
            commands: Vec::new(),
            scripts: BTreeSet::new(),
            trace: Vec::new(),
            first,
            root_steps: MOST_STEPS,
            other_steps: MOST_STEPS,
            depth: 0,
            started: Instant::now(),
        }
    }

    /// Another user cannot switch, so only root's doubts decide.
    pub fn doubt(&mut self, doubt: Doubt, process: &Process) {
        self.runs_unseen_code |= doubt.loses_track();
        if process.who.uid == 0 {
            self.note(|| format!("unknown, {doubt}"));
            self.doubt.get_or_insert(doubt);
            self.disk.let_drift(Drift::Contents);
        }
    }

    /// Whether the steps were still there.
    pub fn spend(&mut self, steps: usize, process: &Process) -> bool {
        let left = if process.who.uid == 0 { &mut self.root_steps } else { &mut self.other_steps };
        *left = left.saturating_sub(steps + self.disk.take_work());
        let has_steps = *left > 0 && self.started.elapsed() < MOST_TIME;
        if !has_steps {
            self.doubt(Doubt::TooLong, process);
        }
        has_steps
    }

    /// Whether one more level may be entered. If so, [`Walk::leave`] must follow.
    pub fn enter(&mut self, process: &Process) -> bool {
        if self.depth >= MOST_DEPTH {
            self.doubt(Doubt::TooLong, process);
            return false;
        }
        let has_steps = self.spend(1 + process.variables.count() / 16, process);
        self.depth += usize::from(has_steps);
        has_steps
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    pub fn note(&mut self, step: impl FnOnce() -> String) {
        if self.trace.len() < MOST_TRACED {
            let step = step();
            if !self.trace.contains(&step) {
                self.trace.push(step);
            }
        }
    }

    pub fn end(&mut self, ending: Ending) {
        self.note(|| format!("group {}, {}", ending.gid, ending.how));
        if !self.copies.is_empty() {
            self.doubt.get_or_insert(Doubt::CopiesMount);
        }
        if !self.endings.contains(&ending) {
            self.endings.push(ending);
        }
    }

    /// Keeps the last commands, since the server comes after the programs that prepare for it.
    pub fn record(&mut self, args: &[Arg]) {
        let word = |arg: &Arg| arg.known().filter(|word| word.len() <= 1024).map(String::from);
        let command: Vec<_> = args.iter().take(MOST_WORDS).map(word).collect();
        self.commands.retain(|earlier| *earlier != command);
        if self.commands.len() == MOST_COMMANDS {
            self.commands.remove(0);
        }
        self.commands.push(command);
    }

    /// What a process writes after a switch cannot steer root, whose paths may be walked later.
    pub fn let_drift(&mut self, drift: Drift, process: &Process) {
        if process.who.uid == self.first.uid {
            self.disk.let_drift(drift);
        }
    }

    pub fn write(&mut self, target: &Arg, change: Change, process: &Process) {
        if process.who.uid != self.first.uid {
            return;
        }
        // Of a path that is partly known, anything in its last known folder may be meant.
        let (name, change) = match (target.known(), target.beginning().rsplit_once('/')) {
            (Some(name), _) => (Some(name), change),
            (None, Some((folder, _))) if change > Change::Touched && !folder.is_empty() => {
                (Some(folder), Change::Replaced)
            }
            (None, _) => (None, change),
        };
        let Some(path) = name.and_then(|name| disk::absolute(name, process)) else {
            return self.disk.let_drift(if change == Change::Replaced { Drift::Listing } else { Drift::Additions });
        };
        let real = self.disk.change(&path, change);
        let covers = |file| path::within(&self.disk.resolve(file).0, &real).is_some();
        if change > Change::Touched && (covers("/etc/passwd") || covers("/etc/group")) {
            self.doubt(Doubt::EditsAccounts, process);
        }
    }
}
