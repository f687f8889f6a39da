//! The AdmissionReview that the API server sends, as far as volwarden reads it.

use serde::Deserialize;

use crate::engine::{Kind, Text};

pub const API_VERSION: &str = "admission.k8s.io/v1";
pub const KIND: &str = "AdmissionReview";
/// The answer repeats the uid. The API server's has 36 bytes.
const LONGEST_UID: usize = 253;

#[derive(Debug, thiserror::Error)]
pub enum Invalid {
    #[error("the body is not UTF-8: {0}")]
    Encoding(#[from] std::str::Utf8Error),
    #[error("the body is not an AdmissionReview: {0}")]
    Shape(#[from] serde_json::Error),
    #[error("the body is of kind {kind} in {version}; volwarden reads {KIND} in {API_VERSION}")]
    Version { kind: String, version: String },
    #[error("the AdmissionReview has no {0}")]
    Lacks(&'static str),
    #[error("cannot write the patch: {0}")]
    Patch(#[from] json_patch::jsonptr::ParseError),
}

impl Invalid {
    /// The cause for the log. serde's own words may quote the body, and with it a secret.
    pub fn without_content(&self) -> String {
        match self {
            Self::Shape(error) if error.is_data() => {
                format!(
                    "a field is missing, or of the wrong type or size, at line {} column {}",
                    error.line(),
                    error.column()
                )
            }
            other => other.to_string(),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound = "'de: 'a, O: Deserialize<'de>", expecting = "an AdmissionReview")]
struct Review<'a, O> {
    #[serde(default)]
    api_version: Text<'a>,
    #[serde(default)]
    kind: Text<'a>,
    request: Option<Request<'a, O>>,
}

/// A request whose objects are read as `O`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound = "'de: 'a, O: Deserialize<'de>", expecting = "an admission request")]
pub struct Request<'a, O> {
    pub uid: Text<'a>,
    pub kind: GroupKind<'a>,
    pub operation: Operation,
    #[serde(default)]
    pub sub_resource: Text<'a>,
    #[serde(default)]
    pub namespace: Text<'a>,
    #[serde(default)]
    pub name: Text<'a>,
    user_info: Option<User<'a>>,
    pub object: Option<O>,
    pub old_object: Option<O>,
}

#[derive(Deserialize)]
#[serde(bound = "'de: 'a", expecting = "a group, version and kind")]
pub struct GroupKind<'a> {
    #[serde(default)]
    pub group: Text<'a>,
    pub kind: Text<'a>,
}

impl GroupKind<'_> {
    pub fn built_in(&self) -> Option<Kind> {
        Kind::in_group(&self.group, &self.kind)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Operation {
    Create,
    Update,
    Delete,
    Connect,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a", expecting = "a user")]
struct User<'a> {
    username: Text<'a>,
    groups: Option<Vec<Text<'a>>>,
}

impl<'a, O: Deserialize<'a>> Request<'a, O> {
    pub fn read(body: &'a [u8]) -> Result<Self, Invalid> {
        // One pass over the whole body is quicker than serde_json's check of each string.
        let review: Review<'a, O> = serde_json::from_str(std::str::from_utf8(body)?)?;
        if review.api_version != API_VERSION || review.kind != KIND {
            let [kind, version] = [&review.kind, &review.api_version].map(|text| format!("{text:?}"));
            return Err(Invalid::Version { kind, version });
        }
        let request = review.request.ok_or(Invalid::Lacks("request"))?;
        if (1..=LONGEST_UID).contains(&request.uid.len()) {
            Ok(request)
        } else {
            Err(Invalid::Lacks("request.uid of a usual length"))
        }
    }
}

impl<O> Request<'_, O> {
    /// Whether the caller is a ServiceAccount or a part of Kubernetes.
    pub fn is_from_program(&self) -> bool {
        self.user_info.as_ref().is_some_and(|user| user.username.starts_with("system:"))
    }

    /// The API server's own test for a kubelet.
    pub fn is_from_node(&self) -> bool {
        self.user_info.as_ref().is_some_and(|user| {
            user.username.starts_with("system:node:")
                && user.groups.iter().flatten().any(|group| *group == "system:nodes")
        })
    }
}
