//! Puts repairs on disk.

use super::{Repair, Repairs};
use crate::manifest::draft::Draft;
use crate::manifest::file::File;
use crate::manifest::{interrupt, map_all};
use crate::report::Problem;

impl Repairs<'_> {
    /// Writes the files, and keeps the repairs that were written. An interrupt ends it between two repairs.
    pub fn write(&mut self) -> std::io::Result<()> {
        let results = interrupt::deferred(|interrupt| {
            map_all(&self.ready, |repair| if interrupt.is_pending() { Ok(()) } else { write(repair) })
        })?;
        for (repair, result) in std::mem::take(&mut self.ready).into_iter().zip(results) {
            match result {
                Ok(()) => self.ready.push(repair),
                Err(problem) => self.problems.push(problem),
            }
        }
        Ok(())
    }
}

fn write(repair: &Repair<'_>) -> Result<(), Problem> {
    let failure = |file: &File, error| Problem::error(format!("cannot be written: {error}")).in_file(&file.name, None);
    // No file is replaced until all can be.
    let mut drafts = Vec::new();
    for (file, edited) in &repair.files {
        let Some(path) = file.origin.path() else { continue };
        let draft = Draft::new(path, &file.bytes(), &file.saved.encode(edited.manifest.text()));
        drafts.push((file, draft.map_err(|error| failure(file, error))?));
    }
    drafts.into_iter().try_for_each(|(file, draft)| draft.commit().map_err(|error| failure(file, error)))
}
