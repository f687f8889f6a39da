//! The AdmissionReview that goes back.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;
use serde_json::value::RawValue;

use super::Effect;
use super::review::{API_VERSION, KIND};
use super::verdict::Verdict;
use crate::engine::RuleId;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Review<'a> {
    api_version: &'static str,
    kind: &'static str,
    response: Response<'a>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Response<'a> {
    uid: &'a str,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_type: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    warnings: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    audit_annotations: Option<AuditAnnotations<'a>>,
}

/// What the API server's client gets in place of its object.
#[derive(Serialize)]
pub struct Status<'a> {
    pub code: u16,
    pub message: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Details>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Details {
    pub retry_after_seconds: u32,
}

impl<'a> Status<'a> {
    pub fn new(code: u16, message: &'a str) -> Self {
        Self { code, message, reason: None, details: None }
    }
}

/// The rules that acted, for the cluster's audit log.
#[derive(Serialize)]
struct AuditAnnotations<'a> {
    #[serde(skip_serializing_if = "str::is_empty")]
    changed: &'a str,
    /// Those of `changed` whose fix is not proved.
    #[serde(skip_serializing_if = "String::is_empty")]
    assumed: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    warned: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    denied: String,
}

pub fn write(uid: &str, verdict: &Verdict) -> Vec<u8> {
    let mut response = Response {
        uid,
        allowed: verdict.denial.is_none(),
        status: verdict.denial.as_deref().map(|message| Status::new(403, message)),
        warnings: &verdict.warnings,
        ..Response::default()
    };
    if !verdict.patch.is_empty() {
        response.patch_type = Some("JSONPatch");
        response.patch = base64_string(&to_json(&verdict.patch));
    }
    if !verdict.findings.is_empty() {
        let rules = |wanted: Effect| {
            RuleId::list(verdict.effects().filter(|&(_, effect)| effect == wanted).map(|(rule, _)| rule))
        };
        response.audit_annotations = Some(AuditAnnotations {
            changed: &verdict.changed,
            assumed: rules(Effect::AssumedFix),
            warned: rules(Effect::Warn),
            denied: rules(Effect::Deny),
        });
    }
    review(response)
}

/// Base64 is always a valid string. As raw JSON, it is spared the slow search for characters to escape.
fn base64_string(bytes: &[u8]) -> Option<Box<RawValue>> {
    RawValue::from_string(["\"", &STANDARD.encode(bytes), "\""].concat()).ok()
}

pub fn refusal(uid: &str, status: Status<'_>) -> Vec<u8> {
    review(Response { uid, allowed: false, status: Some(status), ..Response::default() })
}

fn review(response: Response<'_>) -> Vec<u8> {
    to_json(&Review { api_version: API_VERSION, kind: KIND, response })
}

fn to_json(value: &impl Serialize) -> Vec<u8> {
    // Room for a usual answer, so that the buffer need not grow.
    let mut bytes = Vec::with_capacity(1024);
    // Writing to memory fails only for a map whose keys are not strings, and there is none.
    let _ = serde_json::to_writer(&mut bytes, value);
    bytes
}
