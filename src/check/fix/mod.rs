//! `--fix` and `--diff`: which files get which new text. Nothing of the user's is written here.

mod overlays;
mod proof;
mod write;

use std::fmt::Display;
use std::path::Path;

use super::bundle::{Bundle, Options};
use super::files::Files;
use super::holder::Holder;
use super::part::{Part, Sources};
use crate::cluster::snapshot::InForce;
use crate::engine::policy::{Level, Policy};
use crate::engine::{self, Finding, Fixes};
use crate::image::Images;
use crate::manifest::edit::{Edited, Revision, Unsafe, edit};
use crate::manifest::file::{File, Origin, Saved};
use crate::manifest::paths::real;
use crate::manifest::render::Kustomization;
use crate::manifest::{Manifest, Node, Repeat, map_all, map_owned};
use crate::report::Problem;

/// New text for files that change together or not at all.
pub struct Repair<'a> {
    pub files: Vec<(&'a File, Edited)>,
    /// How many findings it settles.
    pub findings: usize,
}

#[derive(Default)]
pub struct Repairs<'a> {
    pub ready: Vec<Repair<'a>>,
    /// What is left as it is, and why.
    pub problems: Vec<Problem>,
}

/// The fixes that the engine would write into one Pod.
struct Mended<'a> {
    holder: &'a Holder<'a>,
    findings: Vec<Finding>,
    /// If it stands in a plain file, why that cannot be all that the Pod will be.
    incomplete: Option<&'static str>,
}

impl Mended<'_> {
    fn revision(&self) -> Revision<'_> {
        Revision { resource: &self.holder.resource, base: self.holder.template, edits: engine::edits(&self.findings) }
    }
}

impl Files {
    pub fn repairs<'a>(&'a self, bundle: &'a Bundle<'a>, fixes: Fixes) -> Repairs<'a> {
        let mut repairs = Repairs::default();
        let (mut written, mut rendered) = (Vec::new(), Vec::new());
        for mended in bundle.mend(fixes) {
            let Holder { part, resource, .. } = mended.holder;
            if part.overlay().is_some() {
                rendered.push(mended);
            } else if part.is_chart() {
                continue;
            } else if let Some(why) = mended.incomplete {
                repairs.problems.push(part.place(left_alone(why), resource.node.span().start));
            } else {
                written.push(mended);
            }
        }
        for repair in repair_files(&written) {
            match repair {
                Ok(repair) => repairs.ready.push(repair),
                Err((file, why)) => repairs.problems.push(left_alone_at(file, why.offset(), why)),
            }
        }
        map_owned(written, drop);
        repairs.problems.extend(charts_note(&self.parts));
        if !rendered.is_empty() {
            overlays::repair(self, bundle.options, fixes, &rendered, &mut repairs);
        }
        repairs
    }
}

impl Bundle<'_> {
    /// The Pods that have something to fix. What cannot be read is left out here, and reported by the review.
    fn mend(&self, fixes: Fixes) -> Vec<Mended<'_>> {
        let results = self.run(|holder, pod, context| {
            let mut findings = engine::mend(pod, context, fixes);
            findings.retain(|finding| !finding.edits.is_empty());
            (!findings.is_empty()).then(|| Mended { holder, findings, incomplete: incompleteness(holder) })
        });
        results.into_iter().filter_map(|result| result.ok()??).collect()
    }
}

fn incompleteness(holder: &Holder<'_>) -> Option<&'static str> {
    let spec = holder.template_node()?.get("spec")?;
    let images = || spec.get("containers").into_iter().flat_map(Node::items).map(|container| container.str("image"));
    if images().any(|image| image.is_none()) {
        return Some("a container has no image, so this may be a patch and not the whole Pod");
    }
    let is_missing_selector =
        holder.resource.group() == "apps" && holder.resource.node.pointer("/spec/selector").is_none();
    if is_missing_selector && holder.part.file.origin.path().is_some_and(is_where_patches_lie) {
        return Some("it has no selector, so this may be a patch that no kustomization lists just now");
    }
    let drops_fields = |repeat: &Repeat| holder.resource.dropped_by(repeat).scalar().is_none();
    if holder.resource.repeats().iter().any(drops_fields) {
        return Some("a repeated key hides a part of the Pod; join the two first");
    }
    let names = [Some(holder.resource.name()), holder.resource.namespace(), spec.str("serviceAccountName")];
    let is_template = names.into_iter().chain(images()).flatten().any(|text| text.contains("{{"));
    is_template.then_some("this is a template, and what it renders to is unknown")
}

fn is_where_patches_lie(file: &Path) -> bool {
    let has_kustomization = |folder: &Path| Kustomization::FILES.iter().any(|name| folder.join(name).is_file());
    file.to_string_lossy().contains("patch") || real(file).ancestors().skip(1).any(has_kustomization)
}

fn repair_files<'a>(written: &[Mended<'a>]) -> Vec<Result<Repair<'a>, (&'a File, Unsafe)>> {
    let by_file: Vec<_> = written.chunk_by(|a, b| std::ptr::eq(a.holder.part, b.holder.part)).collect();
    map_all(&by_file, |mended| {
        let file = &mended[0].holder.part.file;
        let edited = edit_file(file, &map_all(mended, Mended::revision)).map_err(|why| (file, why))?;
        Ok(Repair { files: vec![(file, edited)], findings: mended.iter().map(|mended| mended.findings.len()).sum() })
    })
}

fn edit_file(file: &File, revisions: &[Revision<'_>]) -> Result<Edited, Unsafe> {
    if file.saved.garbled.is_some() {
        return Err(Unsafe::Garbled { offset: file.manifest.text().find(char::REPLACEMENT_CHARACTER).unwrap_or(0) });
    }
    edit(&file.manifest, revisions)
}

fn left_alone(why: impl Display) -> Problem {
    Problem::note(format!("not fixed, and left as it is: {why}"))
}

fn left_alone_at(file: &File, offset: usize, why: impl Display) -> Problem {
    left_alone(why).in_file(&file.name, Some(file.manifest.position(offset)))
}

fn charts_note(parts: &[Part]) -> Option<Problem> {
    let mut charts = parts.iter().filter(|part| part.is_chart());
    let first = charts.next()?;
    let why = "a chart's template gives other Pods with other values, so make its fixes by hand";
    let note = match charts.count() {
        0 => left_alone(why),
        more => left_alone(format!("{why}, here and in {more} more")),
    };
    Some(note.in_file(&first.file.name, None))
}

/// What `check --level LEVEL --fix -` writes for `text`.
pub fn fix_text(text: &str, policy: &Policy, level: Level) -> Result<String, Unsafe> {
    let (origin, manifest) = (Origin::Stdin, Manifest::parse(text.to_owned()));
    let file = File { name: origin.name(), origin, saved: Saved::default(), manifest };
    let parts = [Part { file, sources: Sources::Itself }];
    let (in_force, images) = (InForce::at(policy.clone(), level), Images::default());
    let options =
        Options { in_force: &in_force, namespace: None, live: None, images: &images, wait_for_images: |_| false };
    let bundle = Bundle::new(&parts, options);
    let mut mended = bundle.mend(Fixes::Proved);
    mended.retain(|mended| mended.incomplete.is_none());
    let repair = repair_files(&mended).pop().transpose().map_err(|(_, why)| why)?;
    Ok(repair.as_ref().map_or(text, |repair| repair.files[0].1.manifest.text()).to_owned())
}
