//! Expands words into arguments: parameters, substitutions, field splitting and file names.

use super::Shell;
use super::state::State;
use super::syntax::{Part, PartKind, Word};
use super::words::is_name_letter;
use crate::image::follow::disk;
use crate::image::follow::doubt::Doubt;
use crate::image::follow::pattern::{self, Pattern};
use crate::image::follow::process::Arg;

/// The bytes of a value that cost one step. It bounds memory as well as time.
const BYTES_PER_STEP: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub enum Handling {
    Quoted,
    /// Written without quotes: it may be a pattern.
    Bare,
    /// The result of an expansion without quotes: it is split too.
    Split,
}

pub enum Piece {
    Value(Arg, Handling),
    /// The end of one element of `"$@"`.
    Boundary,
}

impl Piece {
    /// With `apart`, as for `$@`, each value is a word of its own.
    pub fn of_values(values: &[Arg], apart: bool, quoted: bool) -> Vec<Self> {
        let handling = if quoted { Handling::Quoted } else { Handling::Split };
        let mut pieces = Vec::new();
        for value in values {
            if !pieces.is_empty() {
                pieces.push(if apart { Self::Boundary } else { Self::Value(" ".into(), handling) });
            }
            let is_one_word = quoted && !apart && *value == Arg::Many;
            pieces.push(Self::Value(if is_one_word { Arg::unknown() } else { value.clone() }, handling));
        }
        if pieces.is_empty() && !apart {
            pieces.push(Self::Value("".into(), handling));
        }
        pieces
    }

    pub fn let_split(&mut self) {
        if let Self::Value(_, handling @ Handling::Bare) = self {
            *handling = Handling::Split;
        }
    }

    /// Whether the value matches the pieces as a pattern.
    pub fn matches(pieces: &[Self], value: &Arg) -> Option<bool> {
        Self::pattern(pieces)?.matches(value.known()?)
    }

    pub fn pattern(pieces: &[Self]) -> Option<Pattern> {
        let text = |piece: &Self| match piece {
            Self::Value(value, Handling::Quoted) => value.known().map(pattern::escape),
            Self::Value(value, _) => value.known().map(String::from),
            Self::Boundary => Some(" ".into()),
        };
        Pattern::new(&pieces.iter().map(text).collect::<Option<String>>()?)
    }
}

/// The pieces as one value, as an assignment takes them.
pub fn joined(pieces: &[Piece]) -> Arg {
    let mut text = String::new();
    for piece in pieces {
        match piece {
            Piece::Boundary => text.push(' '),
            Piece::Value(Arg::Known(more), _) => text.push_str(more),
            Piece::Value(unknown, _) => return Arg::Begins((text + unknown.beginning()).into()),
        }
    }
    text.as_str().into()
}

/// The pieces of each field. A field that may be any number of words has [`Arg::Many`] in it.
fn split(pieces: Vec<Piece>, separators: Option<&str>) -> Vec<Vec<Piece>> {
    let (mut fields, mut field) = (Vec::new(), Vec::new());
    for piece in pieces {
        match (piece, separators) {
            (Piece::Boundary, _) => fields.push(std::mem::take(&mut field)),
            (Piece::Value(Arg::Known(text), Handling::Split), Some(separators)) => {
                for (place, word) in text.split(|letter| separators.contains(letter)).enumerate() {
                    if place > 0 {
                        fields.push(std::mem::take(&mut field));
                    }
                    if !word.is_empty() {
                        field.push(Piece::Value(word.into(), Handling::Bare));
                    }
                }
            }
            (Piece::Value(_, Handling::Split), _) => field.push(Piece::Value(Arg::Many, Handling::Bare)),
            (piece, _) => field.push(piece),
        }
    }
    fields.push(field);
    fields.retain(|field| !field.is_empty());
    fields
}

impl Shell<'_, '_> {
    pub(super) fn single(&mut self, word: &[Part], state: &mut State) -> Arg {
        joined(&self.pieces(word, state))
    }

