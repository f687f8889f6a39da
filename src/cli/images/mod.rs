//! `volwarden images`, and the `--images` option of other commands.

mod show;

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use self::show::{Format, write};
use super::Exit;
use super::output::Stream;
use crate::engine::policy::Policy;
use crate::image::{self, Images};
use crate::manifest;
use crate::report::Problem;

const TICK: Duration = Duration::from_millis(100);

const EXAMPLES: &str = "\
Examples:
  volwarden images postgres:17 redis:8
  volwarden images registry.corp.example/shop/web:1.4 --output json

Exit code: 0 if every image was read, 2 if any was not.";

/// Show what volwarden learns from images, and why
///
/// It reads any registry, with your `docker login`. Nothing of an image is run.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The images, as a Pod would name them
    #[arg(required = true, value_name = "REFERENCE")]
    references: Vec<String>,

    /// How to write what is learnt
    #[arg(long, short, value_name = "FORMAT", default_value = "human")]
    output: Format,

    /// The policy file, for its mirrors
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,

    #[command(flatten)]
    registry: image::Args,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let policy = args.policy.as_deref().map(manifest::policy::load).transpose()?.unwrap_or_default();
    let images = Images::for_command(&args.registry, &policy.images)?;
    let results = with_progress(&images, || images.describe(&args.references));
    let readings: Vec<_> = args.references.iter().map(String::as_str).zip(results).collect();
    Stream::Out.write(|out, paint| write(&readings, args.output, paint, out))?;
    let failures = readings.iter().filter_map(|(image, result)| Some((image, result.as_ref().err()?)));
    let problems: Vec<_> = failures.map(|(image, why)| Problem::error(format!("cannot read {image}: {why}"))).collect();
    Stream::problems(&problems)?;
    Ok(if problems.is_empty() { Exit::Clean } else { Exit::Failed })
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
    with_progress(images, || images.wait())
}

/// The bar is on standard error, if that is a terminal, and only appears once `work` has lasted a moment.
fn with_progress<T>(images: &Images, work: impl FnOnce() -> T) -> T {
    let (working, ended) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            let style = ProgressStyle::with_template("{spinner} {bar:30} {bytes}/{total_bytes} of images");
            let bar = ProgressBar::new(0).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
            while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                let counts = images.counts();
                bar.set_length(counts.bytes_wanted);
                bar.set_position(counts.bytes_read);
            }
            bar.finish_and_clear();
        });
        let _working = working;
        work()
    })
}

/// One for each image that could not be read.
pub fn notes(images: &Images) -> Vec<Problem> {
    images.unreadable().iter().map(|(image, why)| Problem::note(format!("cannot read {image}: {why}"))).collect()
}
