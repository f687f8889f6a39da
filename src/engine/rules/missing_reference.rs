use std::collections::HashSet;

use crate::engine::case::{About, Case};
use crate::engine::model::Model;
use crate::engine::model::api_token::ROOT_CA;
use crate::engine::phases::Check;
use crate::engine::run::Run;
use crate::engine::view::Text;
use crate::engine::{DataKind, Lookup};

pub const CHECK: Check = Check::Look(check);

const NO_OBJECT: Case = Case::fault("missing-reference/object");
const NO_KEY: Case = Case::fault("missing-reference/key");

fn check<'p>(model: &Model<'p>, run: &mut Run<'_>) {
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
                let object = About::name(kind.into()).and(name);
                let (case, about, message) = match lacking {
                    Some(key) => {
                        (NO_KEY, object.and(key), format!("{needer} needs key {key:?}, which {kind} {name:?} lacks"))
                    }
                    None => (NO_OBJECT, object, format!("{needer} needs {kind} {name:?}, which does not exist")),
                };
                run.report(
                    case,
                    about,
                    pointer,
                    message,
                    "the Pod cannot start until it is there: create it, or set optional: true",
                );
            }
        };

    // The kubelet never sets up a volume that no container mounts.
    for (_, volume, projection) in model.pod.projections().filter(|(_, volume, _)| volume.mounted) {
        for (at, source) in projection.sources.indexed().filter(|(_, source)| source.optional != Some(true)) {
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
