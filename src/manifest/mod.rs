//! Manifests as people keep them: YAML and JSON read as kubectl reads it, with the place of every value, and edited in place.

mod builder;
mod de;
mod document;
pub mod draft;
pub mod edit;
mod fault;
pub mod file;
pub mod find;
mod gap;
pub mod interrupt;
mod lines;
mod list;
mod mask;
mod parse;
pub mod paths;
mod pointer;
pub mod policy;
pub mod render;
mod scalar;
mod split;
pub mod trace;
mod tree;

pub use document::{Manifest, Resource};
pub use fault::{Cause, Fault};
pub use lines::{Lines, Position};
use rayon::prelude::*;
pub use tree::{Node, Repeat};

/// Fewer items are not worth starting threads for.
const MANY: usize = 32;

/// Maps in order, on all cores.
pub fn map_all<'a, T: Sync, R: Send>(items: &'a [T], each: impl Fn(&'a T) -> R + Sync + Send) -> Vec<R> {
    if items.len() < MANY { items.iter().map(each).collect() } else { items.par_iter().map(each).collect() }
}

/// As [`map_all`], and the items are used up on all cores too.
pub fn map_owned<T: Send, R: Send>(items: Vec<T>, each: impl Fn(T) -> R + Sync + Send) -> Vec<R> {
    if items.len() < MANY { items.into_iter().map(each).collect() } else { items.into_par_iter().map(each).collect() }
}

#[cfg(test)]
mod tests;
