//! The engine: a Pod, the policy and facts about the cluster go in; findings come out, each with its edits.

mod facts;
mod grants;

pub use self::facts::{Account, Data, DataKind, Facts, Lookup, NoFacts};
pub use self::grants::{Grantee, RoleRef, Subject};
