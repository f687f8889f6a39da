//! Where the watches may be behind in a way that matters, so that a review should check with the API server.

use std::time::{Duration, Instant};

use lru::LruCache;
use parking_lot::Mutex;

use super::quota::MOST_NAMES;
use super::tables::Key;
use crate::engine::Grantee;

/// An account's bindings follow it, and a binding is stored after its review, within about this time.
const SETTLING: Duration = Duration::from_secs(2);

pub struct Doubts(Mutex<Entries>);

struct Entries {
    /// Grantees who may just have been bound, and when that became likely.
    grants: LruCache<Key, Instant>,
    /// New accounts that no review has asked about, and when each came.
    unused: LruCache<Key, Instant>,
}

impl Default for Doubts {
    fn default() -> Self {
        Self(Mutex::new(Entries { grants: LruCache::sparse(MOST_NAMES), unused: LruCache::sparse(MOST_NAMES) }))
    }
}

/// The grantees that include an account, itself first.
fn including(namespace: &str, name: &str) -> [Key; 3] {
    [Grantee::Account { namespace, name }, Grantee::Namespace(namespace), Grantee::Everyone].map(Key::of)
}

impl Doubts {
    pub fn note_new_account(&self, namespace: &str, name: &str) {
        let key = Key::of(Grantee::Account { namespace, name });
        let mut entries = self.0.lock();
        entries.grants.put(key, Instant::now());
        entries.unused.put(key, Instant::now());
    }

    /// A binding is under review, and will be stored in a moment unless it is refused.
    pub fn note_binding(&self, grantee: Grantee<'_>) {
        self.0.lock().grants.put(Key::of(grantee), Instant::now());
    }

    /// Whether a binding of the account may be on its way through the watch.
    pub fn has_doubt(&self, namespace: &str, name: &str) -> bool {
        let entries = self.0.lock();
        !entries.grants.is_empty() && including(namespace, name).iter().any(|key| entries.grants.contains(key))
    }

    /// The watches have delivered all that was stored before `moment`, for a review that asked about the account.
    pub fn settle(&self, namespace: &str, name: &str, moment: Instant) {
        let mut entries = self.0.lock();
        for key in including(namespace, name) {
            entries.unused.pop(&key);
            if entries.grants.peek(&key).is_some_and(|&raised| raised + SETTLING <= moment) {
                entries.grants.pop(&key);
            }
        }
    }

    /// Whether the account was made just now, and none of its Pods has been seen.
    pub fn is_unused(&self, namespace: &str, name: &str) -> bool {
        let key = Key::of(Grantee::Account { namespace, name });
        self.0.lock().unused.peek(&key).is_some_and(|made| made.elapsed() < SETTLING)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_doubt_lasts_until_a_check_that_comes_late_enough() {
        let doubts = Doubts::default();
        doubts.note_binding(Grantee::Namespace("shop"));
        assert!(doubts.has_doubt("shop", "web") && !doubts.has_doubt("other", "web"));
        doubts.settle("shop", "web", Instant::now() - SETTLING);
        assert!(doubts.has_doubt("shop", "web"));
        doubts.settle("shop", "web", Instant::now() + SETTLING);
        assert!(!doubts.has_doubt("shop", "web"));
    }
}
