//! The memory that reviews may take.
//!
//! An ordinary review needs no permission and waits for nothing: the bound on connections bounds them all. A larger
//! one queues, first for room for its body and then for room to be evaluated, so large ones delay only each other.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use http_body_util::BodyExt;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout, timeout_at};

use super::weight::working_memory;

const MIB: usize = 1 << 20;

/// The largest body that is read without a reservation, and evaluated on the thread that read it.
pub const ORDINARY: usize = 64 << 10;
/// A real review of that size has fewer objects. One that is all `{},` would hold the thread for 50 ms.
const ORDINARY_OBJECTS: usize = 4096;
/// The API server takes 3 MiB from a client and has 1.5 MiB of old object, and JSON can spend six bytes on each: 27 MiB.
pub const BODY_LIMIT: usize = 40 * MIB;
/// For the engine's view of large Pods, their findings, and large answers until they are sent.
pub const WORKING_LIMIT: usize = 48 * MIB;
/// What a large review reserves however light it looks, so that there is room for its answer.
const LEAST_WORKING: usize = WORKING_LIMIT / 3;

/// The API server's default timeout. After it, nobody is waiting for the answer.
const PATIENCE: Duration = Duration::from_secs(10);
/// A body that holds a reservation has a head start, and must then keep up this many bytes a second.
const MIN_RATE: f64 = MIB as f64;
const HEAD_START: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub enum Refused {
    #[error("the review is larger than the limit of {} MiB", BODY_LIMIT / MIB)]
    TooLarge,
    #[error("the review has too many entries: evaluating it could take more than {} MiB", WORKING_LIMIT / MIB)]
    TooManyEntries,
    #[error("too many large reviews are under way; try again")]
    Busy,
    #[error("the body arrived too slowly")]
    Slow,
    #[error("cannot read the body: {0}")]
    Broken(axum::Error),
}

/// Bytes, and the share of the budget that is given back with them.
pub struct Held {
    bytes: Bytes,
    _room: Option<OwnedSemaphorePermit>,
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

pub struct Evaluated<T> {
    pub verdict: T,
    pub answer: Bytes,
    /// For a review that is to be evaluated again.
    pub body: Held,
}

/// Two pools, because a review waits for the second while it holds the first. Permits are bytes.
pub struct Budget {
    bodies: Arc<Semaphore>,
    working: Arc<Semaphore>,
    large_reviews: Handle,
}

impl Budget {
    pub fn new(large_reviews: Handle) -> Self {
        let [bodies, working] = [BODY_LIMIT, WORKING_LIMIT].map(|bytes| Arc::new(Semaphore::new(bytes)));
        Self { bodies, working, large_reviews }
    }

    pub async fn read(&self, body: &mut Body) -> Result<Held, Refused> {
        let declared = body.size_hint();
        if declared.lower() > BODY_LIMIT as u64 {
            return Err(Refused::TooLarge);
        }
        let most = declared.upper().map_or(BODY_LIMIT, |length| length as usize);
        let mut bytes = Vec::new();

        // A Content-Length alone reserves nothing: a client has to send an ordinary body's worth first.
        let deadline = Instant::now() + PATIENCE;
        let overflow = loop {
            match next_chunk(body, deadline).await? {
                Some(chunk) if bytes.len() + chunk.len() > ORDINARY => break chunk,
                Some(whole) if whole.len() == most => return Ok(Held { bytes: whole, _room: None }),
                Some(chunk) => {
                    // In few sizes, since the allocator keeps memory for each.
                    bytes.reserve_exact(most.min(ORDINARY).next_power_of_two() - bytes.len());
                    bytes.extend_from_slice(&chunk);
                }
                None => return Ok(Held { bytes: bytes.into(), _room: None }),
            }
        };

        let room = reserve(&self.bodies, most).await?;
        bytes.reserve_exact(most - bytes.len());
        let due = Instant::now() + HEAD_START;
        let mut next = Some(overflow);
        while let Some(chunk) = next {
            if bytes.len() + chunk.len() > most {
                return Err(Refused::TooLarge);
            }
            bytes.extend_from_slice(&chunk);
            next = next_chunk(body, due + Duration::from_secs_f64(bytes.len() as f64 / MIN_RATE)).await?;
        }
        Ok(Held { bytes: bytes.into(), _room: Some(room) })
    }

