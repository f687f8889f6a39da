//! Simple commands: assignments, declarations, and calls of functions and programs.

use std::rc::Rc;

use super::items::DECLARATIONS;
use super::state::{Flow, Function, State};
use super::syntax::{Assignment, Item, Value, literal};
use super::{Call, Shell};
use crate::image::follow::doubt::Doubt;
use crate::image::follow::process::{Arg, Variable};
use crate::image::follow::programs::options::is_listed;

/// What `export` and its like do to each name.
#[derive(Clone, Copy)]
struct Declaration {
    is_local: bool,
    exports: bool,
    /// With an attribute that changes values, such as `-i` or `-A`.
    is_opaque: bool,
}

impl Shell<'_, '_> {
    pub(super) fn simple(&mut self, items: &[Item], mut state: State) -> Vec<State> {
        let first_word = items.iter().position(|item| matches!(item, Item::Word(_))).unwrap_or(items.len());
        let (leading, rest) = items.split_at(first_word);
        if let [Item::Word(keyword), declared @ ..] = rest
            && let Some(keyword) = literal(keyword).filter(|keyword| is_listed(keyword, DECLARATIONS))
        {
            self.declare(keyword, declared, &mut state);
            return vec![state.with_result(Some(true))];
        }
        state.substitution_succeeded = Some(true);
        let words = rest.iter().filter_map(|item| if let Item::Word(word) = item { Some(word) } else { None });
        let args = self.fields(words, &mut state);

        // Before a command, an assignment holds only for that command.
        let mut before = Vec::new();
        for item in leading {
            let Item::Assignment(assignment) = item else { continue };
            let values = self.values_of(assignment, &mut state);
            if args.is_empty() {
                self.assign(&assignment.name, values, &mut state);
            } else {
                before.push((&assignment.name, state.process.variables.get(&assignment.name)));
                state.process.variables.put(&assignment.name, Variable { values: values.into(), exported: true });
            }
        }
        state.succeeded = if args.is_empty() { state.substitution_succeeded } else { state.succeeded };
        state.substitution_succeeded = None;
        let function = args.first().and_then(Arg::known).and_then(|name| state.functions.get(name)).cloned();
        let mut states = match function {
            _ if args.is_empty() => vec![state],
            Some(function) => self.call(&function, &args, state),
            None => self.command(&args, state),
        };
        for state in &mut states {
            for (name, variable) in before.iter().rev() {
                state.process.variables.put(name, variable.clone());
            }
        }
        states
    }

    pub(super) fn assign(&mut self, name: &str, values: Vec<Arg>, state: &mut State) {
        let exported = self.exports_all || state.process.variables.get(name).exported;
        state.process.variables.put(name, Variable { values: values.into(), exported });
    }

    fn values_of(&mut self, assignment: &Assignment, state: &mut State) -> Vec<Arg> {
        let earlier =
            if assignment.appends { state.process.variables.get(&assignment.name).values } else { Rc::default() };
        self.walk.spend(earlier.iter().map(|value| 1 + value.beginning().len() / 32).sum(), &state.process);
        match &assignment.value {
            Value::Array(words) => [earlier.to_vec(), self.fields(words, state)].concat(),
            Value::Element(word) => {
                self.single(word, state);
                vec![Arg::Many]
            }
            Value::Scalar(word) => match (&*earlier, self.single(word, state)) {
                ([], value) => vec![value],
                ([Arg::Known(start)], Arg::Known(more)) => vec![Arg::Known(format!("{start}{more}").into())],
                _ => vec![Arg::Many],
            },
        }
    }

    fn declare(&mut self, keyword: &str, items: &[Item], state: &mut State) {
        let in_function = self.calls.last().is_some_and(|call| call.is_function);
        let is_local = in_function && is_listed(keyword, "local declare typeset");
        let mut declaration = Declaration { is_local, exports: keyword == "export", is_opaque: false };
        for item in items {
            let word = match item {
                Item::Word(word) => word,
                Item::Assignment(assignment) => {
                    let values = self.values_of(assignment, state);
                    self.declare_one(declaration, &assignment.name, Some(values), state);
                    continue;
                }
            };
            for arg in self.fields([word], state) {
                match (arg.beginning().split_once('='), arg.known()) {
                    (Some((name, _)), _) => {
                        self.declare_one(declaration, name, Some(vec![arg.after(name.len() + 1)]), state)
                    }
                    (None, Some(flags)) if flags.starts_with(['-', '+']) => {
                        declaration.is_local &= !flags.contains('g');
                        declaration.exports |= flags.contains('x');
                        declaration.is_opaque |= flags.contains(['A', 'i', 'l', 'u', 'n']);
                        // A reference lets any later assignment change another variable.
                        if flags.contains('n') && keyword != "export" {
                            self.walk.doubt(Doubt::Syntax, &state.process);
                        }
                    }
                    (None, Some(name)) => self.declare_one(declaration, name, None, state),
                    (None, None) => state.process.variables.forget(),
                }
            }
        }
    }

    fn declare_one(&mut self, declaration: Declaration, name: &str, values: Option<Vec<Arg>>, state: &mut State) {
        let mut variable = state.process.variables.get(name);
        if declaration.is_local && !state.hidden.contains_key(name) {
            Rc::make_mut(&mut state.hidden).insert(name.into(), variable.clone());
            // dash starts a local variable with the outer one's value, and bash without.
            if self.dialect != super::Dialect::Dash {
                variable.values = Rc::default();
            }
        }
        if declaration.is_opaque {
            variable.values = [Arg::Many].into();
        } else if let Some(values) = values {
            variable.values = values.into();
        }
        variable.exported |= declaration.exports || self.exports_all;
        state.process.variables.put(name, variable);
    }

    fn call(&mut self, function: &Function, args: &[Arg], mut state: State) -> Vec<State> {
        let outer_args = std::mem::replace(&mut state.args, args[1..].into());
        let outer_hidden = std::mem::take(&mut state.hidden);
        self.calls.push(Call { name: args[0].clone(), file: function.file.clone(), is_function: true });
        let mut states = self.run(&function.body, vec![state]);
        self.calls.pop();
        for state in &mut states {
            for (name, variable) in std::mem::replace(&mut state.hidden, outer_hidden.clone()).iter() {
                state.process.variables.put(name, variable.clone());
            }
            state.args = outer_args.clone();
            if state.flow != Flow::Exit {
                state.flow = Flow::Next;
            }
        }
        states
    }
}
