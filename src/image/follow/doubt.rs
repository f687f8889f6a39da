//! The reasons for which it is unknown who a container becomes.

use super::disk::Located;
use crate::image::contents::Language;

/// The words go to whoever makes a Pod, so they name no file of the image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Doubt {
    #[error("as it runs a command that is not known until it starts")]
    UnknownCommand,
    #[error("as it runs a command that its image does not have")]
    MissingCommand,
    #[error("as it runs code from a mount")]
    MountedCode,
    #[error("as it runs code from its standard input")]
    CodeFromInput,
    #[error("as it runs a file that is neither a script nor a program that could be read")]
    UnreadFile,
    #[error("as its start script has syntax that is not understood")]
    Syntax,
    #[error("as its start is too long or too deeply nested to follow")]
    TooLong,
    #[error("as it changes its users or groups when it starts")]
    EditsAccounts,
    #[error("as it gives {0} a user or group that its image does not show")]
    UnknownUser(&'static str),
    #[error("as it gives {0} options that are not understood")]
    UnknownOption(&'static str),
    #[error("as the configuration that names the user of {0} is mounted, or may be written at start")]
    ForeignConfiguration(&'static str),
    #[error("as the configuration of {0} does not name one user and group")]
    UnclearConfiguration(&'static str),
    #[error("as it runs a supervisor, whose services may switch")]
    Supervisor,
    #[error("as it runs a program that can drop its groups")]
    ProgramDrops,
    #[error("as it runs a static or packed program, which does not show whether it can")]
    OpaqueProgram,
    #[error("as its image has {0} code that can drop its groups")]
    SourceDrops(Language),
    #[error("as it hands a script or a switch tool to another program")]
    HandsOver,
    #[error("as it copies a mounted file before it switches, and the copy stays root's")]
    CopiesMount,
    #[error("as it can start other programs, and its image has {0}")]
    HasTool(&'static str),
    #[error("as it can start other programs, and its image has a script that switches user")]
    HasScript,
    #[error("as its image has {0}, which the Pod lets it use")]
    MayEscalate(&'static str),
    #[error("as its processes end in different groups")]
    SeveralGroups,
    #[error("as its image does not show which user it starts as")]
    UnknownStart,
}

impl Doubt {
    /// For code that is not a file of the image.
    pub fn of(located: &Located<'_>) -> Self {
        match located {
            Located::File(..) => Self::UnreadFile,
            Located::Missing => Self::MissingCommand,
            Located::Mounted => Self::MountedCode,
            Located::Unknown => Self::UnknownCommand,
        }
    }

    /// Whether code runs that the walk did not see.
    pub fn loses_track(self) -> bool {
        use Doubt::*;
        matches!(self, UnknownCommand | MissingCommand | MountedCode | CodeFromInput | Syntax | TooLong)
    }
}
