//! A Pod's manifest, applied a second time.
//!
//! That update writes the manifest's modes and volumes over those that volwarden gave the Pod, and the API server
//! refuses any change to a Pod's volumes. So what volwarden changed is put back. Any other difference is the
//! author's own, and the update is left to be refused.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use serde_json::Value;

use super::review::Request;
use super::verdict::Verdict;
use crate::engine::{Edit, RuleId, annotations};

/// The volumes are read as trees, which take many times the room of their text.
const LARGEST_BODY: usize = 256 << 10;

#[derive(Deserialize)]
struct Pod {
    metadata: Metadata,
    spec: Spec,
}

#[derive(Deserialize)]
struct Metadata {
    #[serde(default)]
    annotations: HashMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    volumes: Vec<Value>,
    init_containers: Vec<Container>,
    containers: Vec<Container>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    volume_mounts: Value,
}

pub fn decide(body: &[u8]) -> Option<Verdict> {
    if body.len() > LARGEST_BODY {
        return None;
    }
    let request = Request::<Pod>::read(body).ok()?;
    let (written, stored) = (request.object?.spec, request.old_object?);
    let changed = stored.metadata.annotations.get(annotations::CHANGED)?;
    let changed: Vec<RuleId> = annotations::rules_in(changed).collect();
    let was_merged = changed.contains(&RuleId::ProjectedMerge);
    let stored = stored.spec;
    if written.volumes == stored.volumes || !differ_by_fixes(&written.volumes, &stored.volumes, was_merged) {
        return None;
    }

    let mut edits = vec![Edit::Set { pointer: "/spec/volumes".into(), value: stored.volumes.into() }];
    if was_merged {
        edits.extend(mounts("initContainers", written.init_containers, stored.init_containers));
        edits.extend(mounts("containers", written.containers, stored.containers));
    }
    let warning = format!(
        "volwarden changed this Pod as it was made ({}), and its volumes stay so; to change them, make the Pod anew",
        RuleId::list(changed.into_iter())
    );
    let patch = edits.iter().map(|edit| edit.operation("").ok()).collect::<Option<_>>()?;
    Some(Verdict { patch, ..Verdict::warning(warning) })
}

fn mounts(list: &str, written: Vec<Container>, stored: Vec<Container>) -> impl Iterator<Item = Edit> {
    let pairs = written.into_iter().zip(stored).enumerate();
    pairs.filter(|(_, (written, stored))| written.volume_mounts != stored.volume_mounts).map(
        move |(index, (_, stored))| Edit::Set {
            pointer: format!("/spec/{list}/{index}/volumeMounts"),
            value: stored.volume_mounts,
        },
    )
}

fn by_name(volumes: &[Value]) -> HashMap<Option<&str>, &Value> {
    volumes.iter().map(|volume| (volume["name"].as_str(), volume)).collect()
}

fn differ_by_fixes(written: &[Value], stored: &[Value], was_merged: bool) -> bool {
    let supplied: HashSet<_> = stored.iter().filter_map(sources).flatten().collect();
    let is_merged = |volume| sources(volume).is_some_and(|own| own.iter().all(|source| supplied.contains(source)));
    let (written, stored) = (by_name(written), by_name(stored));
    stored.keys().all(|name| written.contains_key(name))
        && written.iter().all(|(name, volume)| match stored.get(name) {
            Some(stored) => is_fixed(volume, stored),
            None => was_merged && is_merged(volume),
        })
}

/// The type and the object's name of each source of a volume that could be merged.
fn sources(volume: &Value) -> Option<Vec<(&str, Option<&str>)>> {
    fn source(holder: &Value) -> Option<(&str, Option<&str>)> {
        let (kind, source) = holder.as_object()?.iter().find(|(key, _)| *key != "name")?;
        Some((kind, source["secretName"].as_str().or(source["name"].as_str())))
    }
    match source(volume)? {
        ("projected", _) => volume["projected"]["sources"].as_array()?.iter().map(source).collect(),
        only @ ("secret" | "configMap" | "downwardAPI", _) => Some(vec![only]),
        _ => None,
    }
}

/// Whether volwarden's fixes could have made the one of the other.
fn is_fixed(written: &Value, stored: &Value) -> bool {
    match (written, stored) {
        (Value::Object(written_fields), Value::Object(stored_fields)) => {
            let added = stored_fields.keys().filter(|key| !written_fields.contains_key(*key));
            written_fields.keys().chain(added).all(|key| match (key.as_str(), &written[key], &stored[key]) {
                ("mode" | "containerName", Value::Null, _) => true,
                ("mode" | "defaultMode", written, stored) => is_fixed_mode(written, stored).unwrap_or(false),
                (_, written, stored) => is_fixed(written, stored),
            })
        }
        (Value::Array(written), Value::Array(stored)) => {
            written.len() == stored.len() && written.iter().zip(stored).all(|(one, other)| is_fixed(one, other))
        }
        _ => written == stored,
    }
}

/// A fix reads a decimal mode as octal, or takes rights away, or both.
fn is_fixed_mode(written: &Value, stored: &Value) -> Option<bool> {
    let (written, stored) = (written.as_u64()?, stored.as_u64()?);
    let meant = u64::from_str_radix(&written.to_string(), 8).unwrap_or(written);
    Some(stored & !written == 0 || stored & !meant == 0)
}
