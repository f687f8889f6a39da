//! The facts for one workload: the files first, since they are what will be applied, then the cluster if there is one.

mod neighbours;
mod versions;

use self::neighbours::DEFAULT_CLASS;
pub use self::neighbours::Neighbours;
use self::versions::Version;
use super::part::Part;
use crate::cluster::snapshot::Snapshot;
use crate::engine::facts::disk::{Claim, StorageClass};
use crate::engine::{Account, DataKind, Facts, Launch, Lookup, Seen};
use crate::image::Images;

pub struct Around<'a> {
    pub neighbours: &'a Neighbours<'a>,
    pub part: &'a Part,
    /// The workload's, or empty if that is left to whoever applies it.
    pub namespace: &'a str,
    pub live: Option<&'a Snapshot>,
    pub images: &'a Images,
}

impl Facts for Around<'_> {
    fn account(&self, _: &str, name: &str) -> Option<Account> {
        let Neighbours { accounts, bindings, bound_somewhere, bound_unplaced, has_unread_binding, .. } =
            self.neighbours;
        let account = match (accounts.nearest(self.part, self.namespace, name), self.live) {
            (Some(written), _) => *written.known()?,
            (None, Some(live)) => live.unbound_account(self.namespace, name)?,
            (None, None) if name == "default" => Account::default(),
            (None, None) => return None,
        };
        let mut account = bindings.apply(account, self.namespace, name);
        // Where either side has no namespace, they may well end in the same one, and the token is then needed.
        let perhaps = if self.namespace.is_empty() { bound_somewhere } else { bound_unplaced };
        account.granted |= perhaps.contains(name);
        match self.live {
            _ if account.granted => Some(account),
            _ if *has_unread_binding => None,
            Some(live) => live.apply_bindings(account, self.namespace, name),
            None => Some(account),
        }
    }

    fn data(&self, kind: DataKind, _: &str, name: &str) -> Lookup<'_> {
        let versions = match kind {
            DataKind::ConfigMap => &self.neighbours.config_maps,
            DataKind::Secret => &self.neighbours.secrets,
        };
        match (versions.nearest(self.part, self.namespace, name), self.live) {
            (Some(Version::Known(data)), _) => Lookup::Known(data),
            (Some(Version::Doubtful), _) => Lookup::Exists,
            (None, Some(live)) => live.data(kind, self.namespace, name),
            (None, None) => Lookup::Unknown,
        }
    }

    fn image(&self, launch: &Launch<'_>) -> Seen {
        self.images.seen(launch)
    }

    /// Here the cluster comes first: applying a file does not make a claim that is bound new again.
    fn claim(&self, _: &str, name: &str) -> Option<Claim> {
        let stored = self.live.and_then(|live| live.claim(self.namespace, name));
        stored.or_else(|| self.neighbours.claims.nearest(self.part, self.namespace, name)?.known().cloned())
    }

    fn storage_class(&self, name: Option<&str>) -> Option<StorageClass> {
        match self.neighbours.classes.nearest(self.part, "", name.unwrap_or(DEFAULT_CLASS)) {
            Some(written) => written.known().cloned(),
            None => self.live?.storage_class(name),
        }
    }

    fn has_free_volume(&self, class: &str, namespace: &str, claim: &str) -> Option<bool> {
        if [namespace, ""].iter().any(|namespace| self.neighbours.volumes.has_free(class, namespace, claim)) {
            return Some(true);
        }
        self.live?.has_free_volume(class, namespace, claim)
    }

    fn minor_version(&self) -> Option<u32> {
        self.live?.minor_version()
    }

    fn openshift(&self) -> bool {
        self.live.is_some_and(Snapshot::openshift)
    }
}