    pub(super) fn fields<'w>(&mut self, words: impl IntoIterator<Item = &'w Word>, state: &mut State) -> Vec<Arg> {
        let mut args = Vec::new();
        for word in words {
            let pieces = self.pieces(word, state);
            let separators = state.process.variables.value("IFS").unwrap_or(" \t\n".into());
            for field in split(pieces, separators.known().filter(|separators| separators.len() < 16)) {
                self.push_field(&field, state, &mut args);
            }
        }
        args
    }

    fn push_field(&mut self, field: &[Piece], state: &State, args: &mut Vec<Arg>) {
        let value = joined(field);
        let bare = field.iter().filter_map(|piece| match piece {
            Piece::Value(value, Handling::Bare) => Some(value.beginning()),
            _ => None,
        });
        let bare: String = bare.collect();
        let has_braces = bare.contains('{') && (bare.contains(',') || bare.contains(".."));
        if !self.walk.spend(1, &state.process) || has_braces {
            return args.push(Arg::Many);
        }
        if field.iter().any(|piece| matches!(piece, Piece::Value(Arg::Many, _))) {
            if !value.beginning().is_empty() {
                args.push(value);
            }
            return args.push(Arg::Many);
        }
        if !pattern::has_wildcard(&bare) {
            return args.push(value);
        }
        let absolute = value.known().and_then(|pattern| disk::absolute(pattern, &state.process));
        match absolute.as_ref().and_then(|absolute| Some((absolute.len(), self.walk.disk.glob(absolute)?))) {
            None => args.push(Arg::Many),
            Some((_, paths)) if paths.is_empty() && !self.drops_unmatched => args.push(value),
            Some((length, paths)) => {
                let added = length - value.beginning().len();
                args.extend(paths.iter().map(|path| Arg::from(path.get(added..))));
            }
        }
    }

    pub(super) fn pieces(&mut self, word: &[Part], state: &mut State) -> Vec<Piece> {
        let mut pieces = Vec::new();
        for Part { quoted, kind } in word {
            if !self.walk.enter(&state.process) {
                return vec![Piece::Value(Arg::Many, Handling::Bare)];
            }
            let expanded = |value: Arg| Piece::of_values(&[value], false, *quoted);
            let more = match kind {
                PartKind::Text(text) => {
                    vec![Piece::Value(text.as_str().into(), if *quoted { Handling::Quoted } else { Handling::Bare })]
                }
                PartKind::Parameter(parameter) => self.parameter(parameter, *quoted, state),
                PartKind::Output(body) => {
                    let exit = self.subshell(body, state.collecting());
                    state.substitution_succeeded = exit.succeeded;
                    expanded(exit.output.as_deref().map(|text| text.trim_end_matches('\n')).into())
                }
                PartKind::Pipe(body) => {
                    let mut inner = state.clone();
                    inner.process.input = None;
                    self.subshell(body, inner);
                    vec![Piece::Value("/dev/fd/63".into(), Handling::Quoted)]
                }
                PartKind::Arithmetic(inner) => {
                    self.arithmetic(inner, state);
                    vec![Piece::Value(Arg::unknown(), Handling::Quoted)]
                }
                PartKind::Unreadable => {
                    self.walk.doubt(Doubt::Syntax, &state.process);
                    expanded(Arg::Many)
                }
            };
            self.walk.leave();
            let size = |piece: &Piece| match piece {
                Piece::Value(value, _) => value.beginning().len() / BYTES_PER_STEP,
                Piece::Boundary => 1,
            };
            if !self.walk.spend(more.iter().map(size).sum(), &state.process) {
                return vec![Piece::Value(Arg::Many, Handling::Bare)];
            }
            pieces.extend(more);
        }
        pieces
    }

    /// Nothing is worked out, but any name in an expression that assigns may have changed.
    pub(super) fn arithmetic(&mut self, word: &[Part], state: &mut State) {
        self.pieces(word, state);
        let texts =
            || word.iter().filter_map(|part| if let PartKind::Text(text) = &part.kind { Some(text) } else { None });
        if texts().any(|text| text.contains('=') || text.contains("++") || text.contains("--")) {
            for text in texts() {
                self.forget_names_in(text, state);
            }
        }
    }

    pub(super) fn forget_names_in(&mut self, text: &str, state: &mut State) {
        for name in text.split(|letter| !is_name_letter(letter)).filter(|name| !name.is_empty()) {
            self.assign(name, vec![Arg::Many], state);
        }
    }
}
