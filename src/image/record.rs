//! What is remembered of one reference: where its tag has pointed, and how its last reading ended.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tracing::{debug, warn};

use super::failure::{Cause, Failure};
use super::reference::{Digest, Reference, Version};
use super::registry::{Repository, Visit};

/// A tag that has pointed to more images than this proves no more than `latest` does.
const MOST_DIGESTS: usize = 8;

/// An image that fails again and again is tried ever less often, since trying may cost gigabytes.
const FIRST_SETBACK: Duration = Duration::from_secs(5);
const LONGEST_SETBACK: Duration = Duration::from_secs(300);

pub struct Record {
    pub reference: Reference,
    pub architecture: Option<String>,
    pub repository: Repository,
    /// Held for a whole reading, so that Pods that start one image in several ways read it once.
    pub history: tokio::sync::Mutex<History>,
    pub last_reading: Mutex<Option<(Instant, Result<(), Failure>)>>,
}

#[derive(Default)]
pub struct History {
    last_look: Option<(Instant, Result<(), Failure>)>,
    /// The current one first.
    digests: Vec<Digest>,
    setback: Option<Setback>,
}

struct Setback {
    digest: Digest,
    failure: Failure,
    since: Instant,
    length: Duration,
}

impl Record {
    pub fn new(reference: Reference, architecture: Option<String>, repository: Repository) -> Self {
        Self { reference, architecture, repository, history: Default::default(), last_reading: Mutex::default() }
    }

    /// Logs only a change, as a tag in use is looked up every few seconds.
    pub fn note(&self, result: Result<(), Failure>) {
        let image = &self.reference;
        let earlier = self.last_reading.lock().replace((Instant::now(), result.clone()));
        match (earlier.map(|(_, earlier)| earlier), result) {
            (Some(Ok(())), Ok(())) => {}
            (Some(Err(earlier)), Err(failure)) if earlier.cause == failure.cause => {}
            (_, Ok(())) => debug!(%image, "read an image"),
            (_, Err(why)) => warn!(%image, %why, "cannot read an image"),
        }
    }
}

impl History {
    /// Asks where the tag points, unless the last look is younger than `good_for`. Returns the time of the look.
    pub async fn look(&mut self, visit: &Visit<'_>, version: &Version, good_for: Duration) -> Result<Instant, Failure> {
        if let Some((at, result)) = &self.last_look
            && at.elapsed() < good_for
        {
            return result.clone().map(|()| *at);
        }
        let current = match version {
            Version::Tag(tag) => visit.resolve(tag).await,
            Version::Digest(digest) => Ok(digest.clone()),
        };
        let result = current.map(|current| {
            self.digests.retain(|earlier| *earlier != current);
            self.digests.insert(0, current);
            self.digests.truncate(MOST_DIGESTS + 1);
        });
        let now = Instant::now();
        self.last_look = Some((now, result.clone()));
        result.map(|()| now)
    }

    /// The images that a node may run under this reference.
    pub fn candidates(&self, pulls_always: bool) -> Result<Vec<Digest>, Failure> {
        if pulls_always {
            return Ok(self.digests.iter().take(1).cloned().collect());
        }
        if self.digests.len() > MOST_DIGESTS {
            return Err(Cause::Moving.because("its tag moves often, and a node may hold any older copy"));
        }
        Ok(self.digests.clone())
    }

    /// The failure of this digest, while it is too soon to try again.
    pub fn held_back(&self, digest: &Digest) -> Result<(), Failure> {
        match &self.setback {
            Some(setback) if setback.digest == *digest && setback.since.elapsed() < setback.length => {
                Err(setback.failure.clone())
            }
            _ => Ok(()),
        }
    }

    /// Other failures cost only one small request.
    pub fn hold_back(&mut self, digest: &Digest, failure: &Failure) {
        if matches!(failure.cause, Cause::Invalid | Cause::Unreachable) {
            let earlier = self.setback.take().filter(|setback| setback.digest == *digest);
            let length = earlier.map_or(FIRST_SETBACK, |setback| (setback.length * 2).min(LONGEST_SETBACK));
            self.setback =
                Some(Setback { digest: digest.clone(), failure: failure.clone(), since: Instant::now(), length });
        }
    }
}
