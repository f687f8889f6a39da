//! The commands that a command line runs, through shells and the usual wrappers.
//!
//! It is a reading for signs: nothing is expanded, and every branch of a script counts.

use std::iter::Chain;
use std::slice;
use std::str::SplitAsciiWhitespace;

use crate::engine::path::file_name;
use crate::engine::view::Text;

/// The words of a command, from wherever they were written.
#[derive(Clone)]
pub enum Words<'w> {
    Pod(Chain<slice::Iter<'w, Text<'w>>, slice::Iter<'w, Text<'w>>>),
    /// As an image showed them. An unknown word reads as empty.
    Image(slice::Iter<'w, Option<String>>),
    Script(SplitAsciiWhitespace<'w>),
}

impl<'w> Words<'w> {
    pub fn of(command: &'w [Text<'w>], args: &'w [Text<'w>]) -> Self {
        Self::Pod(command.iter().chain(args))
    }

    /// Each value that is given as `NAME=VALUE` or, for a flag, as the next word.
    /// One word may hold several settings, as a connection string does.
    pub fn values(self, name: &'static str) -> impl Iterator<Item = &'w str> {
        let mut parts = self.flat_map(|word| word.split([' ', '\n', '?', '&'])).filter(|part| !part.is_empty());
        std::iter::from_fn(move || {
            loop {
                let Some(rest) = unquoted(parts.next()?).strip_prefix(name) else { continue };
                if let Some(value) = rest.strip_prefix('=') {
                    return Some(unquoted(value));
                }
                if rest.is_empty() && name.starts_with('-') {
                    return parts.next().map(unquoted);
                }
            }
        })
    }
}

impl<'w> Iterator for Words<'w> {
    type Item = &'w str;

    fn next(&mut self) -> Option<&'w str> {
        match self {
            Self::Pod(words) => words.next().map(|word| &**word),
            Self::Image(words) => words.next().map(|word| word.as_deref().unwrap_or_default()),
            Self::Script(words) => words.find(|word| *word != "\\").map(unquoted),
        }
    }
}

fn unquoted(word: &str) -> &str {
    word.trim_matches(['"', '\'', ';'])
}

#[derive(Clone)]
pub struct Command<'w> {
    /// As written: a path, or a name to look for in `PATH`.
    pub program: &'w str,
    pub arguments: Words<'w>,
    /// Whether the script goes on in another way if it fails.
    pub may_fail: bool,
}

impl<'w> Command<'w> {
    pub fn file_name(&self) -> &'w str {
        file_name(self.program)
    }

    /// The files to which a script redirects its output.
    pub fn outputs(self) -> impl Iterator<Item = &'w str> {
        let is_in_script = matches!(self.arguments, Words::Script(_));
        let mut words = self.arguments.take_while(move |_| is_in_script);
        std::iter::from_fn(move || {
            let word = words.find(|word| word.trim_start_matches(['1', '2']).starts_with('>'))?;
            match word.trim_start_matches(['1', '2', '>']) {
                "" => words.next(),
                attached => Some(unquoted(attached)),
            }
        })
    }
}

pub fn for_each_command<'w>(words: Words<'w>, visit: &mut impl FnMut(Command<'w>)) {
    let Some(command) = unwrapped(words, false) else { return };
    match script_of(&command) {
        Some(script) => commands_of(script).for_each(visit),
        None => visit(command),
    }
}

/// The text that a shell is given with `-c`.
fn script_of<'w>(command: &Command<'w>) -> Option<&'w str> {
    if !matches!(command.file_name(), "sh" | "bash" | "ash" | "dash" | "zsh") {
        return None;
    }
    let is_option = |word: &&str| word.starts_with('-') || *word == "pipefail";
    let mut options = command.arguments.clone().take_while(is_option);
    if !options.any(|option| !option.starts_with("--") && option.contains('c')) {
        return None;
    }
    command.arguments.clone().find(|word| !is_option(word))
}

/// The simple commands of a script.
pub fn commands_of(mut script: &str) -> impl Iterator<Item = Command<'_>> {
    let mut starts_command = true;
    std::iter::from_fn(move || {
        while !script.is_empty() {
            let (text, rest) = first_command(script);
            let is_command = starts_command;
            // What follows a substitution is more of the command around it.
            starts_command = !rest.starts_with(')');
            script = after_here_document(text, rest).or_else(|| rest.get(1..)).unwrap_or_default();
            let words = Words::Script(text.split_ascii_whitespace());
            if is_command && let Some(command) = unwrapped(words, rest.starts_with("||")) {
                return Some(command);
            }
        }
        None
    })
}

