//! From a field of a rendered object back to the template, patch or base that wrote it.

mod align;
mod layers;
mod route;
mod templates;
mod translate;

pub use self::layers::{Layer, Lineage, Lineages};
pub use self::templates::{Template, TemplateLines, Templates};
pub use self::translate::translate;
