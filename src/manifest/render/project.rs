//! Reads kustomizations, far enough to know which files each one uses. What they mean is left to kustomize.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::kustomization::{Kustomization, Member, Patch, SourceFile};
use crate::manifest::Node;
use crate::manifest::paths::{Naming, real};

/// How many folders up from a kustomization its overlays are looked for, where no repository marks the bounds.
const LEVELS_WITHOUT_REPOSITORY: usize = 2;

/// The kustomizations that have been read.
pub struct Project {
    naming: Naming,
    /// By real folder. One that is being read is `None`, which cuts a circle: kustomize will report it.
    kustomizations: BTreeMap<PathBuf, Option<Arc<Kustomization>>>,
    sources: HashMap<PathBuf, Arc<SourceFile>>,
}

impl Project {
    pub fn new(naming: Naming) -> Self {
        Self { naming, kustomizations: BTreeMap::new(), sources: HashMap::new() }
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Kustomization>> {
        self.kustomizations.values().flatten()
    }

    /// Whether the file at this real path is a kustomization, or is named by one.
    pub fn names(&self, file: &Path) -> bool {
        self.sources.contains_key(file)
    }

    /// Reads all that are in the repositories of these real paths or, outside one, near those that were read so far.
    pub fn load_around<'a>(&mut self, places: impl Iterator<Item = &'a PathBuf>) {
        let mut roots: BTreeSet<PathBuf> = places.filter_map(|place| repository(place)).map(Path::to_owned).collect();
        let folders = self.all().map(|kustomization| &kustomization.folder);
        roots.extend(folders.map(|folder| repository(folder).unwrap_or_else(|| neighbourhood(folder)).to_owned()));
        for root in roots.iter().filter(|root| !root.ancestors().skip(1).any(|outer| roots.contains(outer))) {
            // What is hidden from a check may use the files all the same.
            let mut walk = ignore::WalkBuilder::new(root);
            walk.require_git(false).hidden(false).ignore(false).filter_entry(|entry| entry.file_name() != ".git");
            for entry in walk.build().flatten().filter(|entry| Kustomization::has_its_name(entry.path())) {
                entry.path().parent().and_then(|folder| self.load(folder));
            }
        }
    }

    /// The kustomization in this real folder, if it has one.
    pub fn load(&mut self, folder: &Path) -> Option<Arc<Kustomization>> {
        if let Some(known) = self.kustomizations.get(folder) {
            return known.clone();
        }
        self.kustomizations.insert(folder.to_owned(), None);
        let kustomization = self.read(folder).map(Arc::new);
        self.kustomizations.insert(folder.to_owned(), kustomization.clone());
        kustomization
    }

    fn read(&mut self, folder: &Path) -> Option<Kustomization> {
        let name = Kustomization::FILES.into_iter().find(|name| folder.join(name).is_file())?;
        let source = self.source(real(&folder.join(name)));
        let manifest = source.file().map(|file| &file.manifest);
        let root = manifest.and_then(|manifest| manifest.roots().next());
        // Flux has an object of the same name, which people save under the same name.
        if root.and_then(|root| root.str("apiVersion")).is_some_and(|version| !version.starts_with("kustomize.config."))
        {
            self.sources.remove(&source.path);
            return None;
        }
        let mut kustomization = Kustomization {
            folder: folder.to_owned(),
            shown: self.naming.show(folder),
            source: source.clone(),
            is_component: root.and_then(|root| root.str("kind")) == Some("Component"),
            resources: Vec::new(),
            patches: Vec::new(),
            named: vec![(name.into(), Member::File(source.clone()))],
        };
        match root {
            Some(root) => self.read_fields(root, &mut kustomization),
            // It cannot be rendered, and what it may have meant must not pass for a file that stands alone.
            None => {
                let words = manifest?.text().split(|c: char| c.is_whitespace() || "[]{},\"'".contains(c));
                words.for_each(|word| drop(self.member(word, &mut kustomization)));
            }
        }
        Some(kustomization)
    }

    fn read_fields(&mut self, root: Node<'_>, kustomization: &mut Kustomization) {
        let entries =
            |fields: &'static [&str]| fields.iter().filter_map(move |field| root.get(field)).flat_map(Node::items);
        for path in entries(&["resources", "bases", "components"]).filter_map(Node::as_str) {
            let member = self.member(path, kustomization);
            kustomization.resources.extend(member);
        }
        for entry in entries(&["patchesStrategicMerge", "patches", "patchesJson6902"]) {
            self.add_patch(entry, kustomization);
        }
        for path in entries(&["transformers", "generators"]).filter_map(Node::as_str) {
            if let Some(Member::File(plugin)) = self.member(path, kustomization) {
                for settings in plugin.file().into_iter().flat_map(|file| file.manifest.roots()) {
                    self.add_files(settings, kustomization);
                }
            }
        }
        self.add_files(root, kustomization);
    }

    fn add_patch(&mut self, entry: Node<'_>, kustomization: &mut Kustomization) {
        let written = entry.get("path").or_else(|| entry.get("patch")).unwrap_or(entry);
        let source = match written.as_str().and_then(|path| self.member(path, kustomization)) {
            Some(Member::File(source)) => Some(source),
            _ => kustomization.source.inline(written).map(Arc::new),
        };
        let target = entry.get("target");
        let field = |name| target?.str(name).map(str::to_owned);
        let (kind, name, has_target) = (field("kind"), field("name"), target.is_some());
        kustomization.patches.extend(source.map(|source| Patch { source, kind, name, has_target }));
    }

    /// Many fields name files, some as `key=path`. Any text that is the path of one counts.
    fn add_files(&mut self, node: Node<'_>, kustomization: &mut Kustomization) {
        for inner in node.items().chain(node.entries().map(|(_, value)| value)) {
            self.add_files(inner, kustomization);
        }
        let Some(text) = node.as_str() else { return };
        let path = text.split_once('=').map_or(text, |(_, path)| path);
        if kustomization.folder.join(path).is_file() {
            self.member(path, kustomization);
        }
    }

    /// `None` for what is not on this disk, such as a remote base.
    fn member(&mut self, path: &str, kustomization: &mut Kustomization) -> Option<Member> {
        let place = kustomization.folder.join(path).canonicalize().ok()?;
        let member = if place.is_dir() { Member::Folder(self.load(&place)?) } else { Member::File(self.source(place)) };
        kustomization.named.push((path.into(), member.clone()));
        Some(member)
    }

    fn source(&mut self, path: PathBuf) -> Arc<SourceFile> {
        let new = |path: &PathBuf| Arc::new(SourceFile::new(path.clone(), self.naming.show(path)));
        self.sources.entry(path).or_insert_with_key(new).clone()
    }
}

fn repository(place: &Path) -> Option<&Path> {
    place.ancestors().find(|folder| folder.join(".git").exists())
}

/// Goes up to the current folder if that is above, or else a few levels, but not into a folder that holds all sorts.
fn neighbourhood(folder: &Path) -> &Path {
    const STICKY: u32 = 0o1000;
    let (home, current) = (std::env::home_dir(), std::env::current_dir().unwrap_or_default());
    let holds_all_sorts = |outer: &Path| {
        outer.parent().is_none()
            || home.as_deref() == Some(outer)
            || outer.metadata().is_ok_and(|metadata| metadata.permissions().mode() & STICKY != 0)
    };
    let levels = folder.ancestors().position(|outer| outer == current).unwrap_or(0).max(LEVELS_WITHOUT_REPOSITORY);
    folder.ancestors().skip(1).take(levels).take_while(|outer| !holds_all_sorts(outer)).last().unwrap_or(folder)
}
