//! From a program's complaints, in its log and in the output of its probes and hooks, to the mount that is to blame.

use std::collections::HashSet;

use super::{access, places, space, token, writing};
use crate::diagnose::cause::{Cause, Certainty};
use crate::diagnose::complaint::{Complaint, Symptom, complaints};
use crate::diagnose::scene::Suspect;
use crate::diagnose::state;
use crate::engine::explain::MountFiles;

/// A `chown -R` complains of every file, and the first few say it all.
const MOST_COMPLAINTS: usize = 20;

/// A complaint, placed among a container's mounts.
#[derive(Clone, Copy)]
pub struct Clue<'a> {
    pub suspect: Suspect<'a>,
    pub complaint: &'a Complaint,
    pub path: Option<&'a str>,
    pub mount: Option<&'a MountFiles>,
}

impl<'a> Clue<'a> {
    pub fn new(suspect: Suspect<'a>, complaint: &'a Complaint) -> Self {
        let path = complaint.path.as_deref();
        Self { suspect, complaint, path, mount: path.and_then(|path| suspect.mount_of(path)) }
    }

    /// The mount of the file that it names. If it names none, the first that could give such a complaint.
    pub fn mount_or_guess(&self, fits: impl Fn(&MountFiles) -> bool) -> Option<&'a MountFiles> {
        if self.path.is_some() { self.mount } else { self.suspect.mounts().find(|mount| fits(mount)) }
    }

    /// The file, fit to show, or else the mount's folder.
    pub fn shown(&self, mount: &MountFiles) -> String {
        self.path.map_or_else(|| mount.path.clone(), |path| self.suspect.shown(path))
    }
}

/// Each text that the container gave, with words for where it is.
fn texts<'a>(suspect: Suspect<'a>) -> Vec<(&'static str, &'a str)> {
    let (case, name) = (suspect.scene.case, &suspect.spec.name);
    let status = state::statuses(&case.pod).find(|status| status.name == *name);
    let last_end = status.and_then(state::last_end).filter(|end| end.reason.as_deref() == Some("Error"));
    let mut texts = Vec::from_iter(case.logs.get(name).map(|log| ("its log", log.as_str())));
    texts.extend(last_end.and_then(|end| end.message.as_deref()).map(|message| ("its termination message", message)));
    // A probe that failed before the container became ready is history.
    if status.is_some_and(|status| !status.ready || status.restart_count > 0) {
        for event in case.events.iter().filter(|event| event.container.as_ref() == Some(name)) {
            match &*event.reason {
                "Unhealthy" => texts.push(("its probe", &event.message)),
                "FailedPostStartHook" => texts.push(("its hook", &event.message)),
                _ => {}
            }
        }
    }
    texts
}

fn all_complaints(suspect: Suspect<'_>) -> Vec<(&'static str, Complaint)> {
    let mut heard = HashSet::new();
    let of_text = |(place, text)| complaints(text).map(move |complaint| (place, complaint));
    let all = texts(suspect).into_iter().flat_map(of_text);
    all.filter(|(_, complaint)| heard.insert(complaint.clone())).take(MOST_COMPLAINTS).collect()
}

pub fn causes(suspect: Suspect<'_>) -> Vec<Cause> {
    let weigh = |(place, complaint): &(&str, Complaint)| {
        let certainty = match complaint {
            Complaint { is_mild: true, .. } => Certainty::Possible,
            Complaint { path: None, .. } => Certainty::Likely,
            _ => Certainty::Shown,
        };
        let cause = cause(&Clue::new(suspect, complaint))?;
        Some(cause.at_most(certainty).seen(format!("{place} says {:?}", complaint.phrase)))
    };
    all_complaints(suspect).iter().filter_map(weigh).collect()
}

fn cause(clue: &Clue<'_>) -> Option<Cause> {
    if let Some(cause) = token::complained_of(clue) {
        return Some(cause);
    }
    match clue.complaint.symptom {
        Symptom::KeyRefused => access::key_refused(clue),
        Symptom::FolderRefused | Symptom::FolderNotEmpty => writing::data_folder(clue),
        Symptom::NoTemporaryFolder | Symptom::ReadOnly | Symptom::Busy => writing::read_only(clue),
        Symptom::Full => space::full(clue),
        Symptom::IsFolder => places::folder(clue),
        Symptom::Denied | Symptom::NotPermitted => access::denied(clue),
        Symptom::Absent => places::absent(clue),
        Symptom::NoToken => None,
    }
}

/// Whether the container has said anything from which to judge.
pub fn has_spoken(suspect: Suspect<'_>) -> bool {
    suspect.scene.case.logs.get(&suspect.spec.name).is_some_and(|log| !log.trim().is_empty())
}

/// What to say where no complaint leads to a mount.
pub fn instead(suspect: Suspect<'_>) -> String {
    let (case, name) = (suspect.scene.case, &suspect.spec.name);
    let command = format!("`kubectl logs -n {} {} -c {name}`", case.namespace, case.pod_name().unwrap_or_default());
    let complaints = all_complaints(suspect);
    let outside = complaints.iter().find_map(|(place, complaint)| {
        let path = complaint.path.as_ref().filter(|path| suspect.mount_of(path).is_none())?;
        Some(format!(
            "{place} says {:?} of {}, which is on no volume: see {command}",
            complaint.phrase,
            suspect.shown(path)
        ))
    });
    outside.unwrap_or_else(|| match case.logs.get(name) {
        Some(_) => format!("its mounts look right, and its log blames none of them: see {command}"),
        None => "its mounts look right, but its log could not be read".into(),
    })
}
