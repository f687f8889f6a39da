//! Compact tables that answer the engine's questions in constant time.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::LazyLock;

use super::objects::{Binding, Metadata, Named, Object, ServiceAccount};
use crate::engine::Grantee;

/// Stands for a name, which no table ever has to give back: eight bytes, and a look-up that allocates nothing.
/// The hash has a secret key, so nobody can aim for a collision; among 100,000 names, chance gives one in 4 billion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Key(u64);

impl Key {
    fn of(name: impl Hash) -> Self {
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
    fn objects(&self) -> usize;
}

#[derive(Debug, Default)]
pub struct Accounts(HashMap<Key, Option<bool>>);

impl Accounts {
    /// The account's `automountServiceAccountToken`, if there is such an account.
    pub fn automount(&self, namespace: &str, name: &str) -> Option<Option<bool>> {
        self.0.get(&Key::of((namespace, name))).copied()
    }
}

impl Table for Accounts {
    type Object = ServiceAccount;

    fn insert(&mut self, account: ServiceAccount) {
        self.0.insert(Key::object(&account.metadata), account.automount_service_account_token);
    }

    fn remove(&mut self, metadata: &Metadata) {
        self.0.remove(&Key::object(metadata));
    }

    fn objects(&self) -> usize {
        self.0.len()
    }
}

/// RoleBindings, ClusterRoleBindings or both.
#[derive(Debug, Default)]
pub struct Bindings {
    grantees: HashMap<Key, Box<[Key]>>,
    /// How many subjects name each grantee.
    grants: HashMap<Key, usize>,
}

impl Bindings {
    /// Whether any binding covers the account.
    pub fn grant(&self, namespace: &str, name: &str) -> bool {
        let covering = [Grantee::Account { namespace, name }, Grantee::Namespace(namespace), Grantee::Everyone];
        covering.iter().any(|grantee| self.grants.contains_key(&Key::of(grantee)))
    }
}

impl Table for Bindings {
    type Object = Binding;

    fn insert(&mut self, binding: Binding) {
        self.remove(&binding.metadata);
        let grantees: Box<[Key]> = binding.grantees().map(Key::of).collect();
        for &grantee in &grantees {
            *self.grants.entry(grantee).or_default() += 1;
        }
        self.grantees.insert(Key::object(&binding.metadata), grantees);
    }

    fn remove(&mut self, metadata: &Metadata) {
        for grantee in self.grantees.remove(&Key::object(metadata)).unwrap_or_default() {
            if let Entry::Occupied(mut count) = self.grants.entry(grantee) {
                *count.get_mut() -= 1;
                if *count.get() == 0 {
                    count.remove();
                }
            }
        }
    }

    fn objects(&self) -> usize {
        self.grantees.len()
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

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn binding(name: &str, subjects: Value) -> Binding {
        let metadata = json!({"namespace": "shop", "name": name});
        let role = json!({"kind": "ClusterRole", "name": "view"});
        serde_json::from_value(json!({"metadata": metadata, "roleRef": role, "subjects": subjects})).unwrap()
    }

    #[test]
    fn a_grant_lasts_until_its_last_binding_goes() {
        let mut bindings = Bindings::default();
        let first = binding("first", json!([{"kind": "ServiceAccount", "name": "web"}]));
        bindings.insert(first.clone());
        bindings.insert(first.clone());
        bindings.insert(binding("second", json!([{"kind": "User", "name": "system:serviceaccount:shop:web"}])));

        bindings.remove(&first.metadata);
        assert!(bindings.grant("shop", "web"));
        bindings.insert(binding("second", Value::Null));
        assert!(!bindings.grant("shop", "web"));
        assert_eq!((bindings.objects(), bindings.grants.len()), (1, 0));
    }

    #[test]
    fn a_group_covers_its_accounts_only() {
        let mut bindings = Bindings::default();
        bindings.insert(binding("some", json!([{"kind": "Group", "name": "system:serviceaccounts:ci"}])));
        assert_eq!([bindings.grant("ci", "any"), bindings.grant("shop", "ci")], [true, false]);

        bindings.insert(binding("all", json!([{"kind": "Group", "name": "system:authenticated"}])));
        assert!(bindings.grant("shop", "ci"));
    }

    #[test]
    fn a_name_is_not_mistaken_for_part_of_its_namespace() {
        let mut names = Names::default();
        names.insert(serde_json::from_value(json!({"metadata": {"namespace": "ab", "name": "c"}})).unwrap());
        assert_eq!([names.contains("ab", "c"), names.contains("a", "bc")], [true, false]);
    }
}
