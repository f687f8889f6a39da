//! One text to be checked: a file, or what a chart or an overlay renders.

use crate::manifest::file::{File, Origin};
use crate::manifest::render::Overlay;
use crate::manifest::trace::Templates;
use crate::manifest::{Cause, Fault};
use crate::report::Problem;

pub struct Part {
    pub file: File,
    pub sources: Sources,
}

/// Where the text was written.
pub enum Sources {
    Itself,
    /// A chart's, or those that piped text names.
    Templates(Templates),
    Overlay(Overlay),
}

impl Part {
    /// A saved file is its own source even if helm once made it, since that is what gets applied.
    pub fn read(file: File) -> Self {
        let sources = match file.origin {
            Origin::Stdin => Sources::Templates(Templates::of_piped(&file.manifest)),
            _ => Sources::Itself,
        };
        Self { file, sources }
    }

    pub fn is_rendered(&self) -> bool {
        matches!(self.file.origin, Origin::Rendered(_))
    }

    pub fn is_chart(&self) -> bool {
        self.is_rendered() && matches!(self.sources, Sources::Templates(_))
    }

    pub fn overlay(&self) -> Option<&Overlay> {
        match &self.sources {
            Sources::Overlay(overlay) => Some(overlay),
            _ => None,
        }
    }

    /// Puts a problem at the source of this offset.
    pub fn place(&self, problem: Problem, offset: usize) -> Problem {
        let File { name, manifest, .. } = &self.file;
        if let Sources::Templates(templates) = &self.sources
            && let Some(lines) = templates.at(manifest, offset)
        {
            let position = lines.trace(offset..offset).map(|(template, bytes)| template.position(bytes.start));
            return problem.in_file(&lines.template.name, position);
        }
        problem.in_file(name, if self.is_rendered() { None } else { Some(manifest.position(offset)) })
    }

    /// Its documents' faults as problems, in order. `is_alone` says that no part has a workload that can be checked.
    pub fn problems(&self, is_alone: bool) -> Vec<Problem> {
        let File { origin, name, manifest, .. } = &self.file;
        let is_found = matches!(origin, Origin::Found(_));
        let mut faults: Vec<_> = manifest.faults().collect();
        if faults.is_empty() {
            return Vec::new();
        }
        // Many tools keep settings in `.json` files that are not JSON, and templates of their own in `.yaml` files.
        let first_template = faults.iter().position(|fault| fault.cause.is_template());
        let is_templated = first_template.is_some() || manifest.text().contains("{%");
        if is_found && (is_templated || name.ends_with(".json")) && !manifest.text().contains("apiVersion") {
            return Vec::new();
        }
        if let Some(first) = first_template {
            faults = vec![faults.swap_remove(first)];
        }
        faults.into_iter().map(|Fault { offset, cause }| self.place(self.problem(cause, is_alone), offset)).collect()
    }

    /// kubectl accepts a file with unread text, and a repository may keep templates beside its manifests.
    /// Neither must seem to have passed when it is all there is.
    pub fn problem(&self, cause: Cause, is_alone: bool) -> Problem {
        let is_found = matches!(self.file.origin, Origin::Found(_));
        let is_tolerated = cause == Cause::Unread || (is_found && cause.is_template());
        if is_tolerated && !is_alone { Problem::note(cause) } else { Problem::error(cause) }
    }
}
