//! Why a Pod in a cluster fails: its status, events and logs, read against the engine's model of its files.
//!
//! `fetch` gathers a [`Case`], and all the rest is pure. What a program wrote may hold a Secret's value, so it is
//! searched for known phrases and never repeated.

mod cause;
mod causes;
mod changes;
mod complaint;
mod fetch;
mod known;
mod scene;
mod spec;
mod state;
mod target;

use anyhow::Context as _;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::cause::{Cause, Certainty, Code};
pub use self::changes::Changes;
pub use self::fetch::{Case, fetch};
use self::known::Known;
use self::scene::Scene;
use self::state::State;
pub use self::target::Target;
use crate::engine::explain::{ContainerFiles, explain};
use crate::engine::policy::{Level, Policy};
use crate::engine::{self, Context, Facts, Finding, Stage};
use crate::image::Images;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diagnosis {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    /// The Pod that was examined. A workload may have none.
    pub pod: Option<String>,
    /// How a workload's Pods stand, such as `1 of 3 Pods fails`.
    pub census: Option<String>,
    pub state: String,
    /// The likeliest first.
    pub causes: Vec<Cause>,
    /// Without causes: what is known of the trouble, or that there is none.
    pub instead: Option<String>,
    /// What may make it fail later, or once the causes are cured.
    pub risks: Vec<Cause>,
    pub changes: Changes,
    pub containers: Vec<ContainerFiles>,
}

pub fn diagnose(case: &Case, policy: &Policy, images: &Images) -> anyhow::Result<Diagnosis> {
    let (findings, containers) = examine(case, policy, &Known { references: &case.references, images })?;
    let state = State::of(case);
    let changes = Changes::of(case);
    let scene = Scene { case, files: &containers, findings: &findings, changes: &changes };
    let causes::Verdict { causes, instead, risks } = causes::find(&scene, &state);
    Ok(Diagnosis {
        kind: case.target.kind.clone(),
        namespace: case.namespace.clone(),
        name: case.target.name.clone(),
        pod: case.pod_name().map(str::to_owned),
        census: case.workload.as_ref().map(|workload| workload.census.clone()),
        state: state.to_string(),
        causes,
        instead,
        risks,
        changes,
        containers,
    })
}

/// The engine's findings on the Pod as it is, and each container's files.
fn examine(case: &Case, policy: &Policy, facts: &dyn Facts) -> anyhow::Result<(Vec<Finding>, Vec<ContainerFiles>)> {
    let (kind, object) = &case.examined;
    let mut object = object.clone();
    // The API server has had its turn, so the engine must not foresee a token that the Pod was not given.
    if let (Some(_), Some(spec)) = (case.pod_name(), object.get_mut("spec").and_then(Value::as_object_mut)) {
        spec.insert("automountServiceAccountToken".into(), false.into());
    }
    let unreadable = || format!("cannot read {}", case.target);
    let view = engine::Object::deserialize(&object).with_context(unreadable)?;
    let mut pod = view.into_pod(*kind).with_context(unreadable)?;
    let (namespace, now) = (&case.namespace, case.now);
    let context = Context { policy, level: Level::Safe, namespace, stage: Stage::Cluster, facts, now };
    Ok((engine::inspect(&mut pod, &context), explain(&mut pod, &context)))
}
