//! Servers that switch by themselves, to the user that a flag, their configuration or their build names.

use std::collections::BTreeSet;

use super::options::{Options, Order};
use crate::engine::programs::Switch;
use crate::image::contents::{Content, Entry, Found, Kind};
use crate::image::follow::disk::{self, Change, Drift};
use crate::image::follow::doubt::Doubt;
use crate::image::follow::process::{Arg, Process};
use crate::image::follow::walk::{Ending, Walk};

const MOST_FILES: usize = 256;

/// The search of a server's configuration for its user and group.
struct Reading<'w, 'a> {
    walk: &'w mut Walk<'a>,
    process: &'w Process,
    server: &'static str,
    switch: &'static Switch,
    users: BTreeSet<String>,
    groups: BTreeSet<String>,
    /// The folders from which a relative `include` may start.
    roots: Vec<String>,
    read: BTreeSet<String>,
    waiting: Vec<String>,
}

impl Walk<'_> {
    pub(super) fn server(
        &mut self,
        server: &'static str,
        switch: &'static Switch,
        entry: &Entry<'_>,
        args: &[Arg],
        process: &Process,
    ) -> Result<(), Doubt> {
        if process.who.uid != 0 {
            return Ok(());
        }
        let built_with = match entry.content {
            Some(Content::Native(native)) => native.built_with.as_deref().unwrap_or_default(),
            _ => "",
        };
        let (users, groups, read) = Default::default();
        let mut reading =
            Reading { walk: self, process, server, switch, users, groups, read, roots: vec![], waiting: vec![] };
        let source = reading.read_all(args, built_with)?;
        if let Some((uid, gid)) = reading.ids(built_with)?
            && uid != 0
        {
            let source = if reading.users.is_empty() { "default" } else { source };
            self.end(Ending { uid: Some(uid), gid, keeps_groups: false, how: format!("by {server}'s {source}") });
        }
        Ok(())
    }
}

impl Reading<'_, '_> {
    /// nginx takes `user` only at the top level, and only once, so no other file can change one that was found.
    fn is_nginx(&self) -> bool {
        self.server == "nginx"
    }

    fn is_settled(&self) -> bool {
        self.is_nginx() && !self.users.is_empty()
    }

