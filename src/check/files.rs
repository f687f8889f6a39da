//! Reads and renders all that the user's paths hold.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use super::part::{Part, Sources};
use crate::manifest::file::{File, Origin};
use crate::manifest::find::{Found, Intent, find};
use crate::manifest::render::{Chart, Overlay, Project, RenderError, Renderers, SourceFile, side_by_side};
use crate::manifest::trace::Templates;
use crate::manifest::{Manifest, Node, map_all};
use crate::report::Problem;
use crate::report::text::count;

pub struct Files {
    pub(super) parts: Vec<Part>,
    pub(super) project: Project,
    pub(super) request: Request,
}

pub struct Request {
    pub paths: Vec<PathBuf>,
    /// Whether the paths are whatever changed, and so need not be manifests.
    pub are_changes: bool,
    pub intent: Intent,
    pub renderers: Renderers,
}

enum Package {
    Chart(Chart),
    Overlay(Overlay),
}

impl Files {
    /// Also returns what could not be read.
    pub fn read(request: Request) -> (Self, Vec<Problem>) {
        let Found { mut files, charts, overlays, unused, errors, project } = find(&request.paths, request.intent);
        if request.are_changes {
            // The charts have taken theirs, so these are another tool's.
            files.retain(|origin| !origin.path().is_some_and(|path| path.iter().any(|folder| folder == "templates")));
        }
        let mut problems: Vec<_> = errors.into_iter().map(Problem::error).collect();
        let unchecked = || Problem::note("not checked: it belongs to a kustomize component that no overlay uses");
        problems.extend(unused.iter().map(|origin| unchecked().in_file(&origin.name(), None)));
        if charts.is_empty() && !request.renderers.values.is_empty() && !request.are_changes {
            problems.push(Problem::error("--values is for a chart, and no folder here has a Chart.yaml"));
        }

        let mut parts = Vec::with_capacity(files.len());
        for (origin, read) in files.iter().zip(map_all(&files, |origin| File::read(origin.clone()).map(Part::read))) {
            match read {
                Ok(part) => parts.push(part),
                Err(error) => {
                    problems.push(Problem::error(format!("cannot be read: {error}")).in_file(&origin.name(), None))
                }
            }
        }
        let charts = charts.into_iter().map(Package::Chart);
        let packages: Vec<_> = charts.chain(overlays.into_iter().map(Package::Overlay)).collect();
        if packages.is_empty() && problems.is_empty() && !request.are_changes {
            problems.extend(nothing_to_check(&parts));
        }
        parts.extend(render(&packages, &request.renderers, &mut problems));
        let files = Self { parts, project, request };
        problems.extend(files.piped().and_then(failed_pipe));
        (files, problems)
    }

    /// Standard input, if it was read.
    pub fn piped(&self) -> Option<&File> {
        self.parts.iter().map(|part| &part.file).find(|file| file.origin == Origin::Stdin)
    }

    /// Takes in the new text of files that were fixed, by name. What a kustomization names is rendered again.
    pub fn update(&mut self, mut fixed: BTreeMap<String, Manifest>) -> Vec<Problem> {
        let parts = std::mem::take(&mut self.parts).into_iter();
        let renew = |part: Part| match fixed.remove(&part.file.name) {
            Some(manifest) => Part::read(File { manifest, ..part.file }),
            None => part,
        };
        self.parts = parts.map(renew).collect();
        if fixed.is_empty() { Vec::new() } else { self.render_users_of(&fixed) }
    }

    fn render_users_of(&mut self, fixed: &BTreeMap<String, Manifest>) -> Vec<Problem> {
        let Found { mut overlays, project, .. } = find(&self.request.paths, self.request.intent);
        self.project = project;
        let is_fixed = |source: &SourceFile| fixed.contains_key(&*source.shown.to_string_lossy());
        overlays.retain(|overlay| overlay.kustomization.all_sources().any(is_fixed));
        let mut problems = Vec::new();
        let packages: Vec<_> = overlays.into_iter().map(Package::Overlay).collect();
        for new in render(&packages, &self.request.renderers, &mut problems) {
            let is_old = |part: &&mut Part| part.overlay().is_some() && part.file.name == new.file.name;
            if let Some(old) = self.parts.iter_mut().find(is_old) {
                *old = new;
            }
        }
        problems
    }

