//! One path through a script. A test that cannot be decided makes two, and many are merged into one that knows less.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::syntax::Statement;
use crate::image::follow::process::{Arg, Exit, Process, Variable, keep_if_equal};

/// More paths than this are merged.
const MOST_PATHS: usize = 8;
/// Longer output is not a name or a number that a script decides by.
const LONGEST_OUTPUT: usize = 16 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    /// Out of this many loops.
    Break(usize),
    Continue(usize),
    Return,
    /// By `exit` or `exec`.
    Exit,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    pub body: Rc<Statement>,
    /// The script that defined it.
    pub file: Arg,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    pub flow: Flow,
    /// Of the last command.
    pub succeeded: Option<bool>,
    /// Of the last `$( )`, which an assignment takes as its own result.
    pub substitution_succeeded: Option<bool>,
    pub args: Rc<[Arg]>,
    pub process: Process,
    pub functions: Rc<BTreeMap<Rc<str>, Function>>,
    /// What the running function's local variables hide.
    pub hidden: Rc<BTreeMap<Rc<str>, Variable>>,
}

impl State {
    pub fn new(process: Process, args: &[Arg]) -> Self {
        let (functions, hidden) = Default::default();
        Self {
            flow: Flow::Next,
            succeeded: Some(true),
            substitution_succeeded: None,
            args: args.into(),
            process,
            functions,
            hidden,
        }
    }

    /// A copy whose output is collected afresh.
    pub fn collecting(&self) -> Self {
        let mut copy = self.clone();
        copy.process.output = Some("".into());
        copy
    }

    /// The process that a command of this script starts as.
    pub fn child(&self) -> Process {
        let output = self.process.output.as_ref().map(|_| "".into());
        Process { variables: self.process.variables.inherited(), output, ..self.process.clone() }
    }

    pub fn with_result(mut self, succeeded: Option<bool>) -> Self {
        self.succeeded = succeeded;
        self
    }

    /// After a command that ended so.
    pub fn after(mut self, exit: Exit) -> Self {
        self.process.output = match (self.process.output, exit.output) {
            (Some(before), Some(more)) if before.len() + more.len() <= LONGEST_OUTPUT => {
                Some(format!("{before}{more}").into())
            }
            _ => None,
        };
        self.succeeded = exit.succeeded;
        self
    }

    /// Whether one state can stand for both.
    pub fn is_like(&self, other: &Self) -> bool {
        self.flow == other.flow && self.functions == other.functions && self.hidden == other.hidden
    }

    pub fn merge(&mut self, other: &Self) {
        self.args = Arg::either(&self.args, &other.args).into();
        self.process.variables.merge(&other.process.variables);
        keep_if_equal(&mut self.succeeded, &other.succeeded);
        keep_if_equal(&mut self.process.folder, &other.process.folder);
        keep_if_equal(&mut self.process.input, &other.process.input);
        keep_if_equal(&mut self.process.output, &other.process.output);
    }
}

/// Merges the states that `together` pairs.
pub fn merge_where(states: Vec<State>, together: impl Fn(&State, &State) -> bool) -> Vec<State> {
    let mut kept: Vec<State> = Vec::new();
    for state in states {
        match kept.iter_mut().find(|earlier| earlier.is_like(&state) && together(earlier, &state)) {
            Some(earlier) if *earlier == state => {}
            Some(earlier) => earlier.merge(&state),
            None => kept.push(state),
        }
    }
    kept
}

/// Drops repeats, and merges what is still too many. The arguments are given up last, as they become the command.
pub fn thin(states: Vec<State>) -> Vec<State> {
    let mut states =
        merge_where(states, |a, b| a.args == b.args && a.process == b.process && a.succeeded == b.succeeded);
    if states.len() > MOST_PATHS {
        states = merge_where(states, |a, b| a.args == b.args && a.succeeded == b.succeeded);
    }
    if states.len() > MOST_PATHS * 2 {
        states = merge_where(states, |a, b| a.succeeded == b.succeeded);
    }
    states
}

/// How a shell ends that may end in any of these states.
pub fn exit_of(states: &[State]) -> Exit {
    let Some((first, others)) = states.split_first() else { return Exit::default() };
    let mut exit = Exit { succeeded: first.succeeded, output: first.process.output.clone() };
    for other in others {
        keep_if_equal(&mut exit.succeeded, &other.succeeded);
        keep_if_equal(&mut exit.output, &other.process.output);
    }
    exit
}
