//! An object that holds a Pod, and where its fields were written.

use std::path::Path;

use serde::Deserialize;

use super::part::{Part, Sources};
use crate::engine::policy::Policy;
use crate::engine::{Kind, Object, Pod, RepeatedKey};
use crate::manifest::trace::{Lineage, Lineages, TemplateLines};
use crate::manifest::{Fault, Manifest, Node, Repeat, Resource};
use crate::report::{Place, Problem, Span};

/// Of the repeated keys in one object, this many are reported. Finding the pointer of each is a search.
const MOST_REPEATS: usize = 100;

/// A Pod, a workload, or one of the templates of a custom resource.
pub struct Holder<'a> {
    pub part: &'a Part,
    pub resource: Resource<'a>,
    /// `None` for a custom resource.
    kind: Option<Kind>,
    /// Where in the object the Pod lies.
    pub template: &'a str,
    pub trace: Trace<'a>,
}

pub enum Trace<'a> {
    /// The object stands in a file as it is.
    Written,
    Template(Box<TemplateLines<'a>>),
    Layers(Box<Lineage<'a>>),
    /// It was rendered from something that is not on this disk.
    Lost,
}

/// What tells a rendered object from the others, whichever overlay or values it came through.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Ancestor<'a> {
    Base(&'a Path, usize),
    Template { file: &'a str, kind: &'a str, namespace: Option<&'a str>, name: &'a str },
}

impl<'a> Holder<'a> {
    /// One for each Pod that the object holds.
    pub fn all_in(
        part: &'a Part,
        resource: &Resource<'a>,
        lineages: Option<&Lineages<'a>>,
        policy: &'a Policy,
    ) -> Vec<Self> {
        let kind = Kind::of(resource.api_version, resource.kind);
        let new = |template| Self {
            part,
            resource: resource.clone(),
            kind,
            template,
            trace: Trace::new(part, resource, lineages),
        };
        if let Some(kind) = kind {
            return vec![new(kind.template_pointer())];
        }
        let pointers = policy.template_pointers(resource.group(), resource.kind).into_iter();
        let is_written = |pointer: &&str| resource.node.pointer(pointer).is_some_and(|node| node.get("spec").is_some());
        pointers.filter(is_written).map(new).collect()
    }

    /// `None` where a workload has no Pod spec, as a patch may not.
    pub fn pod(&self, policy: &Policy) -> Result<Option<Pod<'a>>, Fault> {
        let read = |node| Object::deserialize(node).map_err(|error| self.part.file.manifest.mismatch(error));
        let mut pod = match (self.kind, self.template_node()) {
            (Some(kind), _) => read(self.resource.node)?.into_pod(kind),
            (None, Some(template)) => policy.custom_pod(self.resource.group(), self.resource.kind, read(template)?),
            (None, None) => None,
        };
        if let Some(pod) = &mut pod {
            pod.repeated_keys =
                self.resource.repeats().iter().take(MOST_REPEATS).map(|repeat| self.repeated_key(repeat)).collect();
        }
        Ok(pod)
    }

    fn repeated_key(&self, repeat: &Repeat) -> RepeatedKey {
        let manifest = &self.part.file.manifest;
        let line = |offset| {
            let traced = match &self.trace {
                Trace::Template(lines) => lines.trace(offset..offset),
                _ => None,
            };
            traced.map_or_else(|| manifest.position(offset), |(template, bytes)| template.position(bytes.start)).line
        };
        let lost = self.resource.dropped_by(repeat).items().filter_map(|item| item.str("name"));
        RepeatedKey {
            key: manifest.masked(repeat.again.clone()).trim_matches(['"', '\'']).to_owned(),
            pointer: self.template_node().map(|template| template.pointer_to(repeat.again.start)).unwrap_or_default(),
            first_line: line(repeat.first),
            last_line: line(repeat.again.start),
            lost_names: lost.map(str::to_owned).collect(),
        }
    }

    pub fn template_node(&self) -> Option<Node<'a>> {
        self.resource.node.pointer(self.template)
    }

    /// Where the field at this pointer from the object's root was written.
    pub fn locate(&self, pointer: &str) -> Place<'a> {
        let span = |(manifest, bytes): (&'a Manifest, _)| Span { manifest, bytes };
        let (own, node) = (&self.part.file, self.resource.node);
        match &self.trace {
            Trace::Written => Place { file: &own.name, span: Some(span((&own.manifest, node.locate(pointer)))) },
            Trace::Template(lines) => {
                Place { file: &lines.template.name, span: lines.trace(node.locate(pointer)).map(span) }
            }
            Trace::Layers(lineage) if let Some((file, bytes)) = lineage.locate(node, pointer) => {
                Place { file: &file.name, span: Some(span((&file.manifest, bytes))) }
            }
            Trace::Layers(_) | Trace::Lost => {
                let kustomization = self.part.overlay().and_then(|overlay| overlay.kustomization.source.file());
                Place { file: &kustomization.unwrap_or(own).name, span: None }
            }
        }
    }

    /// Puts a problem at the source of this offset of the object.
    pub fn place(&self, problem: Problem, offset: usize) -> Problem {
        if self.part.overlay().is_none() {
            return self.part.place(problem, offset);
        }
        let Place { file, span } = self.locate(&self.resource.node.pointer_to(offset));
        problem.in_file(file, span.map(|Span { manifest, bytes }| manifest.position(bytes.start)))
    }

    pub fn ancestor(&self) -> Option<Ancestor<'a>> {
        match &self.trace {
            Trace::Layers(lineage) => {
                lineage.layers.first().map(|base| Ancestor::Base(&base.source.path, base.node.span().start))
            }
            Trace::Template(lines) if self.part.is_rendered() => {
                let (kind, namespace, name) = (self.resource.kind, self.resource.namespace(), self.resource.name());
                Some(Ancestor::Template { file: &lines.template.name, kind, namespace, name })
            }
            _ => None,
        }
    }

    /// Whether the file at this real path is its base or one of its patches.
    pub fn is_made_of(&self, file: &Path) -> bool {
        let Trace::Layers(lineage) = &self.trace else { return false };
        lineage.layers.iter().any(|layer| !layer.source.is_inline && layer.source.path == file)
    }
}

