//! Charts and overlays, rendered by the user's own helm, kustomize or kubectl.

mod chart;
mod kustomization;
mod mirror;
mod project;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use rayon::prelude::*;

pub use self::chart::Chart;
pub use self::kustomization::{Kustomization, Member, Patch, SourceFile};
pub use self::mirror::Mirror;
pub use self::project::Project;
use super::file::{File, Origin};

/// How many words of a long complaint are passed on. Kustomize tells the whole way to a fault, and the cause last.
const FIRST_WORDS: usize = 10;
const LAST_WORDS: usize = 50;

/// A kustomization to be checked as it renders.
#[derive(Clone)]
pub struct Overlay {
    pub kustomization: Arc<Kustomization>,
    /// The real paths of the files for whose sake it is checked, unless it was asked for as a whole.
    pub focus: Option<Vec<PathBuf>>,
}

impl Overlay {
    pub fn whole(kustomization: Arc<Kustomization>) -> Self {
        Self { kustomization, focus: None }
    }

    /// Whether the user asked about the file of it that has this real path.
    pub fn is_about(&self, file: &Path) -> bool {
        self.focus.as_ref().is_none_or(|focus| focus.iter().any(|named| named == file))
    }
}

/// What the user asked to be passed on.
#[derive(Clone, Debug, Default)]
pub struct Renderers {
    pub values: Vec<PathBuf>,
    pub namespace: Option<String>,
    pub kustomize_flags: Vec<OsString>,
}

#[derive(Debug, thiserror::Error)]
pub enum RenderError {
    #[error("helm is not on the PATH")]
    NoHelm,
    #[error("neither kustomize nor kubectl is on the PATH")]
    NoKustomize,
    #[error("`{command}` failed: {complaint}")]
    Failed { command: &'static str, complaint: String },
}

impl Renderers {
    pub fn chart(&self, chart: &Chart) -> Result<File, RenderError> {
        let mut helm = Command::new("helm");
        helm.arg("template").arg(&chart.folder);
        for values in chart.values.iter().chain(&self.values) {
            helm.arg("--values").arg(values);
        }
        // Left to itself helm takes the kubeconfig's, and a baseline would hold on one machine only.
        helm.arg(format!("--namespace={}", self.namespace.as_deref().unwrap_or("default")));
        run("helm template", &mut helm, &chart.shown).unwrap_or(Err(RenderError::NoHelm))
    }

    /// Renders the kustomization as it stands in `folder`: its own, or a copy.
    pub fn overlay(&self, kustomization: &Kustomization, folder: &Path) -> Result<File, RenderError> {
        let with = |name, program, verb| {
            run(name, Command::new(program).arg(verb).args(&self.kustomize_flags).arg(folder), &kustomization.shown)
        };
        with("kustomize build", "kustomize", "build")
            .or_else(|| with("kubectl kustomize", "kubectl", "kustomize"))
            .unwrap_or(Err(RenderError::NoKustomize))
    }
}

/// `None` if there is no such program.
fn run(name: &'static str, command: &mut Command, shown: &Path) -> Option<Result<File, RenderError>> {
    let failed = |complaint: String| RenderError::Failed { command: name, complaint };
    Some(match command.stdin(Stdio::null()).output() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return None,
        Err(error) => Err(failed(error.to_string())),
        Ok(output) if output.status.success() => {
            File::new(Origin::Rendered(shown.to_owned()), output.stdout).map_err(|error| failed(error.to_string()))
        }
        Ok(output) if output.stderr.trim_ascii().is_empty() => Err(failed(output.status.to_string())),
        Ok(output) => Err(failed(complaint(&String::from_utf8_lossy(&output.stderr)))),
    })
}

/// The error on one line, without the warnings that came before it.
fn complaint(stderr: &str) -> String {
    let error = stderr.split_once("Error: ").or_else(|| stderr.split_once("error: "));
    let mut words: Vec<_> = error.map_or(stderr, |(_, error)| error).split_whitespace().collect();
    if words.len() > FIRST_WORDS + LAST_WORDS {
        words.splice(FIRST_WORDS..words.len() - LAST_WORDS, ["[...]"]);
    }
    words.join(" ")
}

/// Maps in order, with one renderer at work on each core.
pub fn side_by_side<'a, T: Sync, R: Send>(jobs: &'a [T], each: impl Fn(&'a T) -> R + Sync + Send) -> Vec<R> {
    if jobs.len() < 2 { jobs.iter().map(each).collect() } else { jobs.par_iter().with_max_len(1).map(each).collect() }
}
