//! An API token that a program needs, and does not have.

use super::output::{self, Clue};
use crate::diagnose::cause::{Cause, Certainty, Code};
use crate::diagnose::complaint::Symptom;
use crate::diagnose::scene::{Scene, Suspect, TOKEN_FOLDER, entry_at};
use crate::engine::{RuleId, path};

fn has_file(suspect: Suspect<'_>, file: &str) -> bool {
    suspect.mount_of(file).is_some_and(|mount| entry_at(mount, file).is_some())
}

fn has_token(suspect: Suspect<'_>) -> bool {
    has_file(suspect, &path::join(TOKEN_FOLDER, "token"))
}

pub fn complained_of(clue: &Clue<'_>) -> Option<Cause> {
    let suspect = clue.suspect;
    let is_of_folder = |file| path::within(path::follow_run(file), TOKEN_FOLDER).is_some() && !has_file(suspect, file);
    let is_missed = match clue.complaint.symptom {
        Symptom::NoToken => true,
        Symptom::Absent => clue.path.is_some_and(is_of_folder),
        _ => false,
    };
    if is_missed && !has_token(suspect) { Some(cause(suspect)) } else { None }
}

/// Where the program does not say so, a binding that came too late or its silence makes a withheld token a suspect.
pub fn unconfirmed(suspect: Suspect<'_>) -> Option<Cause> {
    if has_token(suspect) || !suspect.scene.changes.by(RuleId::TokenAutomount) {
        None
    } else if suspect.scene.case.references.bound_since {
        Some(cause(suspect).at_most(Certainty::Likely))
    } else if output::has_spoken(suspect) {
        None
    } else {
        Some(cause(suspect).at_most(Certainty::Possible))
    }
}

/// Worth saying of a Pod that runs, too: it has rights that it cannot use.
pub fn bound_too_late(scene: &Scene<'_>) -> Option<Cause> {
    let suspect = scene.suspect(&scene.case.pod.spec.as_ref()?.containers.first()?.name)?;
    if scene.case.references.bound_since && !has_token(suspect) { Some(cause(suspect)) } else { None }
}

fn cause(suspect: Suspect<'_>) -> Cause {
    let (scene, title) = (suspect.scene, suspect.title());
    let spec = scene.case.pod.spec.as_ref();
    let account = spec.and_then(|spec| spec.service_account_name.as_deref()).unwrap_or("default");
    let keep = "set automountServiceAccountToken: true in the Pod's spec";
    let (why, cure) = if !scene.changes.by(RuleId::TokenAutomount) {
        let is_own_choice = spec.and_then(|spec| spec.automount_service_account_token) == Some(false);
        let chooser = if is_own_choice { "the Pod".into() } else { format!("ServiceAccount {account:?}") };
        (format!("{chooser} says automountServiceAccountToken: false"), keep)
    } else if scene.case.references.bound_since {
        let why = format!("volwarden withheld it, and ServiceAccount {account:?} has been bound only since");
        (why, "restart the Pod by deleting it: a new one gets its token")
    } else {
        (format!("volwarden withheld it, as ServiceAccount {account:?} had no role binding"), keep)
    };
    Cause::new(Code::NoToken, format!("{title} has no API token: {why}"), cure)
}
