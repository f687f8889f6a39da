//! How a registry has answered lately. One in trouble is left alone for a while: the nodes need it more.

use std::pin::pin;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use crate::image::failure::{Cause, Failure};

/// After this, reviews stop waiting for the registry. The request goes on, as a slow registry may yet answer.
const PATIENCE: Duration = Duration::from_secs(3);
const TIMEOUT: Duration = Duration::from_secs(15);

/// It doubles with each failure in a row.
const FIRST_PAUSE: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(120);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);
/// Docker Hub's allowance is for six hours.
const SPARING: Duration = Duration::from_secs(1800);

#[derive(Default)]
pub struct Health {
    state: Mutex<State>,
    /// How many requests have gone unanswered for longer than [`PATIENCE`].
    late: watch::Sender<usize>,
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

    pub fn is_late(&self) -> bool {
        *self.late.borrow() > 0
    }

    pub async fn turns_late(&self) {
        let _ = self.late.subscribe().wait_for(|late| *late > 0).await;
    }

    /// Gives an exchange with the registry its time, and pauses the registry if it fails.
    pub async fn watch<T>(&self, exchange: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        let mut exchange = pin!(exchange);
        let result = match timeout(PATIENCE, &mut exchange).await {
            Ok(result) => result,
            Err(_) => {
                let _late = Late::new(&self.late);
                let result = timeout(TIMEOUT - PATIENCE, exchange).await;
                result.unwrap_or_else(|_| Err(Cause::Unreachable.because("its registry does not answer in time")))
            }
        };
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
