//! `$name` and `${name…}`: how they are written, and what they give.

use super::Shell;
use super::expand::{Piece, joined};
use super::state::State;
use super::syntax::{Operation, Parameter, Part, PartKind, Reading, literal};
use super::words::{Quoting, Words, is_name_letter};
use crate::image::follow::process::Arg;

const SPECIAL: &str = "@*#?$!-";

/// Where one is the start of another, the longer comes first.
const OPERATORS: &[(&str, Operation)] = &[
    (":-", Operation::Default { or_empty: true }),
    ("-", Operation::Default { or_empty: false }),
    (":=", Operation::Assign { or_empty: true }),
    ("=", Operation::Assign { or_empty: false }),
    (":+", Operation::Alternative { or_empty: true }),
    ("+", Operation::Alternative { or_empty: false }),
    (":?", Operation::Require),
    ("?", Operation::Require),
    ("##", Operation::TrimStart { longest: true }),
    ("#", Operation::TrimStart { longest: false }),
    ("%%", Operation::TrimEnd { longest: true }),
    ("%", Operation::TrimEnd { longest: false }),
    (":", Operation::Slice),
    (",,", Operation::Lower),
    ("^^", Operation::Upper),
];

impl Words<'_, '_> {
    /// What follows a `$`.
    pub fn parameter(&mut self, quoting: Quoting) -> Option<PartKind> {
        if !self.take("{") {
            let name = match self.rest().chars().next() {
                Some(letter) if letter.is_ascii_digit() || SPECIAL.contains(letter) => self.take_letter()?.to_string(),
                Some(letter) if is_name_letter(letter) => self.take_while(is_name_letter).into(),
                _ => return Some(PartKind::Text("$".into())),
            };
            return Some(Part::variable(&name, false).kind);
        }
        let has_prefix = self.rest().chars().nth(1).is_some_and(|next| is_name_letter(next) || "@*#".contains(next));
        let reading = if has_prefix && self.take("#") {
            Reading::Length
        } else if has_prefix && self.take("!") {
            Reading::Indirect
        } else {
            Reading::Value
        };
        let name = match self.take_while(is_name_letter) {
            "" => self.take_letter().filter(|&letter| SPECIAL.contains(letter))?.to_string(),
            name => name.into(),
        };
        let index = self.take("[").then(|| self.word(Quoting::None, &[']']));
        self.take("]");
        let operation = match OPERATORS.iter().find(|(operator, _)| self.take(operator)) {
            Some(&(_, operation)) => operation,
            None if self.rest().starts_with('}') => Operation::None,
            None => Operation::Other,
        };
        // Outer quotes do not make a pattern literal.
        let is_value = matches!(
            operation,
            Operation::Default { .. } | Operation::Assign { .. } | Operation::Alternative { .. } | Operation::Require
        );
        let operand =
            self.word(if is_value && quoting != Quoting::None { Quoting::Double } else { Quoting::None }, &['}']);
        self.take("}").then(|| PartKind::Parameter(Box::new(Parameter { name, index, reading, operation, operand })))
    }
}

impl Shell<'_, '_> {
    pub(super) fn parameter(&mut self, parameter: &Parameter, quoted: bool, state: &mut State) -> Vec<Piece> {
        let spread = parameter
            .index
            .as_deref()
            .map_or(Some(&*parameter.name), literal)
            .filter(|name| matches!(*name, "@" | "*"));
        let values = self.read(parameter, spread.is_some(), state);
        let give = |values: &[Arg]| Piece::of_values(values, spread == Some("@"), quoted);
        let is_set = |or_empty: bool| match &values[..] {
            [] => Some(false),
            [Arg::Known(only)] => Some(!or_empty || !only.is_empty()),
            [first, ..] if first.beginning().is_empty() && first.known().is_none() => None,
            _ => Some(true),
        };
        let (taken, otherwise) = match parameter.operation {
            Operation::None | Operation::Require => return give(&values),
            Operation::Default { or_empty } | Operation::Assign { or_empty } => {
                (is_set(or_empty).map(|is| !is), give(&values))
            }
            Operation::Alternative { or_empty } => (is_set(or_empty), give(&[])),
            _ => return give(&self.transform(parameter, &values, spread.is_some(), state)),
        };
        if taken == Some(false) {
            return otherwise;
        }
        let mut operand = self.pieces(&parameter.operand, state);
        if taken.is_none() {
            return give(&[Arg::Many]);
        }
        if matches!(parameter.operation, Operation::Assign { .. }) {
            self.assign(&parameter.name, vec![joined(&operand)], state);
        }
        operand.iter_mut().for_each(Piece::let_split);
        if quoted && operand.is_empty() { Piece::of_values(&[], false, true) } else { operand }
    }

