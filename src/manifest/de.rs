//! Reads typed views straight from a tree, borrowing its text.

use std::fmt::Display;

use serde::de::value::{BorrowedStrDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, Deserializer, Expected, IntoDeserializer, Unexpected, Visitor};

use super::scalar::Scalar;
use super::tree::Node;

/// A value of the wrong type. It says where, and never quotes the value, which may be a secret.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Mismatch {
    pub offset: Option<usize>,
    pub message: String,
}

impl de::Error for Mismatch {
    fn custom<T: Display>(message: T) -> Self {
        Self { offset: None, message: message.to_string() }
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Bool(_) => "a boolean",
            Unexpected::Signed(_) | Unexpected::Unsigned(_) => "a number",
            Unexpected::Float(_) => "a fraction",
            Unexpected::Str(_) => "a string",
            Unexpected::Seq => "a list",
            Unexpected::Map => "a map",
            Unexpected::Other(what) => what,
            _ => "nothing",
        };
        Self::custom(format_args!("expected {}, found {found}", in_plain_words(expected)))
    }

    fn invalid_value(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::custom(format_args!("expected {} in this field's range", in_plain_words(expected)))
    }
}

/// serde describes what it expects in Rust's terms.
fn in_plain_words(expected: &dyn Expected) -> String {
    match expected.to_string() {
        name if name.starts_with("struct ") => "a map".to_owned(),
        name if ["i32", "i64", "u16", "u32", "u64"].contains(&&*name) => "a whole number".to_owned(),
        name => name.replace("sequence", "list").replace("borrowed ", ""),
    }
}

impl<'de> Deserializer<'de> for Node<'de> {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        let result = match self.scalar() {
            Some(Scalar::Null) => visitor.visit_unit(),
            Some(Scalar::Bool(value)) => visitor.visit_bool(value),
            Some(Scalar::Int(value)) => visitor.visit_i64(value),
            Some(Scalar::Float(value)) => visitor.visit_f64(value),
            Some(Scalar::Str(value)) => visitor.visit_borrowed_str(value),
            None if self.is_list() => visitor.visit_seq(SeqDeserializer::new(self.items())),
            None => {
                let entries = self.entries().map(|(key, value)| (BorrowedStrDeserializer::new(key.chars()), value));
                visitor.visit_map(MapDeserializer::new(entries))
            }
        };
        result.map_err(|error: Mismatch| Mismatch { offset: error.offset.or(Some(self.span().start)), ..error })
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        if self.scalar() == Some(Scalar::Null) { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_newtype_struct(self)
    }

    /// serde would fill a struct from a list, field by field. The API server refuses one.
    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Mismatch> {
        if self.is_list() {
            let error = de::Error::invalid_type(Unexpected::Seq, &visitor);
            return Err(Mismatch { offset: Some(self.span().start), ..error });
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Mismatch> {
        match self.as_str() {
            Some(variant) => visitor.visit_enum(BorrowedStrDeserializer::new(variant)),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct seq tuple
        tuple_struct map identifier
    }
}

impl<'de> IntoDeserializer<'de, Mismatch> for Node<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
