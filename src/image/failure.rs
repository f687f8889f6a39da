//! Why an image could not be read.

use std::sync::Arc;

use strum::{EnumIter, IntoStaticStr};

/// The text reaches admission answers and logs, so it holds nothing that an image or a registry wrote.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{why}")]
pub struct Failure {
    pub cause: Cause,
    pub why: Arc<str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    /// The registry is down, slow or failing.
    Unreachable,
    RateLimited,
    LoginRefused,
    NotFound,
    /// The registry pointed to an address that volwarden does not contact.
    Forbidden,
    /// A node may hold any of the tag's older images.
    Moving,
    /// The image is damaged, beyond a limit, or of a kind that volwarden does not read.
    Invalid,
}

impl Failure {
    pub(super) fn silence() -> Self {
        Cause::Unreachable.because("its registry does not answer in time")
    }

    /// A fault of ours, such as a panic.
    pub(super) fn internal() -> Self {
        Cause::Invalid.because("volwarden failed on it")
    }
}

impl Cause {
    pub fn because(self, why: impl Into<Arc<str>>) -> Failure {
        Failure { cause: self, why: why.into() }
    }
}
