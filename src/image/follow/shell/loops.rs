//! Loops: round by round while that is certain, and then until another round shows nothing new.

use super::Shell;
use super::state::{Flow, State, merge_where, thin};
use super::syntax::{Statement, Word};
use crate::image::follow::process::Arg;

/// A loop that is still certain to go on after this many rounds is summarised like one that is not.
const MOST_ROUNDS: usize = 64;

impl Shell<'_, '_> {
    /// Repeats a round until it shows nothing new. `round` gives the states after the body, and those that ended the loop.
    pub(super) fn repeat(
        &mut self,
        mut states: Vec<State>,
        round: impl Fn(&mut Self, Vec<State>) -> (Vec<State>, Vec<State>),
    ) -> Vec<State> {
        let mut ended = Vec::new();
        for count in 0.. {
            let (before, version) = (states.clone(), self.walk.disk.version());
            let (after_body, stopped) = round(self, states);
            ended.extend(stopped);
            states = end_round(after_body, &mut ended);
            ended = thin(ended);
            if states.is_empty() {
                break;
            }
            // Once the loop may have ended, later rounds only add to what the earlier ones could be.
            if count >= MOST_ROUNDS || count > 0 && ended.iter().any(|state| state.flow == Flow::Next) {
                states = merge_where([before.clone(), states].concat(), |_, _| true);
            }
            if states == before && version == self.walk.disk.version() {
                // A loop that seems endless may wait for another process, so what follows it is walked too.
                ended.extend(states);
                break;
            }
        }
        ended.into_iter().map(|state| if state.flow == Flow::Next { state.with_result(None) } else { state }).collect()
    }

    pub(super) fn for_each(&mut self, name: &str, words: &[Word], body: &Statement, mut state: State) -> Vec<State> {
        let values = self.fields(words, &mut state);
        let round = |shell: &mut Self, value: Arg, mut states: Vec<State>| {
            states.iter_mut().for_each(|state| shell.assign(name, vec![value.clone()], state));
            shell.run(body, states)
        };
        let (mut states, mut ended) = (vec![state.with_result(Some(true))], Vec::new());
        for value in values {
            if value == Arg::Many {
                let after = self.repeat(states, |shell, states| (round(shell, Arg::unknown(), states.clone()), states));
                let (going_on, gone): (Vec<_>, Vec<_>) = after.into_iter().partition(|state| state.flow == Flow::Next);
                ended.extend(gone);
                // One of them may have come by `break`, and skip the rest.
                ended.extend(going_on.iter().cloned());
                states = going_on;
            } else {
                states = end_round(round(self, value, states), &mut ended);
            }
            ended = thin(ended);
        }
        [states, ended].concat()
    }
}

/// Returns the states that go round again, and adds the others to `ended`.
fn end_round(states: Vec<State>, ended: &mut Vec<State>) -> Vec<State> {
    let mut again = Vec::new();
    for mut state in states {
        let goes_on = matches!(state.flow, Flow::Next | Flow::Continue(0 | 1));
        state.flow = match state.flow {
            Flow::Break(0 | 1) | Flow::Continue(0 | 1) => Flow::Next,
            Flow::Break(loops) => Flow::Break(loops - 1),
            Flow::Continue(loops) => Flow::Continue(loops - 1),
            flow => flow,
        };
        if goes_on { again.push(state) } else { ended.push(state) }
    }
    again
}
