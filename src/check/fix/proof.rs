//! Renders edited kustomizations in a copy, and compares each object with what it should have become.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io;
use std::path::Path;
use std::sync::Arc;

use super::Mended;
use crate::check::files::{Files, render_overlay};
use crate::check::part::Part;
use crate::manifest::edit::{Edited, revised};
use crate::manifest::file::File;
use crate::manifest::render::{Kustomization, Mirror, Overlay, RenderError, side_by_side};
use crate::manifest::trace::{Layer, Lineages};
use crate::manifest::{Resource, interrupt};

/// An object in a base or a patch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Spot<'a> {
    /// Its real path.
    pub file: &'a Path,
    offset: usize,
}

impl<'a> Spot<'a> {
    pub fn of(layer: &Layer<'a>) -> Self {
        Self { file: &layer.source.path, offset: layer.node.span().start }
    }
}

/// Every kustomization that uses a file that is to change, as it renders now. A base counts too: it may be applied alone.
pub struct Witnesses<'a> {
    files: &'a Files,
    /// Those that are not among the files' own parts.
    pub further: Vec<Part>,
    broken: Vec<(&'a Arc<Kustomization>, RenderError)>,
}

/// The fixes for each rendered object, by the address of its part and its offset there.
type Intents<'m, 'a> = HashMap<(usize, usize), Vec<&'m Mended<'a>>>;

fn key(part: &Part, resource: &Resource<'_>) -> (usize, usize) {
    (std::ptr::from_ref(part).addr(), resource.node.span().start)
}

fn by_object<'m, 'a>(mended: &[&'m Mended<'a>]) -> Intents<'m, 'a> {
    let mut intents = Intents::new();
    for &one in mended {
        intents.entry(key(one.holder.part, &one.holder.resource)).or_default().push(one);
    }
    intents
}

impl<'a> Witnesses<'a> {
    pub fn render(files: &'a Files, touched: &HashSet<&Path>) -> Self {
        let rendered: HashSet<_> = files.overlays().map(|overlay| &overlay.kustomization.folder).collect();
        let mut users: Vec<_> = files.project.all().collect();
        users.retain(|user| {
            !user.is_component && !rendered.contains(&user.folder) && !user.all_files().is_disjoint(touched)
        });
        let results =
            side_by_side(&users, |user| render_overlay(Overlay::whole(Arc::clone(user)), &files.request.renderers));
        let (mut further, mut broken) = (Vec::new(), Vec::new());
        for (user, result) in users.into_iter().zip(results) {
            match result {
                Ok(part) => further.push(part),
                Err(error) => broken.push((user, error)),
            }
        }
        Self { files, further, broken }
    }

    /// The edited `spots` that some kustomization objects to, and why.
    ///
    /// An object must stay as it is, or become what its `intents` make of it. Those that are `granted` must change.
    pub fn object_to<'s>(
        &self,
        drafts: &BTreeMap<&Path, (&File, Edited)>,
        spots: &BTreeSet<Spot<'s>>,
        intents: &[&Mended<'_>],
        granted: &[&Mended<'_>],
    ) -> io::Result<BTreeMap<Spot<'s>, String>> {
        let used_by = |kustomization: &Kustomization| {
            let files = kustomization.all_files();
            spots.iter().copied().filter(|spot| files.contains(spot.file)).collect::<Vec<_>>()
        };
        let mut refusals = BTreeMap::new();
        for (user, error) in &self.broken {
            let why = format!("{} uses it, and cannot be rendered: {error}", user.shown.display());
            refusals.extend(used_by(user).into_iter().map(|spot| (spot, why.clone())));
        }
        if !refusals.is_empty() {
            return Ok(refusals);
        }

        let overlays = self.files.parts.iter().chain(&self.further).filter_map(|part| Some((part, part.overlay()?)));
        let mut users: Vec<_> = overlays.map(|(part, overlay)| (part, &*overlay.kustomization)).collect();
        users.retain(|(_, user)| !used_by(user).is_empty());
        let after = self.render_copies(drafts, &users.iter().map(|&(_, user)| user).collect::<Vec<_>>())?;
        let (intents, granted) = (by_object(intents), by_object(granted));
        for (&(before, user), after) in users.iter().zip(after) {
            let (blamed, why) = match after {
                Ok(after) => {
                    let strays = strays(before, &after, &intents, &granted);
                    let why = format!("{} would not get exactly the fixes that it needs", user.shown.display());
                    (blame(&strays, user, used_by(user)), why)
                }
                Err(error) => (used_by(user), format!("{} would fail to render: {error}", user.shown.display())),
            };
            for spot in blamed {
                refusals.entry(spot).or_insert_with(|| why.clone());
            }
        }
        Ok(refusals)
    }

    fn render_copies(
        &self,
        drafts: &BTreeMap<&Path, (&File, Edited)>,
        users: &[&Kustomization],
    ) -> io::Result<Vec<Result<File, RenderError>>> {
        let replaced =
            drafts.iter().map(|(&path, (file, new))| (path, file.saved.encode(new.manifest.text()))).collect();
        interrupt::deferred(|interrupt| {
            let mut mirror = Mirror::new(&replaced)?;
            let copies: Vec<_> = users.iter().map(|&user| Ok((user, mirror.add(user)?))).collect::<io::Result<_>>()?;
            let rendered = side_by_side(&copies, |(user, folder)| {
                if interrupt.is_pending() {
                    return Err(io::Error::from(io::ErrorKind::Interrupted));
                }
                Ok(self.files.request.renderers.overlay(user, folder))
            });
            rendered.into_iter().collect()
        })?
    }
}

/// The objects of `before` that did not become what they should: all of them, if one came or went.
fn strays<'p>(
    before: &'p Part,
    after: &File,
    intents: &Intents<'_, '_>,
    granted: &Intents<'_, '_>,
) -> Vec<Resource<'p>> {
    let (old, new) = (before.file.manifest.resources(), after.manifest.resources());
    if old.len() != new.len() {
        return old;
    }
    let is_right = |old: &Resource<'_>, new: &Resource<'_>| {
        if !granted.contains_key(&key(before, old)) && old.node.is_same_as(new.node) {
            return true;
        }
        let mended = granted.get(&key(before, old)).or_else(|| intents.get(&key(before, old)));
        let revisions: Vec<_> = mended.into_iter().flatten().map(|mended| mended.revision()).collect();
        revised(old, &revisions).is_some_and(|goal| new.node.equals(&goal))
    };
    old.into_iter().zip(new).filter(|(old, new)| !is_right(old, new)).map(|(old, _)| old).collect()
}

/// Those of the edited `spots` that the strays are made of. If none explains a stray, any may be its cause.
fn blame<'s>(strays: &[Resource<'_>], user: &Kustomization, spots: Vec<Spot<'s>>) -> Vec<Spot<'s>> {
    if strays.is_empty() {
        return Vec::new();
    }
    let lineages = Lineages::of(user);
    let mut blamed = Vec::new();
    for stray in strays {
        let own: Vec<_> = lineages.find(stray).into_iter().flat_map(|lineage| &lineage.layers).map(Spot::of).collect();
        let causes: Vec<_> = spots.iter().copied().filter(|spot| own.contains(spot)).collect();
        if causes.is_empty() {
            return spots;
        }
        blamed.extend(causes);
    }
    blamed
}
