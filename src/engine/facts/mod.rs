//! What the engine may know beyond the Pod. Watches, files and live queries each answer the same questions.

pub mod disk;
mod grants;
pub mod image;

use std::collections::BTreeSet;

use strum::{Display, IntoStaticStr};

use self::disk::{Claim, StorageClass};
pub use self::grants::{Grantee, RoleRef, Subject};
use self::image::{Launch, Seen};

/// Every default is "unknown", which the rules treat as the reason to leave a Pod alone.
pub trait Facts {
    /// `None` where the account or its bindings are unknown or stale.
    fn account(&self, _namespace: &str, _name: &str) -> Option<Account> {
        None
    }

    fn data(&self, _kind: DataKind, _namespace: &str, _name: &str) -> Lookup<'_> {
        Lookup::Unknown
    }

    fn image(&self, _launch: &Launch<'_>) -> Seen {
        Seen::Unread
    }

    /// `None` where the claim is unknown or does not exist.
    fn claim(&self, _namespace: &str, _name: &str) -> Option<Claim> {
        None
    }

    /// Without a name, the cluster's default class.
    fn storage_class(&self, _name: Option<&str>) -> Option<StorageClass> {
        None
    }

    /// Whether a PersistentVolume exists that a new claim with this class and name could bind to.
    fn has_free_volume(&self, _class: &str, _namespace: &str, _claim: &str) -> Option<bool> {
        None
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
    /// Whether a binding names the account, or all accounts of its namespace.
    pub granted: bool,
    /// Whether a binding names every account of the cluster.
    pub covered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, IntoStaticStr)]
pub enum DataKind {
    ConfigMap,
    Secret,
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
    /// The files that its values load, by [`loaded_files`](super::programs::loaded_files). `None` where they are unread.
    pub loads: Option<BTreeSet<String>>,
}
