//! Walks a shell script in order, with the Pod's arguments and environment, without running it.

mod builtins;
mod commands;
mod conditions;
mod expand;
mod items;
mod loops;
mod parameters;
mod parse;
mod redirects;
mod state;
mod statements;
mod syntax;
mod words;

use self::state::{Flow, State, exit_of, merge_where};
use super::disk::Located;
use super::doubt::Doubt;
use super::process::{Arg, Exit, Process};
use super::programs::options::{Options, Order};
use super::walk::{Place, Walk};

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Bash,
    Dash,
    Other,
}

impl Dialect {
    /// By the name of the shell's real file.
    pub fn of(name: &str) -> Self {
        match name {
            "bash" => Self::Bash,
            "dash" => Self::Dash,
            _ => Self::Other,
        }
    }
}

/// A running function or sourced file.
struct Call {
    name: Arg,
    file: Arg,
    is_function: bool,
}

struct Shell<'w, 'a> {
    walk: &'w mut Walk<'a>,
    dialect: Dialect,
    /// `$0`
    name: Arg,
    calls: Vec<Call>,
    traps: Vec<Arg>,
    /// `set -a`
    exports_all: bool,
    /// `set -e` or `set -u`, at any time so far.
    stops_early: bool,
    /// `shopt -s nullglob`
    drops_unmatched: bool,
}

/// Follows a shell that is started with these arguments.
pub fn run(walk: &mut Walk<'_>, dialect: Dialect, args: &[Arg], process: &Process) -> Result<Exit, Doubt> {
    let options = Options::parse(args, "-o -O --rcfile", Order::OptionsFirst);
    if options.has("--version -n") {
        return Ok(Exit::default());
    }
    let (traps, calls, exports_all) = (Vec::new(), Vec::new(), options.has("-a"));
    let mut shell = Shell {
        walk,
        dialect,
        name: "sh".into(),
        calls,
        traps,
        exports_all,
        stops_early: options.has("-e -u"),
        drops_unmatched: false,
    };
    let outer_place = shell.walk.place;
    let (text, args) = match &options.operands[..] {
        [code, rest @ ..] if options.has("-c") => {
            if let Some(name) = rest.first() {
                shell.name = name.known().into();
            }
            let args = if rest.first() == Some(&Arg::Many) { rest } else { rest.get(1..).unwrap_or_default() };
            (code.known().ok_or(Doubt::UnknownCommand)?, args)
        }
        [file, args @ ..] if !options.has("-s") => {
            shell.name = file.clone();
            shell.calls.push(Call { name: "main".into(), file: file.clone(), is_function: false });
            (shell.open(file, process)?, args)
        }
        args => (process.input.as_deref().ok_or(Doubt::CodeFromInput)?, args),
    };
    if outer_place == Place::Command && !shell.calls.is_empty() {
        shell.walk.place = Place::Script;
    }

    let mut state = State::new(process.clone(), args);
    state.process.variables.assign("IFS", vec![" \t\n".into()]);
    state.process.variables.assign("OPTIND", vec!["1".into()]);
    let mut states = vec![state];
    for file in shell.start_up_files(&options, process) {
        states = states.into_iter().flat_map(|state| shell.source(std::slice::from_ref(&file), state)).collect();
    }
    let states = shell.run_text(text, states);
    shell.run_traps(&states);
    shell.walk.place = outer_place;
    Ok(shell.exit(&states))
}

impl<'a> Shell<'_, 'a> {
    /// The walk goes on after a command that may have failed, so a shell that stops at one may not get this far.
    fn exit(&self, states: &[State]) -> Exit {
        let mut exit = exit_of(states);
        if self.stops_early && exit.succeeded == Some(true) {
            exit.succeeded = None;
        }
        exit
    }

    /// The script whose code is running.
    fn file(&self) -> Arg {
        self.calls.last().map_or_else(|| self.name.clone(), |call| call.file.clone())
    }

    /// A script's text. A bare name that is not in the working folder is looked for on the path.
    fn open(&mut self, file: &Arg, process: &Process) -> Result<&'a str, Doubt> {
        let located = match self.walk.disk.locate_arg(file, process) {
            Located::Missing => self.walk.disk.command(file.beginning(), process),
            located => located,
        };
        match &located {
            Located::File(path, entry) if let Some(text) = entry.text() => {
                self.walk.note(|| format!("the shell reads {path}"));
                self.walk.scripts.insert(path.clone());
                Ok(text)
            }
            Located::Missing if file.beginning().contains('*') => Ok(""),
            _ => Err(Doubt::of(&located)),
        }
    }

    fn start_up_files(&self, options: &Options, process: &Process) -> Vec<Arg> {
        let mut files: Vec<Arg> = Vec::new();
        if options.has("-l --login") {
            files.push("/etc/profile".into());
            if process.who.uid == 0 {
                files.extend(["/root/.bash_profile".into(), "/root/.profile".into()]);
            }
        }
        if self.dialect == Dialect::Bash {
            files.extend(process.variables.value("BASH_ENV").filter(|file| !file.beginning().is_empty()));
        }
        files.retain(|file| !matches!(self.walk.disk.locate_arg(file, process), Located::Missing));
        files
    }

    fn run_text(&mut self, text: &str, states: Vec<State>) -> Vec<State> {
        let Some(first) = states.first() else { return states };
        let (script, size) = parse::parse(text, 0);
        if self.walk.spend(size, &first.process) { self.run(&script, states) } else { Vec::new() }
    }

    fn eval(&mut self, args: &[Arg], state: State) -> Vec<State> {
        match args.iter().map(Arg::known).collect::<Option<Vec<_>>>() {
            Some(words) => self.run_text(&words.join(" "), vec![state]),
            None => self.lose_track(Doubt::UnknownCommand, state),
        }
    }

    fn source(&mut self, args: &[Arg], mut state: State) -> Vec<State> {
        let Some((file, args)) = args.split_first() else { return vec![state] };
        let text = match self.open(file, &state.process) {
            Ok(text) => text,
            Err(doubt) => return self.lose_track(doubt, state),
        };
        let outer_args = if args.is_empty() { None } else { Some(std::mem::replace(&mut state.args, args.into())) };
        let is_function = self.calls.last().is_some_and(|call| call.is_function);
        self.calls.push(Call { name: "source".into(), file: file.clone(), is_function });
        let mut states = self.run_text(text, vec![state]);
        self.calls.pop();
        for state in &mut states {
            if state.flow == Flow::Return {
                state.flow = Flow::Next;
            }
            if let Some(args) = &outer_args {
                state.args = args.clone();
            }
        }
        states
    }

    /// After code that was not seen, which may have set anything.
    fn lose_track(&mut self, doubt: Doubt, mut state: State) -> Vec<State> {
        self.walk.doubt(doubt, &state.process);
        state.process.variables.forget();
        vec![state.after(Exit::default())]
    }

    /// A trap may fire at any time. By the end, the functions that it calls are all defined.
    fn run_traps(&mut self, ends: &[State]) {
        let resumed = ends.iter().map(|state| State { flow: Flow::Next, ..state.clone() }).collect();
        let states = merge_where(resumed, |_, _| true);
        let mut traps = std::mem::take(&mut self.traps);
        traps.dedup();
        for trap in traps {
            for state in &states {
                self.eval(std::slice::from_ref(&trap), state.clone());
            }
        }
    }
}
