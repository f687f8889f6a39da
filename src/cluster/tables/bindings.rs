//! Who the role bindings name.

use std::collections::HashMap;

use super::tally::Tally;
use super::{Key, Table};
use crate::cluster::objects::{Binding, Metadata};
use crate::engine::{Account, Grantee};

/// An API server makes this ClusterRoleBinding as it starts, if RBAC is among its authorizers.
const BOOTSTRAP_BINDING: &str = "system:kube-controller-manager";

/// RoleBindings, ClusterRoleBindings or both.
#[derive(Debug, Default)]
pub struct Bindings {
    grantees: Tally,
    /// The titles of those that name every account.
    covering: HashMap<Key, String>,
    has_bootstrap: bool,
}

impl Bindings {
    /// The account with what these bindings give it.
    pub fn apply(&self, account: Account, namespace: &str, name: &str) -> Account {
        let own = [Grantee::Account { namespace, name }, Grantee::Namespace(namespace)];
        Account {
            granted: account.granted || own.iter().any(|grantee| self.grantees.names(Key::of(grantee))),
            covered: account.covered || !self.covering.is_empty(),
            ..account
        }
    }

    /// The [titles](Binding::title) of the bindings that name every account, in order.
    pub fn covering(&self) -> Vec<&str> {
        let mut titles: Vec<&str> = self.covering.values().map(String::as_str).collect();
        titles.sort_unstable();
        titles
    }

    /// Whether RBAC decides in this cluster. If not, an account without bindings may have every right.
    pub fn has_bootstrap(&self) -> bool {
        self.has_bootstrap
    }
}

fn is_bootstrap(metadata: &Metadata) -> bool {
    metadata.namespace.is_empty() && metadata.name == BOOTSTRAP_BINDING
}

impl Table for Bindings {
    type Object = Binding;

    fn insert(&mut self, binding: Binding) {
        let key = Key::object(&binding.metadata);
        self.grantees.insert(key, binding.grantees().map(Key::of));
        if binding.covers_everyone() {
            self.covering.insert(key, binding.title());
        } else {
            self.covering.remove(&key);
        }
        self.has_bootstrap |= is_bootstrap(&binding.metadata);
    }

    fn remove(&mut self, metadata: &Metadata) {
        let key = Key::object(metadata);
        self.grantees.remove(key);
        self.covering.remove(&key);
        self.has_bootstrap &= !is_bootstrap(metadata);
    }

    fn objects(&self) -> usize {
        self.grantees.objects()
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

    fn granted_and_covered(bindings: &Bindings, namespace: &str, name: &str) -> (bool, bool) {
        let account = bindings.apply(Account::default(), namespace, name);
        (account.granted, account.covered)
    }

    #[test]
    fn a_grant_lasts_until_its_last_binding_goes() {
        let mut bindings = Bindings::default();
        let first = binding("first", json!([{"kind": "ServiceAccount", "name": "web"}]));
        bindings.insert(first.clone());
        bindings.insert(first.clone());
        bindings.insert(binding("second", json!([{"kind": "User", "name": "system:serviceaccount:shop:web"}])));

        bindings.remove(&first.metadata);
        assert_eq!(granted_and_covered(&bindings, "shop", "web"), (true, false));
        bindings.insert(binding("second", Value::Null));
        assert_eq!(granted_and_covered(&bindings, "shop", "web"), (false, false));
        assert_eq!(bindings.objects(), 1);
    }

    #[test]
    fn a_group_covers_its_accounts_only() {
        let mut bindings = Bindings::default();
        bindings.insert(binding("some", json!([{"kind": "Group", "name": "system:serviceaccounts:ci"}])));
        assert_eq!(granted_and_covered(&bindings, "ci", "any"), (true, false));
        assert_eq!(granted_and_covered(&bindings, "shop", "ci"), (false, false));

        bindings.insert(binding("all", json!([{"kind": "Group", "name": "system:authenticated"}])));
        assert_eq!(granted_and_covered(&bindings, "shop", "ci"), (false, true));
        assert_eq!(bindings.covering(), ["RoleBinding shop/all"]);
    }
}
