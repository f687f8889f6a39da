//! The container's files while it starts: the image's, less what the commands so far may have changed.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use super::pattern::{Pattern, has_wildcard};
use super::process::{Arg, Process};
use crate::engine::path;
use crate::image::contents::{Entry, Files, Found, Kind};

/// A pattern with more matches than this has unknown ones.
const MOST_MATCHES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// It may have been made, or given another mode. What it held is still there.
    Touched,
    Appended,
    /// It, and all that is under it, may be anything.
    Replaced,
}

/// What may have changed beyond the paths that are known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Drift {
    #[default]
    None,
    /// Files may have come.
    Additions,
    /// Files may have come or gone.
    Listing,
    /// A program has run that may have rewritten a configuration file.
    Contents,
}

pub enum Located<'a> {
    File(String, Entry<'a>),
    Missing,
    Mounted,
    /// It was written at start, or its path is unknown.
    Unknown,
}

pub struct Disk<'a> {
    pub files: Files<'a>,
    changes: BTreeMap<String, Change>,
    drift: Drift,
    /// The lookups since [`Disk::take_work`].
    work: Cell<usize>,
}

/// `None` if the path is relative to an unknown folder.
pub fn absolute(name: &str, process: &Process) -> Option<String> {
    if name.starts_with('/') { Some(name.into()) } else { Some(path::join(process.folder.as_ref()?, name)) }
}

impl<'a> Disk<'a> {
    pub fn new(files: Files<'a>) -> Self {
        Self { files, changes: BTreeMap::new(), drift: Drift::None, work: Cell::new(0) }
    }

    pub fn take_work(&self) -> usize {
        self.work.take()
    }

    pub fn drift(&self) -> Drift {
        self.drift
    }

    pub fn let_drift(&mut self, drift: Drift) {
        self.drift = self.drift.max(drift);
    }

    /// It differs after any step that makes the answers here less certain.
    pub fn version(&self) -> (usize, Drift) {
        (self.changes.values().map(|&change| change as usize + 1).sum(), self.drift)
    }

    pub fn resolve(&self, path: &str) -> (String, Found<'a>) {
        self.work.set(self.work.get() + 1 + path.len() / 32);
        self.files.resolve(path)
    }

    /// Returns the path without its links.
    pub fn change(&mut self, path: &str, change: Change) -> String {
        let (real, found) = self.resolve(path);
        if !matches!(found, Found::Mounted) {
            let known = self.changes.entry(real.clone()).or_insert(change);
            *known = change.max(*known);
        }
        real
    }

    pub fn change_of(&self, real: &str) -> Option<Change> {
        let mut folders = real.match_indices('/').map(|(end, _)| &real[..end.max(1)]);
        if folders.any(|folder| self.changes.get(folder) == Some(&Change::Replaced)) {
            return Some(Change::Replaced);
        }
        self.changes.get(real).copied()
    }

