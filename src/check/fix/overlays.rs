//! Fixes for rendered overlays, written into their bases and patches.
//!
//! Where an edit belongs is a guess. So the edited files are rendered in a copy, by every kustomization that uses them,
//! and an edit that gives any of those something else than the engine asked for is dropped.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::proof::{Spot, Witnesses};
use super::{Mended, Repair, Repairs, edit_file, left_alone, left_alone_at};
use crate::check::bundle::{Bundle, Options};
use crate::check::files::Files;
use crate::check::holder::Trace;
use crate::engine::{self, Edit, Fixes};
use crate::manifest::edit::{Edited, Revision};
use crate::manifest::file::File;
use crate::manifest::trace::{Layer, translate};
use crate::report::Problem;

/// One Pod's fixes, as edits to what it is made of. They hold only all together.
struct Wish<'m, 'a> {
    mended: &'m Mended<'a>,
    edits: Vec<(&'a Layer<'a>, Vec<Edit>)>,
}

/// Why each object that may not be edited may not.
type Refusals<'a> = BTreeMap<Spot<'a>, String>;

/// By real path.
type Drafts<'a> = BTreeMap<&'a Path, (&'a File, Edited)>;

pub fn repair<'a>(
    files: &'a Files,
    options: Options<'a>,
    fixes: Fixes,
    mended: &[Mended<'a>],
    repairs: &mut Repairs<'a>,
) {
    let (mut wishes, mut notes) = (Vec::new(), Vec::new());
    for mended in mended {
        match Wish::new(mended) {
            Ok(wish) => wishes.push(wish),
            Err(why) => notes.push(mended.holder.place(left_alone(why), mended.holder.resource.node.span().start)),
        }
    }
    let touched = wishes.iter().flat_map(Wish::spots).map(|spot| spot.file).collect();
    let witnesses = Witnesses::render(files, &touched);
    let further = Bundle::new(&witnesses.further, options);
    let further = further.mend(fixes);
    let intents: Vec<_> = mended.iter().chain(&further).collect();

    // Each round drops at least one wish.
    while !wishes.is_empty() {
        let refusals = match draft(&wishes) {
            Ok(drafts) => {
                let spots = wishes.iter().flat_map(Wish::spots).collect();
                let granted: Vec<_> = wishes.iter().map(|wish| wish.mended).collect();
                match witnesses.object_to(&drafts, &spots, &intents, &granted) {
                    Ok(refusals) if refusals.is_empty() => {
                        repairs.ready.push(Repair { files: drafts.into_values().collect(), findings: count(&wishes) });
                        break;
                    }
                    Ok(refusals) => refusals,
                    Err(error) => {
                        notes.push(Problem::error(format!("cannot try the fixes in a copy of the overlays: {error}")));
                        break;
                    }
                }
            }
            Err(refusals) => refusals,
        };
        wishes.retain(|wish| {
            let refused = wish.edits.iter().find_map(|(layer, _)| Some((layer, refusals.get(&Spot::of(layer))?)));
            notes.extend(refused.map(|(layer, why)| left_alone_at(layer.file, layer.node.span().start, why)));
            refused.is_none()
        });
    }
    let mut seen = HashSet::new();
    notes.retain(|note| seen.insert((note.file.clone(), note.position.map(|position| position.line))));
    repairs.problems.extend(notes);
}

impl<'m, 'a> Wish<'m, 'a> {
    fn new(mended: &'m Mended<'a>) -> Result<Self, String> {
        let holder = mended.holder;
        let Trace::Layers(lineage) = &holder.trace else {
            return Err(format!("{} {} comes from no file here", holder.resource.kind, holder.resource.name()));
        };
        let edits = translate(lineage, holder.resource.node, holder.template, &engine::edits(&mended.findings))
            .ok_or("a field that the fix changes comes from a JSON patch, or from the kustomization itself")?;
        let is_named =
            |layer: &Layer<'_>| holder.part.overlay().is_some_and(|overlay| overlay.is_about(&layer.source.path));
        if let Some((layer, _)) = edits.iter().find(|(layer, _)| !is_named(layer)) {
            return Err(format!("the fix belongs in {}, which was not named", layer.file.name));
        }
        Ok(Self { mended, edits })
    }

    fn spots(&self) -> impl Iterator<Item = Spot<'a>> {
        self.edits.iter().map(|(layer, _)| Spot::of(layer))
    }
}

/// The files' new text. Where overlays wish different things of one base, the first is tried, and the others will object.
fn draft<'a>(wishes: &[Wish<'_, 'a>]) -> Result<Drafts<'a>, Refusals<'a>> {
    let mut by_file: BTreeMap<&Path, BTreeMap<_, _>> = BTreeMap::new();
    for wish in wishes {
        for (layer, edits) in &wish.edits {
            let spot = Spot::of(layer);
            by_file.entry(spot.file).or_default().entry((spot, wish.mended.holder.template)).or_insert((*layer, edits));
        }
    }
    let (mut drafts, mut refusals) = (Drafts::new(), Refusals::new());
    for (path, objects) in by_file {
        let Some(file) = objects.values().map(|(layer, _)| layer.file).next() else { continue };
        let revisions = objects.values().filter_map(|(layer, edits)| {
            Some(Revision { resource: layer.resource.as_ref()?, base: "", edits: edits.iter().collect() })
        });
        match edit_file(file, &revisions.collect::<Vec<_>>()) {
            Ok(edited) => drop(drafts.insert(path, (file, edited))),
            Err(why) => refusals.extend(objects.keys().map(|&(spot, _)| (spot, why.to_string()))),
        }
    }
    if refusals.is_empty() { Ok(drafts) } else { Err(refusals) }
}

/// What several overlays have from one base counts once.
fn count(wishes: &[Wish<'_, '_>]) -> usize {
    let mut findings = HashSet::new();
    for Wish { mended: Mended { holder, findings: own, .. }, .. } in wishes {
        findings.extend(own.iter().map(|finding| (holder.ancestor(), holder.template, finding.identity())));
    }
    findings.len()
}
