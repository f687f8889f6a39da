//! A file whose owner and mode keep a program from reading, running or writing it, or that it refuses as too open.

use super::output::{self, Clue};
use super::{findings, writing};
use crate::diagnose::cause::{Cause, Certainty, Code};
use crate::diagnose::complaint::{Complaint, Symptom};
use crate::diagnose::scene::{Suspect, entry_at, is_about, is_listed, unknown_keys};
use crate::diagnose::spec;
use crate::engine::explain::{Access, FileEntry, MountFiles};
use crate::engine::{Finding, RuleId, annotations};

fn entry<'m>(clue: &Clue<'_>, mount: &'m MountFiles) -> Option<&'m FileEntry> {
    match clue.path {
        Some(path) => entry_at(mount, path).or_else(|| unknown_keys(mount)),
        None => mount.files.iter().find(|file| file.access != Access::Yes).or(mount.files.first()),
    }
}

/// `root:101 with mode 0640`
fn rights(file: &FileEntry) -> String {
    let name = |id: i64| if id == 0 { "root".to_owned() } else { id.to_string() };
    format!("{}:{} with mode {}", name(file.owner), name(file.group), file.mode)
}

pub fn denied(clue: &Clue<'_>) -> Option<Cause> {
    let Complaint { symptom, is_about_writing, .. } = *clue.complaint;
    let is_write = is_about_writing || symptom == Symptom::NotPermitted;
    let Some(mount) = clue.mount else {
        return if clue.path.is_none() { guess(clue, is_write) } else { writing::parent_of_mount(clue) };
    };
    if mount.read_only && is_write {
        return writing::read_only(clue);
    }
    if !is_listed(mount) {
        return Some(cannot_use_disk(clue, mount));
    }
    let file = entry(clue, mount)?;
    let is_command = clue.path.is_some_and(|path| spec::command_words(clue.suspect.spec).any(|word| runs(word, path)));
    if file.mode.all_read() || is_command && file.access == Access::Yes && file.mode.0 & 0o111 == 0 {
        return Some(cannot_run(clue, mount).at_most(if is_command { Certainty::Shown } else { Certainty::Likely }));
    }
    Some(cannot_read(clue, mount, file))
}

/// Whether a word of a command, which may be a shell's whole script, has the path where a program's name goes.
fn runs(word: &str, path: &str) -> bool {
    word.split([';', '&', '|', '\n'])
        .any(|command| command.split_whitespace().find(|&first| first != "exec") == Some(path))
}

/// The program names no file, so take one that the model finds closed to it, or else a disk.
fn guess(clue: &Clue<'_>, is_write: bool) -> Option<Cause> {
    let suspect = clue.suspect;
    let is_closed = |mount: &MountFiles| {
        mount.files.iter().any(|file| file.access != Access::Yes)
            || suspect.scene.changes.closed(&mount.volume) && mount.r#type == "secret"
    };
    let unreadable = || {
        let mount = clue.mount_or_guess(is_closed)?;
        Some(cannot_read(clue, mount, entry(clue, mount)?))
    };
    let unwritable = || {
        let mount = clue.mount_or_guess(may_be_unwritable)?;
        let is_foreseen = suspect.files.own_group.is_some() && suspect.scene.fs_group().is_none();
        Some(cannot_use_disk(clue, mount).at_most(if is_foreseen { Certainty::Likely } else { Certainty::Possible }))
    };
    if is_write { unwritable() } else { unreadable().or_else(unwritable) }
}

fn may_be_unwritable(mount: &MountFiles) -> bool {
    mount.write.as_ref().is_some_and(|write| write.access != Access::Yes)
}

/// For a container that fails in silence. No rule can know who owns a disk that is bound already.
pub fn unconfirmed(suspect: Suspect<'_>) -> Option<Cause> {
    if output::has_spoken(suspect) || suspect.files.own_group.is_none() || suspect.scene.fs_group().is_some() {
        return None;
    }
    let mount = suspect.mounts().find(|mount| may_be_unwritable(mount))?;
    let (title, user) = (suspect.title(), &suspect.files.runs_as);
    let message = format!("{title} runs as {user}, and cannot write {} if that is still root's", mount.title());
    let cause = Cause::new(Code::CannotWrite, message, disk_cure(suspect, mount, Symptom::Denied));
    Some(cause.in_volume(&mount.volume).at_most(Certainty::Possible))
}

/// The group to advise, by its number where that is known.
fn advised_group(suspect: Suspect<'_>) -> String {
    match suspect.files.own_group {
        Some(group) => format!("fsGroup: {group}"),
        None => "fsGroup to the group of the user that the program ends up as (--images can tell it)".into(),
    }
}

