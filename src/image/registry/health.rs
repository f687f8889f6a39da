//! How a registry has answered lately. One in trouble is left alone for a while: the nodes need it more.

use std::pin::pin;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use crate::image::failure::{Cause, Failure};

/// After this, a request is late and reviews stop waiting for it. It goes on, as a slow registry may yet answer.
const PATIENCE: Duration = Duration::from_secs(4);
const TIMEOUT: Duration = Duration::from_secs(15);
/// A mirror may have to fetch a layer first.
const LAYER_TIMEOUT: Duration = Duration::from_secs(30);

/// It doubles with each failure in a row.
const FIRST_PAUSE: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(120);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);
/// Docker Hub's allowance is for six hours.
const SPARING: Duration = Duration::from_secs(1800);

#[derive(Default)]
pub struct Health {
    state: Mutex<State>,
    /// For tags, manifests and configs. While one is late, the registry counts as hung.
    pub requests: Lateness,
    /// One slow layer says little of the registry.
    pub layers: Lateness,
}

#[derive(Default)]
struct State {
    pause: Option<(Instant, Failure)>,
    last_pause: Duration,
    spared_until: Option<Instant>,
}

impl Health {
    /// Whether a reading may begin.
    pub fn admits(&self) -> Result<(), Failure> {
        if self.state.lock().spared_until.is_some_and(|until| Instant::now() < until) {
            return Err(Cause::RateLimited.because("half of its registry's allowance of pulls is gone"));
        }
        self.is_up()
    }

    /// Whether a reading that has begun may go on.
    pub fn is_up(&self) -> Result<(), Failure> {
        match &self.state.lock().pause {
            Some((until, failure)) if Instant::now() < *until => Err(failure.clone()),
            _ => Ok(()),
        }
    }

    /// Gives a request its time, and pauses the registry if it fails.
    pub async fn watch<T>(&self, request: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        self.judge(self.requests.within(TIMEOUT, request).await)
    }

    pub async fn watch_layer<T>(&self, step: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        self.layers.within(LAYER_TIMEOUT, step).await
    }

    pub fn judge<T>(&self, result: Result<T, Failure>) -> Result<T, Failure> {
        match &result {
            Err(failure) if matches!(failure.cause, Cause::Unreachable | Cause::RateLimited) => self.pause(failure),
            Err(_) => {}
            Ok(_) => self.state.lock().last_pause = Duration::ZERO,
        }
        result
    }

    fn pause(&self, failure: &Failure) {
        // Requests that fail together count once.
        if self.is_up().is_ok() {
            let mut state = self.state.lock();
            state.last_pause = (state.last_pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
            state.pause = Some((Instant::now() + state.last_pause, failure.clone()));
        }
    }

    /// For an answer of 429.
    pub fn limited(&self, headers: &HeaderMap) -> Failure {
        let failure = Cause::RateLimited.because("its registry answers 429 Too Many Requests");
        self.pause(&failure);
        if let Some(seconds) = number(headers, RETRY_AFTER.as_str())
            && let Some((until, _)) = &mut self.state.lock().pause
        {
            *until = (*until).max(Instant::now() + Duration::from_secs(seconds).min(LONGEST_RETRY_AFTER));
        }
        failure
    }

    pub fn note_allowance(&self, headers: &HeaderMap) {
        if let (Some(limit), Some(left)) = (number(headers, "ratelimit-limit"), number(headers, "ratelimit-remaining"))
            && left <= limit / 2
        {
            self.state.lock().spared_until = Some(Instant::now() + SPARING);
        }
    }
}

/// The 76 of `76;w=21600`.
fn number(headers: &HeaderMap, name: &str) -> Option<u64> {
    headers.get(name)?.to_str().ok()?.split([';', ',']).next()?.trim().parse().ok()
}

/// How many requests have gone unanswered for longer than [`PATIENCE`].
#[derive(Default)]
pub struct Lateness(watch::Sender<usize>);

impl Lateness {
    pub fn are_late(&self) -> bool {
        *self.0.borrow() > 0
    }

    pub async fn turn_late(&self) {
        let _ = self.0.subscribe().wait_for(|late| *late > 0).await;
    }

    async fn within<T>(
        &self,
        limit: Duration,
        request: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let mut request = pin!(request);
        if let Ok(result) = timeout(PATIENCE, &mut request).await {
            return result;
        }
        let _late = Late::new(&self.0);
        timeout(limit - PATIENCE, request).await.unwrap_or_else(|_| Err(Failure::silence()))
    }
}

/// Counts a late request until it ends or is dropped.
struct Late<'a>(&'a watch::Sender<usize>);

impl<'a> Late<'a> {
    fn new(count: &'a watch::Sender<usize>) -> Self {
        count.send_modify(|late| *late += 1);
        Self(count)
    }
}

impl Drop for Late<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|late| *late -= 1);
    }
}
