//! The shell's own commands.

use super::Shell;
use super::state::{Flow, State};
use crate::engine::path;
use crate::image::follow::disk;
use crate::image::follow::doubt::Doubt;
use crate::image::follow::process::{Arg, Exit};
use crate::image::follow::programs::options::{Options, Order, is_listed};

/// They change nothing that the walk knows.
const HARMLESS: &str = "wait umask ulimit kill jobs disown times unalias";

impl Shell<'_, '_> {
    /// A builtin or a program, but not a function.
    pub(super) fn command(&mut self, command: &[Arg], mut state: State) -> Vec<State> {
        let Some((name, args)) = command.split_first() else { return vec![state] };
        let options = |valued| Options::parse(args, valued, Order::OptionsFirst);
        let number = || args.first().map_or(Some(1), |count| count.known()?.parse::<usize>().ok());
        let exit = match name.known().unwrap_or_default() {
            ":" | "true" => Exit::silent(Some(true)),
            "false" => Exit::silent(Some(false)),
            "test" => Exit::silent(self.test(args, &state)),
            "[" => Exit::silent(self.test(&args[..args.len().saturating_sub(1)], &state)),
            "echo" => echo(args),
            "printf" => self.printf(&options("-v"), &mut state),
            "pwd" => Exit::line(state.process.folder.clone()),
            "eval" => return self.eval(args, state),
            "." | "source" => return self.source(args, state),
            "exec" => {
                let command = options("-a").operands;
                if !command.is_empty() {
                    state.flow = Flow::Exit;
                }
                self.walk.run(&command, &state.child())
            }
            keyword @ ("exit" | "return") => {
                state.flow = if keyword == "exit" { Flow::Exit } else { Flow::Return };
                Exit::silent(if args.is_empty() { state.succeeded } else { number().map(|code| code == 0) })
            }
            keyword @ ("break" | "continue") => {
                let loops = number().unwrap_or(1);
                state.flow = if keyword == "break" { Flow::Break(loops) } else { Flow::Continue(loops) };
                Exit::silent(Some(true))
            }
            "command" | "type" | "hash" if !name.is("command") || options("").has("-v -V") => {
                self.describe(name, &options(""), &state)
            }
            "command" | "builtin" | "time" => return self.prefixed(&options("").operands, state),
            "shift" => shift(number(), &mut state),
            "set" => self.set(args, &mut state),
            "shopt" => {
                if args.iter().any(|arg| arg.is("nullglob")) {
                    self.drops_unmatched = options("").has("-s");
                }
                Exit::default()
            }
            "unset" => unset(&options(""), &mut state),
            "cd" | "pushd" | "popd" => {
                let target =
                    options("").operands.first().and_then(|folder| disk::absolute(folder.known()?, &state.process));
                let is_there = target.as_ref().and_then(|folder| self.walk.disk.test("-d", folder, &state.process));
                state.process.folder = target.map(|folder| path::absolute(&folder).into());
                Exit::silent(if is_there == Some(true) { is_there } else { None })
            }
            "read" => self.read_line(&options("-a -d -n -N -p -t -u"), &mut state),
            "mapfile" | "readarray" | "getopts" | "let" => {
                for names in args.iter().map(Arg::beginning).chain(["OPTARG OPTIND MAPFILE"]) {
                    self.forget_names_in(names, &mut state);
                }
                Exit::silent(None)
            }
            "trap" => {
                self.traps
                    .extend(options("").operands.into_iter().rev().skip(1).last().filter(|action| !action.is("-")));
                Exit::silent(Some(true))
            }
            "alias" | "coproc" => {
                self.walk.doubt(Doubt::Syntax, &state.process);
                Exit::default()
            }
            name if is_listed(name, HARMLESS) => Exit::default(),
            _ => self.walk.run(command, &state.child()),
        };
        vec![state.after(exit)]
    }

    fn prefixed(&mut self, command: &[Arg], state: State) -> Vec<State> {
        if !self.walk.spend(command.len(), &state.process) || !self.walk.enter(&state.process) {
            return Vec::new();
        }
        let states = self.command(command, state);
        self.walk.leave();
        states
    }

