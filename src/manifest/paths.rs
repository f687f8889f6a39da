//! One file has many paths: the real one tells files apart, and another is shown.

use std::fs;
use std::path::{Component, Path, PathBuf};

/// Absolute and free of links, if the file exists.
pub fn real(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

/// An absolute path without its `..` steps, whatever is on disk.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            tidied.pop();
        } else {
            tidied.push(component);
        }
    }
    tidied
}

/// Shows real paths as the user wrote theirs: from the current folder, or absolute.
#[derive(Clone, Debug)]
pub struct Naming {
    from: Option<PathBuf>,
}

impl Naming {
    pub fn like(paths: &[impl AsRef<Path>]) -> Self {
        if paths.iter().all(|path| path.as_ref().is_absolute()) {
            return Self { from: None };
        }
        Self { from: std::env::current_dir().ok() }
    }

    pub fn show(&self, real: &Path) -> PathBuf {
        let mut shown = PathBuf::new();
        for folder in self.from.iter().flat_map(|from| from.ancestors()) {
            if let Ok(rest) = real.strip_prefix(folder) {
                shown.extend(rest);
                return if shown.as_os_str().is_empty() { ".".into() } else { shown };
            }
            shown.push("..");
        }
        real.to_owned()
    }
}
