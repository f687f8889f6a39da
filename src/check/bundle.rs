//! The objects of files that were given together, and the engine's context for each Pod among them.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::facts::{Around, Neighbours};
use super::files::Files;
use super::holder::Holder;
use super::part::Part;
use crate::cluster::snapshot::{InForce, Snapshot};
use crate::engine::{Context, Pod, Stage};
use crate::image::Images;
use crate::manifest::trace::Lineages;
use crate::manifest::{Fault, Resource, map_all};

/// What the user chose, and what is known beyond the files.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub in_force: &'a InForce,
    /// The namespace of objects that name none, if it is known.
    pub namespace: Option<&'a str>,
    pub live: Option<&'a Snapshot>,
    pub images: &'a Images,
    /// Waits for the images that are being read, and says whether there were any.
    pub wait_for_images: fn(&Images) -> bool,
}

pub struct Bundle<'a> {
    pub(super) options: Options<'a>,
    pub(super) parts: &'a [Part],
    pub(super) holders: Vec<Holder<'a>>,
    /// The objects that hold no Pod that is known.
    pub(super) others: Vec<(&'a Part, Resource<'a>)>,
    neighbours: Neighbours<'a>,
    now: Timestamp,
}

impl Files {
    pub fn bundle<'a>(&'a self, options: Options<'a>) -> Bundle<'a> {
        Bundle::new(&self.parts, options)
    }
}

impl<'a> Bundle<'a> {
    pub(super) fn new(parts: &'a [Part], options: Options<'a>) -> Self {
        let (mut holders, mut others) = (Vec::new(), Vec::new());
        for (own_holders, own_others) in map_all(parts, |part| sort_objects(part, options)) {
            holders.extend(own_holders);
            others.extend(own_others);
        }
        let mut neighbours = Neighbours::new(parts);
        for (part, resource) in &others {
            neighbours.add(part, resource, resource.namespace().or(options.namespace).unwrap_or_default());
        }
        Self { options, parts, holders, others, neighbours, now: Timestamp::now() }
    }

    /// The namespaces that the workloads are for.
    pub fn namespaces(&self) -> BTreeSet<String> {
        self.holders.iter().filter_map(|holder| self.namespace(holder)).map(str::to_owned).collect()
    }

    pub(super) fn namespace(&self, holder: &Holder<'a>) -> Option<&'a str> {
        holder.resource.namespace().or(self.options.namespace)
    }

    /// Runs `work` on the Pod of each holder, on all cores, and again if it asked for images that had to be read.
    pub(super) fn run<'s, R: Send>(
        &'s self,
        work: impl Fn(&'s Holder<'s>, &mut Pod<'s>, &Context<'_>) -> R + Sync,
    ) -> Vec<Result<Option<R>, Fault>> {
        loop {
            let results = map_all(&self.holders, |holder| self.run_one(holder, &work));
            if !(self.options.wait_for_images)(self.options.images) {
                return results;
            }
        }
    }

    fn run_one<'s, R>(
        &'s self,
        holder: &'s Holder<'s>,
        work: impl Fn(&'s Holder<'s>, &mut Pod<'s>, &Context<'_>) -> R,
    ) -> Result<Option<R>, Fault> {
        let Options { in_force, live, images, .. } = self.options;
        let policy = &in_force.policy;
        let Some(mut pod) = holder.pod(policy)? else { return Ok(None) };

        let written = self.namespace(holder);
        // kubectl's own default, where nothing else is known.
        let namespace = written.unwrap_or("default");
        let label = self.neighbours.level(holder.part, namespace).or_else(|| live?.level(namespace));
        let facts = Around {
            neighbours: &self.neighbours,
            part: holder.part,
            namespace: written.unwrap_or_default(),
            live,
            images,
        };
        let stage = if live.is_some() { Stage::Cluster } else { Stage::Files };
        let level = in_force.level(namespace, label);
        Ok(Some(work(holder, &mut pod, &Context { policy, level, namespace, stage, facts: &facts, now: self.now })))
    }
}

/// A part's objects: those that hold a Pod, and the others.
fn sort_objects<'a>(part: &'a Part, options: Options<'a>) -> (Vec<Holder<'a>>, Vec<(&'a Part, Resource<'a>)>) {
    let lineages = part.overlay().map(|overlay| Lineages::of(&overlay.kustomization));
    let resources = part.file.manifest.resources();
    let found =
        map_all(&resources, |resource| Holder::all_in(part, resource, lineages.as_ref(), &options.in_force.policy));
    let (mut holders, mut others) = (Vec::with_capacity(resources.len()), Vec::new());
    for (resource, own) in resources.into_iter().zip(found) {
        if own.is_empty() {
            others.push((part, resource));
        }
        holders.extend(own);
    }
    // Whoever names a base or a patch asks about the workloads that it goes into. Any other file may bear on all.
    if let Some(focus) = part.overlay().and_then(|overlay| overlay.focus.as_ref())
        && focus.iter().all(|file| holders.iter().any(|holder| holder.is_made_of(file)))
    {
        holders.retain(|holder| focus.iter().any(|file| holder.is_made_of(file)));
    }
    (holders, others)
}
