//! The columns of the table of programs.

use crate::engine::Mode;

type Words = &'static [&'static str];

#[derive(Debug)]
pub struct Program {
    /// As messages call it.
    pub name: &'static str,
    /// The file names under which it is run.
    pub commands: Words,
    /// The ways in which images pack it.
    pub builds: &'static [Build],
    pub identity: Identity,
    pub keys: &'static [KeyFile],
    pub data: Option<DataFolder>,
    pub changes: Option<Changes>,
    pub configuration: Option<Configuration>,
    /// The flags and settings with which its configuration, and the folders that it writes, may be anywhere.
    pub reconfiguring_flags: Words,
}

impl Program {
    pub(super) const PLAIN: Self = Self {
        name: "",
        commands: &[],
        builds: &[],
        identity: Identity::Unlisted,
        keys: &[],
        data: None,
        changes: None,
        configuration: None,
        reconfiguring_flags: &[],
    };
}

/// Where a family of images keeps the program's files.
#[derive(Debug)]
pub struct Build {
    /// The last part of the images' names. They run the program unless the Pod says otherwise.
    pub images: Words,
    /// The first major version that is laid out in another way.
    pub until: Option<u32>,
    /// A path by which an image that has been read shows this build, whatever its name.
    pub marker: Option<&'static str>,
    /// The folders without which it does not start, unless its configuration moves them.
    pub writes: Words,
    pub data: Option<&'static str>,
    /// Who it runs as, where that is not root and nothing prepares its disk.
    pub user: Option<i64>,
}

impl Build {
    pub(super) const PLAIN: Self = Self { images: &[], until: None, marker: None, writes: &[], data: None, user: None };
}

/// Who the program becomes when it starts as root.
#[derive(Clone, Copy, Debug)]
pub enum Identity {
    /// The table does not say, so its binary has to.
    Unlisted,
    Stays,
    Switches(Switch),
}

/// Where a program is told which user to become.
#[derive(Clone, Copy, Debug)]
pub struct Switch {
    pub user_flags: Words,
    pub config_flags: Words,
    /// Flags whose value is a piece of configuration.
    pub directive_flags: Words,
    /// Flags that move the root of the configuration.
    pub unread_flags: Words,
    /// Where it looks without a flag.
    pub config_files: Words,
    pub user_keys: Words,
    pub group_keys: Words,
    pub include_keys: Words,
    pub default_user: Option<&'static str>,
}

impl Switch {
    pub(super) const PLAIN: Self = Self {
        user_flags: &[],
        config_flags: &[],
        directive_flags: &[],
        unread_flags: &[],
        config_files: &[],
        user_keys: &[],
        group_keys: &[],
        include_keys: &[],
        default_user: None,
    };
}

/// A file whose mode the program checks before it reads it.
#[derive(Debug)]
pub struct KeyFile {
    /// As messages call it.
    pub name: &'static str,
    pub demand: Demand,
    pub places: &'static [Place],
    /// A way to do without the file, as advice.
    pub instead: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Demand {
    /// Nothing for the group or others.
    OwnerOnly,
    /// The same, but only of a file that the reader owns.
    OwnerOnlyIfOwn,
    /// The same, except that the group may read a file of root's.
    OwnerOnlyOrRootsGroup,
}

impl Demand {
    /// Whether the program takes a file that it can read. `reader` is `None` for an unnamed user other than root.
    pub fn accepts(self, owner: i64, mode: Mode, reader: Option<i64>) -> bool {
        let forbidden = match self {
            Self::OwnerOnlyIfOwn if reader != Some(owner) => 0,
            Self::OwnerOnlyOrRootsGroup if owner == 0 => 0o037,
            _ => 0o077,
        };
        mode.0 & forbidden == 0
    }
}

/// How a container shows the path of a file or folder.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    /// The value of an environment variable.
    Variable(&'static str),
    /// The value of a flag, in a call of the program.
    Flag(&'static str),
    /// The value of a flag or setting whose name gives the program away, in any command line.
    OwnFlag(&'static str),
    /// A path in the user's home folder.
    Home(&'static str),
    /// A folder in the user's home folder, in which any file may be a key.
    HomeFolder(&'static str),
    Path(&'static str),
    /// The key that every Secret of some type has.
    SecretKey(&'static str),
}

/// The folder in which the program keeps its state.
#[derive(Debug)]
pub struct DataFolder {
    /// What overrides the build's own folder, strongest first.
    pub places: &'static [Place],
    /// What an author sets to move it.
    pub setting: &'static str,
    pub lost_and_found: LostAndFound,
    /// Whether it has to own the folder, and not only write it.
    pub must_own: bool,
}

/// What the program makes of the `lost+found` at the root of an ext4 disk.
#[derive(Clone, Copy, Debug)]
pub enum LostAndFound {
    Harmless,
    Refused,
    /// Only by images with this version in their tag, and not with this flag.
    RefusedBy {
        version: &'static str,
        unless: &'static str,
    },
}

/// The files on its command line that the program writes.
#[derive(Debug)]
pub struct Changes {
    pub operands: Operands,
    /// It only reads them, unless it has one of these flags. Empty where it always writes.
    pub with_flags: Words,
}

#[derive(Clone, Copy, Debug)]
pub enum Operands {
    All,
    First,
    Last,
}

/// The configuration, as far as it decides which other files the program needs.
#[derive(Debug)]
pub struct Configuration {
    /// The main file, where most images have it.
    pub file: &'static str,
    /// The directives that load another file, and stop the program if it is missing.
    pub loads: Words,
    /// What those images keep beside the main file.
    pub neighbours: Words,
}
