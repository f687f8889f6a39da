//! The certificate that handshakes use, swapped without a lock.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arc_swap::ArcSwapOption;
use rustls::{
    pki_types::{CertificateDer, PrivateKeyDer},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use tracing::info;

use super::{now, provider};

/// When the certificates in use expire, in Unix seconds.
#[derive(Debug, Clone, Copy, Default)]
pub struct Expiry {
    pub serving: Option<i64>,
    /// Only a CA that volwarden manages is known.
    pub ca: Option<i64>,
}

#[derive(Debug)]
struct Current {
    key: Arc<CertifiedKey>,
    expiry: Expiry,
}

/// Gives rustls the current certificate.
#[derive(Debug, Default)]
pub struct Certificates(ArcSwapOption<Current>);

impl Certificates {
    /// Whether there is a certificate that the API server should accept.
    pub fn ready(&self) -> bool {
        self.expiry().serving.is_some_and(|expiry| now() < expiry)
    }

    pub fn expiry(&self) -> Expiry {
        self.0.load().as_ref().map(|current| current.expiry).unwrap_or_default()
    }

    /// Serves this chain from now on. If it is unusable, the present one stays.
    pub(super) fn replace(
        &self,
        chain: Vec<CertificateDer<'static>>,
        key: PrivateKeyDer<'static>,
        ca_expiry: Option<i64>,
    ) -> Result<()> {
        let leaf = chain.first().context("there is no PEM certificate")?;
        let (_, leaf) = x509_parser::parse_x509_certificate(leaf).context("the certificate is malformed")?;
        let expires = leaf.validity().not_after;
        ensure!(now() < expires.timestamp(), "the certificate expired on {expires}");
        let key = CertifiedKey::from_der(chain, key, &provider())
            .context("the key is unsupported, or does not belong to the first certificate")?;
        let expiry = Expiry { serving: Some(expires.timestamp()), ca: ca_expiry };
        self.0.store(Some(Arc::new(Current { key: Arc::new(key), expiry })));
        info!(%expires, "serving a new certificate");
        Ok(())
    }
}

impl ResolvesServerCert for Certificates {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.0.load().as_ref().map(|current| current.key.clone())
    }
}
