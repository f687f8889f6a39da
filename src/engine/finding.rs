//! What a rule found. One type drives the patch, the warning, the denial, the report and the file edit.

use std::borrow::Cow;
use std::cmp::Reverse;

use json_patch::jsonptr::PointerBuf;
use json_patch::{AddOperation, PatchOperation, RemoveOperation};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{Display, IntoStaticStr, VariantArray};

use super::RuleId;
use super::survey::SecretState;

/// What volwarden does about a finding, least serious first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Action {
    Warn,
    Fix,
    Deny,
}

impl Action {
    pub const ALL: [Self; Self::VARIANTS.len()] = *Self::VARIANTS.first_chunk().unwrap();

    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// How bad it is to leave a finding as it is, least serious first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    /// It may be nothing. Never denied.
    Advice,
    /// The Pod works, but is exposed or may fail.
    Risk,
    /// The Pod fails, breaks the policy or is denied.
    Fault,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub rule: RuleId,
    /// The rule and the case, such as `sub-path/stale`.
    pub code: &'static str,
    /// What it is about, by name: a volume, or a container and a volume. Empty for the Pod as a whole.
    pub subject: String,
    pub action: Action,
    pub severity: Severity,
    /// A JSON pointer from the Pod or template as it was read. The object may lack its last steps.
    pub pointer: String,
    /// What is wrong or, for [`Action::Fix`], what changes. One line, which names the volume and the value.
    pub message: String,
    /// The way out or, for [`Action::Fix`], how to make or avoid the change in the manifest.
    pub help: Cow<'static, str>,
    /// For a fix that is not proved, what must hold for it to be harmless. It continues "assumes that".
    pub assumes: Option<String>,
    /// For a finding about a mounted secret that is open, what becomes of it.
    pub secret: Option<SecretState>,
    /// Empty unless the action is [`Action::Fix`].
    pub edits: Vec<Edit>,
    /// Whether the API server refuses a workload that holds this, before any Pod can be fixed.
    pub api_refuses: bool,
}

impl Finding {
    /// What makes it the same finding in another version of the object, whatever its words and numbers.
    pub fn identity(&self) -> (&'static str, &str) {
        (self.code, &self.subject)
    }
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

    /// As an operation of a JSON Patch, for an object whose Pod lies at the pointer `base`.
    pub fn operation(&self, base: &str) -> Result<PatchOperation, json_patch::jsonptr::ParseError> {
        let path = |end: &str| PointerBuf::try_from([base, self.pointer(), end].concat());
        Ok(match self {
            // On a map, `add` also replaces, so it holds whether or not the field was sent.
            Self::Set { value, .. } => PatchOperation::Add(AddOperation { path: path("")?, value: value.clone() }),
            Self::Append { value, .. } => PatchOperation::Add(AddOperation { path: path("/-")?, value: value.clone() }),
            Self::Remove { .. } => PatchOperation::Remove(RemoveOperation { path: path("")? }),
        })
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
