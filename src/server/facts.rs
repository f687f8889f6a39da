//! One review's facts. They come from memory, and the review notes what is worth waiting for.

use std::cell::RefCell;
use std::time::Instant;

use futures::future::join_all;
use strum::{EnumCount, IntoStaticStr, VariantArray};

use crate::cluster::{Caches, Inquiry};
use crate::engine::facts::disk::{Claim, StorageClass};
use crate::engine::{Account, DataKind, Facts, Launch, Lookup, Seen};
use crate::image::{Images, Pending};

/// What a question about an image got.
#[derive(Clone, Copy, PartialEq, EnumCount, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum ImageLookup {
    Known,
    Reading,
    Unreadable,
    /// Its registry is not in the policy.
    Unlisted,
}

/// What lasts from one run of the engine to the next.
#[derive(Default)]
pub struct Questions {
    cluster: Inquiry,
    readings: RefCell<Vec<Pending>>,
    /// How often the latest run got each answer.
    image_lookups: RefCell<[u64; ImageLookup::COUNT]>,
}

impl Questions {
    /// Forgets what an earlier run of the engine has learnt of images.
    pub fn begin_run(&mut self) {
        self.readings.get_mut().clear();
        *self.image_lookups.get_mut() = Default::default();
    }

    pub fn wants_cluster(&self) -> bool {
        self.cluster.wants_check()
    }

    pub fn wants_images(&self) -> bool {
        !self.readings.borrow().is_empty()
    }

    pub fn image_lookups(&self, answer: ImageLookup) -> u64 {
        self.image_lookups.borrow()[answer as usize]
    }

    pub async fn check_cluster(&mut self, caches: &Caches, arrival: Instant) {
        self.cluster.check(caches, arrival).await;
    }

    pub async fn await_images(&mut self) {
        join_all(self.readings.get_mut().drain(..).map(Pending::ended)).await;
    }
}

/// How a run of the engine sees images.
#[derive(Clone, Copy, PartialEq)]
pub enum ImageView {
    /// As the store has them.
    Full,
    /// One that is still being read counts as unread.
    Finished,
    /// As yet to be read, so that replicas need not agree, and no template is denied for what its image could settle.
    Withheld,
}

pub struct ReviewFacts<'a> {
    pub caches: &'a Caches,
    pub images: &'a Images,
    pub view: ImageView,
    pub questions: &'a Questions,
}

impl Facts for ReviewFacts<'_> {
    fn account(&self, namespace: &str, name: &str) -> Option<Account> {
        self.questions.cluster.account(self.caches, namespace, name)
    }

    fn data(&self, kind: DataKind, namespace: &str, name: &str) -> Lookup<'_> {
        self.caches.data(kind, namespace, name)
    }

    fn image(&self, launch: &Launch<'_>) -> Seen {
        match self.view {
            ImageView::Withheld if self.images.reads(launch.image) => Seen::Reading,
            ImageView::Withheld => Seen::Unread,
            ImageView::Finished => match self.images.seen(launch) {
                Seen::Reading => Seen::Unread,
                finished => finished,
            },
            ImageView::Full => {
                let (seen, pending) = self.images.ask(launch);
                self.questions.readings.borrow_mut().extend(pending);
                let lookup = match seen {
                    Seen::Known(_) => ImageLookup::Known,
                    Seen::Reading => ImageLookup::Reading,
                    Seen::Unreadable(_) => ImageLookup::Unreadable,
                    Seen::Unread => ImageLookup::Unlisted,
                };
                self.questions.image_lookups.borrow_mut()[lookup as usize] += 1;
                seen
            }
        }
    }

    fn claim(&self, namespace: &str, name: &str) -> Option<Claim> {
        self.questions.cluster.claim(self.caches, namespace, name)
    }

    fn storage_class(&self, name: Option<&str>) -> Option<StorageClass> {
        self.questions.cluster.storage_class(self.caches, name)
    }

    fn has_free_volume(&self, class: &str, namespace: &str, claim: &str) -> Option<bool> {
        self.questions.cluster.has_free_volume(self.caches, class, namespace, claim)
    }

    fn minor_version(&self) -> Option<u32> {
        self.caches.platform()?.minor_version
    }

    fn openshift(&self) -> bool {
        self.caches.platform().is_some_and(|platform| platform.openshift)
    }
}
