//! volwarden makes the volumes of Kubernetes Pods safe without breaking the Pods.

pub mod admission;
pub mod cli;
pub mod cluster;
pub mod engine;
pub mod policy;
pub mod tls;
