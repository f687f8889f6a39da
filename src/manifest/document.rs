//! A file's text, its documents, and the Kubernetes objects in them.

use std::ops::Range;
use std::sync::OnceLock;

use serde_json::Value;

use super::builder::{MAX_ALIAS_BYTES, MAX_ALIAS_FACTOR, MAX_DEPTH};
use super::de::Mismatch;
use super::lines::{Lines, Position};
use super::list::{LARGE, parse_large_list};
use super::map_all;
use super::parse::parse;
use super::split::split;
use super::tree::{Node, Tree};
use crate::engine::Kind;

/// Why a document cannot be checked, and where.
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
    #[error("this is an unrendered Helm template; check it with `helm template CHART | volwarden check -`")]
    Template,
}

/// The text of one file, parsed.
#[derive(Debug)]
pub struct Manifest {
    text: String,
    pub(super) documents: Vec<Document>,
    lines: OnceLock<Lines>,
}

#[derive(Debug)]
pub(super) struct Document {
    pub range: Range<usize>,
    pub tree: Result<Tree, Fault>,
}

/// A Kubernetes object: a whole document, or an item of a List.
#[derive(Clone)]
pub struct Resource<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    pub node: Node<'a>,
    pub(super) document: usize,
    /// Where it is in its document.
    pub(super) pointer: String,
}

impl<'a> Resource<'a> {
    pub fn name(&self) -> &'a str {
        self.metadata("name").or_else(|| self.metadata("generateName")).unwrap_or_default()
    }

    pub fn namespace(&self) -> Option<&'a str> {
        self.metadata("namespace")
    }

    fn metadata(&self, field: &str) -> Option<&'a str> {
        self.node.get("metadata")?.str(field)
    }
}

impl Manifest {
    /// Offsets are kept in 32 bits, which [`super::MAX_FILE_BYTES`] leaves room for.
    pub fn parse(text: String) -> Self {
        // Both are passes that only one core can make. A small file may never need its lines.
        let (pieces, lines) = match text.len() {
            ..LARGE => (split(&text), OnceLock::new()),
            _ => rayon::join(|| split(&text), || Lines::new(&text).into()),
        };
        let documents = map_all(&pieces, |piece| Document {
            range: piece.range.clone(),
            tree: match &piece.fault {
                Some(fault) => Err(fault.clone()),
                None => parse_large_list(&text, piece).map_or_else(|| parse(&text, piece.range.clone()), Ok),
            },
        });
        Self { text, documents, lines }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn lines(&self) -> &Lines {
        self.lines.get_or_init(|| Lines::new(&self.text))
    }

    pub fn position(&self, offset: usize) -> Position {
        self.lines().position(&self.text, offset)
    }

    pub(super) fn root(&self, document: usize) -> Option<Node<'_>> {
        self.documents.get(document)?.tree.as_ref().ok()?.root(&self.text)
    }