fn cannot_read(clue: &Clue<'_>, mount: &MountFiles, file: &FileEntry) -> Cause {
    let (suspect, scene) = (clue.suspect, clue.suspect.scene);
    let (title, volume) = (suspect.title(), mount.title());
    let mut message = format!("{title} cannot read {} in {volume}, which is {}", clue.shown(mount), rights(file));
    let is_typo = |finding: &Finding| finding.rule == RuleId::ModeTypo && is_about(finding, &mount.volume);
    let cure = if scene.findings.iter().any(is_typo) {
        message += ", as its mode was written without the leading 0";
        format!("write the mode as 0440, with that 0, and set {}", advised_group(suspect))
    } else if scene.changes.closed(&mount.volume) {
        message += " since volwarden closed it";
        format!(
            "the process ends in another group: name it in the Pod's annotation {}, or in the policy's fsGroup.images",
            annotations::FS_GROUP
        )
    } else if let Some(finding) = findings::matching(suspect, mount, Code::CannotRead) {
        finding.help.to_string()
    } else if scene.fs_group().is_some() {
        "a process that switches user loses the fsGroup: set fsGroup to the group that it ends in".into()
    } else {
        format!("set {}, and the mode to 0440", advised_group(suspect))
    };
    Cause::new(Code::CannotRead, message, cure).in_volume(&mount.volume)
}

pub fn cannot_run(clue: &Clue<'_>, mount: &MountFiles) -> Cause {
    let what = format!("{} cannot run {} in {}", clue.suspect.title(), clue.shown(mount), mount.title());
    let cause = match entry(clue, mount) {
        Some(file) => {
            let mode = if file.source.starts_with("Secret") { "0750, with an fsGroup" } else { "0755" };
            let cure = format!("set the volume's defaultMode to {mode}, or give the script to its interpreter");
            Cause::new(Code::CannotRun, format!("{what}: it is {}, and so not executable for it", rights(file)), cure)
        }
        None => Cause::new(
            Code::CannotRun,
            what,
            "make the file executable where it is written, and mount the volume without noexec",
        ),
    };
    cause.in_volume(&mount.volume)
}

fn cannot_use_disk(clue: &Clue<'_>, mount: &MountFiles) -> Cause {
    let suspect = clue.suspect;
    let (code, verb) = if mount.read_only { (Code::CannotRead, "read") } else { (Code::CannotWrite, "write") };
    let volume = mount.title();
    let message = format!(
        "{} cannot {verb} {} in {volume}; it runs as {}",
        suspect.title(),
        clue.shown(mount),
        suspect.files.runs_as
    );
    Cause::new(code, message, disk_cure(suspect, mount, clue.complaint.symptom)).in_volume(&mount.volume)
}

fn disk_cure(suspect: Suspect<'_>, mount: &MountFiles, symptom: Symptom) -> String {
    const CHOWN: &str = "have an init container that runs as root chown it";
    if symptom == Symptom::NotPermitted {
        return format!(
            "only its owner may change a folder's mode or owner: point the program at a folder inside the volume, \
             or {CHOWN}"
        );
    }
    match (&*mount.r#type, suspect.scene.fs_group()) {
        ("hostPath" | "nfs", _) => {
            format!("no fsGroup applies to this type: give the folder to that user where it lies, or {CHOWN}")
        }
        ("emptyDir", _) => {
            "another container wrote that file: run both as one user, or set an fsGroup and let the group in".into()
        }
        (_, Some(group)) => format!(
            "fsGroup {group} has not helped, so the process switches to another group, or the driver sets no \
             owners: set its final group, or {CHOWN}"
        ),
        (_, None) => findings::matching(suspect, mount, Code::CannotWrite).map_or_else(
            || format!("set {}, with fsGroupChangePolicy: OnRootMismatch", advised_group(suspect)),
            |finding| finding.help.to_string(),
        ),
    }
}

pub fn key_refused(clue: &Clue<'_>) -> Option<Cause> {
    let suspect = clue.suspect;
    let foreseen = clue.mount_or_guess(|mount| findings::matching(suspect, mount, Code::KeyRefused).is_some());
    let mount = foreseen
        .or_else(|| clue.mount_or_guess(|mount| mount.files.iter().any(|file| file.source.starts_with("Secret"))))?;
    let file = entry(clue, mount);
    let (title, volume) = (suspect.title(), mount.title());
    let mut message = format!("the program of {title} refuses the key {} in {volume} as too open", clue.shown(mount));
    message.extend(file.map(|file| format!(": it is {}", rights(file))));
    let cure = match (findings::matching(suspect, mount, Code::KeyRefused), file, suspect.scene.fs_group()) {
        (Some(finding), ..) => finding.help.to_string(),
        (None, Some(_), _) => {
            "for root, set defaultMode: 0400 and no fsGroup; for another user, have an init container \
            of that user copy the key to an emptyDir, with mode 0600"
                .into()
        }
        (None, None, Some(group)) => format!(
            "fsGroup {group} opens the disk's files to its group at each start: chmod 0600 the key, \
             and set fsGroupChangePolicy: OnRootMismatch"
        ),
        (None, None, None) => "chmod 0600 the key, and give it to the program's user".into(),
    };
    Some(Cause::new(Code::KeyRefused, message, cure).in_volume(&mount.volume))
}
