//! What well-known programs demand of their files, and how a container shows that it runs one.

mod row;
mod table;

pub use self::row::{
    Build, Changes, Configuration, DataFolder, Demand, Identity, KeyFile, LostAndFound, Operands, Place, Program,
    Switch,
};
pub use self::table::{all, by_command};
