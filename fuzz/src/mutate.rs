//! Changes to a review that keep it JSON. Changing bytes alone seldom gets past the parser.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use fastrand::Rng;
use serde_json::Value;

/// Every value of the seed, by the key that it stood under.
static PARTS: LazyLock<BTreeMap<String, Vec<Value>>> = LazyLock::new(|| {
    let seed: Value = serde_json::from_str(include_str!("../seeds/review/everything.json")).expect("the seed is JSON");
    let mut parts = BTreeMap::<_, Vec<_>>::new();
    for (pointer, key) in places(&seed["request"]["object"]) {
        parts.entry(key).or_default().extend(seed["request"]["object"].pointer(&pointer).cloned());
    }
    parts
});

/// Removes, repeats, replaces or fills out one part of the reviewed object.
pub fn reshape(body: &[u8], rng: &mut Rng) -> Option<Vec<u8>> {
    let mut review: Value = serde_json::from_slice(body).ok()?;
    let object = review.pointer_mut("/request/object")?;
    let (pointer, key) = rng.choice(places(object))?;
    let part = PARTS.get(&key).and_then(|parts| rng.choice(parts)).cloned().unwrap_or_default();
    match (object.pointer_mut(&pointer)?, rng.u8(..4), part) {
        (Value::Array(list), 0, _) if !list.is_empty() => drop(list.remove(rng.usize(..list.len()))),
        (Value::Array(list), 1, _) => list.push(rng.choice(&*list)?.clone()),
        (Value::Array(list), 2, Value::Array(more)) => list.insert(rng.usize(..=list.len()), rng.choice(more)?),
        (Value::Object(map), 0, _) => drop(map.remove(&rng.choice(map.keys())?.clone())),
        (Value::Object(map), 1 | 2, Value::Object(more)) => map.extend(rng.choice(more)),
        (value, _, part) => *value = part,
    }
    Some(review.to_string().into_bytes())
}

/// The pointer to each value, with its key. An entry of a list has the list's key and `[]`.
fn places(root: &Value) -> Vec<(String, String)> {
    let mut found = Vec::new();
    let mut pending = vec![(root, String::new(), String::new())];
    while let Some((value, pointer, key)) = pending.pop() {
        for (name, field) in value.as_object().into_iter().flatten() {
            pending.push((field, format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1")), name.clone()));
        }
        for (index, entry) in value.as_array().into_iter().flatten().enumerate() {
            pending.push((entry, format!("{pointer}/{index}"), format!("{key}[]")));
        }
        found.push((pointer, key));
    }
    found
}
