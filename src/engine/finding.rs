//! What a rule found. One type drives the patch, the warning, the denial, the report and the file edit.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::fmt;

use serde::Serialize;
use serde_json::Value;

use super::RuleId;

/// What volwarden does about a finding, least serious first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Warn,
    Fix,
    Deny,
}

impl Action {
    pub const ALL: [Self; 3] = [Self::Warn, Self::Fix, Self::Deny];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Warn => "warn",
            Self::Fix => "fix",
            Self::Deny => "deny",
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// How bad it is to leave a finding as it is, least serious first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Never denied.
    Advice,
    /// Denied only where the policy sets the rule to `deny`.
    Risk,
    /// Denied at `strict` too.
    Fault,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub rule: RuleId,
    pub action: Action,
    pub severity: Severity,
    /// A JSON pointer from the Pod or template as it was read. The object may lack its last steps.
    pub pointer: String,
    /// What is wrong or, for [`Action::Fix`], what changes. One line, which names the volume and the value.
    pub message: String,
    /// The way out or, for [`Action::Fix`], how to make or avoid the change in the manifest.
    pub help: Cow<'static, str>,
    /// Empty unless the action is [`Action::Fix`].
    pub edits: Vec<Edit>,
    /// Whether the API server refuses a workload that holds this, before any Pod can be fixed.
    pub api_refuses: bool,
}

/// One change to the object, by a JSON pointer from the Pod or template.
///
/// Indices count the entries as they were read, then those appended: a removal shifts nothing, because removals come last.
#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    /// Gives a key of an existing map this value.
    Set { pointer: String, value: Value },
    /// Adds an entry at the end of an existing list.
    Append { pointer: String, value: Value },
    /// Takes an entry out of a list.
    Remove { pointer: String },
}

impl Edit {
    pub fn pointer(&self) -> &str {
        let (Self::Set { pointer, .. } | Self::Append { pointer, .. } | Self::Remove { pointer }) = self;
        pointer
    }
}

/// The findings' edits, in the order in which they apply one after another.
pub fn edits(findings: &[Finding]) -> Vec<&Edit> {
    let mut edits: Vec<&Edit> = findings.iter().flat_map(|finding| &finding.edits).collect();
    // A longer pointer is a deeper entry or a higher index, and either must go before it is shifted.
    edits.sort_by_key(|edit| match edit {
        Edit::Remove { pointer } => Some(Reverse((pointer.len(), pointer.as_str()))),
        Edit::Set { .. } | Edit::Append { .. } => None,
    });
    edits
}