    /// The objects, in order. A document with no `apiVersion` and `kind` is not for Kubernetes.
    pub fn resources(&self) -> Vec<Resource<'_>> {
        let mut found = Vec::new();
        for document in 0..self.documents.len() {
            let Some(node) = self.root(document) else { continue };
            if let (Some(api_version), Some(kind)) = (node.str("apiVersion"), node.str("kind")) {
                unpack(Resource { api_version, kind, node, document, pointer: String::new() }, &mut found);
            }
        }
        found
    }

    /// The documents that cannot be read, apart from those that are good YAML and show no sign of Kubernetes.
    pub fn faults(&self) -> impl Iterator<Item = Fault> {
        self.documents.iter().filter_map(|document| {
            let fault = match &document.tree {
                Ok(Tree { unread: Some(offset), .. }) => Fault { offset: *offset, cause: Cause::Unread },
                Ok(tree) => return untyped_workload(tree.root(&self.text)?),
                Err(fault) => self.name_template(fault.clone()),
            };
            let foreign = matches!(fault.cause, Cause::Refused(_) | Cause::Unread | Cause::Template)
                && !self.text[document.range.clone()].contains("apiVersion");
            (!foreign).then_some(fault)
        })
    }

    /// Each document's value, for a file of our own. There, nothing that was written may be dropped in silence.
    pub fn values(&self) -> Result<Vec<Value>, Fault> {
        let value = |document: &Document| {
            let tree = document.tree.as_ref().map_err(Fault::clone)?;
            match (tree.duplicate, tree.unread) {
                (Some(offset), _) => Err(Fault { offset, cause: Cause::Duplicate }),
                (_, Some(offset)) => Err(Fault { offset, cause: Cause::Unread }),
                _ => Ok(tree.root(&self.text).map_or(Value::Null, Node::to_value)),
            }
        };
        self.documents.iter().map(value).collect()
    }

    /// Whether a document that cannot be read holds `word`.
    pub fn may_hide(&self, word: &str) -> bool {
        self.documents.iter().any(|document| document.tree.is_err() && self.text[document.range.clone()].contains(word))
    }

    /// A value of the wrong type, as a fault of this file.
    pub fn mismatch(&self, Mismatch { offset, message }: Mismatch) -> Fault {
        let offset = offset.unwrap_or(0);
        let templated = self.text[offset..].trim_start_matches(['"', '\'']).starts_with("{{");
        Fault { offset, cause: if templated { Cause::Template } else { Cause::Mismatch(message) } }
    }

    /// Blames a fault on templating where that is the likely cause. Braces alone don't tell: ConfigMaps are full of them.
    fn name_template(&self, fault: Fault) -> Fault {
        const SIGNS: [&str; 7] = [".Values", ".Release", ".Chart", ".Files", " include ", " template ", " toYaml "];
        let Some(document) = self.documents_at(fault.offset..fault.offset + 1).next() else { return fault };
        let line = self.lines().range(&self.text, self.lines().index(fault.offset));
        let line = &self.text[line.start.max(document.range.start)..line.end.min(document.range.end)];
        let mut actions =
            self.text[document.range.clone()].split("{{").skip(1).filter_map(|rest| rest.split_once("}}"));
        let templated =
            line.contains("{{") || actions.any(|(action, _)| SIGNS.iter().any(|sign| action.contains(sign)));
        let over_limit = matches!(fault.cause, Cause::TooDeep | Cause::TooManyAliases);
        if templated && !over_limit { Fault { cause: Cause::Template, ..fault } } else { fault }
    }

    fn documents_at(&self, window: Range<usize>) -> impl Iterator<Item = &Document> {
        let first = self.documents.partition_point(|document| document.range.end < window.start);
        self.documents[first..].iter().take_while(move |document| document.range.start < window.end)
    }

    /// A part of one line, fit to be shown: a Secret's data, env values and all of a broken document become `***`.
    pub fn masked(&self, window: Range<usize>) -> String {
        let mut shown = String::with_capacity(window.len());
        let mut done = window.start;
        let mut hide = |span: Range<usize>| {
            let secret = self.text.get(span.clone()).unwrap_or_default();
            if span.start >= done && !secret.trim().is_empty() {
                shown.push_str(&self.text[done..span.end - secret.trim_start().len()]);
                shown.push_str("***");
                done = span.start + secret.trim_end().len();
            }
        };
        for Document { range, tree } in self.documents_at(window.clone()) {
            match tree {
                Ok(tree) => {
                    tree.private_spans(window.clone()).for_each(&mut hide);
                    tree.unread.into_iter().for_each(|from| hide(from.max(window.start)..range.end.min(window.end)));
                }
                Err(_) => hide(range.start.max(window.start)..range.end.min(window.end)),
            }
        }
        shown + &self.text[done..window.end]
    }
}

/// A workload whose `apiVersion` or `kind` is lost or misspelt must not pass for something that needs no check.
fn untyped_workload(root: Node<'_>) -> Option<Fault> {
    let lack = match (root.str("apiVersion"), root.str("kind")) {
        (None, Some(_)) => "it has no apiVersion",
        (Some(_), None) => "it has no kind",
        (Some(version @ ("v1" | "apps/v1" | "batch/v1")), Some(kind)) if Kind::of(version, kind).is_none() => {
            "its apiVersion has no such kind"
        }
        _ => return None,
    };
    let spec = root.get("metadata").and(root.get("spec"))?;
    ["containers", "template", "jobTemplate"].into_iter().find_map(|field| spec.get(field))?;
    Some(Fault { offset: root.span().start, cause: Cause::Refused(lack) })
}

/// kubectl takes anything with `items` for a List. The items of a `PodList` need not say that they are Pods.
fn unpack<'a>(resource: Resource<'a>, found: &mut Vec<Resource<'a>>) {
    let Some(items) = resource.node.get("items").filter(|items| items.is_list()) else {
        return found.push(resource);
    };
    for (index, node) in items.items().enumerate() {
        let api_version = node.str("apiVersion").unwrap_or(resource.api_version);
        let kind = node.str("kind").or(resource.kind.strip_suffix("List")).unwrap_or_default();
        let pointer = format!("{}/items/{index}", resource.pointer);
        unpack(Resource { api_version, kind, node, document: resource.document, pointer }, found);
    }
}
