//! The custom resources that hold Pod templates.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Policy;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CustomWorkload {
    /// Its API group, such as `argoproj.io`.
    pub group: String,
    pub kind: String,
    /// A JSON pointer to its Pod template. Unset: `/spec/template`.
    pub template: Option<String>,
}

impl Policy {
    /// Where a custom resource keeps its Pod templates; nowhere, if it is no known workload.
    pub fn template_pointers(&self, group: &str, kind: &str) -> Vec<&str> {
        let matching = self.workloads.iter().filter(|workload| workload.group == group && workload.kind == kind);
        matching.map(|workload| workload.template.as_deref().unwrap_or("/spec/template")).collect()
    }
}
