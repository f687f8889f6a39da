//! One reading, from a reference to what its image shows of a container.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;

use super::contents::{Config, Image, Layer};
use super::description::Description;
use super::failure::{Cause, Failure};
use super::library::Library;
use super::record::{History, Record};
use super::reference::Digest;
use super::registry::{Recipe, Visit};
use super::{follow, worker};
use crate::engine::{Launch, Sight};

/// A [`Launch`] as bytes, which can be hashed at once and sent to another thread.
pub type Question = Arc<[u8]>;

pub struct Reader {
    pub library: Arc<Library>,
    /// How long one look at a tag serves.
    look_good_for: Duration,
    /// One image at a time has its summaries in memory.
    desk: Arc<Semaphore>,
}

#[derive(Clone)]
pub struct Learnt {
    pub sight: Arc<Sight>,
    /// Roughly the bytes that the sight holds.
    pub weight: usize,
    /// The images that agree on it.
    digests: Vec<Digest>,
    pub looked_at: Instant,
}

impl Reader {
    pub fn new(library: Library, look_good_for: Duration) -> Self {
        Self { library: Arc::new(library), look_good_for, desk: Arc::new(Semaphore::new(1)) }
    }

    /// Costs only a look at the tag if `earlier` still holds.
    pub async fn learn(
        &self,
        record: &Record,
        question: &Question,
        pulls_always: bool,
        mut earlier: Option<Learnt>,
    ) -> Result<Learnt, Failure> {
        let mut history = record.history.lock().await;
        let visit = record.repository.visit();
        // Reading may take so long that the tag needs another look.
        loop {
            let looked_at = history.look(&visit, &record.reference.version, self.look_good_for).await?;
            let digests = history.candidates(pulls_always)?;
            if let Some(learnt) = earlier.filter(|learnt| learnt.digests == digests) {
                return Ok(Learnt { looked_at, ..learnt });
            }
            let mut sights = Vec::new();
            for digest in &digests {
                let question = question.clone();
                let work = move |recipe, layers: Vec<_>| answer(&question, &recipe, &layers);
                sights.push(self.study(record, &mut history, &visit, digest, work).await?);
            }
            let sight = sights.into_iter().reduce(|newer, older| newer.agreed(&older)).unwrap_or_default();
            let weight = 2 * serde_json::to_vec(&sight).map_or(0, |json| json.len());
            earlier = Some(Learnt { sight: Arc::new(sight), weight, digests, looked_at });
        }
    }

    /// Describes the image that the reference names now, which leaves its layers in the cache.
    pub async fn describe(&self, record: &Record) -> Result<Description, Failure> {
        let mut history = record.history.lock().await;
        let visit = record.repository.visit();
        history.look(&visit, &record.reference.version, self.look_good_for).await?;
        let digest = history.candidates(true)?.pop().ok_or_else(|| Cause::NotFound.because("it has no digest"))?;
        let named = digest.clone();
        let work = move |recipe, layers| Ok(Description::new(named.clone(), recipe, layers));
        self.study(record, &mut history, &visit, &digest, work).await
    }

    /// Runs `work` on an image's summaries.
    async fn study<T: Send + 'static>(
        &self,
        record: &Record,
        history: &mut History,
        visit: &Visit<'_>,
        digest: &Digest,
        work: impl Fn(Recipe, Vec<Arc<Layer>>) -> Result<T, Failure> + Clone + Send + 'static,
    ) -> Result<T, Failure> {
        history.held_back(digest)?;
        let studied = async {
            // A summary may turn out to be damaged or deleted. It is then read once more.
            for _ in 0..2 {
                let recipe = self.library.stock(visit, digest, record.architecture.as_deref()).await?;
                let desk = self.desk.clone().acquire_owned().await;
                let (library, work) = (self.library.clone(), work.clone());
                let result = worker::spawn(move || {
                    let _desk = desk;
                    library.layers(&recipe)?.map(|layers| work(recipe, layers)).transpose()
                });
                if let Some(result) = result.await? {
                    return Ok(result);
                }
            }
            Err(Cause::Invalid.because("the image cache cannot hold its summaries"))
        };
        studied.await.inspect_err(|failure| history.hold_back(digest, failure))
    }
}

fn answer(question: &[u8], recipe: &Recipe, layers: &[Arc<Layer>]) -> Result<Sight, Failure> {
    let launch = postcard::from_bytes(question).map_err(|error| Cause::Invalid.because(error.to_string()))?;
    Ok(sight(recipe, layers, &launch))
}

pub fn sight(recipe: &Recipe, layers: &[Arc<Layer>], launch: &Launch<'_>) -> Sight {
    let follow = |config: &Config| follow::sight(&Image::new(config.clone(), layers.to_vec()), launch);
    let sight = follow(&recipe.config);
    match &recipe.other_config {
        Some(other) => sight.agreed(&follow(other)),
        None => sight,
    }
}
