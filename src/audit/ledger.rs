//! Takes objects as they are listed, and books what each shows under its workload.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use serde_json::value::RawValue;

use super::kinds::Served;
use super::owners::{Id, Owner};
use super::review::{Review, Reviewer};
use super::tally::Tally;
use crate::engine::Kind;
use crate::engine::policy::{Level, Policy};
use crate::report::{PassedOver, Problem};

pub struct Ledger<'a> {
    reviewer: Reviewer<'a>,
    /// The objects that wait for an image. No other is kept.
    waiting: Vec<Entry<'a>>,
    pub tallies: BTreeMap<Id, Tally>,
    /// The workloads at level `ignore`.
    pub ignored: BTreeSet<Id>,
    pub problems: Vec<Problem>,
    pub passed_over: Vec<PassedOver>,
}

/// A Pod or a workload, and whose findings it has.
struct Entry<'a> {
    kind: &'a Served,
    name: String,
    object: Box<RawValue>,
    owner: Owner,
    level: Level,
}

impl<'a> Ledger<'a> {
    pub fn new(reviewer: Reviewer<'a>) -> Self {
        let (waiting, tallies, ignored, problems, passed_over) = Default::default();
        Self { reviewer, waiting, tallies, ignored, problems, passed_over }
    }

    pub fn enter(&mut self, kind: &'a Served, name: String, object: Box<RawValue>, owner: Owner, level: Level) {
        if level == Level::Ignore {
            self.ignored.insert(owner.id);
        } else {
            self.book_or_keep(Entry { kind, name, object, owner, level });
        }
    }

    /// Reviews the objects that wait for an image, for as long as `wait` says that more has been read.
    pub fn settle(&mut self, wait: impl Fn() -> bool) {
        while !self.waiting.is_empty() && wait() {
            for entry in mem::take(&mut self.waiting) {
                self.book_or_keep(entry);
            }
        }
        for entry in mem::take(&mut self.waiting) {
            let review = self.review(&entry);
            self.book(entry, review);
        }
    }

    fn review(&self, entry: &Entry<'_>) -> serde_json::Result<Review<'a>> {
        self.reviewer.review(entry.kind, &entry.object, &entry.owner.id.namespace, entry.level)
    }

    fn book_or_keep(&mut self, entry: Entry<'a>) {
        match self.review(&entry) {
            Ok(review) if review.awaits_image => self.waiting.push(entry),
            review => self.book(entry, review),
        }
    }

    fn book(&mut self, Entry { kind, name, owner, level, .. }: Entry<'_>, review: serde_json::Result<Review<'_>>) {
        let surveys = match review {
            Ok(review) if review.surveys.is_empty() => {
                return self.pass_over(owner.id, "it holds no Pod template".into());
            }
            Ok(review) => review.surveys,
            // Nothing makes a custom resource's template valid.
            Err(error) if kind.built_in.is_none() => return self.pass_over(owner.id, error.to_string()),
            Err(error) => {
                let message = format!("cannot read {} {}/{name}: {error}", kind.resource.kind, owner.id.namespace);
                return self.problems.push(Problem::error(message));
            }
        };
        let tally = self.tallies.entry(owner.id.clone()).or_insert_with(|| Tally::new(owner, level));
        for (pointer, survey) in surveys {
            if kind.built_in == Some(Kind::Pod) {
                tally.add_pod(&name, template_pointer(&tally.owner.id, &self.reviewer.in_force.policy), survey);
            } else {
                tally.add_template(pointer, survey);
            }
        }
    }

    /// Notes a workload that neither Pods nor a template have shown.
    fn pass_over(&mut self, id: Id, why: String) {
        if !self.tallies.contains_key(&id) {
            let Id { kind, namespace, name, .. } = id;
            self.passed_over.push(PassedOver {
                kind,
                namespace: Some(namespace),
                name,
                why,
                file: None,
                position: None,
            });
        }
    }
}

/// Where a workload keeps the template of its Pods. Where that is not known, pointers start at the Pod.
fn template_pointer<'p>(id: &Id, policy: &'p Policy) -> &'p str {
    if let Some(kind) = id.built_in() {
        return kind.template_pointer();
    }
    match policy.template_pointers(&id.group, &id.kind)[..] {
        [only] => only,
        _ => "",
    }
}
