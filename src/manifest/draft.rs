//! Replaces a file in one step, so that no reader and no crash sees half of it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::TempPath;
use xattr::FileExt;

/// A file's new content, on disk beside it. Dropping it removes it.
pub struct Draft {
    temporary: TempPath,
    target: PathBuf,
}

impl Draft {
    /// Fails unless the file still holds `old`. A symbolic link is followed, and so stays one.
    pub fn new(path: &Path, old: &[u8], new: &[u8]) -> io::Result<Self> {
        let target = fs::canonicalize(path)?;
        let metadata = fs::metadata(&target)?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        // A rename needs only the right to write the folder, and would pass over the file's own protection.
        let original = File::options().write(true).open(&target)?;
        let mut draft = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(&target))?;
        draft.write_all(new)?;
        // Only root may give a file away. Anyone else keeps the group if they can, as an editor would.
        if fchown(&draft, Some(metadata.uid()), Some(metadata.gid())).is_err() {
            let _ = fchown(&draft, None, Some(metadata.gid()));
        }
        copy_attributes(&original, draft.as_file())?;
        draft.as_file().set_permissions(metadata.permissions())?;
        draft.as_file().sync_all()?;
        if fs::read(&target)? != old {
            return Err(io::Error::other("it changed while it was being checked"));
        }
        Ok(Self { temporary: draft.into_temp_path(), target })
    }

    pub fn commit(self) -> io::Result<()> {
        Ok(self.temporary.persist(&self.target)?)
    }
}

/// An ACL is one of them. Without it, the mode's group bits, which were its mask, would go to the owning group.
fn copy_attributes(from: &File, to: &File) -> io::Result<()> {
    let names: Vec<_> = match from.list_xattr() {
        Err(error) if error.kind() == io::ErrorKind::Unsupported => return Ok(()),
        listed => listed?.collect(),
    };
    // A new file inherits its folder's default ACL.
    for inherited in to.list_xattr()?.filter(|name| !names.contains(name)) {
        to.remove_xattr(inherited)?;
    }
    for name in names {
        if let Some(value) = from.get_xattr(&name)?
            && to.get_xattr(&name)?.as_ref() != Some(&value)
        {
            let lost = |error| io::Error::other(format!("its attribute {name:?} would be lost: {error}"));
            to.set_xattr(&name, &value).map_err(lost)?;
        }
    }
    Ok(())
}
