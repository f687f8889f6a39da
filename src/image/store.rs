//! Answers from memory, and on a miss starts a reading on threads of its own.

use std::hash::{BuildHasher, RandomState};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::FutureExt;
use parking_lot::{Condvar, Mutex};
use tokio::runtime::Handle;
use tokio::sync::watch;

use super::Args;
use super::answers::{Answers, Key, Limits};
use super::cache::{Cache, DISK_LIMIT};
use super::description::Description;
use super::failure::{Cause, Failure};
use super::library::Library;
use super::reader::{Question, Reader};
use super::record::Record;
use super::reference::{Malformed, Prefix, Reference};
use super::registry::Registries;
use crate::engine::{Launch, Seen, policy};

const LONGEST_READING: Duration = Duration::from_secs(1800);

pub struct Store {
    /// `None` for any registry.
    scope: Option<Vec<Prefix>>,
    hasher: RandomState,
    pub answers: Mutex<Answers>,
    reading_ended: Condvar,
    has_missed: AtomicBool,
    registries: Registries,
    pub reader: Reader,
    pub runtime: Handle,
}

/// A reading that has not ended.
pub struct Pending {
    reading: watch::Receiver<()>,
    /// `None` for a command, which waits for a slow registry too.
    record: Option<Arc<Record>>,
}

impl Pending {
    /// Returns once the question has another answer than [`Seen::Reading`].
    pub async fn ended(mut self) {
        let late = async {
            match &self.record {
                Some(record) => record.repository.health().requests.turn_late().await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            _ = self.reading.changed() => {}
            () = late => {}
        }
    }
}

impl Store {
    pub fn new(
        args: &Args,
        policy: &policy::Images,
        scope: Option<Vec<Prefix>>,
        limits: Limits,
        runtime: Handle,
    ) -> anyhow::Result<Self> {
        let library = Library::new(Cache::new(args.cache_folder().as_deref(), DISK_LIMIT));
        Ok(Self {
            scope,
            hasher: RandomState::new(),
            answers: Mutex::new(Answers::new(limits)),
            reading_ended: Condvar::new(),
            has_missed: AtomicBool::new(false),
            registries: Registries::new(args, policy)?,
            reader: Reader::new(library, limits.renew_after),
            runtime,
        })
    }

    pub fn wait(&self) -> bool {
        self.reading_ended.wait_while(&mut self.answers.lock(), |answers| answers.readings() > 0);
        self.has_missed.swap(false, Ordering::Relaxed)
    }

    pub fn ask(self: &Arc<Self>, launch: &Launch<'_>) -> Result<(Seen, Option<Pending>), Failure> {
        let question = postcard::to_extend(launch, Vec::with_capacity(1024)).unwrap_or_default();
        let key = self.hasher.hash_one(&question);
        let mut answers = self.answers.lock();
        let to_renew = match answers.recall(key) {
            Some(recalled) if !recalled.wants_renewal => return Ok((recalled.seen, None)),
            recalled => recalled,
        };
        let Some(reference) = self.in_scope(launch.image)? else { return Ok((Seen::Unread, None)) };
        if reference.is_latest() && !launch.pulls_always {
            return Err(Cause::Moving.because("its tag is latest, and a node may hold any older copy"));
        }
        let record = self.record(&mut answers, reference, launch.architecture)?;
        let mut reading = answers.reading(key);
        if reading.is_none() {
            reading = answers.begin(key, question.len());
            if reading.is_some() {
                self.runtime.spawn(self.clone().read(key, question.into(), record.clone(), launch.pulls_always));
            }
        }
        if let Some(recalled) = to_renew {
            return Ok((recalled.seen, None));
        }
        let (is_server, health) = (self.scope.is_some(), record.repository.health());
        if is_server && health.requests.are_late() {
            return Err(Failure::silence());
        }
        self.has_missed.store(true, Ordering::Relaxed);
        // A new image may need the layer that is late, while a known one needs only a look at its tag.
        if is_server && health.layers.are_late() && answers.learnt(key).is_none() {
            return Ok((Seen::Reading, None));
        }
        Ok((Seen::Reading, reading.map(|reading| Pending { reading, record: is_server.then_some(record) })))
    }

    pub fn in_scope(&self, image: &str) -> Result<Option<Reference>, Failure> {
        match (image.parse::<Reference>(), &self.scope) {
            (Ok(reference), None) => Ok(Some(reference)),
            (Ok(reference), Some(scope)) if scope.iter().any(|prefix| prefix.covers(&reference.name)) => {
                Ok(Some(reference))
            }
            (_, Some(_)) => Ok(None),
            (Err(Malformed), None) => Err(Cause::Invalid.because(Malformed.to_string())),
        }
    }

    fn record(
        &self,
        answers: &mut Answers,
        reference: Reference,
        architecture: Option<&str>,
    ) -> Result<Arc<Record>, Failure> {
        answers.record(reference, architecture, |reference, architecture| {
            let repository = self.registries.repository(&reference.name)?;
            Ok(Record::new(reference, architecture, repository))
        })
    }

    async fn read(self: Arc<Self>, key: Key, question: Question, record: Arc<Record>, pulls_always: bool) {
        let earlier = self.answers.lock().learnt(key);
        let result = attempt(&record, self.reader.learn(&record, &question, pulls_always, earlier)).await;
        self.answers.lock().end(key, question.len(), record, result);
        self.reading_ended.notify_all();
    }

    pub async fn describe(&self, image: &str) -> Result<Description, Failure> {
        let reference = self.in_scope(image)?.ok_or_else(|| Cause::Forbidden.because("its registry is not listed"))?;
        let record = self.record(&mut self.answers.lock(), reference, None)?;
        attempt(&record, self.reader.describe(&record)).await
    }
}

/// Every reading ends, also if a library panics, or those who wait for it would wait for ever.
async fn attempt<T>(record: &Record, reading: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let result = match tokio::time::timeout(LONGEST_READING, AssertUnwindSafe(reading).catch_unwind()).await {
        Ok(Ok(result)) => result,
        Ok(Err(_)) => Err(Failure::internal()),
        Err(_) => Err(Cause::Invalid.because("reading it takes too long")),
    };
    record.note(result.as_ref().map(drop).map_err(Failure::clone));
    result
}
