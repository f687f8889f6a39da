//! A place where a program cannot write, or will not, for a reason other than its rights.

use super::output::Clue;
use crate::diagnose::cause::{Cause, Certainty, Code};
use crate::diagnose::complaint::Symptom;
use crate::diagnose::scene::is_listed;
use crate::engine::path;

pub fn read_only(clue: &Clue<'_>) -> Option<Cause> {
    let suspect = clue.suspect;
    let symptom = clue.complaint.symptom;
    let is_of_root = clue.mount.is_none() && symptom != Symptom::Busy || symptom == Symptom::NoTemporaryFolder;
    if is_of_root && suspect.has_read_only_root() {
        return Some(read_only_root(clue));
    }
    let mount = clue.mount_or_guess(|mount| mount.read_only && symptom == Symptom::ReadOnly)?;
    let (title, volume) = (suspect.title(), mount.title());
    let is_declared =
        suspect.spec.volume_mounts.iter().flatten().any(|own| own.name == mount.volume && own.read_only == Some(true));
    let (why, cure) = if is_listed(mount) {
        ("is always read-only", "have an init container copy its files to an emptyDir, and mount that in its place")
    } else if mount.read_only {
        let cure =
            if is_declared { "remove readOnly: true from the mount" } else { "remove readOnly: true from the volume" };
        ("is mounted read-only", cure)
    } else if symptom == Symptom::Busy {
        mount.sub_path.as_ref()?;
        ("is mounted there by a subPath, which cannot be renamed or removed", "mount the folder that holds the file")
    } else {
        ("has turned read-only on the node", "look for disk errors in the node's kernel log, or for a read-only export")
    };
    let message = format!("{title} writes to {}, but {volume} {why}", clue.shown(mount));
    Some(Cause::new(Code::ReadOnlyMount, message, cure).in_volume(&mount.volume))
}

fn read_only_root(clue: &Clue<'_>) -> Cause {
    const COPY_IN: &str = "if the image has files there, have an init container copy them in";
    let suspect = clue.suspect;
    let file = match clue.path {
        Some(file) if clue.complaint.symptom != Symptom::NoTemporaryFolder => Some(file),
        _ if suspect.mount_of("/tmp").is_none() => Some("/tmp"),
        _ => None,
    };
    let place = file.map_or_else(|| "a folder of its image".into(), |file| suspect.shown(file));
    let folder = file.and_then(|file| file.rsplit_once('/')).map(|(folder, _)| folder);
    let cure = match folder {
        _ if file.is_some_and(|file| path::within(file, "/tmp").is_some()) => "mount an emptyDir at /tmp".to_owned(),
        Some(folder) if folder.matches('/').count() > 1 || folder == "/run" => {
            format!("mount an emptyDir at {}; {COPY_IN}", suspect.shown(folder))
        }
        _ => format!("mount an emptyDir at the folder that it writes; {COPY_IN}"),
    };
    let message = format!(
        "{} writes to {place}, but has a read-only root (readOnlyRootFilesystem) and no volume there",
        suspect.title()
    );
    Cause::new(Code::ReadOnlyRoot, message, cure)
}

/// The runtime makes the folders above a mount that the image lacks, and they are root's.
pub fn parent_of_mount(clue: &Clue<'_>) -> Option<Cause> {
    let (suspect, (folder, _)) = (clue.suspect, clue.path?.rsplit_once('/')?);
    let is_deep = folder.matches('/').count() > 1;
    let mount = suspect
        .mounts()
        .find(|mount| is_deep && clue.complaint.is_about_writing && path::within(&mount.path, folder).is_some())?;
    let message = format!(
        "{} cannot write in {folder}; if the image lacks that folder, the mount at {} made it, as root",
        suspect.title(),
        mount.path
    );
    let cause = Cause::new(Code::CannotWrite, message, format!("mount an emptyDir at {folder} as well"));
    Some(cause.in_volume(&mount.volume).at_most(Certainty::Possible))
}

pub fn data_folder(clue: &Clue<'_>) -> Option<Cause> {
    let suspect = clue.suspect;
    let mount = clue.mount_or_guess(|mount| !mount.read_only && mount.r#type != "emptyDir")?;
    let (title, volume, folder) = (suspect.title(), mount.title(), clue.shown(mount));
    let is_at_root = clue.path.is_none_or(|path| path == mount.path || path.ends_with("/lost+found"));
    let one_down = "point the program at a folder inside the volume, as with PGDATA or --datadir";
    let (why, cure) = match (clue.complaint.symptom, suspect.scene.fs_group()) {
        (Symptom::FolderNotEmpty, _) if is_at_root => {
            ("is not empty, as a disk's root holds lost+found".into(), one_down)
        }
        (Symptom::FolderNotEmpty, _) => {
            ("holds files that are not a database's".into(), "empty it, or choose another folder")
        }
        (_, Some(group)) if !is_at_root => (
            format!("has the wrong owner or mode; fsGroup {group} opens it to its group at each start"),
            "chmod 0700 it once, and set fsGroupChangePolicy: OnRootMismatch",
        ),
        _ if is_at_root => ("is the volume's root, which is not the program's user's".into(), one_down),
        _ => ("has the wrong owner or mode".into(), "give it to the program's user, with mode 0700"),
    };
    let message = format!("the data folder of {title}, {folder} in {volume}, {why}");
    Some(Cause::new(Code::DataFolder, message, cure).in_volume(&mount.volume))
}
