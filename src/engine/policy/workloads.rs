//! The custom resources that hold Pod templates: those of `workloads.tsv`, and those that the policy adds.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Policy;
use crate::engine::{Object, Pod};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct CustomWorkload {
    /// Its API group, such as `argoproj.io`.
    pub group: String,
    pub kind: String,
    /// Its plural, as in the API's paths. Unset: the kind in lower case, with an English plural ending.
    pub resource: Option<String>,
    /// A JSON pointer to its Pod template. Unset: `/spec/template`.
    #[schemars(pattern("^/"))]
    pub template: Option<String>,
    /// Whether its controller adds volumes that the template mounts, as a StatefulSet's does with its claims.
    #[serde(default)]
    pub adds_volumes: bool,
}

/// One Pod template of a custom resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Template<'p> {
    pub group: &'p str,
    pub kind: &'p str,
    resource: Option<&'p str>,
    pub pointer: &'p str,
    adds_volumes: bool,
}

impl CustomWorkload {
    fn as_template(&self) -> Template<'_> {
        Template {
            group: &self.group,
            kind: &self.kind,
            resource: self.resource.as_deref(),
            pointer: self.template.as_deref().unwrap_or("/spec/template"),
            adds_volumes: self.adds_volumes,
        }
    }

    pub fn validate(&self) -> Result<(), String> {
        let Template { group, kind, pointer, .. } = self.as_template();
        if kind.is_empty() || group.is_empty() || group.contains('/') {
            return Err(format!("workloads: {kind:?} in {group:?} needs a kind, and an API group without its version"));
        }
        if !pointer.starts_with('/') {
            return Err(format!("workloads: template {pointer:?} is not a JSON pointer such as \"/spec/template\""));
        }
        Ok(())
    }
}

impl Template<'_> {
    /// The kind's name in the API's paths.
    pub fn resource(&self) -> String {
        if let Some(given) = self.resource {
            return given.to_owned();
        }
        let singular = self.kind.to_ascii_lowercase();
        match singular.strip_suffix('y') {
            Some(stem) if !stem.ends_with(['a', 'e', 'i', 'o', 'u']) => format!("{stem}ies"),
            _ if ["s", "x", "ch", "sh"].iter().any(|ending| singular.ends_with(ending)) => format!("{singular}es"),
            _ => format!("{singular}s"),
        }
    }
}

static BUILT_IN: LazyLock<Vec<Template<'static>>> = LazyLock::new(|| {
    let rows = include_str!("workloads.tsv").lines().filter(|line| !line.starts_with('#'));
    rows.filter_map(|row| {
        let mut cells = row.split('\t');
        Some(Template {
            group: cells.next()?,
            kind: cells.next()?,
            resource: cells.next(),
            pointer: cells.next()?,
            adds_volumes: cells.next()? == "adds",
        })
    })
    .collect()
});

impl Policy {
    /// The templates of all custom workloads. What the policy says of a kind replaces what is built in.
    pub fn custom_templates(&self) -> impl Iterator<Item = Template<'_>> {
        let own = || self.workloads.iter().map(CustomWorkload::as_template);
        let is_kept = move |row: &Template<'_>| !own().any(|entry| entry.group == row.group && entry.kind == row.kind);
        BUILT_IN.iter().copied().filter(is_kept).chain(own())
    }

    fn templates_of(&self, group: &str, kind: &str) -> Vec<Template<'_>> {
        self.custom_templates().filter(|template| template.group == group && template.kind == kind).collect()
    }

    /// Where a custom resource may keep Pod templates; nowhere, if it is no known workload.
    pub fn template_pointers(&self, group: &str, kind: &str) -> Vec<&str> {
        self.templates_of(group, kind).iter().map(|template| template.pointer).collect()
    }

    /// The Pod of what lies at one of a custom resource's [`Self::template_pointers`].
    pub fn custom_pod<'a>(&self, group: &str, kind: &str, template: Object<'a>) -> Option<Pod<'a>> {
        template.into_custom_pod(self.templates_of(group, kind).iter().any(|known| known.adds_volumes))
    }
}
