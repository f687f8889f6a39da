//! The command line and the environment that the kubelet makes of a Pod and an image.

use super::process::{Arg, Process, Variables, Who};
use crate::engine::{Launch, path};
use crate::image::contents::Config;

/// The runtime's, for an image that sets none.
pub const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
/// References can double a value again and again, so all of them together may add only this much.
const MOST_EXPANDED: usize = 1 << 20;

pub struct Commands {
    pub process: Process,
    pub main: Vec<Arg>,
    pub handlers: Vec<Vec<Arg>>,
}

pub fn commands(config: &Config, launch: &Launch<'_>, who: Who) -> Commands {
    let mut variables = Variables::with_unread(&launch.unread_prefixes);
    let mut references = References { pods: variables.clone(), room: MOST_EXPANDED };
    variables.export("PATH", DEFAULT_PATH.into());
    for (name, value) in config.env.iter().filter_map(|pair| pair.split_once('=')) {
        // An unread `envFrom` could replace the path too, but then no command could be followed.
        if name == "PATH" || !variables.is_unread(name) {
            variables.export(name, value.into());
        }
    }
    for &(name, value) in &launch.env {
        let value = value.map_or_else(Arg::unknown, |value| references.expand(value));
        references.pods.export(name, value.clone());
        variables.export(name, value);
    }

    let mut of_pod = |words: &[&str]| words.iter().map(|word| references.expand(word)).collect::<Vec<_>>();
    let of_image = |words: &[String]| words.iter().map(|word| Arg::from(word.as_str())).collect::<Vec<_>>();
    let main = match (launch.command.is_empty(), launch.args.is_empty()) {
        (true, true) => [of_image(&config.entrypoint), of_image(&config.cmd)],
        (true, false) => [of_image(&config.entrypoint), of_pod(&launch.args)],
        (false, _) => [of_pod(&launch.command), of_pod(&launch.args)],
    };
    let handlers = launch.handlers.iter().map(|handler| of_pod(handler)).collect();
    let folder = if launch.working_dir.is_empty() { &config.working_dir } else { launch.working_dir };
    let process = Process { who, variables, folder: Some(path::absolute(folder).into()), input: None, output: None };
    Commands { process, main: main.concat(), handlers }
}

/// The kubelet's `$(NAME)`, which sees the Pod's variables and not the image's.
struct References {
    pods: Variables,
    room: usize,
}

impl References {
    fn expand(&mut self, text: &str) -> Arg {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('$') {
            expanded.push_str(before);
            // Anything else, such as a shell's `$(id -u)`, names no variable and stays as it is.
            let is_name_letter = |letter: char| letter.is_ascii_alphanumeric() || "_.-".contains(letter);
            let reference = after.strip_prefix('(').and_then(|inner| {
                let (name, tail) = inner.split_at(inner.find(|letter| !is_name_letter(letter))?);
                let tail = tail.strip_prefix(')')?;
                // A lower-case name that only an `envFrom` could set is a shell's command, such as `$(hostname)`.
                let value = self.pods.value(name)?;
                let is_command = value.known().is_none() && !name.contains(|letter: char| letter.is_ascii_uppercase());
                if is_command && !self.pods.has(name) { None } else { Some((value, tail)) }
            });
            match reference {
                Some((Arg::Known(value), tail)) if value.len() <= self.room => {
                    self.room -= value.len();
                    expanded.push_str(&value);
                    rest = tail;
                }
                Some(_) => return Arg::Begins(expanded.into()),
                None => {
                    expanded.push('$');
                    rest = after.strip_prefix('$').unwrap_or(after);
                }
            }
        }
        expanded.push_str(rest);
        expanded.as_str().into()
    }
}
