//! From the paths that the user gave to plain files, charts and overlays.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::file::Origin;
use super::paths::{Naming, real};
use super::render::{Chart, Kustomization, Overlay, Project};

pub struct Found {
    /// The files that stand for themselves, each once and in a steady order.
    pub files: Vec<Origin>,
    pub charts: Vec<Chart>,
    pub overlays: Vec<Overlay>,
    /// Files of a kustomize component that no overlay uses.
    pub unused: Vec<Origin>,
    /// The folders that could not be searched.
    pub errors: Vec<ignore::Error>,
    pub project: Project,
}

/// What the caller will do with the files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    Read,
    /// Then it matters who else uses them.
    Fix,
}

/// A file that was named, or that lies in a folder that was.
struct Entry<'a> {
    origin: Origin,
    real: PathBuf,
    /// The real path of that folder.
    folder: Option<&'a Path>,
}

pub fn find(paths: &[PathBuf], intent: Intent) -> Found {
    let naming = Naming::like(paths);
    let places: Vec<_> = paths.iter().map(|path| real(path)).collect();
    let (mut entries, errors) = list(paths, &places);

    let mut charts = BTreeSet::new();
    entries.retain(|entry| match Chart::of(&entry.real, entry.folder, &naming) {
        Some(chart) => {
            charts.insert(chart);
            false
        }
        None => true,
    });

    let mut project = Project::new(naming);
    let mut searched = Vec::new();
    for entry in entries.iter().filter(|entry| Kustomization::has_its_name(&entry.real)) {
        let kustomization = entry.real.parent().and_then(|folder| project.load(folder));
        if entry.folder.is_some() {
            searched.extend(kustomization);
        }
    }
    let on_disk = || paths.iter().zip(&places).filter(|(path, _)| !is_stdin(path)).map(|(_, place)| place);
    for folder in on_disk().flat_map(|place| place.ancestors()) {
        project.load(folder);
    }
    let mut overlays: Vec<_> = Kustomization::outermost(&searched).into_iter().map(Overlay::whole).collect();
    let covered: HashSet<_> = overlays.iter().flat_map(|overlay| overlay.kustomization.all_files()).collect();
    entries.retain(|entry| !covered.contains(&*entry.real));

    // An overlay may lie anywhere around a file that it uses.
    if intent == Intent::Fix || entries.iter().any(|entry| project.names(&entry.real)) {
        project.load_around(on_disk());
    }
    let (sources, plain): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| project.names(&entry.real));
    let (users, unused) = users_of(sources, &project);
    overlays.extend(users);

    let charts = charts.into_iter().filter(|chart| !chart.is_library()).collect();
    Found { files: plain.into_iter().map(|entry| entry.origin).collect(), charts, overlays, unused, errors, project }
}

/// The overlays that use these parts of kustomizations, and the parts that none does.
fn users_of(sources: Vec<Entry<'_>>, project: &Project) -> (Vec<Overlay>, Vec<Origin>) {
    if sources.is_empty() {
        return (Vec::new(), Vec::new());
    }
    let outermost = Kustomization::outermost(&project.all().cloned().collect::<Vec<_>>());
    let files: Vec<_> = outermost.iter().map(|kustomization| kustomization.all_files()).collect();
    let mut focus: BTreeMap<usize, Vec<PathBuf>> = BTreeMap::new();
    let mut unused = Vec::new();
    for source in sources {
        let users: Vec<_> = (0..outermost.len()).filter(|&user| files[user].contains(&*source.real)).collect();
        for &user in &users {
            focus.entry(user).or_default().push(source.real.clone());
        }
        if users.is_empty() {
            unused.push(source.origin);
        }
    }
    let overlay = |(user, focus)| Overlay { kustomization: Arc::clone(&outermost[user]), focus: Some(focus) };
    (focus.into_iter().map(overlay).collect(), unused)
}

fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

fn list<'a>(paths: &[PathBuf], places: &'a [PathBuf]) -> (Vec<Entry<'a>>, Vec<ignore::Error>) {
    let (mut entries, mut errors) = (Vec::new(), Vec::new());
    for (path, place) in paths.iter().zip(places) {
        if is_stdin(path) {
            entries.push(Entry { origin: Origin::Stdin, real: PathBuf::new(), folder: None });
        } else if path.is_dir() {
            entries.extend(search(path, place, &mut errors));
        } else {
            entries.push(Entry { origin: Origin::Named(path.clone()), real: place.clone(), folder: None });
        }
    }
    let mut seen = HashSet::new();
    entries.retain(|entry| seen.insert(entry.real.as_os_str().to_owned()));
    (entries, errors)
}

fn search<'a>(folder: &Path, place: &'a Path, errors: &mut Vec<ignore::Error>) -> Vec<Entry<'a>> {
    let mut entries = Vec::new();
    for step in ignore::WalkBuilder::new(folder).require_git(false).build() {
        match step {
            Ok(entry) if is_manifest(&entry) => {
                let path = entry.path();
                let real = match path.strip_prefix(folder) {
                    Ok(inside) if !entry.path_is_symlink() => place.join(inside),
                    _ => real(path),
                };
                let origin = Origin::Found(path.strip_prefix(".").unwrap_or(path).to_owned());
                entries.push(Entry { origin, real, folder: Some(place) });
            }
            Ok(_) => {}
            Err(error) => errors.push(error),
        }
    }
    entries.sort_by(|a, b| a.origin.path().map(Path::as_os_str).cmp(&b.origin.path().map(Path::as_os_str)));
    entries
}

fn is_manifest(entry: &ignore::DirEntry) -> bool {
    let path = entry.path();
    let ends_in = |ending| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(ending));
    let is_file = || entry.file_type().is_some_and(|kind| kind.is_file()) || path.is_file();
    (["yaml", "yml", "json"].into_iter().any(ends_in) || Kustomization::has_its_name(path)) && is_file()
}
