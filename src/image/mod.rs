//! Images: read from their registries, and followed from the command to the process.

pub mod contents;
pub mod follow;
mod store;

use std::path::PathBuf;

pub use self::store::{Counts, Images, Pending};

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
