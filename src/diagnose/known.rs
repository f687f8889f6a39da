//! What was read about one Pod, as the engine's facts.

use kube::ResourceExt;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::fetch::References;
use crate::cluster::disks::{ClaimObject, ClassObject};
use crate::engine::facts::disk::{Claim, StorageClass};
use crate::engine::{DataKind, Facts, Launch, Lookup, Seen};
use crate::image::Images;

pub struct Known<'a> {
    pub references: &'a References,
    pub images: &'a Images,
}

/// An object as the webhook reads it, so that both come to the same facts.
fn read_as<T: DeserializeOwned>(object: &impl Serialize) -> Option<T> {
    serde_json::from_slice(&serde_json::to_vec(object).ok()?).ok()
}

impl Facts for Known<'_> {
    fn data(&self, kind: DataKind, _namespace: &str, name: &str) -> Lookup<'_> {
        self.references.data(kind, name)
    }

    fn claim(&self, _namespace: &str, name: &str) -> Option<Claim> {
        let object = &self.references.claims.get(name)?.found()?.object;
        read_as(object).map(ClaimObject::into_fact)
    }

    /// The API server has given each claim the default class, if there is one.
    fn storage_class(&self, name: Option<&str>) -> Option<StorageClass> {
        let name = name?;
        let class = self.references.classes.iter().flatten().find(|class| class.name_any() == name)?;
        read_as(class).as_ref().map(ClassObject::fact)
    }

    fn image(&self, launch: &Launch<'_>) -> Seen {
        self.images.seen(launch)
    }
}
