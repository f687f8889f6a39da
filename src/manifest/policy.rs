//! From the policy file to a [`Policy`], with errors that name the key and the nearest known one.

use std::path::{Path, PathBuf};

use crate::engine::policy::Policy;
use crate::manifest::file::decode;
use crate::manifest::{Fault, Manifest};

#[derive(Debug, thiserror::Error)]
pub enum PolicyError {
    #[error("cannot read the policy {path:?}: {cause}")]
    Read { path: PathBuf, cause: std::io::Error },
    #[error("the policy is not valid YAML: {0}")]
    Syntax(String),
    #[error("invalid policy: {0}")]
    Invalid(String),
}

pub fn load(path: &Path) -> Result<Policy, PolicyError> {
    let bytes = std::fs::read(path).map_err(|cause| PolicyError::Read { path: path.to_owned(), cause })?;
    parse(bytes)
}

pub fn parse(file: impl AsRef<[u8]>) -> Result<Policy, PolicyError> {
    // It is read as kubectl and Helm read YAML, so that the same text means the same in the chart's values.
    let (text, saved) = decode(file.as_ref().to_vec());
    if saved.garbled.is_some() {
        return Err(PolicyError::Syntax("it is not UTF-8".into()));
    }
    let file = Manifest::parse(text);
    let located = |fault: Fault| format!("line {}: {}", file.position(fault.offset).line, fault.cause);
    let mut documents = file.values().map_err(|fault| PolicyError::Syntax(located(fault)))?;
    documents.retain(|document| !document.is_null());
    let Some(mut document) = documents.pop() else { return Ok(Policy::default()) };
    if !documents.is_empty() {
        return Err(PolicyError::Invalid("the file holds several YAML documents; a policy is one".into()));
    }
    // A section whose entries are all commented out is null, and means the same as no section.
    if let Some(sections) = document.as_object_mut() {
        sections.retain(|_, section| !section.is_null());
    }
    let policy: Policy = serde_path_to_error::deserialize(document).map_err(|error| explain(&error))?;
    policy.validate().map_err(PolicyError::Invalid)?;
    Ok(policy)
}

fn explain(error: &serde_path_to_error::Error<serde_json::Error>) -> PolicyError {
    let cause = error.inner().to_string();
    // serde writes "unknown field `given`, expected one of `a`, `b`", and the same for a variant.
    let mut quoted = cause.split('`').skip(1).step_by(2);
    let hint = match quoted.next() {
        Some(given) if cause.starts_with("unknown ") => quoted
            .min_by_key(|known| strsim::damerau_levenshtein(&given.to_lowercase(), &known.to_lowercase()))
            .map(|nearest| format!("; did you mean `{nearest}`?")),
        Some("false") => Some("; YAML reads `off` as a boolean, so write `ignore`".into()),
        _ => None,
    };
    PolicyError::Invalid(format!("{}: {cause}{}", error.path(), hint.unwrap_or_default()))
}
