//! What well-known programs demand of their files, and how a container shows that it runs one.

mod call;
mod image;
mod keys;
mod line;
mod row;
mod script;
mod table;
mod writes;

pub(super) use self::call::{Call, MOST_CONTAINERS, calls};
pub(super) use self::image::usual_user;
pub(super) use self::keys::{Key, keys};
pub(super) use self::line::CommandLine;
pub use self::row::{
    Build, Changes, Configuration, DataFolder, Demand, Identity, KeyFile, LostAndFound, Operands, Place, Program,
    Switch,
};
pub(super) use self::script::{Words, for_each_command};
pub use self::table::{all, by_command, loaded_files, variables};
pub(super) use self::writes::{Changed, changed_files};
