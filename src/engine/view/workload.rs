//! What a Pod's object says beyond the Pod: its kind, how many such Pods run at once, and their claims.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::object::{Metadata, Spec};
use super::{Kind, List, Pairs, Quantity, Text};
use crate::engine::facts::disk::{Claim, ClaimSpec};

const NODE_NAME_LABEL: &str = "kubernetes.io/hostname";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Workload<'a> {
    /// `None` for a custom resource.
    pub kind: Option<Kind>,
    pub copies: Copies,
    /// The object's, from which the names of its own claims follow. Empty where the API server has yet to choose it.
    pub name: Text<'a>,
    /// Whether it is a Pod that a StatefulSet made.
    pub is_member: bool,
}

/// How many Pods of one template run at the same time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Copies {
    #[default]
    One,
    /// One, but an update stops it only when the next is ready.
    Overlapping,
    Several(u32),
    OnEveryNode,
}

impl Copies {
    pub(super) fn of(kind: Kind, spec: &Spec<'_>) -> Self {
        let count = if matches!(kind, Kind::Job | Kind::CronJob) { &spec.parallelism } else { &spec.replicas };
        let overlaps = || spec.strategy.as_deref().is_none_or(Strategy::overlaps);
        match (kind, count.as_ref().and_then(|count| count.0.parse().ok()).unwrap_or(1)) {
            (Kind::DaemonSet, _) => Self::OnEveryNode,
            (_, count @ 2..) => Self::Several(count),
            (Kind::Deployment, 1) if overlaps() => Self::Overlapping,
            _ => Self::One,
        }
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a strategy")]
pub(super) struct Strategy<'a> {
    r#type: Text<'a>,
    rolling_update: Option<RollingUpdate<'a>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a rollingUpdate")]
struct RollingUpdate<'a> {
    max_surge: Option<Quantity<'a>>,
    max_unavailable: Option<Quantity<'a>>,
}

impl Strategy<'_> {
    /// For one replica. A share of it is rounded up for the surge, and down for what may be unavailable.
    fn overlaps(&self) -> bool {
        let Some(rolling) = &self.rolling_update else { return self.r#type != "Recreate" };
        let is_zero = |amount: &Quantity<'_>| matches!(&*amount.0, "0" | "0%");
        let covers_one = |amount: &Quantity<'_>| amount.0 == "100%" || !(is_zero(amount) || amount.0.ends_with('%'));
        self.r#type != "Recreate"
            && !rolling.max_surge.as_ref().is_some_and(is_zero)
            && !rolling.max_unavailable.as_ref().is_some_and(covers_one)
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, bound = "'de: 'a", expecting = "a claim template")]
pub(super) struct ClaimTemplate<'a> {
    metadata: Option<Metadata<'a>>,
    spec: Option<ClaimSpec>,
}

impl<'a> ClaimTemplate<'a> {
    pub fn into_named_claim(self) -> (Text<'a>, Claim) {
        let Metadata { name, labels, annotations, .. } = self.metadata.unwrap_or_default();
        let marks = labels.iter().chain(&annotations).flat_map(Pairs::iter).map(|(key, value)| (&**key, &**value));
        (name, Claim::new(self.spec.unwrap_or_default(), marks))
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "an affinity")]
pub(super) struct Affinity<'a> {
    pod_affinity: Option<Required<List<IgnoredAny>>>,
    node_affinity: Option<Required<NodeSelector<'a>>>,
}

#[derive(Debug, Deserialize)]
#[serde(expecting = "an affinity")]
struct Required<T> {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    terms: Option<T>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a node selector")]
struct NodeSelector<'a> {
    node_selector_terms: List<NodeTerm<'a>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a node selector term")]
struct NodeTerm<'a> {
    match_expressions: List<Expression<'a>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, bound = "'de: 'a", expecting = "a match expression")]
struct Expression<'a> {
    key: Text<'a>,
    operator: Text<'a>,
}

impl Spec<'_> {
    /// Whether the author has taken care that its Pods land together, by a node's name or by affinity to a Pod.
    pub(super) fn keeps_to_one_node(&self) -> bool {
        let affinity = self.affinity.as_deref();
        let to_pods = affinity.and_then(|affinity| affinity.pod_affinity.as_ref()?.terms.as_ref());
        let to_nodes = affinity.and_then(|affinity| affinity.node_affinity.as_ref()?.terms.as_ref());
        let terms = to_nodes.iter().flat_map(|selector| selector.node_selector_terms.iter());
        let mut expressions = terms.flat_map(|term| term.match_expressions.iter());
        !self.node_name.is_empty()
            || self.node_selector.as_ref().is_some_and(|selector| selector.get(NODE_NAME_LABEL).is_some())
            || to_pods.is_some_and(|terms| !terms.is_empty())
            || expressions.any(|expression| expression.key == NODE_NAME_LABEL && expression.operator == "In")
    }
}

/// A key that one map of a YAML file has twice. Only the last value reaches the view.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RepeatedKey {
    pub key: String,
    /// From the Pod or template; empty where the key lies outside it.
    pub pointer: String,
    pub first_line: usize,
    pub last_line: usize,
    /// The `name` of each entry in the value that is lost.
    pub lost_names: Vec<String>,
}
