//! Facts from a live cluster: read once for `audit`, or watched for the webhook.

mod caches;
pub mod disks;
mod doubts;
mod error;
mod inquiry;
pub mod list;
mod mark;
pub mod objects;
mod platform;
mod quota;
mod request;
pub mod snapshot;
pub mod tables;
mod watch;

pub use self::caches::Caches;
pub use self::error::plain;
pub use self::inquiry::Inquiry;
pub use self::platform::Platform;
pub use self::quota::Quota;
pub use self::watch::{Freshness, Health};
