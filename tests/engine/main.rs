//! The engine through its two front doors: an AdmissionReview, and a manifest with its context.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod access;
mod admission;
mod documentation;
mod exceptions;
mod generate;
mod images;
mod merge;
mod mode_typo;
mod oracle;
mod policy;
mod properties;
mod reports;
mod rules;
mod support;
mod token;
mod transcript;
