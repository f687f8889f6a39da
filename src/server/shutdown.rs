//! The stages of stopping.
//!
//! Kubernetes sends SIGTERM while it is still taking the Pod out of the Service, so calls keep coming for a moment.

use std::time::Duration;

use anyhow::Context;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tracing::info;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Serving,
    /// Still serving, but not ready, and every answer ends its connection.
    Leaving,
    Stopped,
}

#[derive(Clone)]
pub struct Shutdown(watch::Receiver<Stage>);

impl Shutdown {
    /// Stops `delay` after SIGTERM, or at once on Ctrl-C.
    pub fn on_signal(delay: Duration) -> anyhow::Result<Self> {
        let mut terminate = signal(SignalKind::terminate()).context("cannot handle SIGTERM")?;
        let mut interrupt = signal(SignalKind::interrupt()).context("cannot handle SIGINT")?;
        let (stage, receiver) = watch::channel(Stage::Serving);
        tokio::spawn(async move {
            let leave = async {
                terminate.recv().await;
                info!(?delay, "SIGTERM: serving on while the Service's endpoints update");
                stage.send_replace(Stage::Leaving);
                tokio::time::sleep(delay).await;
            };
            tokio::select! {
                () = leave => {}
                _ = interrupt.recv() => {}
            }
            info!("draining");
            stage.send_replace(Stage::Stopped);
        });
        Ok(Self(receiver))
    }

    pub fn has_begun(&self) -> bool {
        *self.0.borrow() != Stage::Serving
    }

    /// Returns when it is time to accept no more connections.
    pub async fn stopped(&self) {
        // The sender goes only after it has said so.
        let _ = self.0.clone().wait_for(|stage| *stage == Stage::Stopped).await;
    }
}
