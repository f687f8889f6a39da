//! Which files belong to a Helm chart.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::manifest::file::{File, Origin};
use crate::manifest::paths::Naming;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Chart {
    /// Its real path.
    pub folder: PathBuf,
    pub shown: PathBuf,
    /// A further values file of its own, which the user named.
    pub values: Option<PathBuf>,
}

impl Chart {
    pub const FILE: &str = "Chart.yaml";

    /// The chart that renders the file at this real path. A subchart is rendered by its parent, unless the parent lies
    /// outside the folder that was `searched`.
    pub fn of(file: &Path, searched: Option<&Path>, naming: &Naming) -> Option<Self> {
        let mut owner = None;
        for (part, folder) in file.ancestors().zip(file.ancestors().skip(1)) {
            if owner.is_some() && searched.is_some_and(|searched| !folder.starts_with(searched)) {
                break;
            }
            if part.file_name().is_some_and(is_part) && folder.join(Self::FILE).is_file() {
                owner = Some(folder);
            }
        }
        let folder = owner?;
        if !file.is_file() {
            return None;
        }
        let name = file.file_name()?;
        let is_further_values = file.parent() == Some(folder) && is_values(name) && name != "values.yaml";
        let values = (is_further_values && searched.is_none()).then(|| file.to_owned());
        Some(Self { folder: folder.to_owned(), shown: naming.show(folder), values })
    }

    /// Helm renders no library chart by itself.
    pub fn is_library(&self) -> bool {
        Self::field(&self.folder, "type").is_some_and(|kind| kind == "library")
    }

    /// A text in the `Chart.yaml` of `folder`.
    pub fn field(folder: &Path, name: &str) -> Option<String> {
        let file = File::read(Origin::Named(folder.join(Self::FILE))).ok()?;
        file.manifest.roots().find_map(|root| root.str(name)).map(str::to_owned)
    }
}

/// Whether helm reads what has this name in a chart's folder.
fn is_part(name: &OsStr) -> bool {
    const PARTS: [&str; 7] =
        [Chart::FILE, "Chart.lock", "requirements.yaml", "values.schema.json", "templates", "charts", "crds"];
    PARTS.iter().any(|part| name == *part) || is_values(name)
}

/// `values.yaml`, `values-prod.yaml`, `prod.values.yml`
fn is_values(name: &OsStr) -> bool {
    let stem = name.to_str().and_then(|name| name.strip_suffix(".yaml").or_else(|| name.strip_suffix(".yml")));
    stem.is_some_and(|stem| stem.starts_with("values") || stem.ends_with("values"))
}
