//! Facts from a live cluster: read once for `audit`, or watched for the webhook.

mod caches;
pub mod disks;
mod error;
pub mod list;
pub mod objects;
mod platform;
pub mod snapshot;
pub mod tables;
mod watch;

pub use self::caches::Caches;
pub use self::error::plain;
pub use self::platform::Platform;
pub use self::watch::{Freshness, Health};
