//! The ConfigMaps, Secrets and claims that one Pod refers to. No value is kept.

use std::collections::{BTreeSet, HashMap};

use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::core::v1::{ConfigMap, PersistentVolumeClaim, Pod, Secret};
use k8s_openapi::api::rbac::v1::{ClusterRoleBinding, RoleBinding};
use k8s_openapi::api::storage::v1::StorageClass;
use kube::Resource;
use kube::api::ListParams;
use serde::de::IgnoredAny;

use super::events::{self, Event};
use super::source::{Answer, Source};
use crate::cluster::objects::Binding;
use crate::cluster::snapshot::DataObject;
use crate::diagnose::changes::changed_by;
use crate::diagnose::spec;
use crate::engine::{Data, DataKind, Grantee, Lookup, RuleId};

/// How many requests are open at a time.
const AT_ONCE: usize = 8;

pub struct References {
    data: HashMap<(DataKind, String), Answer<Data>>,
    pub claims: HashMap<String, Answer<Claim>>,
    /// `None` where the Pod has no claim, or the classes cannot be listed.
    pub classes: Option<Vec<StorageClass>>,
    /// Whether the token was withheld, and a binding names the Pod's account now.
    pub bound_since: bool,
}

pub struct Claim {
    pub object: PersistentVolumeClaim,
    /// Only while it is unbound.
    pub events: Vec<Event>,
}

impl Claim {
    pub fn is_bound(&self) -> bool {
        self.object.status.as_ref().and_then(|status| status.phase.as_deref()) == Some("Bound")
    }
}

impl References {
    pub(super) async fn read(source: &Source, pod: &Pod) -> anyhow::Result<Self> {
        let objects: BTreeSet<_> = spec::needs(pod).iter().map(|need| (need.kind, need.name.to_owned())).collect();
        let claims: BTreeSet<_> = spec::volumes(pod).filter_map(|volume| spec::claim_name(pod, volume)).collect();
        let has_claims = !claims.is_empty();
        let classes = async {
            if has_claims {
                source.try_list(&StorageClass::url_path(&(), None), &ListParams::default()).await
            } else {
                Ok(None)
            }
        };
        let (data, claims, classes, bound_since) = futures::try_join!(
            stream::iter(objects).map(|object| read_data(source, object)).buffered(AT_ONCE).try_collect(),
            stream::iter(claims).map(|name| read_claim(source, name)).buffered(AT_ONCE).try_collect(),
            classes,
            is_bound_since(source, pod),
        )?;
        Ok(Self { data, claims, classes, bound_since })
    }

    pub fn data(&self, kind: DataKind, name: &str) -> Lookup<'_> {
        match self.data.get(&(kind, name.to_owned())) {
            Some(Answer::Found(data)) => Lookup::Known(data),
            Some(Answer::Absent) => Lookup::Missing,
            Some(Answer::Forbidden) | None => Lookup::Unknown,
        }
    }
}

async fn read_data(source: &Source, object: (DataKind, String)) -> anyhow::Result<((DataKind, String), Answer<Data>)> {
    let path = match object.0 {
        DataKind::ConfigMap => source.path::<ConfigMap>(),
        DataKind::Secret => source.path::<Secret>(),
    };
    let answer = match source.get::<DataObject<IgnoredAny>>(&path, &object.1).await? {
        Answer::Found(found) => Answer::Found(found.into_data(object.0).1),
        Answer::Absent => Answer::Absent,
        Answer::Forbidden => Answer::Forbidden,
    };
    Ok((object, answer))
}

async fn read_claim(source: &Source, name: String) -> anyhow::Result<(String, Answer<Claim>)> {
    let mut claim = match source.get(&source.path::<PersistentVolumeClaim>(), &name).await? {
        Answer::Found(object) => Claim { object, events: Vec::new() },
        Answer::Absent => return Ok((name, Answer::Absent)),
        Answer::Forbidden => return Ok((name, Answer::Forbidden)),
    };
    if !claim.is_bound() {
        claim.events = events::about(source, claim.object.metadata.uid.as_deref()).await?;
    }
    Ok((name, Answer::Found(claim)))
}

async fn is_bound_since(source: &Source, pod: &Pod) -> anyhow::Result<bool> {
    if !changed_by(pod).any(|rule| rule == RuleId::TokenAutomount) {
        return Ok(false);
    }
    let namespace = &*source.namespace;
    let name = pod.spec.as_ref().and_then(|spec| spec.service_account_name.as_deref()).unwrap_or("default");
    let covering = [Grantee::Account { namespace, name }, Grantee::Namespace(namespace)];
    for path in [source.path::<RoleBinding>(), ClusterRoleBinding::url_path(&(), None)] {
        let bindings: Vec<Binding> = source.list(&path, &ListParams::default().match_any()).await?;
        if bindings.iter().flat_map(Binding::grantees).any(|grantee| covering.contains(&grantee)) {
            return Ok(true);
        }
    }
    Ok(false)
}
