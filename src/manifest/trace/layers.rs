//! The base and the patches that each object of an overlay is made of.
//!
//! This follows kustomize only far enough to point at a file. An edit that rests on it is proved by rendering.

use std::collections::HashMap;
use std::ops::Range;

use wildmatch::WildMatch;

use super::route::{Route, Step};
use crate::manifest::file::File;
use crate::manifest::pointer::tokens;
use crate::manifest::render::{Kustomization, Member, Patch, SourceFile};
use crate::manifest::{Node, Resource};

/// Something written that goes into an object: its base, a patch, or one operation of a JSON Patch.
#[derive(Clone)]
pub struct Layer<'a> {
    pub source: &'a SourceFile,
    pub file: &'a File,
    pub node: Node<'a>,
    /// The JSON pointer at which `node` goes into the object.
    at: &'a str,
    /// `None` for what cannot be edited as an object: an operation, or a patch inside a kustomization.
    pub resource: Option<Resource<'a>>,
}

/// How far a layer goes along a route.
pub struct Reach<'l, 'a> {
    pub layer: &'l Layer<'a>,
    pub steps: usize,
    pub node: Node<'a>,
    /// From the layer's own node.
    pub pointer: String,
}

/// One object on its way through the kustomizations.
#[derive(Clone)]
pub struct Lineage<'a> {
    kind: &'a str,
    /// Each name that it has had. A patch may use any.
    names: Vec<String>,
    namespace: Option<&'a str>,
    /// The base comes first.
    pub layers: Vec<Layer<'a>>,
}

/// Those of one overlay, by kind and last name.
pub struct Lineages<'a>(HashMap<(&'a str, String), Vec<Lineage<'a>>>);

impl<'a> Lineages<'a> {
    pub fn of(kustomization: &'a Kustomization) -> Self {
        let mut lineages = Vec::new();
        build(kustomization, &mut lineages);
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for lineage in lineages {
            by_name.entry((lineage.kind, lineage.name().to_owned())).or_default().push(lineage);
        }
        Self(by_name)
    }

    /// `None` for an object that comes from a remote base or a generator.
    pub fn find(&self, rendered: &Resource<'a>) -> Option<&Lineage<'a>> {
        if let Some(named) = self.0.get(&(rendered.kind, rendered.name().to_owned())) {
            return named.iter().find(|lineage| lineage.namespace == rendered.namespace()).or(named.first());
        }
        // A patch or a transformer gave it another name.
        let of_its_kind = self.0.values().flatten().filter(|lineage| lineage.kind == rendered.kind);
        let alike = of_its_kind.filter(|lineage| rendered.name().contains(&lineage.names[0]));
        alike.max_by_key(|lineage| (lineage.names[0].len(), lineage.name()))
    }
}

/// Adds the objects of `kustomization`. It changes all of `lineages`: those that are there already, for a component.
fn build<'a>(kustomization: &'a Kustomization, lineages: &mut Vec<Lineage<'a>>) {
    for member in &kustomization.resources {
        match member {
            Member::Folder(inner) if inner.is_component => build(inner, lineages),
            Member::Folder(inner) => {
                let mut own = Vec::new();
                build(inner, &mut own);
                lineages.append(&mut own);
            }
            Member::File(source) => lineages.extend(bases(source)),
        }
    }
    for patch in &kustomization.patches {
        for layer in patch_layers(&patch.source) {
            for lineage in lineages.iter_mut().filter(|lineage| lineage.is_target(patch, layer.node)) {
                lineage.layers.push(layer.clone());
            }
        }
    }
    let setting = |name| kustomization.root()?.str(name);
    let [prefix, suffix] = ["namePrefix", "nameSuffix"].map(|name| setting(name).unwrap_or_default());
    for lineage in lineages {
        lineage.names.push(format!("{prefix}{}{suffix}", lineage.name()));
        lineage.namespace = setting("namespace").or(lineage.namespace);
    }
}

fn bases(source: &SourceFile) -> Vec<Lineage<'_>> {
    let Some(file) = source.file() else { return Vec::new() };
    let lineage = |resource| {
        let Resource { kind, node, .. } = resource;
        let (names, namespace) = (vec![resource.name().to_owned()], resource.namespace());
        Lineage { kind, names, namespace, layers: vec![Layer { source, file, node, at: "", resource: Some(resource) }] }
    };
    file.manifest.resources().into_iter().map(lineage).collect()
}

