//! A path that is not what a program takes it for: absent, hidden, or a folder in place of a file.

use super::findings;
use super::missing::nearest_first;
use super::output::Clue;
use crate::diagnose::cause::{Cause, Certainty, Code};
use crate::diagnose::scene::{Suspect, entry_at, is_listed, unknown_keys};
use crate::diagnose::spec;
use crate::engine::explain::MountFiles;
use crate::engine::{Lookup, Quoted, path};

pub const SIDE_BY_SIDE: &str = "mount the two in separate folders, or gather their files in one projected volume";

pub fn absent(clue: &Clue<'_>) -> Option<Cause> {
    let (suspect, file) = (clue.suspect, clue.path?);
    let Some(mount) = clue.mount else { return mounted_elsewhere(suspect, file) };
    if entry_at(mount, file).is_some() {
        return None;
    }
    let shown = suspect.shown(file);
    if let Some(covered) = suspect.mounts().find(|other| entry_at(other, file).is_some()) {
        return Some(covered_by(suspect, covered, mount, &shown));
    }
    let is_program = suspect.spec.command.iter().flatten().next().is_some_and(|command| command == file)
        && mount.path.ends_with("bin");
    if is_program || findings::matching(suspect, mount, Code::HiddenFiles).is_some() {
        return Some(hidden(suspect, mount, &shown));
    }
    if !is_listed(mount) {
        return Some(hidden(suspect, mount, &shown).at_most(Certainty::Likely));
    }
    let (title, volume) = (suspect.title(), mount.title());
    let wanted = path::within(file, &mount.path).unwrap_or_default();
    let (held, certainty) = if unknown_keys(mount).is_some() {
        (String::new(), Certainty::Likely)
    } else if source_is_absent(suspect, mount) {
        (", as its optional source does not exist".into(), Certainty::Shown)
    } else {
        let names = mount.files.iter().filter_map(|entry| path::within(&entry.path, &mount.path));
        (format!("; its files are {}", nearest_first(names, wanted)), Certainty::Shown)
    };
    let message = format!("{title} looks for {shown}, which {volume} does not hold{held}");
    let cure = format!(
        "add that key, or point the program at one that is there. If the file is the image's, the mount hides it: \
         mount each key below {} by a subPath",
        mount.path
    );
    Some(Cause::new(Code::AbsentFile, message, cure).in_volume(&mount.volume).at_most(certainty))
}

fn covered_by(suspect: Suspect<'_>, covered: &MountFiles, cover: &MountFiles, wanted: &str) -> Cause {
    let [holder, hider] = [covered, cover].map(|mount| mount.title());
    let message = format!("{} cannot find {wanted}: {holder} has it, but {hider} is mounted over it", suspect.title());
    Cause::new(Code::HiddenFiles, message, SIDE_BY_SIDE).in_volume(&covered.volume)
}

fn source_is_absent(suspect: Suspect<'_>, mount: &MountFiles) -> bool {
    let case = suspect.scene.case;
    let needs = suspect.scene.volume(&mount.volume).map(spec::volume_needs).unwrap_or_default();
    needs.iter().any(|need| matches!(case.references.data(need.kind, need.name), Lookup::Missing))
}

/// The program looks in one folder for a file that a volume has in another.
fn mounted_elsewhere(suspect: Suspect<'_>, file: &str) -> Option<Cause> {
    let (_, name) = file.rsplit_once('/')?;
    let ending = format!("/{name}");
    let (mount, entry) = suspect
        .mounts()
        .find_map(|mount| Some((mount, mount.files.iter().find(|entry| entry.path.ends_with(&ending))?)))?;
    let volume = mount.title();
    let message =
        format!("{} looks for {}, but {volume} puts that file at {}", suspect.title(), suspect.shown(file), entry.path);
    let cause = Cause::new(Code::AbsentFile, message, "correct the mountPath, or the path that the program is given");
    Some(cause.in_volume(&mount.volume).at_most(Certainty::Likely))
}

pub fn hidden(suspect: Suspect<'_>, mount: &MountFiles, wanted: &str) -> Cause {
    let (title, volume) = (suspect.title(), mount.title());
    let message =
        format!("{title} cannot find {wanted}: {volume} lacks it, and hides all that the image has in {}", mount.path);
    let cure = if is_listed(mount) {
        "mount the volume at a folder of its own, or each of its files by a subPath"
    } else {
        "mount the volume at a folder of its own, or have an init container put the files into it"
    };
    Cause::new(Code::HiddenFiles, message, cure).in_volume(&mount.volume)
}

pub fn folder(clue: &Clue<'_>) -> Option<Cause> {
    let suspect = clue.suspect;
    let Some(file) = clue.path else { return suspect.mounts().find_map(|mount| folder_for_file(suspect, mount)) };
    let mount = clue.mount.filter(|mount| path::follow_run(&mount.path) == path::follow_run(file))?;
    folder_for_file(suspect, mount).or_else(|| {
        let message = format!(
            "{} takes {} for a file, but {} is mounted there as a folder",
            suspect.title(),
            mount.path,
            mount.title()
        );
        let cure = match (&*mount.r#type, &mount.sub_path) {
            ("hostPath", _) => "put the file on the node, and set type: File: a path that is absent becomes a folder",
            (_, Some(_)) => {
                "correct the subPath, or put that file into the volume first: one that is absent becomes a folder"
            }
            (_, None) => "name the file's key in subPath, or mount the volume at the folder above",
        };
        Some(Cause::new(Code::SubPath, message, cure).in_volume(&mount.volume))
    })
}

/// A subPath that names none of the volume's files, of which the kubelet makes an empty folder.
pub fn folder_for_file(suspect: Suspect<'_>, mount: &MountFiles) -> Option<Cause> {
    let sub_path = mount.sub_path.as_ref()?;
    if !is_listed(mount) || !mount.files.is_empty() {
        return None;
    }
    let case = suspect.scene.case;
    let needs = suspect.scene.volume(&mount.volume).map(spec::volume_needs).unwrap_or_default();
    let known = needs.iter().filter_map(|need| case.references.data(need.kind, need.name).known());
    let keys: std::collections::BTreeSet<_> = known.flat_map(|data| &data.keys).map(String::as_str).collect();
    let volume = mount.title();
    let message =
        format!("subPath {:?} names no file of {volume}, so {} is an empty folder", Quoted(sub_path), mount.path);
    let cure = format!(
        "set subPath to a file that the volume has; its keys are {}",
        nearest_first(keys.into_iter(), sub_path)
    );
    Some(Cause::new(Code::SubPath, message, cure).in_volume(&mount.volume))
}
