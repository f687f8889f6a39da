//! Shell patterns, as in `case`, `${name#pattern}` and file names.

/// Matching takes the product of the two lengths, so a longer job has an unknown result.
const MOST_WORK: usize = 1 << 15;

#[derive(Debug, PartialEq)]
enum Token {
    Letter(char),
    Any,
    Star,
    Class { negated: bool, ranges: Vec<(char, char)> },
}

#[derive(Debug)]
pub struct Pattern(Vec<Token>);

pub fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?']) || text.split_once('[').is_some_and(|(_, rest)| rest.contains(']'))
}

/// Text that matches only itself.
pub fn escape(text: &str) -> String {
    let escaped = |letter| ["*?[]\\(".contains(letter).then_some('\\'), Some(letter)];
    text.chars().flat_map(escaped).flatten().collect()
}

impl Pattern {
    /// `None` for a named class or an extended pattern, which are not understood.
    pub fn new(text: &str) -> Option<Self> {
        if text.contains("[:") || text.len() > 4096 {
            return None;
        }
        let (mut tokens, mut letters) = (Vec::new(), text.chars());
        while let Some(letter) = letters.next() {
            tokens.push(match letter {
                '(' => return None,
                '*' => Token::Star,
                '?' => Token::Any,
                '\\' => Token::Letter(letters.next().unwrap_or('\\')),
                '[' if let Some((class, rest)) = letters.as_str().split_once(']') => {
                    letters = rest.chars();
                    Self::class(class)?
                }
                _ => Token::Letter(letter),
            });
        }
        Some(Self(tokens))
    }

    fn class(text: &str) -> Option<Token> {
        let members = text.strip_prefix(['!', '^']);
        let letters: Vec<char> = members.unwrap_or(text).chars().collect();
        let (mut ranges, mut rest) = (Vec::new(), &letters[..]);
        loop {
            rest = match *rest {
                ['\\', ..] => return None,
                [from, '-', to, ref rest @ ..] => {
                    ranges.push((from, to));
                    rest
                }
                [letter, ref rest @ ..] => {
                    ranges.push((letter, letter));
                    rest
                }
                [] if ranges.is_empty() => return None,
                [] => return Some(Token::Class { negated: members.is_some(), ranges }),
            };
        }
    }

    pub fn matches(&self, text: &str) -> Option<bool> {
        Some(self.ends(text.chars(), self.0.iter())?.last() == Some(&text.len()))
    }

    /// The lengths in bytes of the beginnings of `text` that match, the shortest first.
    pub fn beginnings(&self, text: &str) -> Option<Vec<usize>> {
        self.ends(text.chars(), self.0.iter())
    }

    /// The same for its endings.
    pub fn endings(&self, text: &str) -> Option<Vec<usize>> {
        self.ends(text.chars().rev(), self.0.iter().rev())
    }

    fn ends<'t>(
        &self,
        letters: impl Iterator<Item = char>,
        tokens: impl Iterator<Item = &'t Token>,
    ) -> Option<Vec<usize>> {
        let letters: Vec<char> = letters.collect();
        if letters.len() * self.0.len() > MOST_WORK {
            return None;
        }
        // Whether the tokens so far match that many letters.
        let mut reached = vec![false; letters.len() + 1];
        reached[0] = true;
        for token in tokens {
            if *token == Token::Star {
                let first = reached.iter().position(|&is| is).unwrap_or(reached.len());
                reached[first..].fill(true);
                continue;
            }
            for (place, &letter) in letters.iter().enumerate().rev() {
                reached[place + 1] = reached[place] && token.takes(letter);
            }
            reached[0] = false;
        }
        let lengths = letters.iter().scan(0, |length, letter| {
            *length += letter.len_utf8();
            Some(*length)
        });
        Some([0].into_iter().chain(lengths).zip(reached).filter(|&(_, is)| is).map(|(length, _)| length).collect())
    }
}

impl Token {
    fn takes(&self, letter: char) -> bool {
        match self {
            Self::Letter(own) => *own == letter,
            Self::Any | Self::Star => true,
            Self::Class { negated, ranges } => {
                ranges.iter().any(|&(from, to)| (from..=to).contains(&letter)) != *negated
            }
        }
    }
}
