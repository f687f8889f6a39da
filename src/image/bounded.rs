//! A table that forgets what was used least lately, to stay within a number of bytes.

use std::hash::Hash;

use lru::LruCache;

pub struct Bounded<K, V> {
    entries: LruCache<K, (V, usize)>,
    weight: usize,
    limit: usize,
}

impl<K: Hash + Eq, V> Bounded<K, V> {
    pub fn new(limit: usize) -> Self {
        Self { entries: LruCache::unbounded(), weight: 0, limit }
    }

    pub fn get(&mut self, key: &K) -> Option<&mut V> {
        self.entries.get_mut(key).map(|(value, _)| value)
    }

    /// A value that is heavier than the limit is not kept.
    pub fn put(&mut self, key: K, value: V, weight: usize) {
        if weight > self.limit {
            return;
        }
        self.weight += weight;
        if let Some((_, replaced)) = self.entries.put(key, (value, weight)) {
            self.weight -= replaced;
        }
        while self.weight > self.limit
            && let Some((_, (_, dropped))) = self.entries.pop_lru()
        {
            self.weight -= dropped;
        }
    }

    /// The last used comes first.
    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.entries.iter().map(|(_, (value, _))| value)
    }
}

#[cfg(test)]
mod tests {
    use super::Bounded;

    #[test]
    fn forgets_the_least_used_first() {
        let mut table = Bounded::new(10);
        table.put("a", 1, 4);
        table.put("b", 2, 4);
        table.put("b", 3, 4);
        table.get(&"a");
        table.put("c", 4, 4);
        table.put("too heavy", 5, 11);
        assert_eq!(table.values().collect::<Vec<_>>(), [&4, &1]);
    }
}
