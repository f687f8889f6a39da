use std::collections::HashSet;

use super::Rule;
use crate::engine::model::Model;
use crate::engine::model::api_token::ROOT_CA;
use crate::engine::run::Run;
use crate::engine::view::Text;
use crate::engine::{DataKind, Lookup, Severity};

pub const RULE: Rule = Rule {
    id: "missing-reference",
    summary: "a required ConfigMap, Secret or key that is not there",
    at_safe: "warn",
    at_strict: "warn",
    what: "Finds a ConfigMap, Secret or key that a mounted volume, `env` or `envFrom` requires and that does not exist. \
        Files cannot show that an object is missing, so that takes `audit`, `check --cluster`, or the chart's option for \
        admission. Keys are seen by `check` and `audit` only.",
    why: "One missing key blocks its whole volume. The Pod is accepted, and then waits in `ContainerCreating` or \
        `CreateContainerConfigError`.",
    bad: "\
apiVersion: v1
kind: ConfigMap
metadata: {name: conf}
data: {web.conf: ''}
---
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  automountServiceAccountToken: false
  containers:
    - {name: web, image: web, volumeMounts: [{name: conf, mountPath: /etc/web}]}
  volumes:
    - {name: conf, configMap: {name: conf, items: [{key: web.cfg, path: web.conf}]}}
",
    good: "\
apiVersion: v1
kind: ConfigMap
metadata: {name: conf}
data: {web.conf: ''}
---
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  automountServiceAccountToken: false
  containers:
    - {name: web, image: web, volumeMounts: [{name: conf, mountPath: /etc/web}]}
  volumes:
    - {name: conf, configMap: {name: conf, items: [{key: web.conf, path: web.conf}]}}
",
    fix: "None. It is never denied by default, because the object may be applied a moment after the Pod.",
    check,
};

fn check<'p>(model: &Model<'p>, run: &mut Run) {
    let mut reported = HashSet::new();
    // Reports the first need for each object and key. `needer` gives what needs it, and the pointer to that.
    let mut require =
        |kind: DataKind, name: &'p Text<'p>, key: Option<&'p Text<'p>>, needer: &dyn Fn() -> (String, String)| {
            let lacking = match model.lookup(kind, name) {
                Lookup::Missing if (kind, &**name) != (DataKind::ConfigMap, ROOT_CA) => None,
                Lookup::Known(data) if key.is_some_and(|key| !data.keys.contains(&**key)) => key,
                _ => return,
            };
            if reported.insert((kind, &**name, lacking.map(|key| &**key))) {
                let (needer, pointer) = needer();
                let message = match lacking {
                    Some(key) => format!("{needer} needs key {key:?}, which {kind} {name:?} lacks"),
                    None => format!("{needer} needs {kind} {name:?}, which does not exist"),
                };
                run.report(
                    Severity::Risk,
                    pointer,
                    message,
                    "the Pod cannot start until it is there: create it, or set optional: true",
                );
            }
        };

    // The kubelet never sets up a volume that no container mounts.
    for (_, volume, projection) in model.pod.projections().filter(|(_, volume, _)| volume.mounted) {
        for (at, source) in projection.sources.iter().enumerate().filter(|(_, source)| source.optional != Some(true)) {
            let Some(kind) = source.kind.data() else { continue };
            let needer = |field: String| (format!("volume {:?}", volume.name), volume.entry_pointer(at) + &field);
            require(kind, &source.name, None, &|| needer(String::new()));
            for (index, item) in source.items.iter().enumerate() {
                require(kind, &source.name, Some(&item.key), &|| needer(format!("/items/{index}/key")));
            }
        }
    }
    for container in &model.pod.containers {
        for source in container.env_sources().filter(|source| source.reference.optional != Some(true)) {
            let key = source.prefix.is_none().then_some(&source.reference.key);
            let needer =
                || (format!("the environment of container {:?}", container.name), container.env_pointer(&source));
            require(source.kind, &source.reference.name, key, &needer);
        }
    }
}
