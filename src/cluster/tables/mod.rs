//! Compact tables that answer the engine's questions in constant time.

mod bindings;
mod disks;
mod tally;

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::LazyLock;

pub use self::bindings::Bindings;
pub use self::disks::{Claims, Classes, Volumes};
use super::objects::{Metadata, Named, Namespace, Object, ServiceAccount};
use crate::engine::Account;
use crate::engine::policy::Level;

/// Stands for a name, which no table ever has to give back: eight bytes, and a look-up that allocates nothing.
/// The hash has a secret key, so nobody can aim for a collision; among 100,000 names, chance gives one in 4 billion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(u64);

impl Key {
    pub fn of(name: impl Hash) -> Self {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        Self(HASHER.hash_one(name))
    }

    fn object(metadata: &Metadata) -> Self {
        Self::of((&metadata.namespace, &metadata.name))
    }
}

pub trait Table: Default {
    type Object: Object;

    /// Adds the object, in place of any with its name.
    fn insert(&mut self, object: Self::Object);
    fn remove(&mut self, metadata: &Metadata);
    /// How many it has been given, whether or not it keeps anything of them.
    fn objects(&self) -> usize;
}

#[derive(Debug, Default)]
pub struct Accounts(HashMap<Key, Account>);

impl Accounts {
    /// The account as if nothing were bound to it. [`Bindings::apply`] adds that.
    pub fn get(&self, namespace: &str, name: &str) -> Option<Account> {
        self.0.get(&Key::of((namespace, name))).copied()
    }
}

impl Table for Accounts {
    type Object = ServiceAccount;

    fn insert(&mut self, account: ServiceAccount) {
        let unbound = Account { automount: account.automount_service_account_token, ..Account::default() };
        self.0.insert(Key::object(&account.metadata), unbound);
    }

    fn remove(&mut self, metadata: &Metadata) {
        self.0.remove(&Key::object(metadata));
    }

    fn objects(&self) -> usize {
        self.0.len()
    }
}

#[derive(Debug, Default)]
pub struct Names(HashSet<Key>);

impl Names {
    pub fn contains(&self, namespace: &str, name: &str) -> bool {
        self.0.contains(&Key::of((namespace, name)))
    }
}

impl Table for Names {
    type Object = Named;

    fn insert(&mut self, object: Named) {
        self.0.insert(Key::object(&object.metadata));
    }

    fn remove(&mut self, metadata: &Metadata) {
        self.0.remove(&Key::object(metadata));
    }

    fn objects(&self) -> usize {
        self.0.len()
    }
}

/// The level that each namespace's label asks for.
#[derive(Debug, Default)]
pub struct Labels(HashMap<Key, Option<Level>>);

impl Labels {
    pub fn level(&self, namespace: &str) -> Option<Level> {
        self.0.get(&Key::of(namespace)).copied().flatten()
    }

    pub fn highest(&self) -> Option<Level> {
        self.0.values().copied().flatten().max()
    }
}

impl Table for Labels {
    type Object = Namespace;

    fn insert(&mut self, namespace: Namespace) {
        let level = namespace.metadata.label(Level::LABEL).and_then(|label| label.parse().ok());
        self.0.insert(Key::of(&namespace.metadata().name), level);
    }

    fn remove(&mut self, metadata: &Metadata) {
        self.0.remove(&Key::of(&metadata.name));
    }

    fn objects(&self) -> usize {
        self.0.len()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_name_is_not_mistaken_for_part_of_its_namespace() {
        let mut names = Names::default();
        names.insert(serde_json::from_value(json!({"metadata": {"namespace": "ab", "name": "c"}})).unwrap());
        assert_eq!([names.contains("ab", "c"), names.contains("a", "bc")], [true, false]);
    }
}
