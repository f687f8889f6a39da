use super::Rule;
use crate::engine::Severity;
use crate::engine::model::Model;
use crate::engine::run::Run;
use crate::engine::view::{Change, Container, Pod, Role};

pub const RULE: Rule = Rule {
    id: "downward-api",
    summary: "a downward API file that a volume cannot give",
    at_safe: "fix or warn",
    at_strict: "fix or warn",
    what: "Finds a `resourceFieldRef` without `containerName`, and a field or resource that volumes do not offer, such as \
        `spec.nodeName` or `status.podIP`.",
    why: "Both work in `env`, from where they are copied. In a volume, the API server refuses them.",
    bad: "\
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  automountServiceAccountToken: false
  containers:
    - {name: web, image: web, volumeMounts: [{name: info, mountPath: /info}]}
  volumes:
    - name: info
      downwardAPI:
        items: [{path: memory, resourceFieldRef: {resource: limits.memory}}]
",
    good: "\
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  automountServiceAccountToken: false
  containers:
    - {name: web, image: web, volumeMounts: [{name: info, mountPath: /info}]}
  volumes:
    - name: info
      downwardAPI:
        items: [{path: memory, resourceFieldRef: {containerName: web, resource: limits.memory}}]
",
    fix: "`containerName` is filled in where only one container can be meant: the Pod has one, and no init container \
        mounts the volume.",
    check,
};

fn offers_field(path: &str) -> bool {
    let field = path.split_once("['").filter(|_| path.ends_with("']")).map(|(map, _)| map);
    matches!(path, "metadata.name" | "metadata.namespace" | "metadata.uid")
        || matches!(field.unwrap_or(path), "metadata.labels" | "metadata.annotations")
}

fn offers_resource(name: &str) -> bool {
    let resource = name.strip_prefix("limits.").or_else(|| name.strip_prefix("requests."));
    resource.is_some_and(|it| matches!(it, "cpu" | "memory" | "ephemeral-storage") || it.starts_with("hugepages-"))
}

/// The Pod's one container, and for each volume whether another kind of container mounts it.
fn only_container<'p>(pod: &'p Pod<'p>) -> Option<(&'p Container<'p>, Vec<bool>)> {
    let mut apps = pod.containers.iter().filter(|container| container.role == Role::App);
    let only = apps.next().filter(|_| apps.next().is_none())?;
    let mut contested = vec![false; pod.volumes.len()];
    pod.mounts().filter(|it| it.container.role != Role::App).for_each(|it| contested[it.volume_index] = true);
    Some((only, contested))
}

fn check(model: &Model<'_>, run: &mut Run) {
    let only = std::cell::LazyCell::new(|| only_container(model.pod));
    for (index, volume, projection) in model.pod.projections() {
        for (source, at, item) in projection.items() {
            let pointer = |field| format!("{}/items/{at}/{field}", volume.entry_pointer(source));
            let (name, file) = (&volume.name, &item.path);
            if let Some(field) = item.field_ref.as_ref().map(|it| &it.field_path).filter(|path| !offers_field(path)) {
                let message = format!("volume {name:?}: field {field:?} is not offered as a file");
                let help = "take it from env; volumes offer metadata.name, namespace, uid, labels and annotations";
                run.report(Severity::Risk, pointer("fieldRef/fieldPath"), message, help).api_refuses = true;
            }
            let Some(reference) = &item.resource_field_ref else { continue };
            if !offers_resource(&reference.resource) {
                let message = format!("volume {name:?}: resource {:?} is not offered as a file", reference.resource);
                let help = "use the limits or requests of cpu, memory, ephemeral-storage or hugepages";
                run.report(Severity::Risk, pointer("resourceFieldRef/resource"), message, help).api_refuses = true;
            }
            if !reference.container_name.is_empty() {
                continue;
            }
            let finding = match only.as_ref().filter(|(_, contested)| run.may_fix() && !contested[index]) {
                Some((container, _)) => {
                    let message = format!("volume {name:?}: file {file:?} gets containerName {:?}", container.name);
                    let change =
                        Change::ContainerName { volume: index, source, item: at, name: container.name.to_string() };
                    run.fix(
                        pointer("resourceFieldRef"),
                        message,
                        "add containerName, which a volume requires",
                        [change],
                    )
                }
                None => {
                    let message =
                        format!("volume {name:?}: file {file:?} has a resourceFieldRef without containerName");
                    run.report(
                        Severity::Risk,
                        pointer("resourceFieldRef"),
                        message,
                        "name the container whose resource it shows",
                    )
                }
            };
            finding.api_refuses = true;
        }
    }
}
