//! A string borrowed from the input, and the way users' text appears in messages.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;

use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

/// Borrowed wherever the input holds it without escapes. Null reads as empty, as it does for the API server.
#[derive(Clone, Default, PartialEq, Eq, Serialize)]
pub struct Text<'a>(pub Cow<'a, str>);

impl Text<'_> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl PartialEq<&str> for Text<'_> {
    fn eq(&self, other: &&str) -> bool {
        self.0 == *other
    }
}

impl<'a> From<&'a str> for Text<'a> {
    fn from(text: &'a str) -> Self {
        Self(Cow::Borrowed(text))
    }
}

impl From<String> for Text<'_> {
    fn from(text: String) -> Self {
        Self(Cow::Owned(text))
    }
}

/// Text has no `Display`, so it reaches a message only quoted.
impl fmt::Debug for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Quoted(self).fmt(f)
    }
}

/// Users' text in a message: quoted, with control characters escaped, and cut where no valid name would be.
pub struct Quoted<'a>(pub &'a str);

impl fmt::Debug for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LONGEST_NAME: usize = 253;
        let shown = &self.0[..self.0.floor_char_boundary(LONGEST_NAME)];
        fmt::Debug::fmt(shown, f)?;
        if shown.len() < self.0.len() { f.write_str("...") } else { Ok(()) }
    }
}

/// The first few of a list for a message, with a count of the rest: `a, b, c and 4 more`.
pub fn some_of(mut all: impl Iterator<Item = impl fmt::Display>) -> String {
    let shown: Vec<String> = all.by_ref().take(3).map(|one| one.to_string()).collect();
    match all.count() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Text<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextVisitor)
    }
}

struct TextVisitor;

impl TextVisitor {
    /// serde's own error would repeat the value, which may be that of an environment variable.
    fn unquoted<T, E: de::Error>(&self, found: &str) -> Result<T, E> {
        Err(E::invalid_type(de::Unexpected::Other(found), self))
    }
}

impl<'de> Visitor<'de> for TextVisitor {
    type Value = Text<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_borrowed_str<E: de::Error>(self, text: &'de str) -> Result<Text<'de>, E> {
        Ok(text.into())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Text<'de>, E> {
        Ok(text.to_owned().into())
    }

    fn visit_unit<E: de::Error>(self) -> Result<Text<'de>, E> {
        Ok(Text::default())
    }

    fn visit_bool<E: de::Error>(self, _: bool) -> Result<Text<'de>, E> {
        self.unquoted("a boolean")
    }

    fn visit_i64<E: de::Error>(self, _: i64) -> Result<Text<'de>, E> {
        self.unquoted("a number")
    }

    fn visit_u64<E: de::Error>(self, _: u64) -> Result<Text<'de>, E> {
        self.unquoted("a number")
    }

    fn visit_f64<E: de::Error>(self, _: f64) -> Result<Text<'de>, E> {
        self.unquoted("a number")
    }
}
