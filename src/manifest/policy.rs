//! From the policy file to a [`Policy`], with errors that name the key and the nearest known one.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::engine::policy::{Level, Policy};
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

/// A policy, and what the chart's values add to it.
#[derive(Debug, Default)]
pub struct Loaded {
    pub policy: Policy,
    pub minimum_level: Option<Level>,
    pub excluded_namespaces: Vec<String>,
}

/// The values of the chart that decide what the webhook does to a Pod.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Values {
    policy: Policy,
    minimum_level: Option<Level>,
    excluded_namespaces: Vec<String>,
}

/// Keys that only a values file has at its top.
const VALUES_KEYS: [&str; 10] = [
    "policy",
    "minimumLevel",
    "excludedNamespaces",
    "image",
    "replicaCount",
    "resources",
    "tls",
    "webhook",
    "metrics",
    "audit",
];

pub fn load(path: &Path) -> Result<Policy, PolicyError> {
    parse(read(path)?)
}

/// Takes a policy file, or a values file for the chart.
pub fn load_with_values(path: &Path) -> Result<Loaded, PolicyError> {
    let mut document = document(read(path)?)?;
    if !VALUES_KEYS.iter().any(|key| document.get(key).is_some()) {
        return Ok(Loaded { policy: policy(document)?, ..Loaded::default() });
    }
    // The chart's other values are none of our business, but a key that was meant for the policy must not be lost.
    for key in document.as_object().into_iter().flat_map(|values| values.keys()) {
        if ["level", "rules", "overrides"].contains(&key.as_str()) {
            return Err(PolicyError::Invalid(format!("in a values file, `{key}` belongs under `policy`")));
        }
        let is_near = |known: &&&str| (1..=2).contains(&strsim::damerau_levenshtein(key, known));
        if let Some(known) = VALUES_KEYS[..3].iter().find(is_near) {
            return Err(PolicyError::Invalid(format!("unknown value `{key}`; did you mean `{known}`?")));
        }
    }
    drop_empty_sections(&mut document);
    document.get_mut("policy").into_iter().for_each(drop_empty_sections);
    let Values { policy, minimum_level, excluded_namespaces } = typed(document)?;
    policy.validate().map_err(PolicyError::Invalid)?;
    Ok(Loaded { policy, minimum_level, excluded_namespaces })
}

pub fn parse(file: impl AsRef<[u8]>) -> Result<Policy, PolicyError> {
    policy(document(file.as_ref().to_vec())?)
}

fn read(path: &Path) -> Result<Vec<u8>, PolicyError> {
    std::fs::read(path).map_err(|cause| PolicyError::Read { path: path.to_owned(), cause })
}

/// It is read as kubectl and Helm read YAML, so that the same text means the same in the chart's values.
fn document(bytes: Vec<u8>) -> Result<Value, PolicyError> {
    let (text, saved) = decode(bytes);
    if saved.garbled.is_some() {
        return Err(PolicyError::Syntax("it is not UTF-8".into()));
    }
    let file = Manifest::parse(text);
    let located = |fault: Fault| format!("line {}: {}", file.position(fault.offset).line, fault.cause);
    let mut documents = file.values().map_err(|fault| PolicyError::Syntax(located(fault)))?;
    documents.retain(|document| !document.is_null());
    if documents.len() > 1 {
        return Err(PolicyError::Invalid("the file holds several YAML documents; a policy is one".into()));
    }
    Ok(documents.pop().unwrap_or_else(|| json!({})))
}

fn policy(mut document: Value) -> Result<Policy, PolicyError> {
    drop_empty_sections(&mut document);
    let policy: Policy = typed(document)?;
    policy.validate().map_err(PolicyError::Invalid)?;
    Ok(policy)
}

/// A section whose entries are all commented out is null, and means the same as no section.
fn drop_empty_sections(document: &mut Value) {
    if let Some(sections) = document.as_object_mut() {
        sections.retain(|_, section| !section.is_null());
    }
}

fn typed<T: DeserializeOwned>(document: Value) -> Result<T, PolicyError> {
    serde_path_to_error::deserialize(document).map_err(|error| explain(&error))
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
