//! What to say of each kind of request: a new Pod, a workload, an ephemeral container or a role binding.

use std::collections::HashSet;

use super::review::{Invalid, Operation, Request};
use super::{Phase, messages};
use crate::cluster::objects::Binding;
use crate::engine::policy::Level;
use crate::engine::{self, Action, Context, Edit, Finding, Kind, Object, Pod, RuleId, Stage, annotations};

#[derive(Debug, Default)]
pub struct Verdict {
    pub findings: Vec<Finding>,
    pub warnings: Vec<String>,
    pub denial: Option<String>,
    /// Present where the findings' edits go out as a patch: the rules that changed the Pod, and the edit that notes them on it.
    pub record: Option<(String, Edit)>,
}

impl Verdict {
    pub fn warning(text: String) -> Self {
        Self { warnings: vec![text], ..Self::default() }
    }

    /// `/mutate` leaves denials to `/validate`, because a later webhook may yet put the object right.
    fn of(mut findings: Vec<Finding>, phase: Phase, stage: Stage) -> Self {
        let denial = (phase == Phase::Validate).then(|| messages::denial(&findings, stage)).flatten();
        // What the API server refuses never reaches `/validate`.
        findings.retain(|finding| phase == Phase::Validate || finding.action != Action::Deny || finding.api_refuses);
        let told = findings.iter().filter(|finding| phase == Phase::Mutate || finding.action != Action::Deny);
        Self { warnings: messages::warnings(told, stage), findings, denial, record: None }
    }
}

pub fn on_object(
    kind: Kind,
    request: &mut Request<'_, Object<'_>>,
    phase: Phase,
    context: Context<'_>,
) -> Result<Verdict, Invalid> {
    let is_update = request.operation == Operation::Update;
    let adds_container = kind == Kind::Pod && is_update && request.sub_resource == "ephemeralcontainers";
    // No other update can change a Pod's volumes, so it has nothing to answer for, and a patch would make it fail.
    let counts =
        request.sub_resource.is_empty() && (request.operation == Operation::Create || is_update && kind != Kind::Pod);
    if !(counts || adds_container) {
        return Ok(Verdict::default());
    }
    let object = request.object.take().ok_or(Invalid::Lacks("request.object"))?;
    // Its owner has been told already, and its Pods will be judged.
    if matches!(kind, Kind::ReplicaSet | Kind::Job) && object.is_controlled() {
        return Ok(Verdict::default());
    }
    let old = request.old_object.take().filter(|_| is_update).and_then(|old| old.into_pod(kind));
    let Some(mut pod) = object.into_pod(kind) else {
        return if kind == Kind::Pod { Err(Invalid::Lacks("request.object.spec")) } else { Ok(Verdict::default()) };
    };
    if kind != Kind::Pod {
        Ok(since(old, pod, engine::review, phase, &Context { stage: Stage::Template, ..context }))
    } else if adds_container {
        Ok(since(old, pod, engine::judge, phase, &context))
    } else if pod.claims_to_be_mirror() && request.is_from_node() {
        // The node runs it from a file whatever is said of this copy.
        Ok(Verdict::default())
    } else if phase == Phase::Mutate {
        let findings = engine::review(&mut pod, &context);
        let changed = findings.iter().any(|finding| finding.action == Action::Fix);
        let record = changed.then(|| annotations::record_changes(&pod, &findings));
        Ok(Verdict { record, ..Verdict::of(findings, phase, Stage::Pod) })
    } else if pod.has_containers() {
        let mut findings = engine::judge(&mut pod, &context);
        findings.retain(|finding| finding.action == Action::Deny);
        Ok(Verdict::of(findings, phase, Stage::Pod))
    } else {
        Err(Invalid::Lacks("container in request.object.spec"))
    }
}

/// The verdict on an object that is not changed, and that is never denied for what its old version already had.
fn since(
    old: Option<Pod<'_>>,
    mut new: Pod<'_>,
    run: fn(&mut Pod<'_>, &Context<'_>) -> Vec<Finding>,
    phase: Phase,
    context: &Context<'_>,
) -> Verdict {
    if old.as_ref() == Some(&new) {
        return Verdict::default();
    }
    let mut findings = run(&mut new, context);
    let needs_old = context.stage == Stage::Pod || findings.iter().any(|finding| finding.action == Action::Deny);
    let before = old.filter(|_| needs_old).map(|mut old| run(&mut old, context)).unwrap_or_default();
    let before: HashSet<(RuleId, Action, &str)> =
        before.iter().map(|it| (it.rule, it.action, it.message.as_str())).collect();
    let is_old = |finding: &Finding| before.contains(&(finding.rule, finding.action, finding.message.as_str()));
    if context.stage == Stage::Pod {
        // Whoever adds a container to a running Pod can do nothing about the rest of it.
        findings.retain(|finding| !is_old(finding));
    }
    for finding in findings.iter_mut().filter(|finding| finding.action == Action::Deny && is_old(finding)) {
        finding.action = Action::Warn;
        finding.message.push_str(", so its new Pods are denied");
    }
    Verdict::of(findings, phase, context.stage)
}

pub fn on_binding(request: &Request<'_, Binding>, context: Context<'_>) -> Verdict {
    // At `audit`, no Pod has lost its token.
    let Some(new) = request.object.as_ref().filter(|_| context.level >= Level::Safe) else { return Verdict::default() };
    let mut seen: HashSet<_> = request.old_object.iter().flat_map(Binding::grantees).collect();
    let added = new.grantees().filter(|&grantee| seen.insert(grantee));
    let lines: Vec<String> = added.filter_map(|grantee| engine::late_binding(grantee, &context)).collect();
    Verdict { warnings: messages::within_budget(lines.into_iter()), ..Verdict::default() }
}