fn patch_layers(source: &SourceFile) -> Vec<Layer<'_>> {
    let Some(file) = source.file() else { return Vec::new() };
    let mut layers = Vec::new();
    for document in file.manifest.documents_as_resources() {
        for operation in document.node.items() {
            if let (Some(at), Some(node)) = (operation.str("path"), operation.get("value")) {
                layers.push(Layer { source, file, node, at, resource: None });
            }
        }
        if document.node.is_map() {
            let node = document.node;
            layers.push(Layer { source, file, node, at: "", resource: (!source.is_inline).then_some(document) });
        }
    }
    layers
}

impl<'a> Lineage<'a> {
    fn name(&self) -> &str {
        self.names.last().map_or("", String::as_str)
    }

    fn is_target(&self, patch: &Patch, written: Node<'_>) -> bool {
        if !patch.has_target {
            let name = written.get("metadata").and_then(|metadata| metadata.str("name"));
            return written.str("kind") == Some(self.kind) && self.names.iter().any(|own| Some(&**own) == name);
        }
        let allows = |pattern: &Option<String>, text: &str| pattern.as_ref().is_none_or(|regex| matches(regex, text));
        allows(&patch.kind, self.kind) && self.names.iter().any(|name| allows(&patch.name, name))
    }

    /// The layers that go furthest along the route, in order.
    pub(super) fn furthest(&self, route: &Route<'_>) -> Vec<Reach<'_, 'a>> {
        let mut reaches: Vec<_> = self.layers.iter().filter_map(|layer| layer.follow(route)).collect();
        let most = reaches.iter().map(|reach| reach.steps).max();
        reaches.retain(|reach| Some(reach.steps) == most);
        reaches
    }

    /// The layer that wrote what the route leads to. For a map or a list that several fill, the one that began it.
    pub(super) fn author(&self, route: &Route<'_>) -> Option<Reach<'_, 'a>> {
        let mut reaches = self.furthest(route).into_iter();
        if route.end.scalar().is_some() || route.crosses_plain_list() { reaches.next_back() } else { reaches.next() }
    }

    /// Where the field of the rendered object at `pointer` is written, or its nearest parent that is.
    pub fn locate(&self, rendered: Node<'_>, pointer: &str) -> Option<(&'a File, Range<usize>)> {
        let route = Route::new(rendered, pointer);
        let wrote_all = |reach: &Reach<'_, '_>| route.beyond.is_empty() && reach.node.is_same_as(route.end);
        let reach = self.furthest(&route).into_iter().rfind(wrote_all).or_else(|| self.author(&route))?;
        Some((reach.layer.file, reach.layer.node.locate(&reach.pointer)))
    }
}

/// The regular expressions that people write in a target: `web`, `web-.*`, `(web|api)`.
fn matches(regex: &str, text: &str) -> bool {
    let mut choices = regex.trim_matches(['^', '$', '(', ')']).split('|');
    choices.any(|choice| choice == text || WildMatch::new(&choice.replace(".*", "*").replace(".+", "?*")).matches(text))
}

impl<'a> Layer<'a> {
    /// `None` if it goes into the object somewhere off the route.
    fn follow(&self, route: &Route<'_>) -> Option<Reach<'_, 'a>> {
        let depth = tokens(self.at).count();
        for (index, token) in tokens(self.at).enumerate() {
            let is_last = index + 1 == depth;
            let is_on_route = match *route.steps.get(index)? {
                Step::Key(key) => key == token,
                Step::Item { identity: Some(identity), .. } if is_last => identity.fits(self.node),
                Step::Item { index, .. } => token.parse() == Ok(index) || (is_last && token == "-"),
            };
            if !is_on_route {
                return None;
            }
        }
        let mut reach = Reach { layer: self, steps: depth, node: self.node, pointer: String::new() };
        while let Some((node, token)) = route.steps.get(reach.steps).and_then(|step| step.take(reach.node)) {
            reach.pointer.extend(["/", &token]);
            (reach.node, reach.steps) = (node, reach.steps + 1);
        }
        Some(reach)
    }
}
