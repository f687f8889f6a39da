//! Allows something a few times for each of many names.

use std::num::NonZero;
use std::time::{Duration, Instant};

use lru::LruCache;
use parking_lot::Mutex;

use super::tables::Key;

/// Anyone can send reviews, so no table of the names in them may grow without bound. The oldest entry makes way.
pub(super) const MOST_NAMES: NonZero<usize> = NonZero::new(4096).unwrap();

pub struct Quota {
    most: u32,
    period: Duration,
    uses: Mutex<LruCache<Key, Uses>>,
}

struct Uses {
    since: Instant,
    count: u32,
}

impl Quota {
    /// Each name gets `most` uses in the `period` from its first.
    pub fn new(most: u32, period: Duration) -> Self {
        Self { most, period, uses: Mutex::new(LruCache::sparse(MOST_NAMES)) }
    }

    /// Counts a use, and says whether it is within the quota.
    pub fn allows(&self, name: Key) -> bool {
        let fresh = || Uses { since: Instant::now(), count: 0 };
        let mut all = self.uses.lock();
        let uses = all.get_or_insert_mut(name, fresh);
        if uses.since.elapsed() > self.period {
            *uses = fresh();
        }
        uses.count += 1;
        uses.count <= self.most
    }
}