    /// `command -v` and its like, by which a script picks the switch tool that the image has.
    fn describe(&self, builtin: &Arg, options: &Options, state: &State) -> Exit {
        match &options.operands[..] {
            [Arg::Known(name)] if !state.functions.contains_key(name) && !is_listed(name, HARMLESS) => {
                let exit = self.walk.which(name, &state.process);
                if builtin.is("command") && options.has("-v") { exit } else { Exit { output: None, ..exit } }
            }
            _ => Exit::default(),
        }
    }

    fn set(&mut self, mut args: &[Arg], state: &mut State) -> Exit {
        while let [flags, rest @ ..] = args {
            match flags.known() {
                Some("--" | "-") => {
                    state.args = rest.into();
                    break;
                }
                Some(flags) if flags.starts_with(['-', '+']) => {
                    let (named, rest) = rest.split_at(usize::from(flags.contains('o')).min(rest.len()));
                    if flags.contains('a') || named.iter().any(|name| name.is("allexport")) {
                        self.exports_all = flags.starts_with('-');
                    }
                    self.stops_early |= flags.contains(['e', 'u']) || named.iter().any(|name| name.is("errexit"));
                    args = rest;
                }
                _ => {
                    state.args = args.into();
                    break;
                }
            }
        }
        Exit::silent(Some(true))
    }

    /// Only a whole line into one variable is followed, as in a loop over the files of a start-up folder.
    fn read_line(&mut self, options: &Options, state: &mut State) -> Exit {
        let input = state.process.input.take();
        if let ([Arg::Known(name)], Some(input)) = (&options.operands[..], input)
            && options.are_among(["-r", ""])
        {
            let (line, rest) = input.split_once('\n').unwrap_or((&input, ""));
            self.walk.spend(rest.len() / 256, &state.process);
            self.assign(name, vec![line.trim().into()], state);
            state.process.input = Some(rest.into());
            return Exit::silent(Some(input.contains('\n')));
        }
        for name in options.operands.iter().chain(options.values("-a")).chain([&"REPLY".into()]) {
            self.assign_unknown(name, state);
        }
        Exit::silent(None)
    }

    fn printf(&mut self, options: &Options, state: &mut State) -> Exit {
        if let Some(name) = options.value("-v") {
            self.assign_unknown(name, state);
            return Exit::silent(Some(true));
        }
        match &options.operands[..] {
            [format, Arg::Known(text)] if format.is("%s") => Exit::printing(text),
            [format, Arg::Known(text)] if format.is("%s\\n") => Exit::line(Some(text)),
            _ => Exit { succeeded: Some(true), output: None },
        }
    }

    fn assign_unknown(&mut self, name: &Arg, state: &mut State) {
        match name.known() {
            Some(name) => self.assign(name, vec![Arg::Many], state),
            None => state.process.variables.forget(),
        }
    }
}

fn echo(args: &[Arg]) -> Exit {
    // Shells disagree on backslashes and options.
    let words = args.iter().map(|arg| arg.known().filter(|word| !word.contains('\\'))).collect::<Option<Vec<_>>>();
    let plain = words.filter(|words| !words.first().is_some_and(|first| is_listed(first, "-n -e -E -ne -en")));
    Exit { succeeded: Some(true), ..Exit::line(plain.map(|words| words.join(" "))) }
}

fn shift(count: Option<usize>, state: &mut State) -> Exit {
    match count {
        Some(count) if !state.args.iter().take(count).any(|arg| *arg == Arg::Many) => {
            let Some(rest) = state.args.get(count..) else { return Exit::silent(Some(false)) };
            state.args = rest.into();
            Exit::silent(Some(true))
        }
        _ => {
            state.args = [Arg::Many].into();
            Exit::silent(None)
        }
    }
}

fn unset(options: &Options, state: &mut State) -> Exit {
    for name in &options.operands {
        match name.known() {
            Some(name) if options.has("-f") => drop(std::rc::Rc::make_mut(&mut state.functions).remove(name)),
            Some(name) if let Some((array, _)) = name.split_once('[') => {
                state.process.variables.assign(array, vec![Arg::Many])
            }
            Some(name) => state.process.variables.put(name, Default::default()),
            None => state.process.variables.forget(),
        }
    }
    Exit::silent(Some(true))
}
