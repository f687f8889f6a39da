//! Images: read from their registries, and followed from the command to the process.

mod answers;
mod bounded;
mod cache;
pub mod contents;
mod description;
mod failure;
pub mod follow;
mod images;
pub mod layer;
mod library;
mod reader;
mod record;
pub mod reference;
mod registry;
mod store;
mod worker;

use std::env;
use std::path::PathBuf;

pub use self::answers::Counts;
pub use self::description::Description;
pub use self::failure::Failure;
pub use self::images::Images;
pub use self::registry::Challenge;
pub use self::store::Pending;

/// How to reach registries, and where to keep what is learnt.
#[derive(Clone, Debug, Default, clap::Args)]
#[group(id = "registry")]
#[command(next_help_heading = "Images")]
pub struct Args {
    /// A PEM file of CAs to trust for registries, beside the public ones
    #[arg(long, value_name = "FILE")]
    pub registry_ca: Option<PathBuf>,

    /// A Docker config file with registry logins; may be repeated [default: Docker's own]
    #[arg(long, value_name = "FILE")]
    pub registry_config: Vec<PathBuf>,

    /// Where to keep summaries of layers [default: volwarden in $XDG_CACHE_HOME]
    #[arg(long, value_name = "DIR")]
    pub image_cache: Option<PathBuf>,
}

impl Args {
    fn cache_folder(&self) -> Option<PathBuf> {
        let caches = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        let caches = caches.or_else(|| Some(env::home_dir()?.join(".cache")));
        self.image_cache.clone().or_else(|| Some(caches?.join("volwarden")))
    }
}
