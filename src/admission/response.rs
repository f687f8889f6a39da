//! The AdmissionReview that goes back, with the engine's edits as a JSON Patch.

use std::borrow::Cow;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;
use serde_json::Value;

use super::review::{API_VERSION, KIND};
use super::verdict::Verdict;
use crate::engine::{self, Action, Edit, RuleId};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Review<'a> {
    api_version: &'static str,
    kind: &'static str,
    response: Response<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Response<'a> {
    uid: &'a str,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_type: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<String>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    warnings: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    audit_annotations: Option<AuditAnnotations<'a>>,
}

#[derive(Serialize)]
struct Status<'a> {
    code: u16,
    message: &'a str,
}

/// The rules that acted, for the cluster's audit log.
#[derive(Serialize)]
struct AuditAnnotations<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    changed: Option<&'a str>,
    #[serde(skip_serializing_if = "String::is_empty")]
    warned: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    denied: String,
}

#[derive(Serialize)]
struct Operation<'a> {
    op: &'static str,
    path: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<&'a Value>,
}

impl<'a> From<&'a Edit> for Operation<'a> {
    fn from(edit: &'a Edit) -> Self {
        match edit {
            // On a map, `add` also replaces, so it holds whether or not the field was sent.
            Edit::Set { pointer, value } => Self { op: "add", path: pointer.into(), value: Some(value) },
            Edit::Append { pointer, value } => {
                Self { op: "add", path: format!("{pointer}/-").into(), value: Some(value) }
            }
            Edit::Remove { pointer } => Self { op: "remove", path: pointer.into(), value: None },
        }
    }
}

/// `code` is the HTTP status that the API server's client gets if the verdict is a denial.
pub fn write(uid: &str, verdict: &Verdict, code: u16) -> Vec<u8> {
    let patch = verdict.record.as_ref().map(|(_, record)| {
        let operations: Vec<Operation<'_>> =
            engine::edits(&verdict.findings).into_iter().chain([record]).map(Into::into).collect();
        STANDARD.encode(to_json(&operations))
    });
    let changed = verdict.record.as_ref().map(|(rules, _)| rules.as_str());
    let rules = |counts: &dyn Fn(Action) -> bool| {
        RuleId::list(verdict.findings.iter().filter(|finding| counts(finding.action)).map(|finding| finding.rule))
    };
    let is_denied = |action| action == Action::Deny && verdict.denial.is_some();
    let is_made = |action| action == Action::Fix && changed.is_some();
    let audit_annotations = (!verdict.findings.is_empty()).then(|| AuditAnnotations {
        changed,
        warned: rules(&|action| !is_denied(action) && !is_made(action)),
        denied: rules(&is_denied),
    });
    let response = Response {
        uid,
        allowed: verdict.denial.is_none(),
        status: verdict.denial.as_deref().map(|message| Status { code, message }),
        patch_type: patch.as_ref().map(|_| "JSONPatch"),
        patch,
        warnings: &verdict.warnings,
        audit_annotations,
    };
    to_json(&Review { api_version: API_VERSION, kind: KIND, response })
}

fn to_json(value: &impl Serialize) -> Vec<u8> {
    // Room for a usual answer, so that the buffer need not grow.
    let mut bytes = Vec::with_capacity(2048);
    // Writing to memory fails only for a map whose keys are not strings, and there is none.
    let _ = serde_json::to_writer(&mut bytes, value);
    bytes
}
