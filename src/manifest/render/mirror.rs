//! A private copy of kustomizations, in which an edit can be tried.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{Kustomization, Member};
use crate::manifest::paths::tidy;

/// Each file lies at its own absolute path under a temporary folder, so that relative paths hold. Dropping it removes all.
pub struct Mirror<'a> {
    root: TempDir,
    /// What stands in for the files at these real paths.
    replaced: &'a HashMap<&'a Path, Vec<u8>>,
    copied: HashSet<PathBuf>,
}

impl<'a> Mirror<'a> {
    pub fn new(replaced: &'a HashMap<&'a Path, Vec<u8>>) -> io::Result<Self> {
        // A generator's files may be secrets.
        let private = fs::Permissions::from_mode(0o700);
        let root = tempfile::Builder::new().prefix("volwarden-").permissions(private).tempdir()?;
        Ok(Self { root, replaced, copied: HashSet::new() })
    }

    /// Copies all that the kustomization uses, and returns the folder to render.
    pub fn add(&mut self, kustomization: &Kustomization) -> io::Result<PathBuf> {
        self.copy(kustomization, &kustomization.folder)?;
        Ok(self.place(&kustomization.folder))
    }

    fn place(&self, path: &Path) -> PathBuf {
        self.root.path().join(path.strip_prefix("/").unwrap_or(path))
    }

    /// `folder` is where it is named, which for a link is not where it really is.
    fn copy(&mut self, kustomization: &Kustomization, folder: &Path) -> io::Result<()> {
        for (name, member) in &kustomization.named {
            let path = tidy(&folder.join(name));
            if !self.copied.insert(path.clone()) {
                continue;
            }
            match member {
                Member::Folder(inner) => self.copy(inner, &path)?,
                Member::File(source) => {
                    let place = self.place(&path);
                    fs::create_dir_all(place.parent().unwrap_or(&place))?;
                    match self.replaced.get(&*source.path) {
                        Some(bytes) => fs::write(place, bytes)?,
                        None => fs::write(place, fs::read(&source.path)?)?,
                    }
                }
            }
        }
        Ok(())
    }
}
