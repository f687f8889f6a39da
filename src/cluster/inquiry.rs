//! What one review learns of the cluster.
//!
//! Each watch is a moment behind the API server, and each by its own amount: an account can arrive before the binding
//! that was made with it. So an answer that may be out of date reads as unknown, until [`Inquiry::check`] has waited for
//! the watches to catch up.

use std::cell::{Cell, OnceCell};
use std::time::Instant;

use super::Caches;
use super::tables::Key;
use crate::engine::Account;
use crate::engine::facts::disk::{Claim, StorageClass};

#[derive(Clone, Copy, Default, PartialEq)]
enum Check {
    #[default]
    Needless,
    Wanted,
    /// It failed, or has not ended in time.
    Failed,
    Passed,
}

#[derive(Default)]
pub struct Inquiry {
    accounts: Cell<Check>,
    disks: Cell<Check>,
    /// The namespace and name of the account in doubt.
    account: OnceCell<(String, String)>,
}

/// Asks for the check, unless it has been tried.
fn want(check: &Cell<Check>) {
    if check.get() == Check::Needless {
        check.set(Check::Wanted);
    }
}

impl Inquiry {
    pub fn account(&self, caches: &Caches, namespace: &str, name: &str) -> Option<Account> {
        let account = caches.account(namespace, name);
        if self.accounts.get() == Check::Passed {
            return account;
        }
        let is_doubtful = match account {
            Some(account) if account.granted || account.automount.is_some() => false,
            Some(_) => caches.doubts.has_doubt(namespace, name),
            None => caches.knows_grants() && self.is_worth_a_look(&self.accounts, caches, ("account", namespace, name)),
        };
        if !is_doubtful {
            return account;
        }
        self.account.get_or_init(|| (namespace.to_owned(), name.to_owned()));
        want(&self.accounts);
        None
    }

    pub fn claim(&self, caches: &Caches, namespace: &str, name: &str) -> Option<Claim> {
        let claim = caches.claims.read(|claims| Some(claims.get(namespace, name)))?;
        if claim.is_none() && self.is_worth_a_look(&self.disks, caches, ("claim", namespace, name)) {
            want(&self.disks);
        }
        claim
    }

    pub fn storage_class(&self, caches: &Caches, name: Option<&str>) -> Option<StorageClass> {
        let class = caches.classes.read(|classes| Some(classes.get(name)))?;
        if class.is_none() && self.is_worth_a_look(&self.disks, caches, ("class", "", name.unwrap_or_default())) {
            want(&self.disks);
        }
        class
    }

    /// "No" lets a disk count as new, and a mistake would rewrite someone's data. So it is always checked.
    pub fn has_free_volume(&self, caches: &Caches, class: &str, namespace: &str, claim: &str) -> Option<bool> {
        let has_free = caches.volumes.read(|volumes| Some(volumes.has_free(class, namespace, claim)))?;
        if has_free || self.disks.get() == Check::Passed {
            return Some(has_free);
        }
        want(&self.disks);
        None
    }

    fn is_worth_a_look(&self, check: &Cell<Check>, caches: &Caches, missing: (&str, &str, &str)) -> bool {
        check.get() == Check::Needless && caches.searches.allows(Key::of(missing))
    }

    pub fn wants_check(&self) -> bool {
        [&self.accounts, &self.disks].iter().any(|check| check.get() == Check::Wanted)
    }

    /// Waits until the watches that were in doubt have delivered all that was stored before `arrival`. Cancel safe.
    pub async fn check(&mut self, caches: &Caches, arrival: Instant) {
        let accounts = run(self.accounts.get_mut(), caches.catch_up_with_accounts(arrival));
        let (accounts_passed, _) =
            tokio::join!(accounts, run(self.disks.get_mut(), caches.catch_up_with_disks(arrival)));
        if accounts_passed && let Some((namespace, name)) = self.account.get() {
            caches.doubts.settle(namespace, name, arrival);
        }
    }
}

/// Returns whether the check was wanted and has passed.
async fn run(check: &mut Check, catch_up: impl Future<Output = bool>) -> bool {
    if *check != Check::Wanted {
        return false;
    }
    *check = Check::Failed;
    if catch_up.await {
        *check = Check::Passed;
    }
    *check == Check::Passed
}
