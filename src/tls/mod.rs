//! The webhook's certificate: read from files, or issued by a CA that the replicas manage. Both renew without a restart.

mod authority;
mod bundle;
mod files;
mod managed;
mod secret;
mod serving;

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use k8s_openapi::jiff::SignedDuration;

pub use managed::FIELD_MANAGER;
pub use serving::{Certificates, Expiry};

/// Where the certificate comes from.
#[derive(Debug, clap::Args)]
#[group(id = "tls")]
#[command(next_help_heading = "Certificate")]
pub struct Args {
    /// The certificate, followed by any intermediates, in PEM. Read again when it changes
    #[arg(long, value_name = "FILE", requires = "tls_key", required_unless_present = "ca_secret")]
    tls_cert: Option<PathBuf>,

    /// Its private key, in PEM: RSA, ECDSA or Ed25519
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// Instead of files, keep a CA in this Secret, in the server's own namespace, and issue certificates from it
    #[arg(long, value_name = "NAME", conflicts_with = "tls_cert", requires_all = ["tls_name", "webhook_configuration"])]
    ca_secret: Option<String>,

    /// A name or address by which the API server calls the webhook. May be repeated
    #[arg(long, value_name = "HOST", requires = "ca_secret")]
    tls_name: Vec<String>,

    /// The name of the mutating and the validating webhook configuration whose caBundle must trust that CA
    #[arg(long, value_name = "NAME", requires = "ca_secret")]
    webhook_configuration: Option<String>,

    /// How long the CA lasts. It is replaced after two thirds of that
    #[arg(long, value_name = "DURATION", default_value = "8760h", value_parser = at_least::<60>)]
    ca_lifetime: Duration,

    /// How long a certificate from that CA lasts. It is replaced after two thirds of that
    #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = at_least::<10>)]
    leaf_lifetime: Duration,
}

fn at_least<const SECONDS: u64>(text: &str) -> Result<Duration> {
    const CENTURY: u64 = 100 * 8760 * 3600;
    let duration = Duration::try_from(text.parse::<SignedDuration>()?)?;
    ensure!((SECONDS..=CENTURY).contains(&duration.as_secs()), "must be between {SECONDS}s and 100 years");
    Ok(duration)
}

/// Starts keeping a certificate current, in the background. Files that are unusable from the start are an error.
pub async fn start(args: &Args, client: Option<kube::Client>) -> Result<Arc<Certificates>> {
    let certificates = Arc::new(Certificates::default());
    if let (Some(chain), Some(key)) = (&args.tls_cert, &args.tls_key) {
        files::follow(chain.clone(), key.clone(), certificates.clone())?;
    } else if let (Some(secret), Some(configuration)) = (&args.ca_secret, &args.webhook_configuration) {
        let client = client.context("--ca-secret needs a cluster, but there is no kubeconfig or in-cluster account")?;
        let issuing = managed::Issuing { hosts: args.tls_name.clone(), ca: args.ca_lifetime, leaf: args.leaf_lifetime };
        let secret = secret::CaSecret::new(client.clone(), secret);
        let bundles = bundle::Bundles::new(&client, configuration);
        tokio::spawn(managed::Manager::new(issuing, secret, bundles, certificates.clone()).run());
    }
    Ok(certificates)
}

/// The one crypto provider, which kube and rcgen use too.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with nothing more than a C compiler")]
pub fn provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Certificates expire by the wall clock, which also counts the time that a machine was suspended.
fn now() -> i64 {
    time::OffsetDateTime::now_utc().unix_timestamp()
}

/// Why rustls refused another server's certificate, where its own error gives only the name of a variant.
pub fn distrust(error: &str) -> Option<&'static str> {
    if error.contains("CaUsedAsEndEntity") {
        Some(
            "it is a CA certificate (basicConstraints CA:TRUE), as a self-signed one often is, and a server may not \
             present one as its own; give the server a certificate that a CA has signed, or one with CA:FALSE",
        )
    } else if error.contains("UnknownIssuer") {
        Some("none of the trusted CAs has signed it")
    } else {
        None
    }
}
