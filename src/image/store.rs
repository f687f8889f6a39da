//! What is known of images, answered from memory.

use std::sync::Arc;

use super::Args;
use crate::engine::{Launch, Seen, policy};

/// The default reads nothing.
#[derive(Clone, Default)]
pub struct Images {}

/// A reading that has not ended.
pub struct Pending {}

impl Pending {
    /// Returns once the question has another answer than [`Seen::Reading`].
    pub async fn ended(self) {}
}

#[derive(Clone, Debug, Default)]
pub struct Counts {
    /// The images whose last reading succeeded.
    pub known: usize,
    pub reading: usize,
    /// The images whose last reading failed.
    pub unreadable: usize,
    /// Since the start, by result: `known`, or the cause of a failure.
    pub readings: Vec<(&'static str, u64)>,
    pub layers_read: u64,
    pub bytes_read: u64,
}

impl Images {
    /// Reads the policy's registries, and looks tags up again as they age.
    pub fn for_server(_args: &Args, _policy: &policy::Images) -> anyhow::Result<Self> {
        Ok(Self {})
    }

    /// Reads any registry, and looks each tag up once.
    pub fn for_command(_args: &Args, _policy: &policy::Images) -> anyhow::Result<Self> {
        Ok(Self {})
    }

    /// Whether the image is of a registry that is read. Nothing is looked up.
    pub fn reads(&self, _image: &str) -> bool {
        false
    }

    /// Answers at once, and starts reading on a miss.
    pub fn seen(&self, launch: &Launch<'_>) -> Seen {
        self.ask(launch).0
    }

    /// As [`Self::seen`], with what to wait for where the answer is [`Seen::Reading`].
    pub fn ask(&self, _launch: &Launch<'_>) -> (Seen, Option<Pending>) {
        (Seen::Unread, None)
    }

    /// Reads the layers of these images in the background, one image at a time.
    pub fn prefetch(&self, _references: Vec<String>) {}

    /// The known images that were asked for last, the latest first.
    pub fn recent(&self, _most: usize) -> Vec<String> {
        Vec::new()
    }

    /// The images whose last reading failed, and why.
    pub fn unreadable(&self) -> Vec<(String, Arc<str>)> {
        Vec::new()
    }

    pub fn counts(&self) -> Counts {
        Counts::default()
    }
}
