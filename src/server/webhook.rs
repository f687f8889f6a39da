//! `POST /mutate/LEVEL` and `POST /validate/LEVEL`.

use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use tracing::debug;

use super::budget::{self, Budget, Refused};
use super::metrics::{Metrics, Refusal, ReviewMetrics};
use crate::admission::{self, Outcome, Phase};
use crate::engine::Facts;
use crate::engine::policy::{Level, Policy};

/// What every review needs.
pub struct Webhook {
    pub policy: Policy,
    pub facts: Arc<dyn Facts + Send + Sync>,
    pub budget: Budget,
    pub metrics: Arc<Metrics>,
}

/// One path. Each has a route of its own, so that no call parses a level or looks up a label.
struct Route {
    webhook: Arc<Webhook>,
    phase: Phase,
    level: Level,
    metrics: ReviewMetrics,
}

impl Webhook {
    pub fn router(self) -> Router {
        let webhook = Arc::new(self);
        let mut router = Router::new();
        for phase in Phase::ALL {
            for level in Level::ALL {
                let metrics = webhook.metrics.reviews(phase, level);
                let route = Arc::new(Route { webhook: webhook.clone(), phase, level, metrics });
                router = router.route(&format!("/{}/{level}", phase.as_str()), post(|body| route.call(body)));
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

impl Route {
    async fn call(self: Arc<Self>, mut body: Body) -> Response {
        match self.review(&mut body).await {
            Ok(response) => response,
            Err(refused) => {
                tokio::spawn(budget::discard(body));
                self.webhook.refuse(&refused)
            }
        }
    }

    async fn review(self: &Arc<Self>, body: &mut Body) -> Result<Response, Refused> {
        let started = Instant::now();
        let route = self.clone();
        let evaluate = move |review: &[u8]| {
            let Webhook { policy, facts, .. } = &*route.webhook;
            let answer = admission::answer(review, route.phase, route.level, policy, &**facts);
            ((answer.outcome, answer.findings), answer.body)
        };
        let budget = &self.webhook.budget;
        let ((outcome, findings), answer) = budget.evaluate(budget.read(body).await?, evaluate).await?;
        self.metrics.record(outcome, &findings, started.elapsed());
        // Reviews that have come in together are all evaluated before any answer is sent. That keeps the engine in the
        // processor's caches and wakes the caller less often: a sixth less time at 16 connections.
        tokio::task::yield_now().await;

        let status = if outcome == Outcome::Invalid { StatusCode::BAD_REQUEST } else { StatusCode::OK };
        let json = [(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))];
        Ok((status, json, Body::from(answer)).into_response())
    }
}

#[cfg(test)]
mod tests {
    use hyper::service::Service;
    use hyper_util::service::TowerToHyperService;
    use serde_json::Value;

    use super::*;
    use crate::cluster::Caches;
    use crate::engine::Account;
    use crate::tls::Expiry;

    /// Makes the token rule panic, for Pods of one namespace.
    struct Faulty;

    impl Facts for Faulty {
        fn account(&self, namespace: &str, _: &str) -> Option<Account> {
            assert_ne!(namespace, "fault");
            None
        }
    }

    #[tokio::test]
    async fn a_panic_fails_one_review_closed_at_validate_and_is_counted() {
        let metrics = Arc::new(Metrics::default());
        let policy = crate::manifest::policy::parse("rules: {token-automount: deny}").unwrap();
        let webhook = Webhook { policy, facts: Arc::new(Faulty), budget: Budget::default(), metrics: metrics.clone() };
        let service = TowerToHyperService::new(webhook.router());
        let example = std::fs::read_to_string("examples/envoy-sidecar.review.json").unwrap();
        let allows = async |path: &str, namespace: &str, padding: usize| {
            let review = example.replace(r#""namespace":"default""#, &format!(r#""namespace":"{namespace}""#));
            let request = hyper::Request::post(path).body(Body::from(review + &" ".repeat(padding))).unwrap();
            let answer = axum::body::to_bytes(service.call(request).await.unwrap().into_body(), usize::MAX).await;
            serde_json::from_slice::<Value>(&answer.unwrap()).unwrap()["response"]["allowed"] == true
        };

        for padding in [0, budget::ORDINARY] {
            assert!(allows("/mutate/safe", "fault", padding).await);
            assert!(!allows("/validate/safe", "fault", padding).await);
            assert!(allows("/validate/safe", "sound", padding).await);
        }
        let page = metrics.scrape(&Caches::new(&[]), &Expiry::default()).unwrap();
        assert!(page.contains("volwarden_panics_total 4\n"), "{page}");
    }
}
