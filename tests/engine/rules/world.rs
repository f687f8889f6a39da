//! Facts about disks and images, for Pods on their way in.

use serde::Deserialize;
use volwarden::engine::facts::disk::{Access, Claim, StorageClass};
use volwarden::engine::{self, Context, Facts, Finding, Kind, Launch, Object, Seen, Sight, Stage};

use crate::support::Case;

/// Every claim, class and image is the one given here.
#[derive(Clone)]
pub struct World {
    pub claim: Option<Claim>,
    pub class: Option<StorageClass>,
    pub has_free_volume: Option<bool>,
    pub sight: Option<Sight>,
}

impl Default for World {
    /// An unbound claim on Amazon EBS, and no image.
    fn default() -> Self {
        Self {
            claim: Some(Claim { access: Some(Access::ReadWriteOnce), ..Claim::default() }),
            class: Some(StorageClass { provisioner: "ebs.csi.aws.com".into(), ..StorageClass::default() }),
            has_free_volume: Some(false),
            sight: None,
        }
    }
}

impl Facts for World {
    fn claim(&self, _: &str, _: &str) -> Option<Claim> {
        self.claim.clone()
    }

    fn storage_class(&self, _: Option<&str>) -> Option<StorageClass> {
        self.class.clone()
    }

    fn has_free_volume(&self, _: &str, _: &str, _: &str) -> Option<bool> {
        self.has_free_volume
    }

    fn image(&self, _: &Launch<'_>) -> Seen {
        self.sight.clone().map_or(Seen::Unread, |sight| Seen::Known(sight.into()))
    }
}

impl World {
    pub fn run(
        &self,
        case: &Case,
        stage: Stage,
        entry: fn(&mut engine::Pod<'_>, &Context<'_>) -> Vec<Finding>,
    ) -> Vec<Finding> {
        let mut pod = Object::deserialize(&case.object).unwrap().into_pod(Kind::Pod).unwrap();
        let (policy, level, now) = (&case.policy, case.level, jiff::Timestamp::now());
        entry(&mut pod, &Context { policy, level, namespace: "team", stage, facts: self, now })
    }

    pub fn review(&self, case: &Case) -> Vec<Finding> {
        self.run(case, Stage::Pod, engine::review)
    }
}
