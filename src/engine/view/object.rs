//! A Pod or a workload as it is written, and the way from there to its Pod.

use serde::{Deserialize, Deserializer};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::container::Resources;
use super::{Container, List, Pairs, Pod, Security, Text, Volume, list};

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
        Self::in_group(api_version.rsplit_once('/').map_or("", |(group, _)| group), kind)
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
#[serde(default, bound = "'de: 'a", expecting = "a claim template")]
struct ClaimTemplate<'a> {
    metadata: Option<Named<'a>>,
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

    /// Whether a controller made it.
    pub fn is_controlled(&self) -> bool {
        self.0
            .metadata
            .iter()
            .flat_map(|metadata| metadata.owner_references.iter())
            .any(|owner| owner.controller == Some(true))
    }

    /// `None` where the object has no Pod spec in the place that its kind keeps one.
    pub fn into_pod(self, kind: Kind) -> Option<Pod<'a>> {
        let (template, claims) = match kind {
            Kind::Pod => (self.0, Vec::new()),
            Kind::CronJob => (self.0.spec?.job_template?.spec?.template?, Vec::new()),
            _ => {
                let spec = self.0.spec?;
                let claims = spec.volume_claim_templates.0.into_iter().filter(|_| kind == Kind::StatefulSet);
                (spec.template?, claims.filter_map(|claim| Some(claim.metadata?.name)).collect())
            }
        };
        Some(Pod::new(template.metadata.map(|metadata| *metadata), *template.spec?, claims))
    }
}
