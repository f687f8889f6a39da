//! `test`, `[ ]` and `[[ ]]`, with unknown as a third result.

use super::expand::{Piece, joined};
use super::state::State;
use super::syntax::{Word, literal};
use super::{Dialect, Shell};
use crate::image::follow::disk::Disk;
use crate::image::follow::process::{Arg, Process};
use crate::image::follow::programs::options::is_listed;

/// It bounds how deeply a test can nest.
const MOST_WORDS: usize = 100;
const COMPARISONS: &str = "= == != =~ < > -eq -ne -lt -le -gt -ge -nt -ot -ef";

pub fn or(left: Option<bool>, right: Option<bool>) -> Option<bool> {
    if left == Some(true) || right == Some(true) { Some(true) } else { left.and(right) }
}

fn and(left: Option<bool>, right: Option<bool>) -> Option<bool> {
    not(or(not(left), not(right)))
}

fn not(result: Option<bool>) -> Option<bool> {
    result.map(|holds| !holds)
}

struct Operand {
    value: Arg,
    /// In `[[ ]]`, the right side of `==` is a pattern.
    pieces: Option<Vec<Piece>>,
    may_be_operator: bool,
}

struct Test<'t> {
    rest: &'t [Operand],
    disk: &'t Disk<'t>,
    process: &'t Process,
}

impl Shell<'_, '_> {
    pub(super) fn test(&self, args: &[Arg], state: &State) -> Option<bool> {
        if args.contains(&Arg::Many) || self.dialect == Dialect::Dash && args.iter().any(|arg| arg.is("==")) {
            return None;
        }
        let operand = |value: &Arg| Operand { value: value.clone(), pieces: None, may_be_operator: true };
        self.evaluate(&args.iter().map(operand).collect::<Vec<_>>(), state)
    }

    pub(super) fn double_bracket_test(&mut self, words: &[Word], state: &mut State) -> Option<bool> {
        let mut operands = Vec::new();
        for word in words {
            let pieces = self.pieces(word, state);
            operands.push(Operand {
                value: joined(&pieces),
                pieces: Some(pieces),
                may_be_operator: literal(word).is_some(),
            });
        }
        if self.dialect == Dialect::Dash { None } else { self.evaluate(&operands, state) }
    }

    fn evaluate(&self, operands: &[Operand], state: &State) -> Option<bool> {
        if operands.len() > MOST_WORDS {
            return None;
        }
        let mut test = Test { rest: operands, disk: &self.walk.disk, process: &state.process };
        let result = test.alternatives();
        if test.rest.is_empty() { result } else { None }
    }
}

impl Operand {
    fn operator(&self) -> &str {
        if self.may_be_operator { self.value.known().unwrap_or_default() } else { "" }
    }

    fn is_filled(&self) -> Option<bool> {
        match &self.value {
            Arg::Known(text) => Some(!text.is_empty()),
            unknown if unknown.beginning().is_empty() => None,
            _ => Some(true),
        }
    }

    fn equals(&self, other: &Self) -> Option<bool> {
        match (&other.pieces, &self.value, &other.value) {
            (Some(pattern), value, _) => Piece::matches(pattern, value),
            (None, Arg::Known(left), Arg::Known(right)) => Some(left == right),
            (None, Arg::Known(whole), partial) | (None, partial, Arg::Known(whole))
                if !whole.starts_with(partial.beginning()) =>
            {
                Some(false)
            }
            _ => None,
        }
    }

    fn compare(&self, operator: &str, other: &Self) -> Option<bool> {
        let number = |operand: &Self| operand.value.known()?.trim().parse::<i64>().ok();
        let order = || Some(number(self)?.cmp(&number(other)?));
        match operator {
            "=" | "==" => self.equals(other),
            "!=" => not(self.equals(other)),
            "-eq" => Some(order()?.is_eq()),
            "-ne" => Some(order()?.is_ne()),
            "-lt" => Some(order()?.is_lt()),
            "-le" => Some(order()?.is_le()),
            "-gt" => Some(order()?.is_gt()),
            "-ge" => Some(order()?.is_ge()),
            _ => None,
        }
    }
}

impl Test<'_> {
    fn take(&mut self, operators: &str) -> bool {
        let is_next = self.rest.first().is_some_and(|next| is_listed(next.operator(), operators));
        if is_next {
            self.rest = &self.rest[1..];
        }
        is_next
    }

    fn alternatives(&mut self) -> Option<bool> {
        let mut result = self.conjunction();
        while self.take("-o ||") {
            result = or(result, self.conjunction());
        }
        result
    }

    fn conjunction(&mut self) -> Option<bool> {
        let mut result = self.primary();
        while self.take("-a &&") {
            result = and(result, self.primary());
        }
        result
    }

    fn primary(&mut self) -> Option<bool> {
        let (result, rest) = match self.rest {
            [left, operator, right, rest @ ..] if is_listed(operator.operator(), COMPARISONS) => {
                (left.compare(operator.operator(), right), rest)
            }
            [first, _, ..] if first.operator() == "!" => {
                self.take("!");
                return not(self.primary());
            }
            [first, _, ..] if first.operator() == "(" => {
                self.take("(");
                let result = self.alternatives();
                return if self.take(")") { result } else { None };
            }
            [operator, operand, rest @ ..]
                if operator.operator().len() == 2 && operator.operator().starts_with('-') =>
            {
                (self.unary(operator.operator(), operand), rest)
            }
            [operand, rest @ ..] => (operand.is_filled(), rest),
            [] => return Some(false),
        };
        self.rest = rest;
        result
    }

    fn unary(&self, operator: &str, operand: &Operand) -> Option<bool> {
        match operator {
            "-n" => operand.is_filled(),
            "-z" => not(operand.is_filled()),
            "-v" => self
                .process
                .variables
                .value(operand.value.known()?)
                .map_or(Some(false), |value| value.known().map(|_| true)),
            _ => self.disk.test(operator, operand.value.known()?, self.process),
        }
    }
}
