//! `GET /healthz`, `/readyz` and `/metrics`.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;

use super::metrics::{self, Metrics};
use super::shutdown::Shutdown;
use crate::cluster::Caches;
use crate::image::Images;
use crate::tls::Certificates;

pub struct Status {
    pub certificates: Arc<Certificates>,
    pub caches: Arc<Caches>,
    pub images: Images,
    pub metrics: Arc<Metrics>,
    pub shutdown: Shutdown,
}

impl Status {
    pub fn router(self) -> Router {
        Router::new()
            .route("/healthz", get(async || "ok\n"))
            .route("/readyz", get(readiness))
            .route("/metrics", get(scrape))
            .with_state(Arc::new(self))
    }
}

async fn readiness(State(status): State<Arc<Status>>) -> Result<&'static str, (StatusCode, String)> {
    let awaited = status.caches.awaited();
    let reason = if status.shutdown.has_begun() {
        "shutting down".to_owned()
    } else if !status.certificates.ready() {
        "waiting for a certificate that the API server trusts".to_owned()
    } else if !awaited.is_empty() {
        format!("waiting to read from the API server: {}", awaited.join(", "))
    } else {
        return Ok("ok\n");
    };
    Err((StatusCode::SERVICE_UNAVAILABLE, reason + "\n"))
}

async fn scrape(State(status): State<Arc<Status>>) -> Result<impl IntoResponse, StatusCode> {
    let page = status.metrics.scrape(&status.caches, &status.images.counts(), &status.certificates.expiry());
    Ok(([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], page.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?))
}
