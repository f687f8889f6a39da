//! What the utilities print, where a start script decides by it. Anything else is unknown.

use super::options::{Options, Order};
use crate::engine::path::file_name;
use crate::image::contents::Kind;
use crate::image::follow::disk::{self, Drift, Located};
use crate::image::follow::pattern::Pattern;
use crate::image::follow::process::{Arg, Exit, Process};
use crate::image::follow::walk::Walk;

/// A search through more than this is not for a start-up folder.
const MOST_SEARCHED: usize = 256;

impl Walk<'_> {
    pub(super) fn query(&mut self, name: &str, args: &[Arg], process: &Process) -> Exit {
        let Some(words) = args.iter().map(Arg::known).collect::<Option<Vec<&str>>>() else { return Exit::default() };
        let real = |name: &str| match self.disk.locate_arg(&name.into(), process) {
            Located::File(path, _) => Some(path),
            _ => None,
        };
        match (name, &words[..]) {
            ("true", _) => Exit::silent(Some(true)),
            ("false", _) => Exit::silent(Some(false)),
            ("id", _) => Exit::line(self.id(args, process)),
            ("whoami", []) => Exit::line(self.id(&["-un".into()], process)),
            ("basename", [path] | ["--", path]) => Exit::line(Some(file_name(path.trim_end_matches('/')))),
            ("dirname", [path] | ["--", path]) => Exit::line(Some(folder_of(path))),
            ("realpath", [path]) | ("readlink", ["-f" | "-e", path]) => Exit::line(real(path)),
            ("which", [command]) => self.which(command, process),
            ("cat", [file]) => self.disk.text(&(*file).into(), process).map_or_else(Exit::default, Exit::printing),
            ("cat", []) => process.input.as_deref().map_or_else(Exit::default, Exit::printing),
            // The order of a start-up folder's scripts does not change which of them run.
            ("sort", [] | ["-V" | "-n"]) => process.input.as_deref().map_or_else(Exit::default, |input| {
                let mut lines: Vec<&str> = input.split_inclusive('\n').collect();
                lines.sort_unstable();
                Exit::printing(&lines.concat())
            }),
            _ => Exit::default(),
        }
    }

    pub fn which(&self, command: &str, process: &Process) -> Exit {
        match self.disk.command(command, process) {
            Located::File(_, entry) if entry.is_executable() => Exit::line(self.disk.path_of(command, process)),
            Located::Missing if self.disk.drift() == Drift::None => Exit::silent(Some(false)),
            _ => Exit::default(),
        }
    }

    fn id(&self, args: &[Arg], process: &Process) -> Option<String> {
        let options = Options::parse(args, "", Order::Mixed);
        let (uid, gid) = match options.operands.first() {
            Some(user) => {
                let user = self.accounts.user(user.known()?).filter(|user| user.name.is_some())?;
                (user.uid, Some(user.gid))
            }
            None => (process.who.uid, process.who.gid),
        };
        match (options.has("-u --user"), options.has("-g --group"), options.has("-n --name")) {
            (true, false, false) => Some(uid.to_string()),
            (true, false, true) => self.accounts.user(&uid.to_string())?.name.map(String::from),
            (false, true, false) => Some(gid?.to_string()),
            (false, true, true) => self.accounts.group_name(gid?).map(String::from),
            _ => None,
        }
    }

    /// What `find` prints, for the plain searches by which scripts list a start-up folder.
    pub(super) fn found_files(&self, args: &[Arg], process: &Process) -> Option<String> {
        let words: Vec<&str> = args.iter().map(Arg::known).collect::<Option<_>>()?;
        let (start, mut tests) = words.strip_prefix(&["-L"]).unwrap_or(&words).split_first()?;
        let (mut name, mut deepest, mut only_files) = (Pattern::new("*")?, usize::MAX, false);
        while !tests.is_empty() {
            let taken = match *tests {
                ["-follow" | "-print", ..] => 1,
                ["-mindepth", "1", ..] => 2,
                ["-type", "f", ..] => {
                    only_files = true;
                    2
                }
                ["-maxdepth", depth, ..] => {
                    deepest = depth.parse().ok()?;
                    2
                }
                ["-name", pattern, ..] => {
                    name = Pattern::new(pattern)?;
                    2
                }
                _ => return None,
            };
            tests = &tests[taken..];
        }
        let (mut lines, mut searched) = (String::new(), 0);
        let mut folders = vec![(start.trim_end_matches('/').to_owned(), 1)];
        while let Some((folder, depth)) = folders.pop() {
            let real = disk::absolute(&format!("{folder}/"), process)?;
            for child in self.disk.names_in(&real)? {
                searched += 1;
                match self.disk.locate(&format!("{real}{child}")) {
                    Located::File(_, entry) if searched <= MOST_SEARCHED && entry.kind == Kind::Folder => {
                        if depth < deepest {
                            folders.push((format!("{folder}/{child}"), depth + 1));
                        }
                    }
                    Located::File(..) if searched <= MOST_SEARCHED => {
                        if name.matches(&child)? {
                            lines.push_str(&format!("{folder}/{child}\n"));
                        }
                    }
                    _ => return None,
                }
            }
        }
        only_files.then_some(lines)
    }
}

fn folder_of(path: &str) -> &str {
    match path.trim_end_matches('/').rsplit_once('/') {
        Some(("", _)) => "/",
        Some((folder, _)) => folder,
        None if path.starts_with('/') => "/",
        None => ".",
    }
}
