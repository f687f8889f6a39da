//! Interpreters, judged by the code that they are given and all of their language's code in the image.

use super::native::names_switch_tool;
use super::options::{Options, Order};
use crate::image::contents::{Content, Effect, Found, Kind, Language};
use crate::image::follow::disk::Located;
use crate::image::follow::doubt::Doubt;
use crate::image::follow::process::{Arg, Process};
use crate::image::follow::walk::Walk;

struct Usage {
    /// The flags whose value is code.
    code: &'static str,
    /// The flags with which it needs no script, as it finds its code in the image.
    finds_code: &'static str,
    other_valued: &'static str,
    /// The variable that adds folders of code.
    search_path: &'static str,
}

fn usage(language: Language) -> Usage {
    let (code, finds_code, other_valued, search_path) = match language {
        Language::Python => ("-c", "-m -V --version", "-m -W -X", "PYTHONPATH"),
        Language::JavaScript => {
            ("-e -p --eval --print", "-v --version --run", "-r --require --import --loader", "NODE_PATH")
        }
        Language::Ruby => ("-e", "-v --version -S", "-I -r -C -S", "RUBYLIB"),
        Language::Perl => ("-e -E", "-v -V", "-I -M -m", "PERL5LIB"),
        Language::Php => ("-r", "-v -m -i -S --version", "-d -c -S -t", "PHP_INI_SCAN_DIR"),
    };
    Usage { code, finds_code, other_valued, search_path }
}

impl Walk<'_> {
    pub(super) fn interpreter(&mut self, language: Language, args: &[Arg], process: &Process) -> Result<(), Doubt> {
        let usage = usage(language);
        let options = Options::parse(args, &[usage.code, usage.other_valued].join(" "), Order::OptionsFirst);
        let mut rest = &options.operands[..];
        let mut effect = Effect::None;
        if options.has(usage.code) {
            for code in options.values(usage.code) {
                effect = effect.max(self.inline(language, code.known().ok_or(Doubt::UnknownCommand)?, process));
            }
        } else if options.has(usage.finds_code) {
            if !matches!(self.disk.locate_arg(&".".into(), process), Located::File(..)) {
                return Err(Doubt::MountedCode);
            }
        } else if let [script, arguments @ ..] = rest
            && !options.has("-")
        {
            effect = self.script_effect(language, script, process)?;
            rest = arguments;
        } else {
            effect = self.inline(language, process.input.as_ref().ok_or(Doubt::CodeFromInput)?, process);
        }
        if self.has_mounted_code(language, &usage, process) {
            return Err(Doubt::MountedCode);
        }
        if process.who.uid == 0 {
            let effect = effect.max(self.image_effect(language));
            self.allow(effect, Doubt::SourceDrops(language), process)?;
        }
        self.starts_programs(rest, process)
    }

    fn inline(&mut self, language: Language, code: &str, process: &Process) -> Effect {
        self.spend(code.len() / 64, process);
        self.runs_unseen_code |= code.contains("://") && (code.contains("exec") || code.contains("eval"));
        if names_switch_tool(code) { Effect::DropsGroups } else { language.effect_of(code) }
    }

    fn script_effect(&mut self, language: Language, script: &Arg, process: &Process) -> Result<Effect, Doubt> {
        let mut located = self.disk.locate_arg(script, process);
        if let (Located::Missing, Language::JavaScript) = (&located, language) {
            located = self.disk.locate_arg(&format!("{}.js", script.beginning()).as_str().into(), process);
        }
        let Located::File(path, entry) = &located else { return Err(Doubt::of(&located)) };
        self.note(|| format!("{language} reads {path}"));
        match entry.content {
            Some(Content::Source { language: Some(own), effect, .. }) if *own == language => Ok(*effect),
            Some(Content::Text(code)) => Ok(self.inline(language, code, process)),
            None if entry.kind == Kind::Folder || Language::of_file(path) == Some(language) => Ok(Effect::None),
            _ => Err(Doubt::UnreadFile),
        }
    }

    fn has_mounted_code(&self, language: Language, usage: &Usage, process: &Process) -> bool {
        let folders = process.variables.value(usage.search_path).unwrap_or(Arg::Many);
        let mut folders = folders.beginning().split(':').filter(|folder| !folder.is_empty());
        self.disk.files.mounts_in("/").any(|mount| Language::of_file(mount) == Some(language))
            || folders.any(|folder| matches!(self.disk.resolve(folder).1, Found::Mounted))
    }

    /// The most that any file beyond the standard library can do.
    fn image_effect(&mut self, language: Language) -> Effect {
        if let Some(&(_, effect)) = self.sources.iter().find(|&&(known, _)| known == language) {
            return effect;
        }
        let image = self.disk.files.image;
        let file_with = |wanted: Effect| {
            let has_it = move |_: &str, content: Option<&Content>| matches!(content, Some(&Content::Source { language: Some(own), effect, .. }) if own == language && effect == wanted);
            let (path, _) = image.search(has_it).find(|(path, _)| !language.is_standard(path))?;
            Some((wanted, path))
        };
        let mut most = Effect::None;
        if let Some((effect, path)) = file_with(Effect::DropsGroups).or_else(|| file_with(Effect::ChangesUser)) {
            self.note(|| format!("{path} can change the user"));
            most = effect;
        }
        self.sources.push((language, most));
        most
    }
}
