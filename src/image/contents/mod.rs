//! What an image holds: a summary of each layer, and the file system that the layers make together.

mod accounts;
mod builder;
mod elf;
mod file;
mod files;
mod image;
mod layer;
mod native;
mod needles;
mod source;

pub use accounts::{Accounts, User};
pub use builder::{FileBuilder, LayerBuilder, Node, TooLarge};
pub use files::{Files, Found};
pub use image::{Config, Entry, Image};
pub use layer::{Content, Kind, Layer, Mention, Owner};
pub use native::{Abilities, Native};
pub use source::{Effect, Language};

/// Changes whenever a [`Layer`] keeps something else, so that a cache does not serve an older kind of summary.
pub const FORMAT: u32 = 2;

/// `python` for `python3.12`, and `php-fpm` for `php-fpm8.2`.
pub fn without_version(name: &str) -> &str {
    name.trim_end_matches(|letter: char| letter.is_ascii_digit() || matches!(letter, '.' | '-'))
}
