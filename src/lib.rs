//! volwarden makes the volumes of Kubernetes Pods safe without breaking the Pods.

pub mod admission;
pub mod audit;
pub mod check;
pub mod cli;
pub mod cluster;
pub mod diagnose;
pub mod engine;
pub mod image;
pub mod manifest;
pub mod report;
pub mod server;
pub mod tls;
