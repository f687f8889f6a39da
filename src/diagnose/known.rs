//! What was read about one Pod, as the engine's facts.

use kube::ResourceExt;

use super::fetch::References;
use crate::engine::facts::disk::{Claim, StorageClass};
use crate::engine::{DataKind, Facts, Launch, Lookup, Seen};
use crate::image::Images;

pub struct Known<'a> {
    pub references: &'a References,
    pub images: &'a Images,
}

impl Facts for Known<'_> {
    fn data(&self, kind: DataKind, _namespace: &str, name: &str) -> Lookup<'_> {
        self.references.data(kind, name)
    }

    fn claim(&self, _namespace: &str, name: &str) -> Option<Claim> {
        let object = &self.references.claims.get(name)?.found()?.object;
        let spec = serde_json::from_value(serde_json::to_value(&object.spec).ok()?).ok()?;
        let marks = object.labels().iter().chain(object.annotations());
        Some(Claim::new(spec, marks.map(|(key, value)| (key.as_str(), value.as_str()))))
    }

    /// The API server has given each claim the default class, if there is one.
    fn storage_class(&self, name: Option<&str>) -> Option<StorageClass> {
        let name = name?;
        let class = self.references.classes.iter().flatten().find(|class| class.name_any() == name)?;
        let parameters = class.parameters.clone().into_iter().flatten().collect();
        Some(StorageClass { name: name.to_owned(), provisioner: class.provisioner.clone(), parameters })
    }

    fn image(&self, launch: &Launch<'_>) -> Seen {
        self.images.seen(launch)
    }
}
