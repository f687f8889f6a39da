//! What to say of a Pod: a new one, one that gains an ephemeral container, or one whose manifest is applied again.

use super::messages::About;
use super::review::{Invalid, Operation, Request};
use super::verdict::{SETTLED_BY_IMAGES, Verdict, findings_since};
use super::{Phase, reapplied};
use crate::engine::policy::Level;
use crate::engine::{self, Action, Context, Finding, Kind, Object, Pod, Seen, annotations};

pub fn decide(
    body: &[u8],
    request: &mut Request<'_, Object<'_>>,
    phase: Phase,
    context: &Context<'_>,
) -> Result<Verdict, Invalid> {
    match (request.operation, &*request.sub_resource) {
        (Operation::Create, "") => on_new(request, phase, context),
        (Operation::Update, "ephemeralcontainers") => {
            let old = request.old_object.take().and_then(|old| old.into_pod(Kind::Pod));
            let findings = findings_since(old, take_pod(request)?, engine::judge, context);
            Ok(Verdict::of(findings, About::Pod, phase, context.level))
        }
        (Operation::Update, "") if phase == Phase::Mutate && context.level >= Level::Safe => {
            Ok(reapplied::decide(body).unwrap_or_default())
        }
        // No other update can change a Pod's volumes, so it has nothing to answer for.
        _ => Ok(Verdict::default()),
    }
}

fn take_pod<'a>(request: &mut Request<'_, Object<'a>>) -> Result<Pod<'a>, Invalid> {
    let object = request.object.take().ok_or(Invalid::Lacks("request.object"))?;
    object.into_pod(Kind::Pod).ok_or(Invalid::Lacks("request.object.spec"))
}

fn on_new(request: &mut Request<'_, Object<'_>>, phase: Phase, context: &Context<'_>) -> Result<Verdict, Invalid> {
    let is_from_controller =
        request.is_from_program() && request.object.as_ref().and_then(Object::controller).is_some();
    let about = if is_from_controller { About::ControllersPod } else { About::Pod };
    let mut pod = take_pod(request)?;
    if pod.claims_to_be_mirror() && request.is_from_node() {
        // The node runs it from a file whatever is said of this copy.
        return Ok(Verdict::default());
    }
    if phase == Phase::Validate {
        if !pod.has_containers() {
            return Err(Invalid::Lacks("container in request.object.spec"));
        }
        return Ok(Verdict::of(engine::judge(&mut pod, context), about, phase, context.level));
    }
    let mut findings = engine::review(&mut pod, context);
    findings.extend(what_images_showed(&findings, &pod, context));
    let mut verdict = Verdict::of(findings, about, phase, context.level);
    if verdict.findings.iter().any(|finding| finding.action == Action::Fix) {
        let (changed, record) = annotations::record_changes(&pod, &verdict.findings);
        let edits = engine::edits(&verdict.findings).into_iter().chain([&record]);
        verdict.patch = edits.map(|edit| edit.operation("")).collect::<Result<_, _>>()?;
        verdict.changed = changed;
    }
    Ok(verdict)
}

/// `/validate` words its denial without the images. What they showed goes out beside it, as a warning.
fn what_images_showed(findings: &[Finding], pod: &Pod<'_>, context: &Context<'_>) -> Vec<Finding> {
    let denials = findings.iter().filter(|finding| finding.action == Action::Deny);
    let mut denials = denials.filter(|finding| SETTLED_BY_IMAGES.contains(&finding.rule)).peekable();
    let is_read = |launch| !matches!(context.facts.image(&launch), Seen::Unread);
    if denials.peek().is_none() || !engine::launches(pod).any(is_read) {
        return Vec::new();
    }
    denials.map(|denial| Finding { action: Action::Warn, ..denial.clone() }).collect()
}
