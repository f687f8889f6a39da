//! Where things stand: findings and secrets counted, in all and by group.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use super::{Report, Source, Workload};
use crate::engine::survey::{Excuse, Hold, SecretState};
use crate::engine::{Action, Finding, Severity};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GroupBy {
    Rule,
    Namespace,
    Label(String),
}

impl FromStr for GroupBy {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match (text, text.strip_prefix("label:")) {
            ("rule", _) => Ok(Self::Rule),
            ("namespace", _) => Ok(Self::Namespace),
            (_, Some(key)) if !key.is_empty() => Ok(Self::Label(key.to_owned())),
            _ => Err("use rule, namespace or label:KEY"),
        }
    }
}

/// What one group is, as a column's heading.
impl fmt::Display for GroupBy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Rule => "rule",
            Self::Namespace => "namespace",
            Self::Label(key) => key,
        })
    }
}

/// The group of workloads that name no namespace, or lack the label. Neither can hold brackets.
pub(super) const NO_GROUP: &str = "(none)";

impl GroupBy {
    /// `None` where the findings of one workload fall into different groups.
    fn of_workload<'a>(&self, workload: &Workload<'a>) -> Option<&'a str> {
        match (self, &workload.source) {
            (Self::Rule, _) => None,
            (Self::Namespace, _) => Some(workload.namespace.unwrap_or(NO_GROUP)),
            (Self::Label(_), Source::Cluster { label: Some(label), .. }) => Some(label),
            (Self::Label(_), _) => Some(NO_GROUP),
        }
    }

    pub(super) fn of<'a>(&self, workload: &Workload<'a>, finding: &Finding) -> &'a str {
        self.of_workload(workload).unwrap_or(finding.rule.as_str())
    }
}

#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub(super) struct Counts {
    pub findings: usize,
    pub fault: usize,
    pub risk: usize,
    pub advice: usize,
    pub deny: usize,
    pub fix: usize,
    pub warn: usize,
    /// Of the fixes.
    pub assumed: usize,
}

impl Counts {
    pub fn of<'a>(findings: impl Iterator<Item = &'a Finding>) -> Self {
        let mut counts = Self::default();
        findings.for_each(|finding| counts.add(finding));
        counts
    }

    fn add(&mut self, finding: &Finding) {
        self.findings += 1;
        match finding.severity {
            Severity::Fault => self.fault += 1,
            Severity::Risk => self.risk += 1,
            Severity::Advice => self.advice += 1,
        }
        match finding.action {
            Action::Deny => self.deny += 1,
            Action::Fix => self.fix += 1,
            Action::Warn => self.warn += 1,
        }
        if is_assumed_fix(finding) {
            self.assumed += 1;
        }
    }
}

pub(super) fn is_assumed_fix(finding: &Finding) -> bool {
    finding.action == Action::Fix && finding.assumes.is_some()
}

/// The findings that exceptions hide.
#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub(super) struct Hidden {
    /// By the policy.
    pub excepted: usize,
    /// By an annotation.
    pub skipped: usize,
}

/// Secret volumes, each counted once for its workload.
#[derive(Debug, Default, Serialize)]
pub(super) struct Secrets {
    pub total: usize,
    pub closed: usize,
    /// Those that volwarden closes in new Pods.
    pub fixed: usize,
    /// Of the fixed.
    pub assumed: usize,
    pub open: BTreeMap<Hold, usize>,
}

impl Secrets {
    fn add(&mut self, workload: &Workload<'_>) {
        for &state in &workload.secrets {
            self.total += 1;
            match state {
                SecretState::Closed => self.closed += 1,
                SecretState::Fixed { assumed } => {
                    self.fixed += 1;
                    self.assumed += usize::from(assumed);
                }
                SecretState::Open(hold) => *self.open.entry(hold).or_default() += 1,
            }
        }
    }

    /// What holds the open ones back, the commonest first.
    pub fn holds(&self) -> Vec<(Hold, usize)> {
        let mut holds: Vec<_> = self.open.iter().map(|(&hold, &secrets)| (hold, secrets)).collect();
        holds.sort_by_key(|&(_, secrets)| Reverse(secrets));
        holds
    }
}

/// `5 of 39 (12%)`
pub(super) fn share(part: usize, whole: usize) -> String {
    format!("{part} of {whole} ({}%)", percent(part, whole))
}

/// Rounded down, so that 100 means all.
pub(super) fn percent(part: usize, whole: usize) -> usize {
    part.saturating_mul(100).checked_div(whole).unwrap_or(0)
}

#[derive(Debug, Default, Serialize)]
pub(super) struct Group<'a> {
    pub name: &'a str,
    /// For a rule, those in which it found something.
    pub workloads: usize,
    /// With the findings that the baseline holds.
    #[serde(flatten)]
    pub counts: Counts,
    /// The findings that the baseline lacks.
    pub new: usize,
    pub secrets: Secrets,
}

impl<'a> Report<'a> {
    pub(super) fn known(&self) -> impl Iterator<Item = &Finding> {
        self.workloads.iter().flat_map(|workload| &workload.known)
    }

    pub(super) fn hidden(&self) -> Hidden {
        let mut hidden = Hidden::default();
        for skipped in self.workloads.iter().flat_map(|workload| &workload.skipped) {
            match skipped.by {
                Excuse::Override(_) => hidden.excepted += 1,
                Excuse::Annotation => hidden.skipped += 1,
            }
        }
        hidden
    }

    pub(super) fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::default();
        self.workloads.iter().for_each(|workload| secrets.add(workload));
        secrets
    }

    /// The group with the most findings comes first.
    pub(super) fn groups(&self, by: &GroupBy) -> Vec<Group<'a>> {
        let mut groups: BTreeMap<&str, Group<'_>> = BTreeMap::new();
        for workload in &self.workloads {
            let mut names = BTreeSet::from_iter(by.of_workload(workload));
            if let Some(name) = names.first() {
                groups.entry(name).or_default().secrets.add(workload);
            }
            for finding in workload.findings.iter().chain(&workload.known) {
                names.insert(by.of(workload, finding));
                groups.entry(by.of(workload, finding)).or_default().counts.add(finding);
            }
            for finding in &workload.findings {
                groups.entry(by.of(workload, finding)).or_default().new += 1;
            }
            for name in names {
                groups.entry(name).or_default().workloads += 1;
            }
        }
        let mut groups: Vec<_> = groups.into_iter().map(|(name, group)| Group { name, ..group }).collect();
        groups.sort_by_key(|group| Reverse(group.counts.findings));
        groups
    }
}