impl<'a> Trace<'a> {
    fn new(part: &'a Part, resource: &Resource<'a>, lineages: Option<&Lineages<'a>>) -> Self {
        let found = match &part.sources {
            Sources::Itself => None,
            Sources::Templates(templates) => {
                templates.at(&part.file.manifest, resource.node.span().start).map(|lines| Self::Template(lines.into()))
            }
            Sources::Overlay(_) => lineages
                .and_then(|lineages| lineages.find(resource))
                .map(|lineage| Self::Layers(lineage.clone().into())),
        };
        found.unwrap_or(if part.is_rendered() { Self::Lost } else { Self::Written })
    }
}

/// Where an object of an unknown kind seems to hold a Pod: the pointer of the map that lists its containers.
pub fn unknown_pod(resource: &Resource<'_>) -> Option<String> {
    fn search(node: Node<'_>) -> Option<Node<'_>> {
        let is_container = |item: Node<'_>| item.get("image").or_else(|| item.get("volumeMounts")).is_some();
        if node.get("containers").is_some_and(|containers| containers.items().any(is_container)) {
            return node.entries().find(|(key, _)| key.as_str() == Some("containers")).map(|(key, _)| key);
        }
        node.items().chain(node.entries().map(|(_, value)| value)).find_map(search)
    }
    // These describe Pods that others make.
    if matches!(resource.group(), "apiextensions.k8s.io" | "kyverno.io" | "mutations.gatekeeper.sh") {
        return None;
    }
    let pointer = resource.node.pointer_to(search(resource.node)?.span().start);
    Some(pointer.strip_suffix("/containers").unwrap_or(&pointer).to_owned())
}
