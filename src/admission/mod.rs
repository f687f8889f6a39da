//! One admission review: the request's bytes go in, and the answer's come out.

mod managed_fields;
mod messages;
mod response;
mod review;
mod verdict;

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::de::IgnoredAny;

use self::review::{Invalid, Request};
use self::verdict::Verdict;
use crate::engine::policy::{Level, Policy};
use crate::engine::{Action, Context, Facts, Kind, Object, Quoted, RuleId, Stage};

/// `/mutate` patches and warns, and never denies. `/validate` judges the final object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Phase {
    Mutate,
    Validate,
}

impl Phase {
    pub const ALL: [Self; 2] = [Self::Mutate, Self::Validate];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Mutate => "mutate",
            Self::Validate => "validate",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    Allowed,
    Warned,
    Patched,
    Denied,
    /// The body was no review that can be read. The answer goes out with HTTP 400, so the failure policy decides.
    Invalid,
    /// A rule panicked.
    Failed,
}

impl Outcome {
    pub const ALL: [Self; 6] = [Self::Allowed, Self::Warned, Self::Patched, Self::Denied, Self::Invalid, Self::Failed];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allowed => "allowed",
            Self::Warned => "warned",
            Self::Patched => "patched",
            Self::Denied => "denied",
            Self::Invalid => "invalid",
            Self::Failed => "failed",
        }
    }
}

#[derive(Debug)]
pub struct Answer {
    /// An AdmissionReview.
    pub body: Vec<u8>,
    pub outcome: Outcome,
    /// What this phase acted on. A finding that both phases see counts in one.
    pub findings: Vec<(RuleId, Action)>,
}

const RBAC_GROUP: &str = "rbac.authorization.k8s.io";

pub fn answer(body: &[u8], phase: Phase, level: Level, policy: &Policy, facts: &dyn Facts) -> Answer {
    let body = &*managed_fields::blanked(body);
    let webhook = Webhook { phase, level, policy, facts };
    // Nearly every review is of a Pod or a workload, so it is read as one before its kind is known.
    let unreadable = match Request::<Object<'_>>::read(body) {
        Ok(request) => match Kind::in_group(&request.kind.group, &request.kind.kind) {
            Some(kind) => {
                return webhook.reply(request, |request, context| verdict::on_object(kind, request, phase, context));
            }
            None => None,
        },
        Err(invalid) => Some(invalid),
    };
    let request = match Request::<IgnoredAny>::read(body) {
        Ok(request) => request,
        Err(invalid) => return refuse("", &invalid),
    };
    let (group, kind) = (&request.kind.group, &request.kind.kind);
    if let Some(invalid) = unreadable.filter(|_| Kind::in_group(group, kind).is_some()) {
        refuse(&request.uid, &invalid)
    } else if *group == RBAC_GROUP && (*kind == "RoleBinding" || *kind == "ClusterRoleBinding") {
        match Request::read(body) {
            Ok(request) => webhook.reply(request, |request, context| Ok(verdict::on_binding(request, context))),
            Err(invalid) => refuse(&request.uid, &invalid),
        }
    } else {
        let warning =
            format!("volwarden has no rules for kind {kind:?} of group {group:?}: take it out of the webhook's rules");
        webhook.reply(request, |_, _| Ok(Verdict::warning(warning)))
    }
}

struct Webhook<'a> {
    phase: Phase,
    level: Level,
    policy: &'a Policy,
    facts: &'a dyn Facts,
}

impl Webhook<'_> {
    fn reply<'r, O>(
        &self,
        mut request: Request<'r, O>,
        decide: impl FnOnce(&mut Request<'r, O>, Context<'_>) -> Result<Verdict, Invalid>,
    ) -> Answer {
        let Self { phase, level, policy, facts } = *self;
        let (uid, namespace, kind) = (request.uid.clone(), request.namespace.clone(), request.kind.kind.clone());
        let operation = request.operation;
        // A log line costs as much as a review, and tripled the p99 of denials. The audit log and the metrics have them.
        let _span = tracing::debug_span!("review", ?uid, ?namespace, ?kind, ?operation, phase = phase.as_str(), %level)
            .entered();
        let context =
            Context { policy, level, namespace: &namespace, stage: Stage::Pod, facts, now: jiff::Timestamp::now() };
        let verdict = match catch_unwind(AssertUnwindSafe(|| decide(&mut request, context))) {
            Ok(Ok(verdict)) => verdict,
            Ok(Err(invalid)) => return refuse(&uid, &invalid),
            Err(_) => {
                tracing::error!(?uid, ?namespace, ?kind, "a rule panicked");
                return fail(&uid, phase);
            }
        };
        let outcome = match &verdict {
            Verdict { denial: Some(_), .. } => Outcome::Denied,
            Verdict { record: Some(_), .. } => Outcome::Patched,
            Verdict { warnings, .. } if !warnings.is_empty() => Outcome::Warned,
            _ => Outcome::Allowed,
        };
        let own =
            verdict.findings.iter().filter(|finding| (finding.action == Action::Deny) == (phase == Phase::Validate));
        // A workload is only told of the fixes that its Pods will get.
        let taken = |action| if action == Action::Fix && outcome != Outcome::Patched { Action::Warn } else { action };
        let findings: Vec<_> = own.map(|finding| (finding.rule, taken(finding.action))).collect();
        let reason = verdict.denial.as_deref().map(|reasons| tracing::field::debug(Quoted(reasons)));
        tracing::debug!(outcome = outcome.as_str(), findings = findings.len(), reason, "answered");
        Answer { body: response::write(&uid, &verdict, 403), outcome, findings }
    }
}

fn refuse(uid: &str, invalid: &Invalid) -> Answer {
    tracing::warn!(uid = ?Quoted(uid), cause = invalid.without_content(), "cannot read a review");
    let verdict = Verdict { denial: Some(messages::clipped(invalid.to_string())), ..Verdict::default() };
    Answer { body: response::write(uid, &verdict, 400), outcome: Outcome::Invalid, findings: Vec::new() }
}

/// Open at `/mutate`, where the Pod merely goes unchanged, and closed at `/validate`.
fn fail(uid: &str, phase: Phase) -> Answer {
    let text = "volwarden failed on this object, through a fault of its own; its log has the details".to_owned();
    let verdict = match phase {
        Phase::Mutate => Verdict::warning(text),
        Phase::Validate => Verdict { denial: Some(text), ..Verdict::default() },
    };
    Answer { body: response::write(uid, &verdict, 500), outcome: Outcome::Failed, findings: Vec::new() }
}
