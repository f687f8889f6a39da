//! A Pod or a workload as it is written, and the way from there to its Pod.

use serde::{Deserialize, Deserializer};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::container::Resources;
use super::workload::{Affinity, ClaimTemplate, Strategy};
use super::{Container, Copies, List, Pairs, Pod, Quantity, Security, Text, Volume, Workload, list};

/// The `apps` of `apps/v1`. Empty for the core group.
pub fn api_group(api_version: &str) -> &str {
    api_version.rsplit_once('/').map_or("", |(group, _)| group)
}

/// The kinds that hold a Pod.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString, IntoStaticStr, VariantArray,
)]
pub enum Kind {
    Pod,
    Deployment,
    StatefulSet,
    DaemonSet,
    ReplicaSet,
    ReplicationController,
    Job,
    CronJob,
}

impl Kind {
    pub const ALL: [Self; Self::VARIANTS.len()] = *Self::VARIANTS.first_chunk().unwrap();

    /// Any version counts: a custom resource that borrows the name has a group of its own.
    pub fn of(api_version: &str, kind: &str) -> Option<Self> {
        Self::in_group(api_group(api_version), kind)
    }

    pub fn in_group(group: &str, kind: &str) -> Option<Self> {
        let known = kind.parse::<Self>().ok()?;
        let is_former_group = group == "extensions" && known.group() == "apps";
        (group == known.group() || is_former_group).then_some(known)
    }

    pub fn as_str(self) -> &'static str {
        self.into()
    }

    pub fn group(self) -> &'static str {
        match self {
            Self::Pod | Self::ReplicationController => "",
            Self::Job | Self::CronJob => "batch",
            Self::Deployment | Self::StatefulSet | Self::DaemonSet | Self::ReplicaSet => "apps",
        }
    }

    /// Where the Pod lies in the object. Findings' pointers start from there.
    pub fn template_pointer(self) -> &'static str {
        match self {
            Self::Pod => "",
            Self::CronJob => "/spec/jobTemplate/spec/template",
            _ => "/spec/template",
        }
    }
}

/// An object of any [`Kind`]. One shape serves all, so that it can be read before its kind is known.
#[derive(Debug)]
pub struct Object<'a>(Template<'a>);

#[derive(Debug, Default, Deserialize)]
#[serde(default, bound = "'de: 'a", expecting = "an object")]
pub(super) struct Template<'a> {
    pub metadata: Option<Box<Metadata<'a>>>,
    pub spec: Option<Box<Spec<'a>>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "metadata")]
pub(super) struct Metadata<'a> {
    pub name: Text<'a>,
    owner_references: List<Owner<'a>>,
    pub labels: Option<Pairs<'a>>,
    pub annotations: Option<Pairs<'a>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "an owner reference")]
struct Owner<'a> {
    api_version: Text<'a>,
    kind: Text<'a>,
    controller: Option<bool>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a spec")]
pub(super) struct Spec<'a> {
    template: Option<Template<'a>>,
    job_template: Option<Template<'a>>,
    volume_claim_templates: List<ClaimTemplate<'a>>,
    pub replicas: Option<Quantity<'a>>,
    pub parallelism: Option<Quantity<'a>>,
    pub strategy: Option<Box<Strategy<'a>>>,
    pub node_name: Text<'a>,
    pub affinity: Option<Box<Affinity<'a>>>,
    pub init_containers: List<Container<'a>>,
    pub containers: List<Container<'a>>,
    pub ephemeral_containers: List<Container<'a>>,
    pub volumes: List<Volume<'a>>,
    pub security_context: Option<Security<'a>>,
    pub service_account_name: Text<'a>,
    pub service_account: Text<'a>,
    pub automount_service_account_token: Option<bool>,
    pub host_users: Option<bool>,
    pub os: Option<Named<'a>>,
    pub node_selector: Option<Pairs<'a>>,
    pub resources: Option<Resources<'a>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, bound = "'de: 'a", expecting = "a map with a name")]
pub(super) struct Named<'a> {
    pub name: Text<'a>,
}

impl<'de: 'a, 'a> Deserialize<'de> for Object<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        list::renew_budget();
        Template::deserialize(deserializer).map(Self)
    }
}

impl<'a> Object<'a> {
    /// The `apiVersion` and `kind` of the controller that made it.
    pub fn controller(&self) -> Option<(&str, &str)> {
        let mut owners = self.0.metadata.as_ref()?.owner_references.iter();
        owners.find(|owner| owner.controller == Some(true)).map(|owner| (&*owner.api_version, &*owner.kind))
    }

    /// `None` where the object has no Pod spec in the place that its kind keeps one.
    pub fn into_pod(self, kind: Kind) -> Option<Pod<'a>> {
        let mut workload = Workload {
            kind: Some(kind),
            copies: Copies::One,
            name: self.0.metadata.as_ref().map(|metadata| metadata.name.clone()).unwrap_or_default(),
            is_member: self.controller().is_some_and(|(_, owner)| owner == Kind::StatefulSet.as_str()),
        };
        let spec = match kind {
            Kind::Pod => return self.0.into_pod(workload, Vec::new()),
            Kind::CronJob => self.0.spec?.job_template?.spec?,
            _ => self.0.spec?,
        };
        workload.copies = Copies::of(kind, &spec);
        let templates = if kind == Kind::StatefulSet { spec.volume_claim_templates.0 } else { Vec::new() };
        spec.template?.into_pod(workload, templates.into_iter().map(Volume::of_claim_template).collect())
    }

    /// The Pod of a custom resource's template. With `adds_volumes`, a mount without a volume is of an unknown claim.
    pub(crate) fn into_custom_pod(self, adds_volumes: bool) -> Option<Pod<'a>> {
        let mut pod = self.0.into_pod(Workload::default(), Vec::new())?;
        if adds_volumes {
            pod.add_missing_claims();
        }
        Some(pod)
    }
}

impl<'a> Template<'a> {
    fn into_pod(self, workload: Workload<'a>, claims: Vec<Volume<'a>>) -> Option<Pod<'a>> {
        Some(Pod::new(self.metadata.map(|metadata| *metadata), *self.spec?, workload, claims))
    }
}
