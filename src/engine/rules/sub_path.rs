use super::{Rule, config_data, some_quoted};
use crate::engine::Severity;
use crate::engine::model::Model;
use crate::engine::run::Run;
use crate::engine::view::{Mounting, Source};

pub const RULE: Rule = Rule {
    id: "sub-path",
    summary: "a subPath file that never refreshes, or that names no key",
    at_safe: "warn",
    at_strict: "warn; deny the second",
    what: "Finds a `subPath` or `subPathExpr` mount of a ConfigMap, Secret, downward API or projected volume. It is \
        silent where nothing can go stale: in an init container that runs once, and for data that is immutable, \
        hash-named or fixed for the Pod's life. A subPath that names no file is found at admission where `items` list the \
        files, and by `check` and `audit` from the keys.",
    why: "A subPath is bound when the container starts, so it keeps the old file after a certificate is renewed or a \
        setting is changed. One that names no key gives the container an empty folder in place of the file.",
    bad: "\
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  automountServiceAccountToken: false
  containers:
    - name: web
      image: web
      volumeMounts: [{name: ca, mountPath: /etc/trust/ca.crt, subPath: ca.crt}]
  volumes:
    - {name: ca, configMap: {name: ca}}
",
    good: "\
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  automountServiceAccountToken: false
  containers:
    - name: web
      image: web
      volumeMounts: [{name: ca, mountPath: /etc/trust}]
  volumes:
    - {name: ca, configMap: {name: ca}}
",
    fix: "None: mounting the whole volume would hide whatever else the image has in that folder.",
    check,
};

fn check(model: &Model<'_>, run: &mut Run) {
    let mut stale: Vec<Mounting<'_>> = Vec::new();
    for it in model.pod.mounts().filter(|it| !it.mount.is_whole() && it.volume.projection().is_some()) {
        if it.mount.inner_path().is_some_and(|inner| model.listing(it.volume_index).lacks(&inner)) {
            let message = format!(
                "container {:?}: subPath {:?} names no file of volume {:?}, so it gets an empty folder",
                it.container.name, it.mount.sub_path, it.volume.name
            );
            run.report(
                Severity::Fault,
                it.pointer(field(&it)),
                message,
                "use a key of the object, or a path from its items",
            );
        } else if !it.container.runs_once() {
            stale.push(it);
        }
    }
    // One warning for each volume, however many files and containers it has.
    stale.sort_by_key(|it| it.volume_index);
    for mounts in stale.chunk_by(|a, b| a.volume_index == b.volume_index) {
        let it = mounts[0];
        if it.volume.projection().is_some_and(|files| files.sources.iter().all(|source| is_constant(model, source))) {
            continue;
        }
        let mut files: Vec<_> = mounts.iter().map(|it| &it.mount.sub_path).collect();
        files.sort_by_key(|file| &***file);
        files.dedup();
        let message = format!(
            "volume {:?}: subPath {} never refreshes in a running container",
            it.volume.name,
            some_quoted(files.iter())
        );
        run.report(
            Severity::Risk,
            it.pointer(field(&it)),
            message,
            "mount the volume as a folder, or restart the Pod after each change",
        );
    }
}

fn field(it: &Mounting<'_>) -> &'static str {
    if it.mount.sub_path_is_expression { "/subPathExpr" } else { "/subPath" }
}

fn is_constant(model: &Model<'_>, source: &Source<'_>) -> bool {
    match source.kind.data() {
        Some(_) => config_data::is_hash_named(&source.name) || model.data_of(source).is_some_and(|data| data.immutable),
        None => source.items.iter().all(|item| item.is_constant()),
    }
}
