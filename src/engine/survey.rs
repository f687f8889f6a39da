//! A review for a report: besides the findings, what exceptions hid, and how each secret stands.

use serde::Serialize;
use strum::Display;

use super::Finding;

#[derive(Debug, Default)]
pub struct Survey {
    pub findings: Vec<Finding>,
    /// What would have been found but for an exception.
    pub skipped: Vec<Skipped>,
    /// One for each mounted volume that holds files of a Secret.
    pub secrets: Vec<SecretState>,
    /// The policy's overrides that are meant for the Pod, by index, those that have ended too.
    pub overrides: Vec<usize>,
}

#[derive(Clone, Debug)]
pub struct Skipped {
    pub finding: Finding,
    pub by: Excuse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Excuse {
    /// `volwarden/skip`
    Annotation,
    /// By its index in the policy.
    Override(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SecretState {
    /// As it is written.
    Closed,
    /// volwarden closes it in new Pods.
    Fixed {
        assumed: bool,
    },
    Open(Hold),
}

/// What keeps a secret open. It is shown as words for a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Display)]
#[serde(rename_all = "kebab-case")]
pub enum Hold {
    #[strum(to_string = "the image was not read")]
    ImageUnread,
    #[strum(to_string = "a reader may switch user")]
    MaySwitch,
    #[strum(to_string = "its readers end in different groups")]
    GroupsDiffer,
    #[strum(to_string = "a copy may reach other readers")]
    Copies,
    #[strum(to_string = "an fsGroup would rewrite a disk")]
    Disk,
    #[strum(to_string = "an fsGroup would do other harm, or is not allowed")]
    FsGroup,
    #[strum(to_string = "the level or the policy does not close it")]
    Policy,
    #[strum(to_string = "a reader would lose another right")]
    Other,
}