    /// Returns the words for where the user is named.
    fn read_all(&mut self, args: &[Arg], built_with: &str) -> Result<&'static str, Doubt> {
        let switch = self.switch;
        let unknown_option = Doubt::UnknownOption(self.server);
        // httpd's `-DFOREGROUND` is one flag with its value.
        let valued = [switch.user_flags, switch.config_flags, switch.directive_flags, &["-D"]].concat().join(" ");
        let options = Options::parse(args, &valued, Order::Mixed);
        // mosquitto takes its ids from these, if they are set.
        let has_id_variable = || ["PUID", "PGID"].iter().any(|name| self.process.variables.value(name).is_some());
        // haproxy takes further files after `--`.
        let may_have_more = options.may_have_more || args.iter().any(|arg| arg.is("--"));
        if may_have_more
            || options.has(&switch.unread_flags.join(" "))
            || self.server == "mosquitto" && has_id_variable()
        {
            return Err(unknown_option);
        }
        if let Some(user) = options.value(&switch.user_flags.join(" ")) {
            self.users.insert(user.known().ok_or(unknown_option)?.into());
            return Ok("command line");
        }
        if switch.user_keys.is_empty() {
            return Err(Doubt::UnclearConfiguration(self.server));
        }
        for file in options.values(&switch.config_flags.join(" ")) {
            self.waiting.push(file.known().and_then(|file| disk::absolute(file, self.process)).ok_or(unknown_option)?);
        }
        if self.waiting.is_empty() {
            let built = build_option(built_with, "--conf-path=");
            for pattern in built.as_ref().map_or(switch.config_files, std::slice::from_ref) {
                self.include(pattern)?;
            }
        }
        if self.waiting.is_empty() && !switch.config_files.is_empty() {
            return Err(Doubt::UnclearConfiguration(self.server));
        }
        for file in &self.waiting {
            let folders = file.rmatch_indices('/').take(2).map(|(end, _)| file[..end].to_owned());
            self.roots.extend(folders);
        }
        for text in options.values(&switch.directive_flags.join(" ")) {
            self.parse(text.known().ok_or(unknown_option)?)?;
        }
        while !self.is_settled()
            && let Some(file) = self.waiting.pop()
        {
            self.read_file(&file)?;
        }
        Ok("configuration")
    }

    fn include(&mut self, pattern: &str) -> Result<(), Doubt> {
        let patterns = if pattern.starts_with('/') {
            vec![pattern.to_owned()]
        } else {
            self.roots.iter().map(|root| format!("{root}/{pattern}")).collect()
        };
        for pattern in patterns {
            let files = self.walk.disk.glob(&pattern);
            if !self.walk.spend(files.as_ref().map_or(1, Vec::len), self.process) {
                return Err(Doubt::TooLong);
            }
            self.waiting.extend(files.ok_or(Doubt::ForeignConfiguration(self.server))?);
        }
        Ok(())
    }

    fn read_file(&mut self, path: &str) -> Result<(), Doubt> {
        let foreign = Doubt::ForeignConfiguration(self.server);
        let (real, found) = self.walk.disk.resolve(path);
        let change = self.walk.disk.change_of(&real);
        let Found::Entry(entry) = found else { return Err(foreign) };
        if change == Some(Change::Replaced) || self.walk.disk.drift() == Drift::Contents {
            return Err(foreign);
        }
        if !self.read.insert(real.clone()) {
            return Ok(());
        }
        if self.read.len() > MOST_FILES {
            return Err(Doubt::TooLong);
        }
        if entry.kind == Kind::Folder {
            return self.include(&format!("{real}/*"));
        }
        let named_before = self.users.len();
        self.parse(entry.text().ok_or(Doubt::UnclearConfiguration(self.server))?)?;
        if self.users.len() > named_before {
            self.walk.note(|| format!("{real} names the user"));
        }
        if change == Some(Change::Appended) && !self.is_settled() { Err(foreign) } else { Ok(()) }
    }

    fn parse(&mut self, text: &str) -> Result<(), Doubt> {
        if !self.walk.spend(text.len() / 256, self.process) {
            return Err(Doubt::TooLong);
        }
        let statements = if self.is_nginx() { top_level(text) } else { text.lines().map(String::from).collect() };
        let mut includes = Vec::new();
        for statement in &statements {
            let words = statement.split([' ', '\t', '\n', '\r', '=']).filter(|word| !word.is_empty());
            let mut words = words.map(|word| word.trim_matches(['"', '\'']));
            let (Some(key), Some(value)) = (words.next(), words.next()) else { continue };
            let is = |keys: &[&str]| keys.iter().any(|known| known.eq_ignore_ascii_case(key));
            if is(self.switch.user_keys) {
                self.users.insert(self.expand(value)?);
                if self.is_nginx() {
                    self.groups.insert(words.next().unwrap_or(value).into());
                }
            } else if is(self.switch.group_keys) {
                self.groups.insert(self.expand(value)?);
            } else if is(self.switch.include_keys) {
                includes.push(value);
            } else if is(&["ServerRoot"]) && self.roots.len() < 8 {
                self.roots.push(self.expand(value)?);
            }
        }
        if self.is_settled() {
            return Ok(());
        }
        includes.into_iter().try_for_each(|pattern| self.include(&self.expand(pattern)?))
    }

    /// A value that is one variable. httpd marks a number with `#`.
    fn expand(&self, value: &str) -> Result<String, Doubt> {
        let unclear = Doubt::UnclearConfiguration(self.server);
        let value = match value.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')) {
            Some(name) => self.process.variables.value(name).ok_or(unclear)?,
            None => value.into(),
        };
        value
            .known()
            .filter(|value| !value.contains('$'))
            .map(|value| value.trim_start_matches('#').into())
            .ok_or(unclear)
    }

    /// `None` where it names nobody, and so stays.
    fn ids(&self, built_with: &str) -> Result<Option<(u32, u32)>, Doubt> {
        let (accounts, unknown) = (self.walk.accounts, Doubt::UnknownUser(self.server));
        // These two do not fall back on the user's own group.
        let lacks_group = matches!(self.server, "httpd" | "haproxy") && self.users.len() != self.groups.len();
        if self.users.len() > 1 || self.groups.len() > 1 || lacks_group {
            return Err(Doubt::UnclearConfiguration(self.server));
        }
        let (user, group) = match (self.users.first(), build_option(built_with, "--user=")) {
            (Some(user), _) => (user.as_str(), self.groups.first().map(String::as_str)),
            (None, Some(user)) => (user, build_option(built_with, "--group=").or(Some(user))),
            (None, None) if self.is_nginx() && built_with.is_empty() => return Err(unknown),
            (None, None) if let Some(user) = self.switch.default_user => (user, None),
            (None, None) => return Ok(None),
        };
        let gid = match group {
            Some(group) => accounts.gid(group),
            None => accounts.user(user).filter(|user| user.name.is_some()).map(|user| user.gid),
        };
        accounts.uid(user).zip(gid).map(Some).ok_or(unknown)
    }
}

fn build_option<'b>(built_with: &'b str, option: &str) -> Option<&'b str> {
    built_with.split(' ').find_map(|word| word.strip_prefix(option))
}

/// The statements of an nginx file that are in no block.
fn top_level(text: &str) -> Vec<String> {
    let (mut statements, mut current, mut depth, mut quote) = (Vec::new(), String::new(), 0_usize, None);
    let mut letters = text.chars();
    while let Some(letter) = letters.next() {
        let starts_word = current.is_empty() || current.ends_with(char::is_whitespace);
        match (letter, quote) {
            ('\\', _) => current.extend(letters.next()),
            (_, Some(open)) if letter == open => quote = None,
            (_, Some(_)) => current.push(letter),
            ('"' | '\'', None) if starts_word => quote = Some(letter),
            ('#', None) if starts_word => drop(letters.find(|&letter| letter == '\n')),
            (';', None) if depth == 0 => statements.push(std::mem::take(&mut current)),
            ('{' | '}' | ';', None) => {
                depth = (depth + usize::from(letter == '{')).saturating_sub(usize::from(letter == '}'));
                current.clear();
            }
            _ => current.push(letter),
        }
    }
    statements
}
