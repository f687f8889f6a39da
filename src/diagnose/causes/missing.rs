//! A ConfigMap, Secret or key that the kubelet waits for.

use std::collections::{BTreeSet, HashSet};

use crate::diagnose::cause::{Cause, Code};
use crate::diagnose::scene::Scene;
use crate::diagnose::spec::{self, Need, Needer};
use crate::diagnose::state;
use crate::engine::{DataKind, Lookup, Quoted, some_of};

/// By what the cluster holds now. Where the caller may not read an object, by what the kubelet said of it.
pub fn objects(scene: &Scene<'_>, counts: impl Fn(Needer<'_>) -> bool) -> Vec<Cause> {
    let case = scene.case;
    let mut told = HashSet::new();
    let mut causes = Vec::new();
    for need in spec::needs(&case.pod).iter().filter(|need| !need.is_optional && counts(need.needer)) {
        let (key, keys) = match case.references.data(need.kind, need.name) {
            Lookup::Missing => (None, None),
            Lookup::Known(data) if need.key.is_some_and(|key| !data.keys.contains(key)) => (need.key, Some(&data.keys)),
            Lookup::Unknown if kubelet_said(scene, need, &absence(need)) => (None, None),
            Lookup::Unknown if lack(scene, need).is_some_and(|words| kubelet_said(scene, need, &words)) => {
                (need.key, None)
            }
            _ => continue,
        };
        if told.insert((need.kind, need.name, key)) {
            causes.push(cause(scene, need, key, keys));
        }
    }
    causes
}

fn absence(need: &Need<'_>) -> String {
    format!("{} {:?} not found", need.kind.to_string().to_lowercase(), need.name)
}

fn lack(scene: &Scene<'_>, need: &Need<'_>) -> Option<String> {
    let key = need.key?;
    Some(match (need.needer, need.kind) {
        (Needer::Volume(_), DataKind::Secret) => format!("non-existent secret key: {key}"),
        (Needer::Volume(_), DataKind::ConfigMap) => format!("non-existent config key: {key}"),
        (Needer::Container(_), kind) => {
            format!("couldn't find key {key} in {kind} {}/{}", scene.case.namespace, need.name)
        }
    })
}

fn kubelet_said(scene: &Scene<'_>, need: &Need<'_>, words: &str) -> bool {
    let mut statuses = state::statuses(&scene.case.pod);
    let says = |message: &str| message.split([',', '[', ']']).any(|part| part.trim_end().ends_with(words));
    match need.needer {
        Needer::Volume(name) => {
            let about = format!("volume {name:?}");
            let latest =
                scene.case.events.iter().find(|event| event.reason == "FailedMount" && event.message.contains(&about));
            !statuses.any(state::has_begun) && latest.is_some_and(|event| says(&event.message))
        }
        Needer::Container(name) => {
            let waiting =
                statuses.find(|status| status.name == name).and_then(|status| status.state.as_ref()?.waiting.as_ref());
            waiting.and_then(|waiting| waiting.message.as_deref()).is_some_and(says)
        }
    }
}

fn cause(scene: &Scene<'_>, need: &Need<'_>, key: Option<&str>, keys: Option<&BTreeSet<String>>) -> Cause {
    let object = format!("{} {:?}", need.kind, Quoted(need.name));
    let needer = match need.needer {
        Needer::Volume(name) => format!("volume {name:?}"),
        Needer::Container(name) => format!("the environment of container {name:?}"),
    };
    let cause = match key {
        None => Cause::new(
            Code::MissingObject,
            format!("{needer} needs {object}, which does not exist"),
            format!("create it in namespace {}, correct the name, or set optional: true", scene.case.namespace),
        ),
        Some(key) => {
            let held = keys.map(|keys| format!("; it has {}", nearest_first(keys.iter().map(String::as_str), key)));
            Cause::new(
                Code::MissingKey,
                format!("{needer} needs key {:?}, which {object} lacks{}", Quoted(key), held.unwrap_or_default()),
                "add the key, name one that it has, or set optional: true",
            )
        }
    };
    match need.needer {
        Needer::Volume(name) => cause.in_volume(name),
        Needer::Container(_) => cause,
    }
}

/// Some of the names, starting with the one that was most likely meant.
pub fn nearest_first<'n>(names: impl Iterator<Item = &'n str>, wanted: &str) -> String {
    let mut names: Vec<_> = names.collect();
    if names.is_empty() {
        return "none".into();
    }
    names.sort_by_cached_key(|name| strsim::levenshtein(name, wanted));
    some_of(names.into_iter().map(|name| format!("{:?}", Quoted(name))))
}
