//! What became of one of the policy's overrides in an audit.

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::text::count;
use crate::engine::policy::Override;

/// Time enough to mend a workload, or to have its exception renewed.
const SOON: SignedDuration = SignedDuration::from_hours(30 * 24);

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Exception {
    /// Its place among the overrides.
    pub index: usize,
    pub applies_to: String,
    pub sets: String,
    pub reason: Option<String>,
    pub expires: Option<String>,
    pub state: State,
    /// How many it is meant for, even if it has ended.
    pub workloads: usize,
    /// How many it hides.
    pub findings: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    InForce,
    EndsSoon,
    Ended,
}

impl Exception {
    /// One that has matched nothing so far.
    pub fn new(index: usize, entry: &Override, now: Timestamp) -> Self {
        let state = match &entry.expires {
            _ if entry.has_ended(now) => State::Ended,
            Some(expiry) if expiry.end.duration_since(now) <= SOON => State::EndsSoon,
            _ => State::InForce,
        };
        let rules = entry.rules.iter().map(|(rule, setting)| format!("{rule}: {setting}"));
        let paths = entry.host_paths.iter().map(|path| format!("hostPath {}", path.prefix));
        Self {
            index,
            applies_to: entry.to_string(),
            sets: rules.chain(paths).collect::<Vec<_>>().join(", "),
            reason: entry.reason.clone(),
            expires: entry.expires.as_ref().map(|expiry| expiry.written.clone()),
            state,
            workloads: 0,
            findings: 0,
        }
    }

    pub(super) fn reason(&self) -> &str {
        self.reason.as_deref().unwrap_or("no reason given")
    }

    /// `expires soon, on 2030-06-30`
    pub(super) fn term(&self) -> String {
        match (&self.expires, self.state) {
            (None, _) => "no end date".to_owned(),
            (Some(date), State::InForce) => format!("until {date}"),
            (Some(date), State::EndsSoon) => format!("expires soon, on {date}"),
            (Some(date), State::Ended) => format!("expired on {date}"),
        }
    }

    /// `matches 2 workloads, hides 1 finding`
    pub(super) fn effect(&self) -> String {
        match (self.workloads, self.findings) {
            (0, _) => "matches nothing".to_owned(),
            (workloads, 0) => format!("matches {}", count(workloads, "workload")),
            (workloads, hidden) => {
                format!("matches {}, hides {}", count(workloads, "workload"), count(hidden, "finding"))
            }
        }
    }
}
