//! A type for each kind of index, so that a volume's cannot be taken for a container's.

use std::marker::PhantomData;
use std::{fmt, ops};

use serde::{Deserialize, Deserializer};

use super::List;

pub trait Index: Copy {
    fn new(position: usize) -> Self;
    fn position(self) -> usize;
}

macro_rules! index {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(usize);

        impl Index for $name {
            fn new(position: usize) -> Self {
                Self(position)
            }

            fn position(self) -> usize {
                self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

index!(ContainerIndex);
index!(VolumeIndex);
index!(
    /// Among one container's mounts.
    MountIndex
);
index!(
    /// Among one volume's sources.
    SourceIndex
);
index!(
    /// Among one source's items.
    ItemIndex
);
index!(
    /// A place in a list of the object as it was read. The view's own indices shift as it is changed; these never do.
    Slot
);

/// A list that only its own kind of index can reach into.
#[derive(Clone, Debug, PartialEq)]
pub struct Indexed<I, T>(Vec<T>, PhantomData<I>);

impl<I: Index, T> Indexed<I, T> {
    pub fn indices(&self) -> impl DoubleEndedIterator<Item = I> + Clone + use<I, T> {
        (0..self.0.len()).map(I::new)
    }

    pub fn indexed(&self) -> impl DoubleEndedIterator<Item = (I, &T)> + Clone {
        self.0.iter().enumerate().map(|(position, entry)| (I::new(position), entry))
    }

    /// A table with something for each entry.
    pub fn map<'s, U>(&'s self, each: impl FnMut(&'s T) -> U) -> Indexed<I, U> {
        self.0.iter().map(each).collect()
    }

    pub fn push(&mut self, entry: T) {
        self.0.push(entry);
    }

    pub(super) fn remove(&mut self, index: I) -> T {
        self.0.remove(index.position())
    }

    pub(super) fn remove_where(&mut self, is_removed: impl Fn(I) -> bool) {
        let mut indices = self.indices();
        self.0.retain(|_| !indices.next().is_some_and(&is_removed));
    }
}

impl<I, T> Default for Indexed<I, T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<I, T> From<Vec<T>> for Indexed<I, T> {
    fn from(entries: Vec<T>) -> Self {
        Self(entries, PhantomData)
    }
}

impl<I, T> FromIterator<T> for Indexed<I, T> {
    fn from_iter<E: IntoIterator<Item = T>>(entries: E) -> Self {
        Vec::from_iter(entries).into()
    }
}

impl<I, T> ops::Deref for Indexed<I, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<I, T> ops::DerefMut for Indexed<I, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<I: Index, T> ops::Index<I> for Indexed<I, T> {
    type Output = T;

    fn index(&self, index: I) -> &T {
        &self.0[index.position()]
    }
}

impl<I: Index, T> ops::IndexMut<I> for Indexed<I, T> {
    fn index_mut(&mut self, index: I) -> &mut T {
        &mut self.0[index.position()]
    }
}

impl<'s, I, T> IntoIterator for &'s Indexed<I, T> {
    type Item = &'s T;
    type IntoIter = std::slice::Iter<'s, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

impl<'de, I, T: Deserialize<'de>> Deserialize<'de> for Indexed<I, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(List::deserialize(deserializer)?.0.into())
    }
}
