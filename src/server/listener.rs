//! HTTP/1.1 on one address, from the first connection to the drain. The API server speaks nothing else to a Service.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use axum::Router;
use axum::http::{HeaderValue, header};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{interval, sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tracing::{debug, warn};

use super::connections::{Activity, Connections};
use super::metrics::{Metrics, Refusal};
use super::shutdown::Shutdown;

/// Longer than the API server's 90 s, so that it closes first: a call that crosses our close would fail.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a connection is left to make progress before a newcomer or the drain may close it.
const GRACE: Duration = Duration::from_millis(500);
/// How long a crowd of connections is taken for a burst.
const BURST: Duration = Duration::from_secs(2);
/// How soon to look again for a connection to close, or to accept after an error.
const RETRY: Duration = Duration::from_millis(20);
/// With the default shutdown delay, this ends before Kubernetes sends SIGKILL at 30 s.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(20);
/// One TLS record. It also bounds a request's headers.
const READ_BUFFER: usize = 16 << 10;

pub async fn bind(address: SocketAddr) -> anyhow::Result<TcpListener> {
    TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))
}

/// What an address serves, and how.
pub struct Endpoint {
    pub name: &'static str,
    pub router: Router,
    pub tls: Option<TlsAcceptor>,
    pub max_connections: usize,
    pub metrics: Arc<Metrics>,
    pub shutdown: Shutdown,
}

impl Endpoint {
    /// Serves until the shutdown says to stop, and then until every request under way has its answer.
    pub async fn serve(self, socket: TcpListener) {
        let endpoint = Arc::new(self);
        let gauge = endpoint.metrics.connections(endpoint.name);
        let mut connections = Connections::default();
        let mut sweep = interval(Duration::from_secs(1));
        let mut last_roomy = Instant::now();
        loop {
            if connections.len() < endpoint.max_connections / 2 {
                last_roomy = Instant::now();
            }
            tokio::select! {
                accepted = socket.accept() => match accepted {
                    Ok((stream, peer)) => {
                        endpoint.make_room(&mut connections, last_roomy).await;
                        connections.spawn(peer.ip(), |activity| endpoint.clone().connection(stream, peer, activity));
                    }
                    // Out of file descriptors, most likely.
                    Err(error) => {
                        warn!(%error, "cannot accept a connection");
                        connections.evict(GRACE);
                        sleep(RETRY).await;
                    }
                },
                () = connections.closed() => {}
                _ = sweep.tick() => connections.close_idle(IDLE_TIMEOUT),
                () = endpoint.shutdown.stopped() => break,
            }
            gauge.set(connections.len() as i64);
        }
        drop(socket);
        if timeout(DRAIN_TIMEOUT, drain(&mut connections)).await.is_err() {
            warn!(connections = connections.len(), "stopped before every request had its answer");
        }
    }

    /// A burst waits its turn. After that even a busy connection goes, or one client could keep them all.
    async fn make_room(&self, connections: &mut Connections, last_roomy: Instant) {
        while connections.len() >= self.max_connections {
            if connections.evict(if last_roomy.elapsed() < BURST { GRACE } else { Duration::ZERO }) {
                self.metrics.refusals(Refusal::Evicted).inc();
            } else {
                let _ = timeout(RETRY, connections.closed()).await;
            }
        }
    }

    async fn connection(self: Arc<Self>, stream: TcpStream, peer: SocketAddr, activity: Arc<Activity>) {
        // Nagle's algorithm would hold back an answer's last segment for up to 40 ms. This fails only on a dead socket.
        let _ = stream.set_nodelay(true);
        let Some(tls) = &self.tls else { return self.http(stream, peer, &activity).await };
        // rustls reads 4 KiB at a time, and most reviews are longer.
        let stream = BufReader::with_capacity(READ_BUFFER, stream);
        match timeout(HANDSHAKE_TIMEOUT, tls.accept(stream)).await.unwrap_or_else(|elapsed| Err(elapsed.into())) {
            Ok(stream) => self.http(stream, peer, &activity).await,
            Err(error) => {
                self.metrics.refusals(Refusal::Handshake).inc();
                debug!(%peer, %error, "TLS handshake failed");
            }
        }
    }

    async fn http(&self, stream: impl AsyncRead + AsyncWrite + Unpin, peer: SocketAddr, activity: &Activity) {
        let router = &TowerToHyperService::new(self.router.clone());
        let service = service_fn(|request| async move {
            activity.begin_request();
            let Ok(mut response) = router.call(request).await;
            activity.end_request();
            // The one way to end a keep-alive connection that cannot cross the client's next call.
            if self.shutdown.has_begun() {
                response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
            }
            Ok::<_, Infallible>(response)
        });
        let connection = http1::Builder::new()
            .max_buf_size(READ_BUFFER)
            .header_read_timeout(None)
            .serve_connection(TokioIo::new(stream), service);
        if let Err(error) = connection.await {
            debug!(%peer, %error, "connection failed");
        }
    }
}

async fn drain(connections: &mut Connections) {
    while !connections.is_empty() {
        connections.close_idle(GRACE);
        let _ = timeout(RETRY, connections.closed()).await;
    }
}
