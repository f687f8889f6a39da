use crate::engine::case::{About, Case};
use crate::engine::model::Model;
use crate::engine::phases::Check;
use crate::engine::run::Run;
use crate::engine::view::{Change, Container, Indexed, Pod, Role, VolumeIndex};

pub const CHECK: Check = Check::Repair(check);

const FIELD: Case = Case::fault("downward-api/field").refused_by_api();
const RESOURCE: Case = Case::fault("downward-api/resource").refused_by_api();
const NO_CONTAINER: Case = Case::fault("downward-api/no-container").refused_by_api();

fn offers_field(path: &str) -> bool {
    let field = path.strip_suffix("']").and_then(|open| open.split_once("['")).map(|(map, _)| map);
    matches!(path, "metadata.name" | "metadata.namespace" | "metadata.uid")
        || matches!(field.unwrap_or(path), "metadata.labels" | "metadata.annotations")
}

fn offers_resource(name: &str) -> bool {
    let resource = name.strip_prefix("limits.").or_else(|| name.strip_prefix("requests."));
    resource
        .is_some_and(|kind| matches!(kind, "cpu" | "memory" | "ephemeral-storage") || kind.starts_with("hugepages-"))
}

/// The Pod's one container, and for each volume whether another kind of container mounts it.
fn only_container<'p>(pod: &'p Pod<'p>) -> Option<(&'p Container<'p>, Indexed<VolumeIndex, bool>)> {
    let mut apps = pod.containers.iter().filter(|container| container.role == Role::App);
    let (Some(only), None) = (apps.next(), apps.next()) else { return None };
    let mut contested = pod.volumes.map(|_| false);
    pod.mounts()
        .filter(|mounting| mounting.container.role != Role::App)
        .for_each(|mounting| contested[mounting.volume_index] = true);
    Some((only, contested))
}

fn check(model: &Model<'_>, run: &mut Run<'_>) {
    let only = std::cell::LazyCell::new(|| only_container(model.pod));
    for (index, volume, projection) in model.pod.projections() {
        for (source, at, item) in projection.items() {
            let pointer = |field| format!("{}/items/{at}/{field}", volume.entry_pointer(source));
            let about = || About::name(&volume.name).and(&item.path);
            let (name, file) = (&volume.name, &item.path);
            if let Some(field) =
                item.field_ref.as_ref().map(|field| &field.field_path).filter(|path| !offers_field(path))
            {
                let message = format!("volume {name:?}: field {field:?} is not offered as a file");
                let help = "take it from env; volumes offer metadata.name, namespace, uid, labels and annotations";
                run.report(FIELD, about(), pointer("fieldRef/fieldPath"), message, help);
            }
            let Some(reference) = &item.resource_field_ref else { continue };
            if !offers_resource(&reference.resource) {
                let message = format!("volume {name:?}: resource {:?} is not offered as a file", reference.resource);
                let help = "use the limits or requests of cpu, memory, ephemeral-storage or hugepages";
                run.report(RESOURCE, about(), pointer("resourceFieldRef/resource"), message, help);
            }
            if !reference.container_name.is_empty() {
                continue;
            }
            match &*only {
                Some((container, contested)) if run.may_fix() && !contested[index] => {
                    let message = format!("volume {name:?}: file {file:?} gets containerName {:?}", container.name);
                    let change =
                        Change::ContainerName { volume: index, source, item: at, name: container.name.to_string() };
                    run.fix(
                        NO_CONTAINER,
                        about(),
                        pointer("resourceFieldRef"),
                        message,
                        "add containerName, which a volume requires",
                        [change],
                    )
                }
                _ => {
                    let message =
                        format!("volume {name:?}: file {file:?} has a resourceFieldRef without containerName");
                    run.report(
                        NO_CONTAINER,
                        about(),
                        pointer("resourceFieldRef"),
                        message,
                        "name the container whose resource it shows",
                    )
                }
            };
        }
    }
}
