//! The webhook's process: reviews over TLS on one address, health and metrics on another.

mod budget;
mod connections;
mod facts;
mod listener;
mod metrics;
mod recent_images;
mod review;
mod shutdown;
mod status;
mod webhook;
mod weight;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio_rustls::TlsAcceptor;
use tracing::info;

use self::budget::Budget;
use self::listener::Endpoint;
use self::metrics::Metrics;
pub use self::recent_images::RecentImages;
use self::shutdown::Shutdown;
use self::status::Status;
use self::webhook::Webhook;
use crate::admission::Reach;
use crate::cluster::{Caches, Quota};
use crate::engine::policy::Policy;
use crate::image::Images;
use crate::tls::{self, Certificates};

/// An API server keeps 25 idle, and opens one more for each call beyond those. The bound is what memory allows.
const WEBHOOK_CONNECTIONS: usize = 512;
const STATUS_CONNECTIONS: usize = 64;
/// How often one Pod is told to try again. client-go retries ten times, and its calls may reach two replicas.
const MOST_DEFERRALS: u32 = 5;
/// The same Pod after this long is another attempt.
const DEFERRAL_PERIOD: Duration = Duration::from_secs(300);

pub struct Server {
    pub listen: SocketAddr,
    pub metrics_listen: SocketAddr,
    pub policy: Policy,
    pub certificates: Arc<Certificates>,
    pub reach: Reach,
    pub caches: Caches,
    pub images: Images,
    /// The runtime on whose blocking threads large reviews are evaluated.
    pub large_reviews: Handle,
    pub shutdown_delay: Duration,
}

impl Server {
    /// Serves until a signal has come and the calls under way are answered.
    pub async fn run(self) -> anyhow::Result<()> {
        let shutdown = Shutdown::on_signal(self.shutdown_delay)?;
        let webhook_socket = listener::bind(self.listen).await?;
        let status_socket = listener::bind(self.metrics_listen).await?;
        info!(
            webhook = %webhook_socket.local_addr()?,
            metrics = %status_socket.local_addr()?,
            version = env!("CARGO_PKG_VERSION"),
            "listening",
        );

        let metrics = Arc::new(Metrics::default());
        let caches = Arc::new(self.caches);
        let followed = caches.clone();
        tokio::spawn(async move { followed.follow().await });

        let webhook = Webhook {
            policy: self.policy,
            reach: self.reach,
            caches: caches.clone(),
            images: self.images.clone(),
            budget: Budget::new(self.large_reviews),
            deferrals: Quota::new(MOST_DEFERRALS, DEFERRAL_PERIOD),
            metrics: metrics.clone(),
            last_arrival: Instant::now().into(),
        };
        let webhook = Endpoint {
            name: "webhook",
            router: webhook.router(),
            tls: Some(acceptor(self.certificates.clone())?),
            max_connections: WEBHOOK_CONNECTIONS,
            metrics: metrics.clone(),
            shutdown: shutdown.clone(),
        };
        let status = Status {
            certificates: self.certificates,
            caches,
            images: self.images,
            metrics: metrics.clone(),
            shutdown: shutdown.clone(),
        };
        let status = Endpoint {
            name: "metrics",
            router: status.router(),
            tls: None,
            max_connections: STATUS_CONNECTIONS,
            metrics,
            shutdown,
        };
        tokio::join!(webhook.serve(webhook_socket), status.serve(status_socket));
        info!("stopped");
        Ok(())
    }
}

fn acceptor(certificates: Arc<Certificates>) -> Result<TlsAcceptor, rustls::Error> {
    let mut config = rustls::ServerConfig::builder_with_provider(tls::provider().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_cert_resolver(certificates);
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    // The API server never resumes a session.
    config.send_tls13_tickets = 0;
    config.session_storage = Arc::new(rustls::server::NoServerSessionStorage {});
    Ok(Arc::new(config).into())
}
