//! Which keys any object of a collection names.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::Key;

#[derive(Debug, Default)]
pub struct Tally {
    named_by: HashMap<Key, Box<[Key]>>,
    counts: HashMap<Key, usize>,
}

impl Tally {
    /// Replaces whatever the object named before.
    pub fn insert(&mut self, object: Key, named: impl IntoIterator<Item = Key>) {
        self.remove(object);
        let named: Box<[Key]> = named.into_iter().collect();
        for &key in &named {
            *self.counts.entry(key).or_default() += 1;
        }
        self.named_by.insert(object, named);
    }

    pub fn remove(&mut self, object: Key) {
        for key in self.named_by.remove(&object).unwrap_or_default() {
            if let Entry::Occupied(mut count) = self.counts.entry(key) {
                *count.get_mut() -= 1;
                if *count.get() == 0 {
                    count.remove();
                }
            }
        }
    }

    pub fn names(&self, key: Key) -> bool {
        self.counts.contains_key(&key)
    }

    pub fn objects(&self) -> usize {
        self.named_by.len()
    }
}
