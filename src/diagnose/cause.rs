//! One reason for a failure, with its cure.

use serde::Serialize;
use strum::Display;

#[derive(Clone, Debug, Serialize)]
pub struct Cause {
    pub code: Code,
    pub certainty: Certainty,
    /// The volume's name in the Pod, where one volume is to blame.
    pub volume: Option<String>,
    pub message: String,
    pub cure: String,
    /// What in the status, an event or a log points at it.
    pub evidence: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Code {
    Refused,
    MissingObject,
    MissingKey,
    MissingClaim,
    UnboundClaim,
    ClaimOutOfReach,
    ClaimInUse,
    AttachFailed,
    HostPathType,
    MountFailed,
    MountPoint,
    SubPath,
    CannotRun,
    CannotRead,
    CannotWrite,
    KeyRefused,
    DataFolder,
    ReadOnlyRoot,
    ReadOnlyMount,
    AbsentFile,
    HiddenFiles,
    NoToken,
    VolumeFull,
    Evicted,
}

/// The surest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Certainty {
    /// The cluster says so, or the program names the file and the model agrees.
    Shown,
    /// The symptom fits, or the model is sure of a fault that would give it.
    Likely,
    Possible,
}

impl Cause {
    pub(super) fn new(code: Code, message: impl Into<String>, cure: impl Into<String>) -> Self {
        let (message, cure) = (message.into(), cure.into());
        Self { code, certainty: Certainty::Shown, volume: None, message, cure, evidence: None }
    }

    pub(super) fn in_volume(self, volume: &str) -> Self {
        Self { volume: Some(volume.to_owned()), ..self }
    }

    /// No surer than this.
    pub(super) fn at_most(self, certainty: Certainty) -> Self {
        Self { certainty: self.certainty.max(certainty), ..self }
    }

    pub(super) fn seen(self, evidence: impl Into<String>) -> Self {
        Self { evidence: Some(evidence.into()), ..self }
    }

    /// With a message of Kubernetes' own as the evidence, if there is none yet. Never pass what a program wrote.
    pub(super) fn or_said_by(self, speaker: &str, message: &str) -> Self {
        if self.evidence.is_some() { self } else { self.seen(format!("{speaker} says: {}", one_line(message))) }
    }
}

/// A message of Kubernetes' own, short enough to read.
pub(super) fn one_line(message: &str) -> String {
    const LONGEST: usize = 400;
    let line = message.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.len() <= LONGEST {
        return line;
    }
    // The reason is at the end, after the operation and its arguments.
    let (head, tail) = (line.floor_char_boundary(LONGEST / 2), line.ceil_char_boundary(line.len() - LONGEST / 2));
    format!("{} ... {}", &line[..head], &line[tail..])
}
