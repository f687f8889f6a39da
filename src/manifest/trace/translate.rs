//! Edits to a rendered object, as edits to its base and its patches.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde_json::Value;

use super::layers::{Layer, Lineage, Reach};
use super::route::Route;
use crate::engine::Edit;
use crate::manifest::Node;

/// The edits for each layer that needs some, with pointers from the layer's root, in the order to apply them.
/// `None` if one of them concerns what no file writes as an object.
pub fn translate<'l, 'a>(
    lineage: &'l Lineage<'a>,
    rendered: Node<'_>,
    base: &str,
    edits: &[&Edit],
) -> Option<Vec<(&'l Layer<'a>, Vec<Edit>)>> {
    let names = written_names(lineage, rendered, base);
    let mut by_layer: Vec<(&Layer<'_>, Vec<Edit>)> = Vec::new();
    for edit in edits {
        let route = Route::new(rendered, &format!("{base}{}", edit.pointer()));
        let reaches = match edit {
            Edit::Remove { .. } if route.beyond.is_empty() => lineage.furthest(&route),
            _ => vec![lineage.author(&route)?],
        };
        for reach in reaches {
            if reach.layer.resource.is_none() || reach.steps < route.steps.len() {
                return None;
            }
            let pointer = pointer_in(&reach, &route)?;
            let edit = match edit {
                Edit::Set { value, .. } => Edit::Set { pointer, value: as_written(value, "", &names) },
                Edit::Append { value, .. } => Edit::Append { pointer, value: as_written(value, "", &names) },
                Edit::Remove { .. } => Edit::Remove { pointer },
            };
            match by_layer.iter_mut().find(|(layer, _)| std::ptr::eq(*layer, reach.layer)) {
                Some((_, edits)) => edits.push(edit),
                None => by_layer.push((reach.layer, vec![edit])),
            }
        }
    }
    // A source may list its items in another order, and a removal must not shift one that is still to come.
    for (_, edits) in &mut by_layer {
        edits.sort_by_cached_key(|edit| match edit {
            Edit::Remove { pointer } => Some(Reverse((pointer.len(), pointer.clone()))),
            Edit::Set { .. } | Edit::Append { .. } => None,
        });
    }
    Some(by_layer)
}

fn pointer_in(reach: &Reach<'_, '_>, route: &Route<'_>) -> Option<String> {
    let Some(beyond) = route.beyond.strip_prefix('/') else { return Some(reach.pointer.clone()) };
    if !route.end.is_list() {
        return Some(format!("{}/{beyond}", reach.pointer));
    }
    // An item that an earlier edit appended: the source's list may be shorter.
    let (index, rest) = beyond.split_at(beyond.find('/').unwrap_or(beyond.len()));
    let appended = index.parse::<usize>().ok()?.checked_sub(route.end.items().len())?;
    Some(format!("{}/{}{rest}", reach.pointer, reach.node.items().len() + appended))
}

/// For `secret` or `configMap` and an object's rendered name, the name that the source knows it by.
type Names = HashMap<(String, String), String>;

/// Kustomize adds prefixes and hashes to these names. Written into a source, one would hold only until the next change.
fn written_names(lineage: &Lineage<'_>, rendered: Node<'_>, base: &str) -> Names {
    let mut references = Vec::new();
    let volumes = format!("{base}/spec/volumes");
    for (index, volume) in rendered.pointer(&volumes).into_iter().flat_map(Node::items).enumerate() {
        references.push(("secret", format!("{volumes}/{index}/secret/secretName")));
        references.push(("configMap", format!("{volumes}/{index}/configMap/name")));
        for source in 0..volume.pointer("/projected/sources").map_or(0, |sources| sources.items().len()) {
            for kind in ["secret", "configMap"] {
                references.push((kind, format!("{volumes}/{index}/projected/sources/{source}/{kind}/name")));
            }
        }
    }
    let pair = |(kind, pointer): (&str, String)| {
        let route = Route::new(rendered, &pointer);
        let name = route.end.as_str()?;
        Some(((kind.to_owned(), name.to_owned()), lineage.author(&route)?.node.as_str()?.to_owned()))
    };
    references.into_iter().filter_map(pair).collect()
}

/// `value`, which stands under `key`, with the names that the source uses.
fn as_written(value: &Value, key: &str, names: &Names) -> Value {
    match value {
        Value::Array(items) => items.iter().map(|item| as_written(item, "", names)).collect(),
        Value::Object(map) => {
            let entry = |(field, inner): (&String, &Value)| {
                let written = match (field.as_str(), inner) {
                    ("name" | "secretName", Value::String(name)) => names.get(&(key.to_owned(), name.clone())),
                    _ => None,
                };
                (field.clone(), written.map_or_else(|| as_written(inner, field, names), |name| name.as_str().into()))
            };
            map.iter().map(entry).collect()
        }
        scalar => scalar.clone(),
    }
}
