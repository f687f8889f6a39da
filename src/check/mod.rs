//! The engine, run over files that are each other's context.

mod bundle;
mod facts;
mod files;
mod fix;
mod holder;
mod part;
mod review;

pub use self::bundle::{Bundle, Options};
pub use self::files::{Files, Request};
pub use self::fix::{Repair, Repairs, fix_text};
pub use self::review::Review;
