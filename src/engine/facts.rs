//! What the engine may know beyond the Pod. Watches, files and live queries each answer the same questions.

use std::collections::BTreeSet;
use std::fmt;

/// Every default is "unknown", which the rules treat as the reason to leave a Pod alone.
pub trait Facts {
    /// `None` where the account or its bindings are unknown or stale.
    fn account(&self, _namespace: &str, _name: &str) -> Option<Account> {
        None
    }

    fn data(&self, _kind: DataKind, _namespace: &str, _name: &str) -> Lookup<'_> {
        Lookup::Unknown
    }

    /// The 34 of Kubernetes 1.34. Unknown counts as the newest.
    fn minor_version(&self) -> Option<u32> {
        None
    }

    fn openshift(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Account {
    /// The ServiceAccount's own `automountServiceAccountToken`.
    pub automount: Option<bool>,
    /// Whether any binding's [`Grantee`](super::Grantee) covers the account.
    pub granted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DataKind {
    ConfigMap,
    Secret,
}

impl fmt::Display for DataKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::ConfigMap => "ConfigMap",
            Self::Secret => "Secret",
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Lookup<'a> {
    Unknown,
    Missing,
    /// It exists, and only its name is known.
    Exists,
    Known(&'a Data),
}

impl<'a> Lookup<'a> {
    pub fn known(self) -> Option<&'a Data> {
        match self {
            Self::Known(data) => Some(data),
            _ => None,
        }
    }
}

/// A ConfigMap or Secret without its values.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Data {
    pub keys: BTreeSet<String>,
    /// The values' total size in bytes, after decoding.
    pub size: usize,
    pub immutable: bool,
}
