//! The answers in memory, and the readings that will bring more.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use strum::IntoEnumIterator;
use tokio::sync::watch;

use super::bounded::Bounded;
use super::failure::{Cause, Failure};
use super::reader::Learnt;
use super::record::Record;
use super::reference::{Reference, Version};
use crate::engine::Seen;

/// What an answer takes, beside the texts and lists of its sight.
const ANSWER_BYTES: usize = 1024;
const RECORD_BYTES: usize = 1024;
/// What a reading holds while it waits, beside its question.
const READING_BYTES: usize = 32 << 10;

/// A failure that nobody has met for this long is of an image that is no longer in use.
const FAILURE_COUNTS_FOR: Duration = Duration::from_secs(3600);

/// The hash of a question, with a key that no caller knows.
pub type Key = u64;

#[derive(Clone, Copy)]
pub struct Limits {
    /// How long an answer about a tag holds, and a failure.
    pub fresh_for: Duration,
    /// From this age an answer in use is renewed in the background, so that no review has to wait for it.
    pub renew_after: Duration,
    /// The bytes for each table: answers, references and readings.
    pub table_bytes: usize,
}

impl Limits {
    pub const SERVER: Self =
        Self { fresh_for: Duration::from_secs(5), renew_after: Duration::from_secs(3), table_bytes: 12 << 20 };
    pub const COMMAND: Self = Self { fresh_for: Duration::MAX, renew_after: Duration::MAX, table_bytes: usize::MAX };
}

pub struct Answers {
    limits: Limits,
    answers: Bounded<Key, Answer>,
    records: Bounded<(Reference, Option<String>), Arc<Record>>,
    /// Each channel closes when its reading ends.
    readings: HashMap<Key, watch::Sender<()>>,
    reading_bytes: usize,
    successes: u64,
    failures: HashMap<&'static str, u64>,
}

struct Answer {
    record: Arc<Record>,
    /// It outlives a failed look at the tag, as the next may find the same digest.
    learnt: Option<Learnt>,
    failure: Option<Failure>,
    as_of: Instant,
}

/// An answer that still holds.
pub struct Recalled {
    pub seen: Seen,
    pub wants_renewal: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Counts {
    /// The images whose last reading succeeded.
    pub known: usize,
    pub reading: usize,
    /// The images whose last reading failed, within the last hour.
    pub unreadable: usize,
    /// Since the start, by result: `known`, or the cause of a failure. Looks at a tag count too.
    pub readings: Vec<(&'static str, u64)>,
    pub layers_read: u64,
    pub bytes_read: u64,
    /// As `bytes_read`, with those that are still to come.
    pub bytes_wanted: u64,
}

impl Answers {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            answers: Bounded::new(limits.table_bytes),
            records: Bounded::new(limits.table_bytes),
            readings: HashMap::new(),
            reading_bytes: 0,
            successes: 0,
            failures: HashMap::new(),
        }
    }

    pub fn recall(&mut self, key: Key) -> Option<Recalled> {
        let Answer { record, learnt, failure, as_of } = self.answers.get(&key)?;
        let can_change = failure.is_some() || matches!(record.reference.version, Version::Tag(_));
        let age = if can_change { as_of.elapsed() } else { Duration::ZERO };
        if age >= self.limits.fresh_for {
            return None;
        }
        if let Some(failure) = failure {
            return Some(Recalled { seen: Seen::Unreadable(failure.why.clone()), wants_renewal: false });
        }
        let wants_renewal = age >= self.limits.renew_after && !self.readings.contains_key(&key);
        Some(Recalled { seen: Seen::Known(learnt.as_ref()?.sight.clone()), wants_renewal })
    }

    pub fn learnt(&mut self, key: Key) -> Option<Learnt> {
        self.answers.get(&key)?.learnt.clone()
    }

    pub fn record(
        &mut self,
        reference: Reference,
        architecture: Option<&str>,
        make: impl FnOnce(Reference, Option<String>) -> Result<Record, Failure>,
    ) -> Result<Arc<Record>, Failure> {
        let key = (reference, architecture.map(str::to_owned));
        if let Some(record) = self.records.get(&key) {
            return Ok(record.clone());
        }
        let record = Arc::new(make(key.0.clone(), key.1.clone())?);
        self.records.put(key, record.clone(), RECORD_BYTES + 2 * architecture.map_or(0, str::len));
        Ok(record)
    }

    pub fn reading(&self, key: Key) -> Option<watch::Receiver<()>> {
        self.readings.get(&key).map(watch::Sender::subscribe)
    }

    pub fn readings(&self) -> usize {
        self.readings.len()
    }

    /// `None` where too many are under way.
    pub fn begin(&mut self, key: Key, question_bytes: usize) -> Option<watch::Receiver<()>> {
        let bytes = self.reading_bytes + READING_BYTES + question_bytes;
        if bytes > self.limits.table_bytes {
            return None;
        }
        self.reading_bytes = bytes;
        Some(self.readings.entry(key).or_default().subscribe())
    }

    pub fn end(&mut self, key: Key, question_bytes: usize, record: Arc<Record>, result: Result<Learnt, Failure>) {
        let answer = match result {
            Ok(learnt) => {
                self.successes += 1;
                Answer { record, as_of: learnt.looked_at, learnt: Some(learnt), failure: None }
            }
            Err(failure) => {
                *self.failures.entry(failure.cause.into()).or_default() += 1;
                Answer { record, as_of: Instant::now(), learnt: self.learnt(key), failure: Some(failure) }
            }
        };
        let sight_bytes = answer.learnt.as_ref().map_or(0, |learnt| learnt.weight);
        self.answers.put(key, answer, ANSWER_BYTES + sight_bytes);
        self.reading_bytes -= READING_BYTES + question_bytes;
        self.readings.remove(&key);
    }

    pub fn recent(&self, most: usize) -> Vec<String> {
        let mut listed = HashSet::new();
        let known = self.answers.values().filter(|answer| answer.failure.is_none());
        let references = known.map(|answer| &answer.record.reference).filter(|reference| listed.insert(*reference));
        references.take(most).map(Reference::to_string).collect()
    }

    pub fn unreadable(&self) -> Vec<(String, Arc<str>)> {
        let failed = |record: &Arc<Record>| {
            let (_, result) = record.last_reading.lock().clone()?;
            Some((record.reference.to_string(), result.err()?.why))
        };
        let mut unreadable: Vec<_> = self.records.values().filter_map(failed).collect();
        unreadable.sort();
        unreadable.dedup();
        unreadable
    }

    /// All but those of layers.
    pub fn counts(&self) -> Counts {
        let causes = Cause::iter().map(<&str>::from);
        let failures = causes.map(|cause| (cause, self.failures.get(cause).copied().unwrap_or(0)));
        let readings = [("known", self.successes)].into_iter().chain(failures).collect();
        let mut counts = Counts { reading: self.readings.len(), readings, ..Counts::default() };
        for record in self.records.values() {
            match &*record.last_reading.lock() {
                Some((_, Ok(()))) => counts.known += 1,
                Some((at, Err(_))) if at.elapsed() < FAILURE_COUNTS_FOR => counts.unreadable += 1,
                _ => {}
            }
        }
        counts
    }
}
