//! Reads words from a script's text. The grammar finds where commands are, but leaves much of a word as a blob.

use std::ops::Range;

use super::parse::{self, MOST_DEPTH, Script};
use super::syntax::{Part, PartKind, Statement, Word};

#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    None,
    Double,
    /// As between double quotes, but those are ordinary letters.
    Document,
}

pub struct Words<'s, 't> {
    script: &'s Script<'t>,
    pub place: usize,
    end: usize,
    depth: usize,
}

pub fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

impl<'s, 't> Words<'s, 't> {
    pub fn new(script: &'s Script<'t>, range: Range<usize>, depth: usize) -> Self {
        Self { script, place: range.start, end: range.end.min(script.text.len()), depth }
    }

    /// All of it as one word.
    pub fn whole(mut self) -> Word {
        self.word(Quoting::None, &[])
    }

    /// All of it as the text of a here-document or of arithmetic.
    pub fn text(mut self) -> Word {
        self.word(Quoting::Document, &[])
    }

    pub fn list(mut self) -> Vec<Word> {
        let mut words = Vec::new();
        while self.skip_blanks() {
            words.push(self.word(Quoting::None, &[' ', '\t', '\n']));
        }
        words
    }

    pub fn rest(&self) -> &'t str {
        self.script.text.get(self.place..self.end).unwrap_or_default()
    }

    pub fn take(&mut self, text: &str) -> bool {
        let is_next = self.rest().starts_with(text);
        if is_next {
            self.place += text.len();
        }
        is_next
    }

    pub fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'t str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|letter| !test(letter)).unwrap_or(rest.len())];
        self.place += taken.len();
        taken
    }

    pub fn take_letter(&mut self) -> Option<char> {
        let letter = self.rest().chars().next()?;
        self.place += letter.len_utf8();
        Some(letter)
    }

    /// Whether a word follows.
    pub fn skip_blanks(&mut self) -> bool {
        loop {
            self.take_while(|letter| matches!(letter, ' ' | '\t' | '\n'));
            if self.take("#") {
                self.take_while(|letter| letter != '\n');
            } else if !self.take("\\\n") {
                return !self.rest().is_empty();
            }
        }
    }

    /// Reads up to one of `ends`, which it leaves.
    pub fn word(&mut self, quoting: Quoting, ends: &[char]) -> Word {
        let mut word = Word::new();
        self.depth += 1;
        let quoted = quoting != Quoting::None;
        while !self.rest().starts_with(ends)
            && let Some(letter) = self.take_letter()
        {
            let kind = match letter {
                _ if self.depth > MOST_DEPTH => None,
                '\\' => {
                    self.escape(quoting, &mut word);
                    continue;
                }
                '\'' if !quoted => {
                    push_text(&mut word, self.take_while(|letter| letter != '\''), true);
                    self.take("'");
                    continue;
                }
                '"' if quoting != Quoting::Document => {
                    let inner = self.word(Quoting::Double, &['"']);
                    self.take("\"");
                    if inner.is_empty() {
                        push_text(&mut word, "", true);
                    }
                    word.extend(inner);
                    continue;
                }
                '~' if !quoted && word.is_empty() && (self.rest().is_empty() || self.rest().starts_with('/')) => {
                    word.push(Part::variable("HOME", true));
                    continue;
                }
                '$' if !quoted && self.take("'") => {
                    self.escaped_string(&mut word);
                    continue;
                }
                '$' if self.rest().starts_with("((") => self.arithmetic(),
                '$' if self.rest().starts_with('(') => self.substitution().map(PartKind::Output),
                '<' | '>' if !quoted && self.rest().starts_with('(') => self.substitution().map(PartKind::Pipe),
                '$' => self.parameter(quoting),
                '`' => self.backquotes(),
                _ => {
                    push_text(&mut word, letter.encode_utf8(&mut [0; 4]), quoted);
                    continue;
                }
            };
            if kind.is_none() {
                self.place = self.end;
            }
            word.push(Part { quoted, kind: kind.unwrap_or(PartKind::Unreadable) });
        }
        self.depth -= 1;
        word
    }

    fn escape(&mut self, quoting: Quoting, word: &mut Word) {
        match self.take_letter() {
            Some('\n') => {}
            Some(letter)
                if quoting == Quoting::None
                    || "$`\\".contains(letter)
                    || letter == '"' && quoting == Quoting::Double =>
            {
                push_text(word, &letter.to_string(), true);
            }
            other => push_text(word, &['\\'].into_iter().chain(other).collect::<String>(), true),
        }
    }

    /// `$'…'`. With a rarer escape than these, its value is unknown.
    fn escaped_string(&mut self, word: &mut Word) {
        push_text(word, "", true);
        while let Some(letter) = self.take_letter().filter(|&letter| letter != '\'') {
            match if letter == '\\' { self.take_letter().and_then(unescape) } else { Some(letter) } {
                Some(letter) => push_text(word, &letter.to_string(), true),
                None => word.push(Part { quoted: true, kind: PartKind::Arithmetic(Word::new()) }),
            }
        }
    }

    fn substitution(&mut self) -> Option<Box<Statement>> {
        let Some(&node) = self.script.substitutions.get(&self.place) else {
            // The grammar sometimes takes one for part of a pattern. Parsing nested ones again would have no bound.
            let inner = self.script.text.get(self.brackets()?).filter(|inner| inner.matches('(').count() <= 2)?;
            return Some(Box::new(parse::parse(inner, self.depth).0));
        };
        self.place = node.end_byte();
        Some(Box::new(self.script.statement(node, self.depth)))
    }

    fn backquotes(&mut self) -> Option<PartKind> {
        let inner = self.take_while(|letter| letter != '`');
        // Backslashes here are read twice over, and may hide further backquotes.
        if inner.contains("\\$") || inner.ends_with('\\') || !self.take("`") {
            return None;
        }
        Some(PartKind::Output(Box::new(parse::parse(inner, self.depth).0)))
    }

    fn arithmetic(&mut self) -> Option<PartKind> {
        Some(PartKind::Arithmetic(Self::new(self.script, self.brackets()?, self.depth).text()))
    }

    /// Passes a pair of round brackets, and returns what is between them.
    fn brackets(&mut self) -> Option<Range<usize>> {
        let mut open = 0_usize;
        let length = self.rest().find(|letter| {
            open = (open + usize::from(letter == '(')).saturating_sub(usize::from(letter == ')'));
            open == 0
        })?;
        let inner = self.place + 1..self.place + length;
        self.place += length + 1;
        Some(inner)
    }
}

fn unescape(letter: char) -> Option<char> {
    match letter {
        'n' => Some('\n'),
        't' => Some('\t'),
        '\\' | '\'' | '"' => Some(letter),
        _ => None,
    }
}

fn push_text(word: &mut Word, more: &str, quoted: bool) {
    match word.last_mut() {
        Some(Part { quoted: same, kind: PartKind::Text(text) }) if *same == quoted => text.push_str(more),
        _ => word.push(Part { quoted, kind: PartKind::Text(more.into()) }),
    }
}
