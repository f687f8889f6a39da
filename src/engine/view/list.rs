//! Lists and string maps in which null reads as empty, under one bound on the memory that an object's view takes.

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::Text;

/// Three bytes of input, `{},`, can ask for a hundred times that. A Pod with 10,000 volumes needs a third of this.
const BUDGET_MIB: usize = 32;

thread_local! {
    // Derived deserializers carry no state, so what is left of the budget travels beside them.
    static REMAINING: Cell<usize> = const { Cell::new(BUDGET_MIB << 20) };
}

/// Starts the budget afresh, for the next object.
pub(super) fn renew_budget() {
    REMAINING.set(BUDGET_MIB << 20);
}

fn push<T, E: de::Error>(entries: &mut Vec<T>, entry: T) -> Result<(), E> {
    if entries.len() == entries.capacity() {
        let more = entries.len().max(2);
        let remaining = REMAINING.get().checked_sub(more * size_of::<T>());
        REMAINING.set(remaining.ok_or_else(|| E::custom(format_args!("too many entries: over {BUDGET_MIB} MiB")))?);
        entries.reserve_exact(more);
    }
    entries.push(entry);
    Ok(())
}

#[derive(Clone, Debug, PartialEq)]
pub struct List<T>(pub Vec<T>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for List<T> {
    type Target = Vec<T>;

    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<T> DerefMut for List<T> {
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ListVisitor(PhantomData))
    }
}

struct ListVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for ListVisitor<T> {
    type Value = List<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_unit<E: de::Error>(self) -> Result<List<T>, E> {
        Ok(List::default())
    }

    /// The string stays out of the error: in `env` or `args` it may be a secret.
    fn visit_str<E: de::Error>(self, _: &str) -> Result<List<T>, E> {
        Err(E::invalid_type(de::Unexpected::Other("a string"), &self))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<List<T>, A::Error> {
        let mut entries = Vec::new();
        while let Some(entry) = input.next_element()? {
            push(&mut entries, entry)?;
        }
        Ok(List(entries))
    }
}

/// Labels, annotations or a selector.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pairs<'a>(Vec<(Text<'a>, Text<'a>)>);

impl<'a> Pairs<'a> {
    pub fn get(&self, key: &str) -> Option<&Text<'a>> {
        self.iter().find(|(known, _)| *known == key).map(|(_, value)| value)
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Text<'a>, Text<'a>)> {
        self.0.iter()
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Pairs<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(PairsVisitor)
    }
}

struct PairsVisitor;

impl<'de> Visitor<'de> for PairsVisitor {
    type Value = Pairs<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map of strings")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<Pairs<'de>, A::Error> {
        let mut entries = Vec::new();
        while let Some(entry) = input.next_entry()? {
            push(&mut entries, entry)?;
        }
        Ok(Pairs(entries))
    }
}