/// What is left of a script after the lines that a command takes as its input, if it has `<<`.
fn after_here_document<'s>(command: &str, rest: &'s str) -> Option<&'s str> {
    let (_, marker) = command[command.find('<')?..].split_once("<<")?;
    let marker = unquoted(marker.trim_start_matches('-').split_ascii_whitespace().next()?);
    if marker.starts_with('<') {
        return None;
    }
    let mut rest = rest;
    while let Some((line, after)) = rest.split_once('\n') {
        if line.trim() == marker {
            return Some(after);
        }
        rest = after;
    }
    Some("")
}

/// Splits before the first separator that is outside quotes. A comment belongs to neither part.
fn first_command(script: &str) -> (&str, &str) {
    let mut quote = None;
    let mut previous = b' ';
    let mut bytes = script.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (quote, byte) {
            (None | Some(b'"'), b'\\') => drop(bytes.next()),
            (Some(open), _) if open == byte => quote = None,
            (Some(_), _) => {}
            (None, b'"' | b'\'' | b'`') => quote = Some(byte),
            (None, b'#') if previous.is_ascii_whitespace() => {
                let (text, comment) = script.split_at(at);
                return (text, comment.find('\n').map_or("", |end| &comment[end..]));
            }
            // A list of words may span lines.
            (None, b'(') if previous == b'=' => quote = Some(b')'),
            (None, b'&') if previous == b'>' => {}
            (None, b';' | b'\n' | b'|' | b'&' | b'(' | b')') => return script.split_at(at),
            (None, _) => {}
        }
        previous = byte;
    }
    (script, "")
}

/// The command that is left after keywords, assignments and programs that only run another.
fn unwrapped(mut words: Words<'_>, mut may_fail: bool) -> Option<Command<'_>> {
    loop {
        let word = words.next()?;
        match file_name(word) {
            "if" | "elif" | "while" | "until" | "!" => may_fail = true,
            "then" | "else" | "do" | "{" | "exec" | "env" | "nohup" | "tini" | "dumb-init" | "--" => {}
            // The official images' script, which ends in `exec "$@"`.
            "docker-entrypoint.sh" => {}
            "gosu" | "su-exec" => drop(words.next()),
            _ if word.contains("=(") => return None,
            _ if word.contains('=') && !word.contains(' ') => {}
            _ => return Some(Command { program: word, arguments: words, may_fail }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn commands(line: &[&str]) -> Vec<String> {
        let words: Vec<Text<'_>> = line.iter().map(|&word| word.into()).collect();
        let mut found = Vec::new();
        for_each_command(Words::of(&words, &[]), &mut |command| {
            let mark = if command.may_fail { "?" } else { "" };
            found.push(format!("{}{mark} {}", command.file_name(), command.arguments.collect::<Vec<_>>().join(",")));
        });
        found
    }

    #[test]
    fn finds_commands_and_not_their_arguments() {
        assert_eq!(commands(&["/sbin/tini", "--", "gosu", "db", "/bin/postgres", "-l"]), ["postgres -l"]);
        assert_eq!(commands(&["sh", "/start.sh", "-c"]), ["sh /start.sh,-c"]);
        let script = "# it's; chmod\nA=1 echo 'a;b' 2>&1 && chown x \\\n /é || true\nif rm /y; then exec ssh; fi";
        assert_eq!(
            commands(&["bash", "-euo", "pipefail", "-c", script]),
            ["echo a;b,2>&1", "chown? x,/é", "true ", "rm? /y", "ssh ", "fi "]
        );
    }

    #[test]
    fn takes_no_data_for_a_command() {
        let script = "args+=( /a\n/b )\ncat $(pwd)/c <<<x\ncat > /d <<-'END'\n/e\n  END\nrun";
        assert_eq!(commands(&["sh", "-c", script]), ["cat $", "pwd ", "cat >,/d,<<-'END", "run "]);
    }

    #[test]
    fn reads_a_value_in_every_spelling() {
        let values = |line, name| Words::Script(str::split_ascii_whitespace(line)).values(name).collect::<Vec<_>>();
        assert_eq!(values("--key /a --key='/b' --keys /c", "--key"), ["/a", "/b"]);
        assert_eq!(values("db://host?key=/a&b=1 key /c", "key"), ["/a"]);
    }
}