    /// A file that is about to be run or read.
    pub fn locate(&self, path: &str) -> Located<'a> {
        let (real, found) = self.resolve(path);
        match found {
            Found::Mounted => Located::Mounted,
            _ if self.change_of(&real) > Some(Change::Touched) => Located::Unknown,
            Found::Entry(entry) => Located::File(real, entry),
            Found::Missing => Located::Missing,
            Found::Loop => Located::Unknown,
        }
    }

    pub fn locate_arg(&self, name: &Arg, process: &Process) -> Located<'a> {
        name.known().and_then(|name| absolute(name, process)).map_or(Located::Unknown, |path| self.locate(&path))
    }

    /// Looks for a command as `execvp` does.
    pub fn command(&self, name: &str, process: &Process) -> Located<'a> {
        self.search(name, process).1
    }

    /// What `command -v` prints, with any links still in it.
    pub fn path_of(&self, name: &str, process: &Process) -> Option<String> {
        match self.search(name, process) {
            (path, Located::File(..)) => Some(path),
            _ => None,
        }
    }

    fn search(&self, name: &str, process: &Process) -> (String, Located<'a>) {
        if name.contains('/') {
            return (name.into(), self.locate_arg(&name.into(), process));
        }
        let folders = process.variables.value("PATH").unwrap_or_else(|| super::launch::DEFAULT_PATH.into());
        // Of a path that ends in something unknown, the whole folders before that still come first.
        let (known, rest) = match &folders {
            Arg::Known(all) => (&**all, Located::Missing),
            _ => (folders.beginning().rsplit_once(':').map_or("", |(whole, _)| whole), Located::Unknown),
        };
        for folder in known.split_terminator(':').take(MOST_MATCHES) {
            let path = path::join(folder, name);
            match self.locate_arg(&path.as_str().into(), process) {
                Located::File(real, entry) if !entry.is_executable() && self.change_of(&real).is_none() => {}
                Located::Missing => {}
                found => return (path, found),
            }
        }
        (name.into(), rest)
    }

    /// A file's whole text, if nothing can have changed it.
    pub fn text(&self, name: &Arg, process: &Process) -> Option<&'a str> {
        match self.locate_arg(name, process) {
            Located::File(_, entry) if self.drift < Drift::Contents => entry.text(),
            _ => None,
        }
    }

    /// The result of `test -f` and its like.
    pub fn test(&self, operator: &str, name: &str, process: &Process) -> Option<bool> {
        if name.is_empty() {
            return Some(false);
        }
        let (real, found) = self.resolve(&absolute(name, process)?);
        let most_drift = if matches!(found, Found::Missing) { Drift::None } else { Drift::Additions };
        if self.drift > most_drift || self.change_of(&real).is_some() {
            return None;
        }
        match (found, operator) {
            (Found::Missing, "-e" | "-f" | "-d" | "-s" | "-r" | "-w" | "-x")
                if self.added_in(&real).next().is_none() =>
            {
                Some(false)
            }
            (Found::Entry(_), "-e") => Some(true),
            (Found::Entry(entry), "-f") => Some(entry.kind == Kind::File),
            (Found::Entry(entry), "-d") => Some(entry.kind == Kind::Folder),
            (Found::Entry(entry), "-s") => Some(!entry.text()?.is_empty()),
            (Found::Entry(_), "-r") if process.who.uid == 0 => Some(true),
            (Found::Entry(entry), "-x") if process.who.uid == 0 && entry.kind == Kind::File => {
                Some(entry.is_executable())
            }
            _ => None,
        }
    }

    /// The names in a folder under which the Pod mounts something, or a command has written.
    fn added_in<'d>(&'d self, real: &'d str) -> impl Iterator<Item = &'d str> {
        self.work.set(self.work.get() + self.changes.len() / 32);
        let written = self.changes.keys().filter_map(move |changed| path::within(changed, real));
        self.files.mounts_in(real).chain(written).map(path::top).filter(|name| !name.is_empty())
    }

    /// What may be in a folder, in order.
    pub fn names_in(&self, folder: &str) -> Option<BTreeSet<String>> {
        let (real, found) = self.resolve(folder);
        let mut names: BTreeSet<String> = self.added_in(&real).map(String::from).collect();
        match found {
            Found::Mounted | Found::Loop => return None,
            _ if self.change_of(&real) == Some(Change::Replaced) => return None,
            Found::Entry(entry) => names.extend(entry.children().map(|(name, _)| name.into())),
            Found::Missing => {}
        }
        self.work.set(self.work.get() + names.len() / 2);
        Some(names)
    }

    /// The paths that may match an absolute pattern.
    pub fn glob(&self, pattern: &str) -> Option<Vec<String>> {
        let mut paths = vec![String::new()];
        for step in pattern.split('/').skip(1) {
            if !has_wildcard(step) {
                paths.iter_mut().for_each(|path| path.extend(["/", step]));
                continue;
            }
            let (matcher, mut matches) = (Pattern::new(step)?, Vec::new());
            for folder in &paths {
                for name in self.names_in(folder)? {
                    if matcher.matches(&name)? && (step.starts_with('.') || !name.starts_with('.')) {
                        matches.push(format!("{folder}/{name}"));
                    }
                }
                if matches.len() > MOST_MATCHES || self.work.get() > MOST_MATCHES * 64 {
                    return None;
                }
            }
            paths = matches;
        }
        paths.retain(|path| !matches!(self.locate(path), Located::Missing));
        Some(paths)
    }
}
