//! The engine through its two front doors: an AdmissionReview, and a manifest with its context.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod admission;
mod documentation;
mod generate;
mod merge;
mod modes;
mod oracle;
mod policy;
mod properties;
mod reports;
mod rules;
mod support;
mod token;
