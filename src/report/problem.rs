//! What kept volwarden from doing all of its job.

use std::fmt::{self, Display};

use serde::Serialize;

use super::workload::title;
use crate::manifest::Position;

#[derive(Clone, Debug)]
pub struct Problem {
    /// Whether the command has failed, or only has to say what it left out.
    pub fatal: bool,
    pub message: String,
    pub file: Option<String>,
    pub position: Option<Position>,
}

impl Problem {
    pub fn error(message: impl Display) -> Self {
        Self { fatal: true, ..Self::note(message) }
    }

    pub fn note(message: impl Display) -> Self {
        Self { fatal: false, message: message.to_string(), file: None, position: None }
    }

    #[must_use]
    pub fn in_file(self, file: &str, position: Option<Position>) -> Self {
        Self { file: Some(file.to_owned()), position, ..self }
    }
}

/// `web.yaml:3:1: the message`
impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.position) {
            (Some(file), Some(at)) => write!(f, "{file}:{}:{}: {}", at.line, at.column, self.message),
            (Some(file), None) => write!(f, "{file}: {}", self.message),
            (None, _) => f.write_str(&self.message),
        }
    }
}

/// An object with a Pod template that was not checked.
#[derive(Clone, Debug, Serialize)]
pub struct PassedOver {
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    pub why: String,
    pub file: Option<String>,
    #[serde(skip)]
    pub position: Option<Position>,
}

impl PassedOver {
    pub fn note(&self) -> Problem {
        let title = title(&self.kind, self.namespace.as_deref(), &self.name);
        let note = Problem::note(format!("{title} was passed over: {}", self.why));
        Problem { file: self.file.clone(), position: self.position, ..note }
    }
}
