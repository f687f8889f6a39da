//! `volwarden images`, and the `--images` option of other commands.

use super::Exit;
use crate::engine::policy::Policy;
use crate::image::{self, Images};
use crate::report::Problem;

/// Show what volwarden learns from images
#[derive(clap::Args)]
pub struct Args {
    /// The images, as a Pod would name them
    #[arg(required = true, value_name = "REFERENCE")]
    references: Vec<String>,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    anyhow::bail!("cannot read {}", args.references.join(", "))
}

#[derive(clap::Args)]
#[command(next_help_heading = "Images")]
pub struct ImageOptions {
    /// Read the images from their registries, with your `docker login`
    #[arg(long)]
    pub images: bool,

    #[command(flatten)]
    registry: image::Args,
}

impl ImageOptions {
    /// Without `--images`, every answer is `Unread`.
    pub fn open(&self, policy: &Policy) -> anyhow::Result<Images> {
        if self.images { Images::for_command(&self.registry, &policy.images) } else { Ok(Images::default()) }
    }
}

/// Waits behind a progress bar for every reading. Returns whether any question has got `Reading` since the last call,
/// so that the engine must run again.
pub fn wait(images: &Images) -> bool {
    images.counts().reading > 0
}

/// One for each image that could not be read.
pub fn notes(images: &Images) -> Vec<Problem> {
    images.unreadable().iter().map(|(image, why)| Problem::note(format!("cannot read {image}: {why}"))).collect()
}
