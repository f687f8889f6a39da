//! Reads a struct and notes whether the input had a field that the struct lacks.
//!
//! A merge copies what the view holds, so it must know when the view is not all there is.
//! `#[serde(flatten)]` could tell too, but it buffers every value.

use serde::de::value::StrDeserializer;
use serde::de::{DeserializeSeed, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::Text;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Checked<T> {
    pub known: T,
    #[serde(skip)]
    pub has_unknown: bool,
}

impl<T> std::ops::Deref for Checked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.known
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Checked<T> {
    fn deserialize<D: Deserializer<'de>>(inner: D) -> Result<Self, D::Error> {
        let mut has_unknown = false;
        let known = T::deserialize(Watch { inner, fields: &[], has_unknown: &mut has_unknown })?;
        Ok(Self { known, has_unknown })
    }
}

/// Wraps the deserializer and then the visitor, to get between the keys and the struct.
struct Watch<'w, I> {
    inner: I,
    fields: &'static [&'static str],
    has_unknown: &'w mut bool,
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Watch<'_, D> {
    type Error = D::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.inner.deserialize_any(visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        self.inner.deserialize_map(Watch { inner: visitor, fields, has_unknown: self.has_unknown })
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Watch<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.inner.expecting(f)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<V::Value, A::Error> {
        self.inner.visit_map(Entries { map, key: Text::default(), fields: self.fields, has_unknown: self.has_unknown })
    }
}

struct Entries<'de, 'w, A> {
    map: A,
    /// The one that was read last.
    key: Text<'de>,
    fields: &'static [&'static str],
    has_unknown: &'w mut bool,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Entries<'de, '_, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, A::Error> {
        let Some(key) = self.map.next_key()? else { return Ok(None) };
        self.key = key;
        seed.deserialize(StrDeserializer::new(&self.key)).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        // A value that the struct keeps is of a field that it knows.
        let is_dropped = size_of::<V::Value>() == 0;
        *self.has_unknown |= is_dropped && !self.fields.contains(&&*self.key);
        self.map.next_value_seed(seed)
    }
}
