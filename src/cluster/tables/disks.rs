//! Claims, storage classes, and the volumes that a new claim could bind to.

use std::collections::HashMap;

use super::tally::Tally;
use super::{Key, Table};
use crate::cluster::disks::{ClaimObject, ClassObject, Offer, VolumeObject};
use crate::cluster::objects::{Metadata, Object};
use crate::engine::facts::disk::{Claim, StorageClass};

#[derive(Debug, Default)]
pub struct Claims(HashMap<Key, Claim>);

impl Claims {
    pub fn get(&self, namespace: &str, name: &str) -> Option<Claim> {
        self.0.get(&Key::of((namespace, name))).cloned()
    }
}

impl Table for Claims {
    type Object = ClaimObject;

    fn insert(&mut self, claim: ClaimObject) {
        self.0.insert(Key::object(claim.metadata()), claim.into_fact());
    }

    fn remove(&mut self, metadata: &Metadata) {
        self.0.remove(&Key::object(metadata));
    }

    fn objects(&self) -> usize {
        self.0.len()
    }
}

#[derive(Debug, Default)]
pub struct Classes(HashMap<String, ClassObject>);

impl Classes {
    /// Without a name, the default class. Of several, Kubernetes takes the newest.
    pub fn get(&self, name: Option<&str>) -> Option<StorageClass> {
        let class = match name {
            Some(name) => self.0.get(name),
            None => self.0.values().filter(|class| class.is_default()).min_by_key(|class| class.precedence()),
        };
        class.map(ClassObject::fact)
    }
}

impl Table for Classes {
    type Object = ClassObject;

    fn insert(&mut self, class: ClassObject) {
        self.0.insert(class.metadata().name.clone(), class);
    }

    fn remove(&mut self, metadata: &Metadata) {
        self.0.remove(&metadata.name);
    }

    fn objects(&self) -> usize {
        self.0.len()
    }
}

#[derive(Debug, Default)]
pub struct Volumes(Tally);

impl Volumes {
    /// Whether a new claim of this class and name could bind to one of them. Sizes and access modes are not compared.
    pub fn has_free(&self, class: &str, namespace: &str, claim: &str) -> bool {
        [Offer::Class(class), Offer::Claim { namespace, name: claim }].iter().any(|offer| self.0.names(Key::of(offer)))
    }
}

impl Table for Volumes {
    type Object = VolumeObject;

    fn insert(&mut self, volume: VolumeObject) {
        self.0.insert(Key::of(&volume.metadata().name), volume.offer().map(Key::of));
    }

    fn remove(&mut self, metadata: &Metadata) {
        self.0.remove(Key::of(&metadata.name));
    }

    fn objects(&self) -> usize {
        self.0.objects()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn table<T: Table>(objects: impl IntoIterator<Item = Value>) -> T {
        let mut table = T::default();
        objects.into_iter().for_each(|object| table.insert(serde_json::from_value(object).unwrap()));
        table
    }

    #[test]
    fn the_newest_default_class_counts() {
        let class = |name: &str, year: u32, default: &str| {
            let marks = json!({"storageclass.kubernetes.io/is-default-class": default});
            let created = format!("{year}-01-01T00:00:00Z");
            json!({"metadata": {"name": name, "creationTimestamp": created, "annotations": marks}})
        };
        let classes: Classes = table([class("a", 2020, "true"), class("b", 2021, "true"), class("c", 2022, "false")]);
        assert_eq!(classes.get(None).unwrap().name, "b");
        assert_eq!(classes.get(Some("c")).unwrap().name, "c");
    }

    #[test]
    fn a_volume_waits_for_its_class_or_for_the_claim_that_it_names() {
        let volume = |name: &str, claim: Value, phase: &str| {
            let spec = json!({"storageClassName": name, "claimRef": claim});
            json!({"metadata": {"name": name}, "spec": spec, "status": {"phase": phase}})
        };
        let volumes: Volumes = table([
            volume("open", Value::Null, "Available"),
            volume("reserved", json!({"namespace": "shop", "name": "db"}), "Available"),
            volume("released", json!({"namespace": "shop", "name": "old", "uid": "1"}), "Released"),
        ]);
        assert!(volumes.has_free("open", "shop", "any") && volumes.has_free("other", "shop", "db"));
        assert!(!volumes.has_free("reserved", "shop", "any") && !volumes.has_free("released", "shop", "old"));
    }
}
