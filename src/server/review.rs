//! One review, from its body to its answer: run the engine, wait for what it missed, and run it again.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Bytes;
use axum::http::Uri;
use tokio::time::timeout_at;

use super::budget::{Held, Refused};
use super::facts::{ImageLookup, ImageView, Questions, ReviewFacts};
use super::metrics::{ReviewMetrics, Waited};
use super::webhook::Webhook;
use crate::admission::{Answer, Call, Deferral, Outcome, Phase};
use crate::engine::policy::Level;

/// A policy that waits for no image must still be able to check with the API server.
const LEAST_CLUSTER_WAIT: Duration = Duration::from_secs(1);
/// The API server rounds up the time that it has left, and the answer must still reach it.
const TIMEOUT_MARGIN: Duration = Duration::from_millis(1200);
/// That margin would take all of the shortest timeout.
const LEAST_TIME: Duration = Duration::from_millis(500);

/// One path. Each has a route of its own, so that no call parses a level or looks up a label.
pub struct Route {
    pub webhook: Arc<Webhook>,
    pub phase: Phase,
    pub level: Level,
    pub metrics: ReviewMetrics,
}

/// Whether a review will wait for what this run of the engine misses.
#[derive(Clone, Copy, PartialEq)]
enum Run {
    MayWait,
    Last,
}

impl Route {
    pub async fn review(
        self: &Arc<Self>,
        mut body: Held,
        uri: &Uri,
        arrival: Instant,
    ) -> Result<(Outcome, Bytes), Refused> {
        let mut questions = Questions::default();
        let mut run = Run::MayWait;
        let mut has_waited = false;
        loop {
            let route = self.clone();
            let evaluate = move |review: &[u8]| {
                let mut answer = route.evaluate(review, &mut questions, run);
                let bytes = std::mem::take(&mut answer.body);
                ((answer, questions), bytes)
            };
            let evaluated = self.webhook.budget.evaluate(body, evaluate).await?;
            let answer;
            ((answer, questions), body) = (evaluated.verdict, evaluated.body);
            if run == Run::Last || !(questions.wants_cluster() || questions.wants_images()) {
                if has_waited {
                    self.metrics.record_wait(if run == Run::Last { Waited::TimedOut } else { Waited::Answered });
                }
                self.metrics.record(&answer, &questions, arrival.elapsed());
                return Ok((answer.outcome, evaluated.answer));
            }
            has_waited = true;
            // Boxed, because the state of this rare path would otherwise be copied with every review.
            if !Box::pin(self.wait(&mut questions, uri, arrival)).await {
                run = Run::Last;
            }
        }
    }

    /// Returns whether there is time for more. The cluster goes first: it is quick, and may make an image needless.
    async fn wait(&self, questions: &mut Questions, uri: &Uri, arrival: Instant) -> bool {
        let wait = self.webhook.policy.images.wait.0;
        let deadline = |wait: Duration| (arrival + time_given(uri).map_or(wait, |given| given.min(wait))).into();
        if questions.wants_cluster() {
            let check = questions.check_cluster(&self.webhook.caches, arrival);
            timeout_at(deadline(wait.max(LEAST_CLUSTER_WAIT)), check).await.is_ok()
        } else {
            let deadline = deadline(wait);
            timeout_at(deadline, questions.await_images()).await.is_ok() && tokio::time::Instant::now() < deadline
        }
    }

    fn evaluate(&self, review: &[u8], questions: &mut Questions, run: Run) -> Answer {
        questions.begin_run();
        if self.phase == Phase::Validate {
            return self.answer(review, questions, ImageView::Withheld);
        }
        let answer = self.answer(review, questions, ImageView::Full);
        let is_final = run == Run::Last || !(questions.wants_cluster() || questions.wants_images());
        if self.level != Level::Strict || !is_final || questions.image_lookups(ImageLookup::Reading) == 0 {
            return answer;
        }
        match Deferral::of(review, &answer, &self.answer(review, questions, ImageView::Finished)) {
            Some(deferral) if self.webhook.deferrals.allows(deferral.pod) => deferral.answer,
            _ => answer,
        }
    }

    fn answer(&self, review: &[u8], questions: &Questions, view: ImageView) -> Answer {
        let Webhook { policy, reach, caches, images, .. } = &*self.webhook;
        let facts = &ReviewFacts { caches, images, view, questions };
        Call { phase: self.phase, level: self.level, policy, facts, cluster: Some((caches, reach)) }.answer(review)
    }
}

/// How long a review may wait, by the `?timeout=5s` that the API server adds to the URL.
fn time_given(uri: &Uri) -> Option<Duration> {
    let seconds = uri.query()?.split('&').find_map(|pair| pair.strip_prefix("timeout=")?.strip_suffix('s'))?;
    Some(Duration::from_secs(seconds.parse().ok()?).saturating_sub(TIMEOUT_MARGIN).max(LEAST_TIME))
}