    /// Its value, or all of them for `$@` and `${array[@]}`. Nothing, if it is unset.
    fn read(&mut self, parameter: &Parameter, is_spread: bool, state: &mut State) -> Vec<Arg> {
        let all = self.values(&parameter.name, state);
        let index = match &parameter.index {
            Some(index) if !is_spread => self.single(index, state).known().and_then(|index| index.parse().ok()),
            _ => Some(0),
        };
        let values = match index {
            _ if is_spread => all,
            Some(index) => nth(&all, index).into_iter().collect(),
            None => vec![Arg::unknown()],
        };
        match (parameter.reading, &values[..]) {
            (Reading::Value, _) => values,
            (Reading::Length, _) if is_spread => vec![count(&values)],
            (Reading::Length, []) => vec!["0".into()],
            (Reading::Length, [value, ..]) => vec![value.known().map(|text| text.chars().count().to_string()).into()],
            (Reading::Indirect, [Arg::Known(name)]) if !is_spread && name.chars().all(is_name_letter) => {
                nth(&self.values(name, state), 0).into_iter().collect()
            }
            (Reading::Indirect, _) => vec![Arg::Many],
        }
    }

    fn values(&self, name: &str, state: &State) -> Vec<Arg> {
        let is_bash = self.dialect == super::Dialect::Bash;
        let one = |text: Option<String>| vec![text.into()];
        match name {
            "@" | "*" => state.args.to_vec(),
            "#" => vec![count(&state.args)],
            "0" => vec![self.name.clone()],
            "?" if state.succeeded == Some(true) => vec!["0".into()],
            "?" | "$" | "!" | "-" | "_" | "RANDOM" | "SECONDS" | "LINENO" | "PPID" | "OLDPWD" | "SHLVL" => one(None),
            "PWD" => vec![state.process.folder.as_deref().into()],
            "UID" | "EUID" if is_bash => one(Some(state.process.who.uid.to_string())),
            "BASH_SOURCE" if is_bash => self.calls.iter().rev().map(|call| call.file.clone()).collect(),
            "FUNCNAME" if is_bash => self.calls.iter().rev().map(|call| call.name.clone()).collect(),
            "OSTYPE" | "HOSTTYPE" | "PIPESTATUS" | "GROUPS" | "SHELL" | "SHELLOPTS" if is_bash => vec![Arg::Many],
            _ if is_bash && name.starts_with("BASH") && name != "BASH_ENV" => vec![Arg::Many],
            _ => match name.parse::<usize>() {
                Ok(position) => nth(&state.args, position.saturating_sub(1)).into_iter().collect(),
                Err(_) => state.process.variables.get(name).values.to_vec(),
            },
        }
    }

    fn transform(&mut self, parameter: &Parameter, values: &[Arg], is_spread: bool, state: &mut State) -> Vec<Arg> {
        let operand = self.pieces(&parameter.operand, state);
        let bounds = || {
            let text = joined(&operand);
            let mut numbers = text.known()?.split(':').map(|number| number.trim().parse::<usize>());
            Some((numbers.next()?.ok()?, numbers.next().unwrap_or(Ok(usize::MAX)).ok()?))
        };
        if is_spread {
            // `$@` is counted from `$0`.
            let first = usize::from(parameter.index.is_none());
            return match bounds() {
                Some((start, length))
                    if parameter.operation == Operation::Slice && start >= first && !values.contains(&Arg::Many) =>
                {
                    values.iter().skip(start - first).take(length).cloned().collect()
                }
                _ => vec![Arg::Many],
            };
        }
        let transformed = || {
            let text = values.first().map_or(Some(""), Arg::known)?;
            let pick =
                |lengths: Vec<usize>, longest| *if longest { lengths.last() } else { lengths.first() }.unwrap_or(&0);
            Some(match parameter.operation {
                Operation::TrimStart { longest } => {
                    text[pick(Piece::pattern(&operand)?.beginnings(text)?, longest)..].into()
                }
                Operation::TrimEnd { longest } => {
                    text[..text.len() - pick(Piece::pattern(&operand)?.endings(text)?, longest)].into()
                }
                Operation::Slice => text.chars().skip(bounds()?.0).take(bounds()?.1).collect(),
                Operation::Lower if operand.is_empty() => text.to_lowercase(),
                Operation::Upper if operand.is_empty() => text.to_uppercase(),
                _ => return None,
            })
        };
        if parameter.reading == Reading::Indirect { vec![Arg::Many] } else { vec![transformed().into()] }
    }
}

fn nth(values: &[Arg], index: usize) -> Option<Arg> {
    if values.iter().take(index.saturating_add(1)).any(|value| *value == Arg::Many) {
        return Some(Arg::unknown());
    }
    values.get(index).cloned()
}

fn count(values: &[Arg]) -> Arg {
    if values.contains(&Arg::Many) { Arg::unknown() } else { values.len().to_string().as_str().into() }
}
