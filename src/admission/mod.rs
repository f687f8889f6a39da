//! One admission review: the request's bytes go in, and the answer's come out.

mod binding;
mod deferral;
mod managed_fields;
mod messages;
mod pod;
mod reapplied;
mod response;
mod review;
mod verdict;
mod workload;

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::value::RawValue;
use strum::{EnumCount, IntoStaticStr, VariantArray};

pub use self::binding::Reach;
pub use self::deferral::Deferral;
use self::response::Status;
use self::review::{Invalid, Request};
use self::verdict::Verdict;
use crate::cluster::Caches;
use crate::engine::policy::{Level, Policy};
use crate::engine::{Context, Facts, Kind, Object, Quoted, RuleId, Stage};

/// `/mutate` patches and warns, and never denies. `/validate` judges the final object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Phase {
    Mutate,
    Validate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumCount, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Allowed,
    Warned,
    Patched,
    Denied,
    /// The client is to try again, because an image is still being read.
    Deferred,
    /// The body was no review that can be read. The answer goes out with HTTP 400, so the failure policy decides.
    Invalid,
    /// A rule panicked.
    Failed,
}

/// What became of a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumCount, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Effect {
    Warn,
    Fix,
    AssumedFix,
    Deny,
}

#[derive(Debug)]
pub struct Answer {
    /// An AdmissionReview.
    pub body: Vec<u8>,
    pub outcome: Outcome,
    /// What this phase acted on. A finding that both phases see counts in one.
    pub findings: Vec<(RuleId, Effect)>,
    /// The rules for which `/validate` will deny a Pod that `/mutate` has passed on.
    pub will_deny: Vec<RuleId>,
}

impl Answer {
    fn without_findings(outcome: Outcome, body: Vec<u8>) -> Self {
        Self { body, outcome, findings: Vec::new(), will_deny: Vec::new() }
    }
}

const RBAC_GROUP: &str = "rbac.authorization.k8s.io";

/// The answer of a server that watches no cluster.
pub fn answer(body: &[u8], phase: Phase, level: Level, policy: &Policy, facts: &dyn Facts) -> Answer {
    Call { phase, level, policy, facts, cluster: None }.answer(body)
}

/// All that decides an answer, besides the review itself.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub phase: Phase,
    pub level: Level,
    pub policy: &'a Policy,
    pub facts: &'a dyn Facts,
    /// For role bindings, whose subjects may be in any namespace.
    pub cluster: Option<(&'a Caches, &'a Reach)>,
}

impl Call<'_> {
    pub fn answer(&self, body: &[u8]) -> Answer {
        let short = &*managed_fields::emptied(body);
        // Nearly every review is of a Pod or a workload, so it is read as one before its kind is known.
        // An error gives its position, so it comes from the body as it was sent.
        match Request::<Object<'_>>::read(short).or_else(|_| Request::read(body)) {
            Ok(request) => match request.kind.built_in() {
                Some(Kind::Pod) => {
                    self.reply(request, |request, context| pod::decide(body, request, self.phase, context))
                }
                Some(kind) => {
                    self.reply(request, |request, context| workload::on_built_in(kind, request, self.phase, context))
                }
                None => self.on_other_kind(body, None),
            },
            Err(invalid) => self.on_other_kind(body, Some(invalid)),
        }
    }

    /// `unreadable` is why the body could not be read as a Pod's or a built-in workload's.
    fn on_other_kind(&self, body: &[u8], unreadable: Option<Invalid>) -> Answer {
        let request = match Request::<&RawValue>::read(body) {
            Ok(request) => request,
            Err(invalid) => return refuse("", &invalid),
        };
        if let Some(invalid) = unreadable
            && request.kind.built_in().is_some()
        {
            return refuse(&request.uid, &invalid);
        }
        self.reply(request, |request, context| match (&*request.kind.group, &*request.kind.kind) {
            (RBAC_GROUP, "RoleBinding" | "ClusterRoleBinding") => binding::decide(body, self.cluster, context),
            _ => Ok(workload::on_custom(request, self.phase, context)),
        })
    }

    fn reply<'r, O>(
        &self,
        mut request: Request<'r, O>,
        decide: impl FnOnce(&mut Request<'r, O>, &Context<'_>) -> Result<Verdict, Invalid>,
    ) -> Answer {
        let Self { phase, level, policy, facts, .. } = *self;
        let (uid, namespace, kind) = (request.uid.clone(), request.namespace.clone(), request.kind.kind.clone());
        let operation = request.operation;
        // A log line costs as much as a review, and tripled the p99 of denials. The audit log and the metrics have them.
        let _span =
            tracing::debug_span!("review", ?uid, ?namespace, ?kind, ?operation, phase = <&str>::from(phase), %level)
                .entered();
        let now = jiff::Timestamp::now();
        let context = Context { policy, level, namespace: &namespace, stage: Stage::Pod, facts, now };
        let verdict = match catch_unwind(AssertUnwindSafe(|| decide(&mut request, &context))) {
            Ok(Ok(verdict)) => verdict,
            Ok(Err(invalid)) => return refuse(&uid, &invalid),
            Err(_) => {
                tracing::error!(?uid, ?namespace, ?kind, "a rule panicked");
                return fail(&uid, phase);
            }
        };
        let outcome = verdict.outcome();
        let mut findings: Vec<_> = verdict.effects().collect();
        findings.retain(|&(_, effect)| (effect == Effect::Deny) == (phase == Phase::Validate));
        let reason = verdict.denial.as_deref().map(|reasons| tracing::field::debug(Quoted(reasons)));
        tracing::debug!(outcome = <&str>::from(outcome), findings = findings.len(), reason, "answered");
        Answer { body: response::write(&uid, &verdict), outcome, findings, will_deny: verdict.will_deny }
    }
}

fn refuse(uid: &str, invalid: &Invalid) -> Answer {
    tracing::warn!(uid = ?Quoted(uid), cause = invalid.without_content(), "cannot read a review");
    let message = messages::clipped(invalid.to_string());
    Answer::without_findings(Outcome::Invalid, response::refusal(uid, Status::new(400, &message)))
}

/// Open at `/mutate`, where the Pod merely goes unchanged, and closed at `/validate`.
fn fail(uid: &str, phase: Phase) -> Answer {
    let text = "volwarden failed on this object, through a fault of its own; its log has the details";
    let body = match phase {
        Phase::Mutate => response::write(uid, &Verdict::warning(text.to_owned())),
        Phase::Validate => response::refusal(uid, Status::new(500, text)),
    };
    Answer::without_findings(Outcome::Failed, body)
}
