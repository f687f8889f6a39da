//! `POST /mutate/LEVEL` and `POST /validate/LEVEL`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use parking_lot::Mutex;
use strum::VariantArray;
use tracing::debug;

use super::budget::{self, Budget, Refused};
use super::metrics::{Metrics, Refusal};
use super::review::Route;
use crate::admission::{Outcome, Phase, Reach};
use crate::cluster::{Caches, Quota};
use crate::engine::policy::{Level, Policy};
use crate::image::Images;

/// Reviews that follow each other as closely as this count as load.
const BUSY: Duration = Duration::from_micros(300);

/// What every review needs.
pub struct Webhook {
    pub policy: Policy,
    pub reach: Reach,
    pub caches: Arc<Caches>,
    pub images: Images,
    pub budget: Budget,
    pub deferrals: Quota,
    pub metrics: Arc<Metrics>,
    pub last_arrival: Mutex<Instant>,
}

impl Webhook {
    pub fn router(self) -> Router {
        let webhook = Arc::new(self);
        let mut router = Router::new();
        for &phase in Phase::VARIANTS {
            for level in Level::ALL {
                let metrics = webhook.metrics.reviews(phase, level);
                let route = Arc::new(Route { webhook: webhook.clone(), phase, level, metrics });
                let path = format!("/{}/{level}", <&str>::from(phase));
                router = router.route(&path, post(|request| call(route, request)));
            }
        }
        let hint = "use /mutate/LEVEL or /validate/LEVEL, where LEVEL is ignore, audit, safe or strict\n";
        // Giving the state turns handlers into services once, instead of on every call.
        router.fallback(async move || (StatusCode::NOT_FOUND, hint)).with_state(())
    }

    fn refuse(&self, refused: &Refused) -> Response {
        let (status, refusal) = match refused {
            Refused::TooLarge | Refused::TooManyEntries => (StatusCode::PAYLOAD_TOO_LARGE, Refusal::TooLarge),
            Refused::Busy => (StatusCode::SERVICE_UNAVAILABLE, Refusal::Busy),
            Refused::Slow => (StatusCode::REQUEST_TIMEOUT, Refusal::Slow),
            Refused::Broken(_) => (StatusCode::BAD_REQUEST, Refusal::Slow),
        };
        self.metrics.refusals(refusal).inc();
        debug!(%refused, "refused a call");
        (status, [(header::CONNECTION, "close")], format!("{refused}\n")).into_response()
    }
}

async fn call(route: Arc<Route>, request: Request) -> Response {
    let arrival = Instant::now();
    let (head, mut body) = request.into_parts();
    let is_busy = arrival < std::mem::replace(&mut *route.webhook.last_arrival.lock(), arrival) + BUSY;
    let review = async { route.review(route.webhook.budget.read(&mut body).await?, &head.uri, arrival).await };
    let (outcome, answer) = match review.await {
        Ok(answered) => answered,
        Err(refused) => {
            tokio::spawn(budget::discard(body));
            return route.webhook.refuse(&refused);
        }
    };
    // Reviews that have come in together are all evaluated before any answer is sent. That keeps the engine in the
    // processor's caches and wakes the caller less often: a sixth less time at 16 connections. A lone review would
    // only be late.
    if is_busy {
        tokio::task::yield_now().await;
    }

    let status = if outcome == Outcome::Invalid { StatusCode::BAD_REQUEST } else { StatusCode::OK };
    let json = [(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))];
    (status, json, Body::from(answer)).into_response()
}
