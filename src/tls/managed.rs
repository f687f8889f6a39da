//! The loop that keeps a self-managed certificate trusted. Every replica runs it; there is no leader.
//!
//! A new CA, whatever its cause, goes through three steps, so that no handshake ever fails:
//! 1. It joins the old one in `caBundle`.
//! 2. Once a replica has seen it there for [`SETTLE`], it serves a certificate from it. A new replica is then ready.
//! 3. Once a replica has seen it there for the overlap, by when all have switched, it removes the old one.

use std::{
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, stream};
use tokio::time::{sleep, timeout};
use tracing::warn;

use super::{
    Certificates,
    authority::{Authority, Life},
    bundle::{Bundle, Bundles},
    now,
    secret::CaSecret,
};

pub const FIELD_MANAGER: &str = "volwarden";

/// API servers learn of a new `caBundle` through a watch, which is normally milliseconds behind.
const SETTLE: Duration = Duration::from_secs(3);
/// Long enough for a replica that is cut off for a while; short enough that a leaked CA is soon worthless.
const LONGEST_OVERLAP: Duration = Duration::from_secs(3600);
/// Watches start a pass at once. This is for the passing of time, and for a watch that has silently died.
const LONGEST_REST: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_secs(1);
const PASS_TIMEOUT: Duration = Duration::from_secs(10);
/// Bounds the rate of writes if another controller keeps undoing ours.
const PAUSE: Duration = Duration::from_millis(100);

/// The names that certificates are for, and how long they last.
pub struct Issuing {
    pub hosts: Vec<String>,
    pub ca: Duration,
    pub leaf: Duration,
}

pub struct Manager {
    issuing: Issuing,
    secret: CaSecret,
    bundles: Bundles,
    certificates: Arc<Certificates>,
    /// The CA of the certificate being served, and that certificate's life.
    serving: Option<(Authority, Life)>,
    /// The Secret's CA, and since when every `caBundle` has been seen to hold it.
    trusted: Option<(Vec<u8>, Instant)>,
}

impl Manager {
    pub fn new(issuing: Issuing, secret: CaSecret, bundles: Bundles, certificates: Arc<Certificates>) -> Self {
        Self { issuing, secret, bundles, certificates, serving: None, trusted: None }
    }

    pub async fn run(mut self) {
        let mut changes = pin!(stream::select(self.secret.changes(), self.bundles.changes()).ready_chunks(64));
        let rest = LONGEST_REST.min(self.issuing.leaf / 10).min(self.overlap() / 4);
        let mut reported = None;
        loop {
            let pass = timeout(PASS_TIMEOUT, self.pass()).await.context("the API server did not answer").flatten();
            let settled = matches!(pass, Ok(true));
            // Renewing needs no API server, so it goes on while the pass fails.
            let failure = self.renew().and(pass).err().map(|error| format!("{error:#}"));
            if let Some(error) = failure.as_ref().filter(|_| failure != reported) {
                warn!(error, "cannot keep the certificate trusted; will keep trying");
            }
            reported = failure;
            sleep(PAUSE).await;
            let _ = timeout(if settled { rest } else { RETRY }, changes.next()).await;
        }
    }

    fn overlap(&self) -> Duration {
        LONGEST_OVERLAP.min(self.issuing.ca / 6)
    }

    /// Takes whichever step is due. Returns whether the Secret's CA is the one being served.
    async fn pass(&mut self) -> Result<bool> {
        // In this order, a CA that is in a bundle cannot be newer than the one we read, so we never prune a successor.
        let configurations = self.bundles.read().await?;
        let authority = self.secret.authority(self.issuing.ca).await?;
        ensure!(!configurations.is_empty(), "there is no webhook configuration named {}", self.bundles.name);

        let certificate = authority.certificate.to_vec();
        let everywhere = configurations.iter().all(|configuration| configuration.trusts(&certificate));
        let before = self.trusted.take().filter(|(trusted, _)| *trusted == certificate);
        self.trusted = everywhere.then(|| before.unwrap_or((certificate.clone(), Instant::now())));
        let trusted_for = self.trusted.as_ref().map_or(Duration::ZERO, |(_, since)| since.elapsed());

        let mut needed = Bundle::from([certificate]);
        needed.extend(self.serving.as_ref().map(|(serving, _)| serving.certificate.to_vec()));
        for configuration in &configurations {
            configuration.write(&needed, trusted_for >= self.overlap()).await?;
        }

        let in_use = self.serving.as_ref().is_some_and(|(serving, _)| serving.certificate == authority.certificate);
        if !in_use && trusted_for >= SETTLE {
            let life = self.serve_from(&authority)?;
            self.serving = Some((authority, life));
        }
        Ok(in_use)
    }

    fn renew(&mut self) -> Result<()> {
        if let Some((authority, life)) = &self.serving
            && life.is_due(now(), self.issuing.leaf)
        {
            let renewed = self.serve_from(authority)?;
            self.serving = self.serving.take().map(|(authority, _)| (authority, renewed));
        }
        Ok(())
    }

    fn serve_from(&self, authority: &Authority) -> Result<Life> {
        let life = Life::starting(now(), self.issuing.leaf);
        let (certificate, key) = authority.issue(&self.issuing.hosts, life).context("cannot issue a certificate")?;
        self.certificates.replace(vec![certificate], key, Some(authority.life.expires))?;
        Ok(life)
    }
}
