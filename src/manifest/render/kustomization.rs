//! A kustomization, and the files and folders that it names.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::manifest::Node;
use crate::manifest::file::{File, Origin};

pub struct Kustomization {
    /// Its real path.
    pub folder: PathBuf,
    pub shown: PathBuf,
    pub source: Arc<SourceFile>,
    /// A component changes whoever includes it, and is not rendered alone.
    pub is_component: bool,
    /// What its objects come from, in order.
    pub resources: Vec<Member>,
    pub patches: Vec<Patch>,
    /// All that it names, its own file too, each with the path that it is named by.
    pub named: Vec<(PathBuf, Member)>,
}

#[derive(Clone)]
pub enum Member {
    File(Arc<SourceFile>),
    Folder(Arc<Kustomization>),
}

pub struct Patch {
    pub source: Arc<SourceFile>,
    /// Its `target`, where given.
    pub kind: Option<String>,
    pub name: Option<String>,
    pub has_target: bool,
}

/// A file of a kustomization. It is read when a finding has to be traced to it.
pub struct SourceFile {
    /// Its real path.
    pub path: PathBuf,
    pub shown: PathBuf,
    /// Whether this stands for a patch that is written inside the kustomization's own file.
    pub is_inline: bool,
    file: OnceLock<Option<File>>,
}

impl SourceFile {
    pub(super) fn new(path: PathBuf, shown: PathBuf) -> Self {
        Self { path, shown, is_inline: false, file: OnceLock::new() }
    }

    pub fn file(&self) -> Option<&File> {
        self.file.get_or_init(|| File::read(Origin::Named(self.shown.clone())).ok()).as_ref()
    }

    /// The patch that `text`, a string of this file, holds.
    pub(super) fn inline(&self, text: Node<'_>) -> Option<Self> {
        let File { origin, name, saved, manifest } = self.file()?;
        let file =
            File { origin: origin.clone(), name: name.clone(), saved: saved.clone(), manifest: manifest.within(text) };
        Some(Self { path: self.path.clone(), shown: self.shown.clone(), is_inline: true, file: Some(file).into() })
    }
}

impl Kustomization {
    pub const FILES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

    pub fn has_its_name(path: &Path) -> bool {
        path.file_name().is_some_and(|name| Self::FILES.iter().any(|file| name == *file))
    }

    /// Its own settings, if they can be read.
    pub fn root(&self) -> Option<Node<'_>> {
        self.source.file()?.manifest.roots().next()
    }

    /// Those of `all` that can be rendered, and that none of the others renders as a part of itself.
    pub fn outermost(all: &[Arc<Self>]) -> Vec<Arc<Self>> {
        let renderable = || all.iter().filter(|kustomization| !kustomization.is_component);
        let inner = renderable().flat_map(|kustomization| kustomization.with_included().into_iter().skip(1));
        let mut taken: HashSet<_> = inner.map(|kustomization| &kustomization.folder).collect();
        renderable().filter(|kustomization| taken.insert(&kustomization.folder)).cloned().collect()
    }

    /// The real paths of all files that rendering it reads.
    pub fn all_files(&self) -> HashSet<&Path> {
        self.all_sources().map(|source| source.path.as_path()).collect()
    }

    pub fn all_sources(&self) -> impl Iterator<Item = &SourceFile> {
        let members = self.with_included().into_iter().flat_map(|kustomization| &kustomization.named);
        members.filter_map(|(_, member)| match member {
            Member::File(source) => Some(&**source),
            Member::Folder(_) => None,
        })
    }

    /// Itself, and then each that it includes at any depth.
    fn with_included(&self) -> Vec<&Self> {
        let (mut all, mut seen) = (vec![self], HashSet::new());
        let mut next = 0;
        while let Some(&outer) = all.get(next) {
            for (_, member) in &outer.named {
                if let Member::Folder(inner) = member
                    && seen.insert(&inner.folder)
                {
                    all.push(inner);
                }
            }
            next += 1;
        }
        all
    }
}
