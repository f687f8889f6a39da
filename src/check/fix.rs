//! `--fix` and `--diff`, short of any reading or writing.

use super::{Bundle, File, Settings};
use crate::engine;
use crate::engine::policy::{Level, Policy};
use crate::manifest::edit::{Change, Edited, Unsafe, edit};
use crate::manifest::file::{Origin, Saved};
use crate::manifest::{Manifest, map_all};

/// The new text of one file that has something to fix.
pub struct Fix {
    /// Its index among the files.
    pub file: usize,
    /// How many findings it settles.
    pub findings: usize,
    pub edited: Result<Edited, Unsafe>,
}

impl Bundle<'_> {
    pub fn fixes(&self) -> Vec<Fix> {
        let mut mended = map_all(&self.templates, |template| {
            // What cannot be read is left alone here, and reported by the review.
            let findings = self.run(template, |_, pod, context| engine::mend(pod, context, engine::Fixes::Proved));
            let mut findings = findings.ok().flatten().unwrap_or_default();
            findings.retain(|finding| !finding.edits.is_empty());
            (template, findings)
        });
        mended.retain(|(_, findings)| !findings.is_empty());
        let by_file: Vec<_> = mended.chunk_by(|a, b| a.0.file == b.0.file).collect();
        map_all(&by_file, |mended| {
            let file = mended[0].0.file;
            let changes = mended.iter().map(|(template, findings)| Change {
                resource: &template.resource,
                base: template.kind.template_pointer(),
                edits: engine::edits(findings),
            });
            let edited = edit(&self.files[file].manifest, &changes.collect::<Vec<_>>());
            Fix { file, findings: mended.iter().map(|(_, findings)| findings.len()).sum(), edited }
        })
    }
}

/// What `check --level LEVEL --fix -` writes for `text`.
pub fn fix_text(text: &str, policy: &Policy, level: Level) -> Result<String, Unsafe> {
    let (origin, manifest) = (Origin::Stdin, Manifest::parse(text.to_owned()));
    let files = [File { name: origin.name(), origin, saved: Saved::default(), manifest }];
    let fix = Bundle::new(&files, Settings { policy, level: Some(level), namespace: None, live: None }).fixes().pop();
    Ok(fix.map(|fix| fix.edited).transpose()?.as_ref().map_or(text, |edited| edited.manifest.text()).to_owned())
}
