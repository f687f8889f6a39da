//! An earlier `--output json`, whose findings a report hides, and what has changed since.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::{fs, mem};

use anyhow::{Context, ensure};
use serde::Deserialize;

use super::{Report, Workload};
use crate::engine::{Finding, Severity};
use crate::manifest::file::decode;

#[derive(Deserialize)]
#[serde(expecting = "an object with the key `findings`")]
pub struct Baseline {
    findings: Vec<Entry>,
    /// What its own baseline hid.
    #[serde(default)]
    known: Vec<Entry>,
    secrets: Option<Share>,
}

/// A finding as the baseline has it.
#[derive(Clone, Deserialize)]
#[serde(expecting = "a finding")]
pub(super) struct Entry {
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    pub code: String,
    subject: String,
    pub severity: Severity,
    pub message: String,
    pub file: Option<String>,
    pub group: Option<String>,
}

/// How many secrets were closed.
#[derive(Clone, Copy, Deserialize)]
pub(super) struct Share {
    pub closed: usize,
    pub total: usize,
}

/// What has changed since the baseline, beyond the findings that are new.
pub struct Progress {
    pub(super) mended: Vec<Entry>,
    pub(super) secrets_before: Option<Share>,
}

/// What a run looked at. A baseline's finding that lies elsewhere has not been mended.
pub enum Covered<'a> {
    /// By name.
    Files(HashSet<&'a str>),
    Namespaces(Box<dyn Fn(&str) -> bool + Sync + 'a>),
}

impl Default for Covered<'_> {
    fn default() -> Self {
        Self::Files(HashSet::new())
    }
}

/// An object's kind, namespace and name.
type Object<'a> = (&'a str, Option<&'a str>, &'a str);

/// An object, a code and a subject.
type Key<'a> = (Object<'a>, (&'a str, &'a str));

impl Entry {
    fn object(&self) -> Object<'_> {
        (&self.kind, self.namespace.as_deref(), &self.name)
    }

    fn key(&self) -> Key<'_> {
        (self.object(), (&self.code, &self.subject))
    }
}

fn object<'a>(workload: &'a Workload<'_>) -> Object<'a> {
    (workload.kind, workload.namespace, workload.name)
}

fn key<'a>(workload: &'a Workload<'_>, finding: &'a Finding) -> Key<'a> {
    (object(workload), finding.identity())
}

impl Baseline {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let bytes = fs::read(path).with_context(|| format!("cannot read the baseline {}", path.display()))?;
        Self::parse(&decode(bytes).0).with_context(|| format!("cannot use the baseline {}", path.display()))
    }

    fn parse(text: &str) -> anyhow::Result<Self> {
        ensure!(!text.trim().is_empty(), "it is empty; a shell empties the file that it sends the output to");
        serde_json::from_str(text).context("it is not what this version writes with --output json")
    }

    /// Moves the findings that the baseline holds to each workload's `known`, and notes those that are gone.
    pub fn apply(&self, report: &mut Report<'_>) {
        let (is_known, unmatched) = self.pair_with(&report.workloads);
        let looked_at = LookedAt::new(report);
        let mended = unmatched.into_iter().filter(|entry| looked_at.includes(entry)).cloned().collect();
        report.progress = Some(Progress { mended, secrets_before: self.secrets });

        let mut is_known = is_known.into_iter();
        for workload in &mut report.workloads {
            let findings = mem::take(&mut workload.findings).into_iter();
            (workload.known, workload.findings) = findings.partition(|_| is_known.next() == Some(true));
        }
    }

    /// For each finding in turn, whether an entry stands for it; and the entries that stand for none.
    ///
    /// Several files may hold an object of one name, as for dev and prod. So an entry hides only one finding, and
    /// prefers the one in its own file.
    fn pair_with(&self, workloads: &[Workload<'_>]) -> (Vec<bool>, Vec<&Entry>) {
        let entries: Vec<&Entry> = self.findings.iter().chain(&self.known).collect();
        let findings = || workloads.iter().flat_map(|one| one.findings.iter().map(move |finding| (one, finding)));

        let mut by_file: HashMap<_, Vec<usize>> = HashMap::new();
        for (index, entry) in entries.iter().enumerate() {
            by_file.entry((entry.key(), entry.file.as_deref())).or_default().push(index);
        }
        let mut is_known = Vec::new();
        for (workload, finding) in findings() {
            let file = workload.place(finding).map(|place| place.file);
            is_known.push(by_file.get_mut(&(key(workload, finding), file)).and_then(Vec::pop).is_some());
        }

        let mut by_key: HashMap<_, Vec<usize>> = HashMap::new();
        for index in in_order(by_file) {
            by_key.entry(entries[index].key()).or_default().push(index);
        }
        let mut take = |workload, finding| by_key.get_mut(&key(workload, finding)).and_then(Vec::pop).is_some();
        for ((workload, finding), is_known) in findings().zip(&mut is_known) {
            *is_known = *is_known || take(workload, finding);
        }
        // An exception mends nothing.
        for workload in workloads {
            for skipped in &workload.skipped {
                take(workload, &skipped.finding);
            }
        }
        (is_known, in_order(by_key).into_iter().map(|index| entries[index]).collect())
    }
}

fn in_order<K>(indexes: HashMap<K, Vec<usize>>) -> Vec<usize> {
    let mut indexes: Vec<usize> = indexes.into_values().flatten().collect();
    indexes.sort_unstable();
    indexes
}

/// Where a report would have shown a finding, had it still been there.
struct LookedAt<'a> {
    objects: HashSet<Object<'a>>,
    covered: &'a Covered<'a>,
    broken_files: HashSet<&'a str>,
}

impl<'a> LookedAt<'a> {
    fn new(report: &'a Report<'_>) -> Self {
        let errors = report.problems.iter().filter(|problem| problem.fatal);
        Self {
            objects: report.workloads.iter().map(object).collect(),
            covered: &report.covered,
            broken_files: errors.filter_map(|problem| problem.file.as_deref()).collect(),
        }
    }

    fn includes(&self, entry: &Entry) -> bool {
        if self.objects.contains(&entry.object()) {
            return true;
        }
        match (self.covered, entry.file.as_deref()) {
            (Covered::Files(_), Some(file)) if self.broken_files.contains(file) => false,
            (Covered::Files(read), Some(file)) => read.contains(file) || !Path::new(file).exists(),
            (Covered::Namespaces(audited), None) => entry.namespace.as_deref().is_some_and(audited),
            (Covered::Files(_), None) | (Covered::Namespaces(_), Some(_)) => false,
        }
    }
}