    /// Gives the body to `evaluate`, which returns a verdict and the answer's bytes.
    pub async fn evaluate<T: Send + 'static>(
        &self,
        body: Held,
        evaluate: impl FnOnce(&[u8]) -> (T, Vec<u8>) + Send + 'static,
    ) -> Result<Evaluated<T>, Refused> {
        if is_ordinary(&body.bytes) {
            let (verdict, answer) = evaluate(body.as_ref());
            if answer.len() <= ORDINARY {
                return Ok(Evaluated { verdict, answer: answer.into(), body });
            }
            let room = self.working.clone().try_acquire_many_owned(answer.len() as u32).map_err(|_| Refused::Busy)?;
            return Ok(Evaluated { verdict, answer: hold(answer, room), body });
        }

        let (needed, body) = self.off_reactor(|| (working_memory(body.as_ref()), body)).await?;
        if needed > WORKING_LIMIT {
            return Err(Refused::TooManyEntries);
        }
        let room = reserve(&self.working, needed.max(LEAST_WORKING)).await?;
        // Both reservations move to the thread, which runs on even if the client leaves.
        self.off_reactor(move || {
            let (verdict, answer) = evaluate(body.as_ref());
            Evaluated { verdict, answer: hold(answer, room), body }
        })
        .await
    }

    /// The task fails only when the runtime is stopping: a rule's panic is caught further in.
    async fn off_reactor<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T, Refused> {
        self.large_reviews.spawn_blocking(work).await.map_err(|_| Refused::Busy)
    }
}

fn is_ordinary(body: &[u8]) -> bool {
    body.len() <= ORDINARY && memchr::memchr_iter(b'{', body).count() <= ORDINARY_OBJECTS
}

async fn reserve(pool: &Arc<Semaphore>, bytes: usize) -> Result<OwnedSemaphorePermit, Refused> {
    let room = timeout(PATIENCE, pool.clone().acquire_many_owned(bytes as u32)).await;
    room.ok().and_then(Result::ok).ok_or(Refused::Busy)
}

/// Keeps as much of `room` as the answer fills until it is sent, since a client may be slow to read it.
fn hold(mut answer: Vec<u8>, mut room: OwnedSemaphorePermit) -> Bytes {
    answer.shrink_to_fit();
    let kept = room.split(answer.len().min(room.num_permits()));
    Bytes::from_owner(Held { bytes: answer.into(), _room: kept })
}

async fn next_chunk(body: &mut Body, deadline: Instant) -> Result<Option<Bytes>, Refused> {
    if body.is_end_stream() {
        return Ok(None);
    }
    let frame = timeout_at(deadline, body.frame()).await.map_err(|_| Refused::Slow)?;
    // Trailers count as an empty chunk.
    Ok(frame.transpose().map_err(Refused::Broken)?.map(|frame| frame.into_data().unwrap_or_default()))
}

/// Reads what is left of a refused body and drops it. Closing a socket with unread data resets the connection, and
/// the client would then see that instead of the reason.
pub async fn discard(mut body: Body) {
    let deadline = Instant::now() + HEAD_START;
    while Instant::now() < deadline && matches!(next_chunk(&mut body, deadline).await, Ok(Some(_))) {}
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    async fn leaves_the_reactor(body: String) -> bool {
        let budget = Budget::new(Handle::current());
        let body = budget.read(&mut body.into()).await.unwrap();
        budget.evaluate(body, |_| (thread::current().id(), Vec::new())).await.unwrap().verdict != thread::current().id()
    }

    #[tokio::test]
    async fn only_a_long_or_dense_review_leaves_the_reactor() {
        assert!(!leaves_the_reactor(" ".repeat(ORDINARY)).await);
        assert!(leaves_the_reactor(" ".repeat(ORDINARY + 1)).await);
        assert!(leaves_the_reactor("{},".repeat(ORDINARY_OBJECTS + 1)).await);
    }

    #[tokio::test]
    async fn a_large_answer_holds_its_room_until_it_is_sent() {
        let budget = Budget::new(Handle::current());
        for length in [1, ORDINARY + 1] {
            let body = budget.read(&mut " ".repeat(length).into()).await.unwrap();
            let answer = budget.evaluate(body, |_| ((), vec![0; MIB])).await.unwrap().answer;
            assert_eq!(budget.working.available_permits(), WORKING_LIMIT - MIB);
            drop(answer);
            assert_eq!(budget.working.available_permits(), WORKING_LIMIT);
            assert_eq!(budget.bodies.available_permits(), BODY_LIMIT);
        }
    }
}
