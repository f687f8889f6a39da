//! The engine, run on one stored object.

use std::cell::Cell;
use std::collections::HashSet;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::kinds::Served;
use crate::cluster::snapshot::{InForce, Snapshot};
use crate::engine::facts::disk::{Claim, StorageClass};
use crate::engine::policy::Level;
use crate::engine::survey::Survey;
use crate::engine::{
    self, Account, Action, Context, DataKind, Facts, Finding, Launch, Lookup, Object, Pod, Seen, Stage,
};
use crate::image::Images;

pub struct Reviewer<'a> {
    pub snapshot: &'a Snapshot,
    pub in_force: &'a InForce,
    pub images: &'a Images,
    pub now: Timestamp,
}

pub struct Review<'a> {
    /// One for each Pod template of the object, with the pointer to it.
    pub surveys: Vec<(&'a str, Survey)>,
    /// Whether an image that is still being read could change them.
    pub awaits_image: bool,
}

impl<'a> Reviewer<'a> {
    pub fn review(
        &self,
        kind: &Served,
        object: &RawValue,
        namespace: &str,
        level: Level,
    ) -> serde_json::Result<Review<'a>> {
        let policy = &self.in_force.policy;
        let facts = Known { reviewer: self, by: Knower::Audit, awaits_image: Cell::new(false) };
        let context = Context { policy, level, namespace, stage: Stage::Cluster, facts: &facts, now: self.now };
        let mut surveys = Vec::new();
        if let Some(kind) = kind.built_in {
            let read = || Ok(serde_json::from_str::<Object<'_>>(object.get())?.into_pod(kind));
            surveys.extend(self.survey(read, &context)?.map(|survey| (kind.template_pointer(), survey)));
        } else {
            let (group, kind) = (&kind.resource.group, &kind.resource.kind);
            let object: Value = serde_json::from_str(object.get())?;
            for pointer in policy.template_pointers(group, kind) {
                let Some(template) = object.pointer(pointer) else { continue };
                let read = || Ok(policy.custom_pod(group, kind, Object::deserialize(template)?));
                surveys.extend(self.survey(read, &context)?.map(|survey| (pointer, survey)));
            }
        }
        Ok(Review { surveys, awaits_image: facts.awaits_image.get() })
    }

    /// `read` gives the Pod afresh, since the engine changes it.
    fn survey<'p>(
        &self,
        read: impl Fn() -> serde_json::Result<Option<Pod<'p>>>,
        context: &Context<'_>,
    ) -> serde_json::Result<Option<Survey>> {
        let Some(mut pod) = read()? else { return Ok(None) };
        let mut survey = engine::survey(&mut pod, context);
        if survey.findings.iter().any(is_denial)
            && let Some(mut pod) = read()?
        {
            let facts = Known { reviewer: self, by: Knower::Webhook, awaits_image: Cell::new(false) };
            let at_admission = Context { facts: &facts, ..*context };
            // As `/mutate` and then `/validate` would.
            engine::review(&mut pod, &at_admission);
            keep_real_denials(&mut survey.findings, &engine::judge(&mut pod, &at_admission));
        }
        Ok(Some(survey))
    }
}

fn is_denial(finding: &Finding) -> bool {
    finding.action == Action::Deny
}

/// An audit sees more than the webhook, which denies nothing that it cannot see.
fn keep_real_denials(findings: &mut [Finding], at_admission: &[Finding]) {
    let denied: HashSet<_> = at_admission.iter().filter(|finding| is_denial(finding)).map(Finding::identity).collect();
    for finding in findings {
        if is_denial(finding) && !denied.contains(&finding.identity()) {
            finding.action = Action::Warn;
            finding.help = format!("{} (the webhook cannot see this, and so admits the Pod)", finding.help).into();
        }
    }
}

/// The cluster and its images, as far as someone knows them.
struct Known<'a> {
    reviewer: &'a Reviewer<'a>,
    by: Knower,
    awaits_image: Cell<bool>,
}

#[derive(Clone, Copy)]
enum Knower {
    Audit,
    /// It reads no ConfigMap or Secret, and at most watches their names.
    Webhook,
}

impl Facts for Known<'_> {
    fn account(&self, namespace: &str, name: &str) -> Option<Account> {
        self.reviewer.snapshot.account(namespace, name)
    }

    fn data(&self, kind: DataKind, namespace: &str, name: &str) -> Lookup<'_> {
        match (self.by, self.reviewer.snapshot.data(kind, namespace, name)) {
            (Knower::Webhook, _) if !self.reviewer.in_force.watched.contains(&kind) => Lookup::Unknown,
            (Knower::Webhook, Lookup::Known(_)) => Lookup::Exists,
            (_, found) => found,
        }
    }

    fn image(&self, launch: &Launch<'_>) -> Seen {
        let seen = self.reviewer.images.seen(launch);
        if matches!(seen, Seen::Reading) {
            self.awaits_image.set(true);
        }
        seen
    }

    fn claim(&self, namespace: &str, name: &str) -> Option<Claim> {
        self.reviewer.snapshot.claim(namespace, name)
    }

    fn storage_class(&self, name: Option<&str>) -> Option<StorageClass> {
        self.reviewer.snapshot.storage_class(name)
    }

    fn has_free_volume(&self, class: &str, namespace: &str, claim: &str) -> Option<bool> {
        self.reviewer.snapshot.has_free_volume(class, namespace, claim)
    }

    fn minor_version(&self) -> Option<u32> {
        self.reviewer.snapshot.minor_version()
    }

    fn openshift(&self) -> bool {
        self.reviewer.snapshot.openshift()
    }
}