    pub(super) fn overlays(&self) -> impl Iterator<Item = &Overlay> {
        self.parts.iter().filter_map(Part::overlay)
    }

    /// Such as `3 files and 1 chart`.
    pub fn scope(&self) -> String {
        let (charts, overlays) = (self.parts.iter().filter(|part| part.is_chart()).count(), self.overlays().count());
        let numbers = [(self.parts.len() - charts - overlays, "file"), (charts, "chart"), (overlays, "overlay")];
        let mut counted: Vec<_> =
            numbers.into_iter().filter(|&(number, _)| number > 0).map(|(number, noun)| count(number, noun)).collect();
        match counted.pop() {
            Some(last) if counted.is_empty() => last,
            Some(last) => format!("{} and {last}", counted.join(", ")),
            None => count(0, "file"),
        }
    }

    /// The files that are checked whole, under the names that findings give them.
    pub fn names(&self) -> HashSet<&str> {
        let mut names = HashSet::with_capacity(self.parts.len());
        for Part { file, sources } in &self.parts {
            names.insert(file.name.as_str());
            match sources {
                Sources::Itself => {}
                Sources::Templates(templates) => names.extend(templates.all().iter().map(|template| &*template.name)),
                Sources::Overlay(overlay) => {
                    let sources = overlay.kustomization.all_sources().filter(|source| overlay.is_about(&source.path));
                    names.extend(sources.filter_map(|source| source.shown.to_str()));
                }
            }
        }
        names
    }
}

/// A command that failed before the pipe must not pass for manifests without findings.
fn failed_pipe(File { name, manifest, .. }: &File) -> Option<Problem> {
    let is_object = |root: Node<'_>| root.get("apiVersion").or_else(|| root.get("kind")).is_some();
    if manifest.roots().any(is_object) || manifest.faults().next().is_some() {
        return None;
    }
    let what = if manifest.text().trim().is_empty() { "it is empty" } else { "it holds no Kubernetes object" };
    Some(Problem::error(format!("{what}; did the command before the pipe fail?")).in_file(name, None))
}

/// Nor must the empty file that it left, or a wrong folder.
fn nothing_to_check(parts: &[Part]) -> Option<Problem> {
    if parts.iter().any(|Part { file, .. }| file.origin == Origin::Stdin || !file.manifest.text().trim().is_empty()) {
        return None;
    }
    Some(match parts.first() {
        Some(part) => Problem::error("it is empty, so there is nothing to check").in_file(&part.file.name, None),
        None => Problem::error("there is nothing to check: no manifest, chart or kustomization was found"),
    })
}

fn render(packages: &[Package], renderers: &Renderers, problems: &mut Vec<Problem>) -> Vec<Part> {
    let rendered = side_by_side(packages, |package| match package {
        Package::Chart(chart) => {
            let file = renderers.chart(chart).map_err(|error| (&chart.shown, error))?;
            Ok(Part { sources: Sources::Templates(Templates::of_chart(&file.manifest, &chart.shown)), file })
        }
        Package::Overlay(overlay) => {
            render_overlay(overlay.clone(), renderers).map_err(|error| (&overlay.kustomization.shown, error))
        }
    });
    let mut parts = Vec::new();
    // A missing program is said once, with the folders that need it.
    let mut missing: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for result in rendered {
        match result {
            Ok(part) => parts.push(part),
            Err((folder, error @ RenderError::Failed { .. })) => {
                problems.push(Problem::error(error).in_file(&folder.to_string_lossy(), None));
            }
            Err((folder, error)) => missing.entry(error.to_string()).or_default().push(folder),
        }
    }
    for (error, folders) in missing {
        let others = if folders.len() > 1 { format!(", nor can {} more", folders.len() - 1) } else { String::new() };
        let problem = Problem::error(format!("cannot be rendered{others}: {error}"));
        problems.push(problem.in_file(&folders[0].to_string_lossy(), None));
    }
    parts
}

pub(super) fn render_overlay(overlay: Overlay, renderers: &Renderers) -> Result<Part, RenderError> {
    let file = renderers.overlay(&overlay.kustomization, &overlay.kustomization.folder)?;
    Ok(Part { file, sources: Sources::Overlay(overlay) })
}
