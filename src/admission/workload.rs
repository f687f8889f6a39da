//! What to say of a workload. It is never changed: it gets the findings of its Pods.

use std::collections::HashMap;

use json_patch::jsonptr::Pointer;
use serde_json::value::RawValue;

use super::Phase;
use super::messages::About;
use super::review::{Invalid, Operation, Request};
use super::verdict::{Verdict, findings_since};
use crate::engine::policy::Policy;
use crate::engine::{self, Context, Finding, Kind, Object, Pod, Stage};

pub fn on_built_in(
    kind: Kind,
    request: &mut Request<'_, Object<'_>>,
    phase: Phase,
    context: &Context<'_>,
) -> Result<Verdict, Invalid> {
    if !may_change_template(request) {
        return Ok(Verdict::default());
    }
    let object = request.object.take().ok_or(Invalid::Lacks("request.object"))?;
    if matches!(kind, Kind::ReplicaSet | Kind::Job) && owner_was_told(&object, context.policy) {
        return Ok(Verdict::default());
    }
    let old = request.old_object.take().and_then(|old| old.into_pod(kind));
    let findings = object.into_pod(kind).map(|new| preview(old, new, context)).unwrap_or_default();
    Ok(Verdict::of(findings, about(request), phase, context.level))
}

pub fn on_custom(request: &Request<'_, &RawValue>, phase: Phase, context: &Context<'_>) -> Verdict {
    let (group, kind) = (&request.kind.group, &request.kind.kind);
    let pointers = context.policy.template_pointers(group, kind);
    if pointers.is_empty() {
        return Verdict::warning(format!(
            "volwarden has no rules for kind {kind:?} of group {group:?}: take it out of the webhook's rules"
        ));
    }
    let whole = request.object.and_then(|object| serde_json::from_str(object.get()).ok());
    if !may_change_template(request) || whole.is_some_and(|object| owner_was_told(&object, context.policy)) {
        return Verdict::default();
    }
    let mut findings = Vec::new();
    for pointer in pointers {
        // A custom resource may hold anything there. If it is no template, its controller will say so.
        let pod_in = |object| {
            let template = serde_json::from_str(find(object, pointer)?.get()).ok()?;
            context.policy.custom_pod(group, kind, template)
        };
        if let Some(new) = request.object.and_then(pod_in) {
            findings.extend(preview(request.old_object.and_then(pod_in), new, context));
        }
    }
    Verdict::of(findings, about(request), phase, context.level)
}

fn may_change_template<O>(request: &Request<'_, O>) -> bool {
    request.sub_resource.is_empty() && matches!(request.operation, Operation::Create | Operation::Update)
}

fn preview(old: Option<Pod<'_>>, new: Pod<'_>, context: &Context<'_>) -> Vec<Finding> {
    findings_since(old, new, engine::review, &Context { stage: Stage::Template, ..*context })
}

fn about<'r, O>(request: &'r Request<'_, O>) -> About<'r> {
    About::Workload { kind: &request.kind.kind, name: &request.name }
}

/// Whether the object was made by a controller from a template that volwarden has seen already.
fn owner_was_told(object: &Object<'_>, policy: &Policy) -> bool {
    let Some((api_version, kind)) = object.controller() else { return false };
    let group = engine::api_group(api_version);
    Kind::in_group(group, kind).is_some_and(|kind| kind != Kind::Pod)
        || !policy.template_pointers(group, kind).is_empty()
}

/// The part of a document at a JSON pointer. Nothing else of it is built, as it may be large.
fn find<'a>(document: &'a RawValue, pointer: &str) -> Option<&'a RawValue> {
    Pointer::parse(pointer).ok()?.tokens().try_fold(document, |parent, step| {
        if parent.get().starts_with('[') {
            let entries: Vec<&RawValue> = serde_json::from_str(parent.get()).ok()?;
            entries.get(step.decoded().parse::<usize>().ok()?).copied()
        } else {
            let fields: HashMap<String, &RawValue> = serde_json::from_str(parent.get()).ok()?;
            fields.get(&*step.decoded()).copied()
        }
    })
}
