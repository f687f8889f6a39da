//! Manifests as people keep them: YAML and JSON read as kubectl reads it, with the place of every value, and edited in place.

mod builder;
mod de;
mod document;
pub mod edit;
pub mod file;
mod lines;
mod list;
mod parse;
pub mod policy;
mod scalar;
mod split;
mod tree;

pub use document::{Cause, Fault, Manifest, Resource};
pub use lines::Position;
use rayon::prelude::*;
pub use tree::Node;

/// Maps in order, on all cores. A few items are not worth starting threads for.
pub fn map_all<'a, T: Sync, R: Send>(items: &'a [T], each: impl Fn(&'a T) -> R + Sync + Send) -> Vec<R> {
    if items.len() < 32 { items.iter().map(each).collect() } else { items.par_iter().map(each).collect() }
}

#[cfg(test)]
mod tests;
