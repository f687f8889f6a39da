//! Walks statements in order, and takes both ways at a test that cannot be decided.

use std::rc::Rc;

use super::Shell;
use super::conditions::or;
use super::expand::Piece;
use super::state::{Flow, Function, State, thin};
use super::syntax::{Arm, Redirect, Statement, Word, literal};
use crate::image::follow::disk::Change;
use crate::image::follow::doubt::Doubt;
use crate::image::follow::process::Exit;

/// The paths after a test.
#[derive(Default)]
struct Branches {
    yes: Vec<State>,
    no: Vec<State>,
    /// Those that left, by `exit` or its like.
    gone: Vec<State>,
}

impl Shell<'_, '_> {
    /// The states in which the statement may end. A state that is leaving passes through.
    pub(super) fn run(&mut self, statement: &Statement, states: Vec<State>) -> Vec<State> {
        let (active, mut after): (Vec<_>, Vec<_>) = states.into_iter().partition(|state| state.flow == Flow::Next);
        let Some(process) = active.first().map(|state| state.process.clone()) else { return after };
        if self.walk.enter(&process) {
            after.extend(self.run_together(statement, active));
            self.walk.leave();
        }
        // Comparing the states is the dearest part of a step.
        if self.walk.spend(after.len().pow(2) / 4, &process) { thin(after) } else { Vec::new() }
    }

    fn run_together(&mut self, statement: &Statement, states: Vec<State>) -> Vec<State> {
        match statement {
            Statement::Sequence(statements) => statements.iter().fold(states, |states, next| self.run(next, states)),
            Statement::And(left, right) => {
                let Branches { yes, no, gone } = self.branch(left, states);
                [self.run(right, yes), no, gone].concat()
            }
            Statement::Or(left, right) => {
                let Branches { yes, no, gone } = self.branch(left, states);
                [yes, self.run(right, no), gone].concat()
            }
            Statement::Not(inner) => {
                let mut states = self.run(inner, states);
                for state in states.iter_mut().filter(|state| state.flow == Flow::Next) {
                    state.succeeded = state.succeeded.map(|succeeded| !succeeded);
                }
                states
            }
            Statement::If { condition, then, otherwise } => {
                let Branches { yes, mut no, gone } = self.branch(condition, states);
                if **otherwise == Statement::nothing() {
                    no.iter_mut().for_each(|state| state.succeeded = Some(true));
                }
                [self.run(then, yes), self.run(otherwise, no), gone].concat()
            }
            Statement::While { condition, body } => self.repeat(states, |shell, states| {
                let Branches { yes, no, gone } = shell.branch(condition, states);
                (shell.run(body, yes), [no, gone].concat())
            }),
            _ => states.into_iter().flat_map(|state| self.run_alone(statement, state)).collect(),
        }
    }

    fn run_alone(&mut self, statement: &Statement, mut state: State) -> Vec<State> {
        let exit = match statement {
            Statement::Simple(items) => return self.simple(items, state),
            Statement::For { name, words, body } => return self.for_each(name, words, body, state),
            Statement::Case { word, arms } => return self.case(word, arms, state),
            Statement::Redirected(body, redirects) => return self.redirected(body, redirects, state),
            Statement::Test(words) => Exit::silent(self.double_bracket_test(words, &mut state)),
            Statement::Pipeline(stages) => self.pipeline(stages, &state),
            Statement::Subshell(body) => self.subshell(body, state.collecting()),
            Statement::Background(body) => {
                self.subshell(body, state.clone());
                Exit { succeeded: Some(true), output: None }
            }
            Statement::Function { name, body } => {
                let function = Function { body: body.clone(), file: self.file() };
                self.walk.spend(state.functions.len() / 16, &state.process);
                Rc::make_mut(&mut state.functions).insert(name.as_str().into(), function);
                Exit::silent(Some(true))
            }
            Statement::Arithmetic(word) => {
                self.arithmetic(word, &mut state);
                Exit::silent(None)
            }
            _ => {
                self.walk.doubt(Doubt::Syntax, &state.process);
                Exit::default()
            }
        };
        vec![state.after(exit)]
    }

    pub(super) fn subshell(&mut self, body: &Statement, state: State) -> Exit {
        let states = self.run(body, vec![state]);
        self.exit(&states)
    }

    fn branch(&mut self, condition: &Statement, states: Vec<State>) -> Branches {
        let mut branches = Branches::default();
        for state in self.run(condition, states) {
            match state.succeeded {
                _ if state.flow != Flow::Next => branches.gone.push(state),
                Some(true) => branches.yes.push(state),
                Some(false) => branches.no.push(state),
                None => {
                    branches.yes.push(state.clone().with_result(Some(true)));
                    branches.no.push(state.with_result(Some(false)));
                }
            }
        }
        branches
    }

    fn case(&mut self, word: &Word, arms: &[Arm], mut state: State) -> Vec<State> {
        let value = self.single(word, &mut state);
        state.succeeded = Some(true);
        let mut after = Vec::new();
        for arm in arms {
            let mut matches = Some(false);
            for pattern in &arm.patterns {
                let pieces = self.pieces(pattern, &mut state);
                let is_any = literal(pattern) == Some("*");
                let this = if is_any { Some(true) } else { Piece::matches(&pieces, &value) };
                matches = or(matches, this);
            }
            if matches != Some(false) {
                after.extend(self.run(&arm.body, vec![state.clone()]));
            }
            if matches == Some(true) {
                return after;
            }
        }
        after.push(state);
        after
    }

    fn pipeline(&mut self, stages: &[Statement], state: &State) -> Exit {
        let mut last = Exit { succeeded: Some(true), output: state.process.input.clone() };
        for stage in stages {
            let mut inner = state.collecting();
            inner.process.input = last.output;
            let earlier_succeeded = last.succeeded == Some(true);
            last = self.subshell(stage, inner);
            // With `pipefail`, an earlier failure is the pipeline's.
            if !earlier_succeeded && last.succeeded == Some(true) {
                last.succeeded = None;
            }
        }
        last
    }

    fn redirected(&mut self, body: &Statement, redirects: &[Redirect], mut state: State) -> Vec<State> {
        let (input, output) = (state.process.input.clone(), state.process.output.clone());
        let (mut has_input, mut has_output, mut may_fail) = (false, false, false);
        for redirect in redirects {
            match redirect {
                Redirect::Read(file) => {
                    let file = self.single(file, &mut state);
                    state.process.input = self.walk.disk.text(&file, &state.process).map(Into::into);
                    (has_input, may_fail) = (true, may_fail || state.process.input.is_none());
                }
                Redirect::Here(text) => {
                    state.process.input = self.single(text, &mut state).known().map(Into::into);
                    has_input = true;
                }
                Redirect::Write { file, appends, is_output } => {
                    let file = self.single(file, &mut state);
                    self.walk.write(&file, if *appends { Change::Appended } else { Change::Replaced }, &state.process);
                    (has_output, may_fail) = (has_output || *is_output, may_fail || !file.is("/dev/null"));
                }
                Redirect::OutputElsewhere => has_output = true,
                Redirect::Other(word) => drop(self.pieces(word, &mut state)),
            }
        }
        let mut states = self.run(body, vec![state]);
        for state in &mut states {
            if has_input {
                state.process.input = input.clone();
            }
            if has_output {
                state.process.output = output.clone();
            }
            if may_fail && state.succeeded == Some(true) {
                state.succeeded = None;
            }
        }
        states
    }
}
