//! Splits a command into its words and assignments.

use super::syntax::{Assignment, Item, Part, PartKind, Value, Word, literal};
use super::words::{Quoting, Words, is_name_letter};
use crate::image::follow::programs::options::is_listed;

pub const DECLARATIONS: &str = "export local declare typeset readonly";

impl Words<'_, '_> {
    /// The inside of `[[ ]]`, where brackets are words even without spaces, except in a regular expression.
    pub fn test(mut self) -> Vec<Word> {
        let mut words: Vec<Word> = Vec::new();
        while self.skip_blanks() {
            let is_expression = words.last().is_some_and(|last| literal(last) == Some("=~"));
            let word = match ["(", ")", "&&", "||"].into_iter().find(|operator| !is_expression && self.take(operator)) {
                Some(operator) => vec![Part { quoted: false, kind: PartKind::Text(operator.into()) }],
                None if is_expression => self.word(Quoting::None, &[' ', '\t', '\n']),
                None => self.word(Quoting::None, &[' ', '\t', '\n', '(', ')']),
            };
            words.push(word);
        }
        words
    }

    pub fn items(mut self) -> Vec<Item> {
        let (mut items, mut has_name, mut declares) = (Vec::new(), false, false);
        while self.skip_blanks() {
            if (declares || !has_name)
                && let Some(assignment) = self.assignment()
            {
                items.push(Item::Assignment(assignment));
                continue;
            }
            let word = self.word(Quoting::None, &[' ', '\t', '\n']);
            declares |= !has_name && literal(&word).is_some_and(|name| is_listed(name, DECLARATIONS));
            has_name = true;
            items.push(Item::Word(word));
        }
        items
    }

    fn assignment(&mut self) -> Option<Assignment> {
        let start = self.place;
        let name = self.take_while(is_name_letter).to_owned();
        let is_element = self.take("[");
        if is_element {
            self.take_while(|letter| letter != ']' && letter != '\n');
            self.take("]");
        }
        let appends = self.take("+");
        if name.is_empty() || !self.take("=") {
            self.place = start;
            return None;
        }
        let value = if self.take("(") {
            let mut words = Vec::new();
            while self.skip_blanks() && !self.take(")") {
                words.push(self.word(Quoting::None, &[' ', '\t', '\n', ')']));
            }
            Value::Array(words)
        } else {
            let word = self.word(Quoting::None, &[' ', '\t', '\n']);
            if is_element { Value::Element(word) } else { Value::Scalar(word) }
        };
        Some(Assignment { name, appends, value })
    }
}
