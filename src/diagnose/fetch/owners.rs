//! The template that a Pod was made from.

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use kube::ResourceExt;
use serde_json::Value;

use super::source::Source;
use crate::diagnose::Target;
use crate::engine::{Kind, annotations};

pub struct Origin {
    pub title: String,
    pub template: Value,
}

pub fn controller(metadata: &ObjectMeta) -> Option<&OwnerReference> {
    metadata.owner_references.iter().flatten().find(|owner| owner.controller == Some(true))
}

/// `None` where volwarden changed nothing, so that there is nothing to compare.
pub async fn origin(source: &Source, pod: &Pod) -> anyhow::Result<Option<Origin>> {
    if !pod.annotations().contains_key(annotations::CHANGED) {
        return Ok(None);
    }
    let Some(owner) = controller(&pod.metadata) else {
        let applied = pod.annotations().get("kubectl.kubernetes.io/last-applied-configuration");
        let template = applied.and_then(|text| serde_json::from_str(text).ok());
        return Ok(template.map(|template| Origin { title: "the manifest that was applied".into(), template }));
    };
    let Some(kind) = Kind::of(&owner.api_version, &owner.kind) else { return Ok(None) };
    // These two change their template in place, and keep the one of each Pod as a revision.
    let (plural, name, pointer) = match (kind, pod.labels().get("controller-revision-hash")) {
        (Kind::StatefulSet, Some(name)) => ("controllerrevisions".into(), name.clone(), "/data/spec/template"),
        (Kind::DaemonSet, Some(hash)) => {
            ("controllerrevisions".into(), format!("{}-{hash}", owner.name), "/data/spec/template")
        }
        _ => (Target::built_in(kind, "").plural, owner.name.clone(), kind.template_pointer()),
    };
    let object: Option<Value> = source.get(&source.path_in(&owner.api_version, &plural), &name).await?.into_found();
    let template = object.as_ref().and_then(|object| object.pointer(pointer)).cloned();
    Ok(template.map(|template| Origin { title: format!("the template of {kind} {}", owner.name), template }))
}
