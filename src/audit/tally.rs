//! What the Pods and the templates of one workload showed, each finding once.

use std::collections::{BTreeSet, HashMap};

use super::owners::Owner;
use crate::engine::policy::Level;
use crate::engine::survey::{SecretState, Skipped, Survey};
use crate::engine::{Finding, RuleId, TOKEN_WITHHELD};
use crate::report::{Source, Workload};

pub struct Tally {
    pub owner: Owner,
    pub level: Level,
    pub pods: usize,
    /// Their pointers start at the root of the workload.
    findings: Vec<Finding>,
    skipped: Vec<Skipped>,
    /// Those of the Pod that has the most of them open.
    secrets: Vec<SecretState>,
    /// The policy's overrides that are meant for any of the Pods.
    pub overrides: BTreeSet<usize>,
    /// The Pods that need a token and were not given one.
    to_restart: Vec<String>,
}

impl Tally {
    pub fn new(owner: Owner, level: Level) -> Self {
        let (findings, skipped, secrets, overrides, to_restart) = Default::default();
        Self { owner, level, pods: 0, findings, skipped, secrets, overrides, to_restart }
    }

    /// `template` is where the workload keeps the Pod's template.
    pub fn add_pod(&mut self, name: &str, template: &str, survey: Survey) {
        self.pods += 1;
        if survey.findings.iter().any(|finding| finding.code == TOKEN_WITHHELD) {
            self.to_restart.push(name.to_owned());
        }
        self.add(template, survey);
    }

    /// Running Pods show more than their template, such as sidecars and the webhook's fixes. What they cannot show is
    /// how many of them use a claim at one time.
    pub fn add_template(&mut self, template: &str, mut survey: Survey) {
        if self.pods > 0 {
            survey.findings.retain(|finding| finding.rule == RuleId::ClaimUse);
            survey.skipped.retain(|skipped| skipped.finding.rule == RuleId::ClaimUse);
            survey.secrets.clear();
        }
        self.add(template, survey);
    }

    fn add(&mut self, template: &str, Survey { mut findings, mut skipped, secrets, overrides }: Survey) {
        for finding in findings.iter_mut().chain(skipped.iter_mut().map(|skipped| &mut skipped.finding)) {
            finding.pointer.insert_str(0, template);
            finding.edits = Vec::new();
        }
        merge(&mut self.findings, findings, |finding| finding);
        merge(&mut self.skipped, skipped, |skipped| &skipped.finding);
        self.overrides.extend(overrides);

        let exposure = |all: &[SecretState]| (all.iter().filter(|&&one| one != SecretState::Closed).count(), all.len());
        if exposure(&secrets) > exposure(&self.secrets) {
            self.secrets = secrets;
        }
    }

    pub fn workload(&self) -> Workload<'_> {
        let Owner { id, label, .. } = &self.owner;
        let mut findings = self.findings.clone();
        for finding in findings.iter_mut().filter(|finding| finding.code == TOKEN_WITHHELD) {
            finding.message = format!("{} (Pods: {})", finding.message, self.to_restart.join(", "));
        }
        let source = Source::Cluster { pods: self.pods, label: label.as_deref() };
        let workload = Workload::new(&id.kind, Some(&id.namespace), &id.name, self.level, "", source);
        Workload { findings, skipped: self.skipped.clone(), secrets: self.secrets.clone(), ..workload }
    }

    pub fn skipped(&self) -> &[Skipped] {
        &self.skipped
    }
}

/// Adds those of `more` that `known` lacks. Of two that are the same finding, the more serious stays.
fn merge<T>(known: &mut Vec<T>, more: Vec<T>, finding: fn(&T) -> &Finding) {
    let places: HashMap<_, _> = known.iter().enumerate().map(|(place, one)| (finding(one).identity(), place)).collect();
    let places: Vec<Option<usize>> = more.iter().map(|one| places.get(&finding(one).identity()).copied()).collect();
    let weight = |one: &T| (finding(one).severity, finding(one).action);
    for (one, place) in more.into_iter().zip(places) {
        match place {
            Some(place) if weight(&one) > weight(&known[place]) => known[place] = one,
            Some(_) => {}
            None => known.push(one),
        }
    }
    known.shrink_to_fit();
}
