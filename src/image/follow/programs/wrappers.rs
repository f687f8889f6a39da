//! Inits and other programs that run the rest of their command line as the same user.

use super::options::{Options, Order, is_listed};
use crate::image::follow::doubt::Doubt;
use crate::image::follow::process::{Arg, Exit, Process, Variables};
use crate::image::follow::walk::Walk;
use crate::image::follow::{disk, launch};

pub struct Wrapper {
    names: &'static str,
    /// The flags that take a value.
    valued: &'static str,
    runs: Runs,
}

enum Runs {
    /// The operands, but for this many of its own.
    After(usize),
    WithVariables,
    WithInput,
    Folder,
}

const WRAPPERS: &[Wrapper] = &[
    Wrapper { names: "tini tini-static tini-amd64 tini-arm64 docker-init", valued: "-p -e", runs: Runs::After(0) },
    Wrapper { names: "dumb-init", valued: "-r --rewrite", runs: Runs::After(0) },
    Wrapper { names: "catatonit nohup setsid prlimit busybox", valued: "", runs: Runs::After(0) },
    Wrapper { names: "nice", valued: "-n --adjustment", runs: Runs::After(0) },
    Wrapper { names: "ionice", valued: "-c -n --class --classdata", runs: Runs::After(0) },
    Wrapper { names: "stdbuf", valued: "-i -o -e", runs: Runs::After(0) },
    Wrapper { names: "timeout", valued: "-s -k --signal --kill-after", runs: Runs::After(1) },
    Wrapper { names: "flock", valued: "-w -E --wait --timeout", runs: Runs::After(1) },
    Wrapper { names: "taskset chrt", valued: "", runs: Runs::After(1) },
    Wrapper { names: "env", valued: "-u -C -S --unset --chdir --split-string", runs: Runs::WithVariables },
    Wrapper { names: "xargs", valued: "-a -d -E -I -L -n -P -s", runs: Runs::WithInput },
    Wrapper { names: "run-parts", valued: "-a -u --arg --umask --regex", runs: Runs::Folder },
];

impl Wrapper {
    pub fn named(name: &str) -> Option<&'static Self> {
        WRAPPERS.iter().find(|wrapper| is_listed(name, wrapper.names))
    }
}

impl Walk<'_> {
    pub(super) fn wrapper(&mut self, wrapper: &Wrapper, args: &[Arg], process: &Process) -> Result<Exit, Doubt> {
        let options = Options::parse(args, wrapper.valued, Order::OptionsFirst);
        match wrapper.runs {
            Runs::After(own) if options.operands.iter().take(own).any(|operand| *operand == Arg::Many) => {
                return Err(Doubt::UnknownCommand);
            }
            Runs::After(own) => self.run(options.operands.get(own..).unwrap_or_default(), process),
            Runs::WithVariables => return self.env(&options, process),
            Runs::WithInput => self.xargs(&options, process),
            Runs::Folder => self.run_parts(&options, process)?,
        };
        Ok(Exit::default())
    }

    fn env(&mut self, options: &Options, process: &Process) -> Result<Exit, Doubt> {
        let mut process = process.clone();
        if options.has("- -i --ignore-environment") {
            process.variables = Variables::default();
            process.variables.export("PATH", launch::DEFAULT_PATH.into());
        }
        for name in options.values("-u --unset") {
            process.variables.assign(name.known().ok_or(Doubt::UnknownOption("env"))?, Vec::new());
        }
        if let Some(folder) = options.value("-C --chdir") {
            process.folder = folder.known().and_then(|folder| disk::absolute(folder, &process)).map(Into::into);
        }
        let mut words = Vec::new();
        if let Some(line) = options.value("-S --split-string") {
            let plain = line.known().filter(|line| !line.contains(['\'', '"', '\\', '$']));
            words.extend(plain.ok_or(Doubt::UnknownOption("env"))?.split_whitespace().map(Arg::from));
        }
        words.extend_from_slice(&options.operands);
        let command = take_variables(&words, &mut process);
        Ok(self.run(command, &process))
    }

    fn xargs(&mut self, options: &Options, process: &Process) -> Exit {
        let mark = options.value("-I --replace").map(Arg::beginning).unwrap_or("{}");
        let mut command = fill_in(&options.operands, mark);
        if !command.is_empty() {
            command.push(Arg::Many);
        }
        self.run(&command, process)
    }

    fn run_parts(&mut self, options: &Options, process: &Process) -> Result<Exit, Doubt> {
        if options.has("--list --test") {
            return Ok(Exit::default());
        }
        for folder in &options.operands {
            let folder =
                folder.known().and_then(|folder| disk::absolute(folder, process)).ok_or(Doubt::UnknownCommand)?;
            for name in self.disk.names_in(&folder).ok_or(Doubt::MountedCode)? {
                let path = format!("{folder}/{name}");
                if !matches!(self.disk.locate(&path), disk::Located::File(_, entry) if !entry.is_executable()) {
                    self.run(&[path.as_str().into(), Arg::Many], process);
                }
            }
        }
        Ok(Exit::default())
    }
}

/// Sets the leading `NAME=value` words, and returns the rest.
pub fn take_variables<'w>(mut words: &'w [Arg], process: &mut Process) -> &'w [Arg] {
    while let [word, rest @ ..] = words
        && let Some((name, _)) = word.beginning().split_once('=')
    {
        process.variables.export(name, word.after(name.len() + 1));
        words = rest;
    }
    words
}

/// The words, each unknown from the mark on that `find` or `xargs` replaces.
pub fn fill_in(words: &[Arg], mark: &str) -> Vec<Arg> {
    let filled = |word: &Arg| match word.beginning().split_once(mark) {
        Some((before, _)) => Arg::Begins(before.into()),
        None => word.clone(),
    };
    words.iter().map(filled).collect()
}
