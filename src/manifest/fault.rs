//! Why a document cannot be checked.

use super::builder::{MAX_ALIAS_BYTES, MAX_ALIAS_FACTOR, MAX_DEPTH};
use super::de::Mismatch;
use super::document::Document;
use super::tree::{Node, Tree};
use super::{Manifest, Resource};
use crate::engine::Kind;

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub offset: usize,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Cause {
    #[error("cannot be parsed: {0}")]
    Syntax(String),
    /// Good YAML, which may be meant for another tool.
    #[error("kubectl would refuse this: {0}")]
    Refused(&'static str),
    #[error("kubectl would refuse this: apiVersion {api_version:?} has no kind {kind:?}{}", hint(.kind))]
    NoSuchKind { api_version: String, kind: String },
    #[error("the API server would refuse this: {0}")]
    Mismatch(String),
    #[error("the document has ended, and nothing is read from here to the next `---`")]
    Unread,
    #[error("duplicate key")]
    Duplicate,
    #[error("nested deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
    #[error("aliases expand past the limit: {MAX_ALIAS_FACTOR} times the document, or {} MiB", MAX_ALIAS_BYTES >> 20)]
    TooManyAliases,
    #[error(
        "this is an unrendered Helm template outside a chart; check it with `helm template CHART | volwarden check -`"
    )]
    HelmTemplate,
    #[error("this is an unrendered template; render it, and pipe the result to `volwarden check -`")]
    Template,
}

fn hint(kind: &str) -> String {
    match Kind::ALL.into_iter().find(|known| known.as_str().eq_ignore_ascii_case(kind)) {
        Some(known) if known.group().is_empty() => format!("; there is {known} in v1"),
        Some(known) => format!("; there is {known} in {}/v1", known.group()),
        None => String::new(),
    }
}

impl Cause {
    pub fn is_template(&self) -> bool {
        matches!(self, Self::HelmTemplate | Self::Template)
    }
}

impl Manifest {
    /// The documents that cannot be read, apart from those that show no sign of Kubernetes and may suit another tool.
    pub fn faults(&self) -> impl Iterator<Item = Fault> {
        self.documents.iter().filter_map(|document| {
            let fault = match &document.tree {
                Ok(Tree { unread: Some(offset), .. }) => Fault { offset: *offset, cause: Cause::Unread },
                Ok(tree) => return untyped_workload(tree.root(self.text())?),
                Err(fault) => self.blame_template(document, fault.clone()),
            };
            let may_be_foreign = matches!(fault.cause, Cause::Refused(_) | Cause::Unread) || fault.cause.is_template();
            if may_be_foreign && !self.text()[document.range.clone()].contains("apiVersion") {
                return None;
            }
            Some(fault)
        })
    }

    /// A value of the wrong type, as a fault of this file.
    pub fn mismatch(&self, Mismatch { offset, message }: Mismatch) -> Fault {
        let fault = Fault { offset: offset.unwrap_or(0), cause: Cause::Mismatch(message) };
        match self.document_at(fault.offset) {
            Some(document) if self.text()[fault.offset..].trim_start_matches(['"', '\'']).starts_with("{{") => {
                self.blame_template(document, fault)
            }
            _ => fault,
        }
    }

    /// Blames a fault on templating where that is the likely cause. Braces alone don't tell: ConfigMaps are full of them.
    fn blame_template(&self, document: &Document, fault: Fault) -> Fault {
        const HELM_SIGNS: [&str; 7] =
            [".Values", ".Release", ".Chart", ".Files", " include ", " template ", " toYaml "];
        if matches!(fault.cause, Cause::TooDeep | Cause::TooManyAliases) {
            return fault;
        }
        let text = &self.text()[document.range.clone()];
        let mut actions = text.split("{{").skip(1).filter_map(|rest| rest.split_once("}}"));
        if actions.any(|(action, _)| HELM_SIGNS.iter().any(|sign| action.contains(sign))) {
            return Fault { cause: Cause::HelmTemplate, ..fault };
        }
        let has_action = |text: &str| text.contains("{{") || text.contains("{%");
        if !text.contains("apiVersion") && has_action(text) {
            return Fault { cause: Cause::Template, ..fault };
        }
        // In a manifest it must stand at the fault, or where no string can. A parser may stumble a line late.
        let is_statement = |line: &str| ["{%", "{#", "{{"].iter().any(|start| line.starts_with(start));
        let index = self.lines().index(fault.offset);
        let line = self.lines().range(self.text(), index);
        let line = self.text().get(line.start.max(document.range.start)..line.end.min(document.range.end));
        let follows_statement = self.line(index.saturating_sub(1)).trim_start().starts_with("{%");
        if line.is_some_and(has_action) || follows_statement || text.lines().any(is_statement) {
            return Fault { cause: Cause::Template, ..fault };
        }
        fault
    }
}

fn looks_like_a_workload(node: Node<'_>) -> bool {
    let spec = node.get("metadata").and(node.get("spec"));
    spec.is_some_and(|spec| ["containers", "template", "jobTemplate"].iter().any(|field| spec.get(field).is_some()))
}

/// A workload whose `apiVersion` or `kind` is lost must not pass for something that needs no check.
fn untyped_workload(root: Node<'_>) -> Option<Fault> {
    let lack = match (root.str("apiVersion"), root.str("kind")) {
        (None, Some(_)) => "it has no apiVersion",
        (Some(_), None) => "it has no kind",
        _ => return None,
    };
    looks_like_a_workload(root).then(|| Fault { offset: root.span().start, cause: Cause::Refused(lack) })
}

impl Resource<'_> {
    /// For an object that is no known workload: whether it is one whose `apiVersion` or `kind` is misspelt.
    pub fn misspelling(&self) -> Option<Fault> {
        // A custom resource's group has a dot, and is not Kubernetes' own.
        let group = self.group();
        let may_be_custom = group.contains('.') && !matches!(group, "apps.k8s.io" | "batch.k8s.io" | "core.k8s.io");
        if may_be_custom || self.kind == "DeploymentConfig" || !looks_like_a_workload(self.node) {
            return None;
        }
        let cause = Cause::NoSuchKind { api_version: self.api_version.to_owned(), kind: self.kind.to_owned() };
        Some(Fault { offset: self.node.span().start, cause })
    }
}
