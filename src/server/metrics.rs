//! Prometheus metrics. Every label's values come from an enum, and never from a request.

use std::sync::atomic::Ordering;
use std::time::Duration;

use prometheus_client::encoding::text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::{Metric, Registry};
use strum::{EnumCount, IntoStaticStr, VariantArray};

use super::facts::{ImageLookup, Questions};
use crate::admission::{Answer, Effect, Outcome, Phase};
use crate::cluster::{Caches, Freshness};
use crate::engine::RuleId;
use crate::engine::policy::Level;
use crate::image::Counts;
use crate::tls::Expiry;

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// From an ordinary review to the API server's default timeout.
const LATENCY_BUCKETS: [f64; 12] = [25e-6, 50e-6, 100e-6, 250e-6, 500e-6, 1e-3, 5e-3, 25e-3, 0.1, 0.5, 2.5, 10.0];

type Labels<const N: usize> = [(&'static str, &'static str); N];

/// Why a call or a connection got no review.
#[derive(Clone, Copy, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Refusal {
    TooLarge,
    Busy,
    Slow,
    Handshake,
    Evicted,
}

/// How a review's wait for images or the API server ended.
#[derive(Clone, Copy, EnumCount, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Waited {
    Answered,
    TimedOut,
}

pub struct Metrics {
    registry: Registry,
    reviews: Family<Labels<3>, Counter>,
    durations: Family<Labels<1>, Histogram>,
    findings: Family<Labels<2>, Counter>,
    panics: Counter,
    refusals: Family<Labels<1>, Counter>,
    connections: Family<Labels<1>, Gauge>,
    expiry: Family<Labels<1>, Gauge>,
    cache_synced: Family<[(&'static str, String); 1], Gauge>,
    cache_objects: Family<[(&'static str, String); 1], Gauge>,
    waits: Family<Labels<1>, Counter>,
    image_lookups: Family<Labels<1>, Counter>,
    images: Family<Labels<1>, Gauge>,
    image_readings: Family<Labels<1>, Counter>,
    layers_read: Counter,
    bytes_read: Counter,
}

impl Default for Metrics {
    fn default() -> Self {
        fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("volwarden");
        let r = &mut registry;
        r.register("build", "The running version", Info::new([("version", env!("CARGO_PKG_VERSION"))]));
        let histograms: Family<_, _> = Family::new_with_constructor(|| Histogram::new(LATENCY_BUCKETS));
        let expiry = "certificate_expiry_timestamp_seconds";
        let metrics = Self {
            reviews: add(r, "reviews", "Reviews answered", Family::default()),
            durations: add(r, "review_duration_seconds", "Time from a review's headers to its answer", histograms),
            findings: add(r, "findings", "What the rules found", Family::default()),
            panics: add(r, "panics", "Reviews that a fault in volwarden failed", Counter::default()),
            refusals: add(r, "refusals", "Calls and connections that got no review", Family::default()),
            connections: add(r, "connections", "Open connections", Family::default()),
            expiry: add(r, expiry, "When a certificate expires", Family::default()),
            cache_synced: add(r, "cache_synced", "Whether a cache is in step with the cluster", Family::default()),
            cache_objects: add(r, "cache_objects", "Objects in a cache", Family::default()),
            waits: add(r, "waits", "Reviews that waited for an image or the API server", Family::default()),
            image_lookups: add(
                r,
                "image_lookups",
                "What reviews learnt of the images they asked for",
                Family::default(),
            ),
            images: add(r, "images", "Images in memory, by how their last reading went", Family::default()),
            image_readings: add(r, "image_readings", "Readings of images that have ended", Family::default()),
            layers_read: add(r, "image_layers_read", "Layers read from registries", Counter::default()),
            bytes_read: add(r, "image_read_bytes", "The size of those layers", Counter::default()),
            registry,
        };
        // `increase()` cannot see a series' first event unless the series was there before it.
        for &refusal in Refusal::VARIANTS {
            metrics.refusals(refusal);
        }
        metrics
    }
}

impl Metrics {
    pub fn reviews(&self, phase: Phase, level: Level) -> ReviewMetrics {
        let (phase, level) = (("phase", phase.into()), ("level", level.as_str()));
        let found = |rule: RuleId| {
            series::<Effect, _, _>(&self.findings, |effect| [("rule", rule.as_str()), ("action", effect)])
        };
        ReviewMetrics {
            outcomes: series::<Outcome, _, _>(&self.reviews, |outcome| [phase, level, ("outcome", outcome)]),
            duration: self.durations.get_or_create_owned(&[phase]),
            findings: RuleId::ALL.map(found),
            panics: self.panics.clone(),
            waits: series::<Waited, _, _>(&self.waits, |result| [("result", result)]),
            image_lookups: series::<ImageLookup, _, _>(&self.image_lookups, |result| [("result", result)]),
        }
    }

    pub fn refusals(&self, refusal: Refusal) -> Counter {
        self.refusals.get_or_create_owned(&[("reason", refusal.into())])
    }

    pub fn connections(&self, listener: &'static str) -> Gauge {
        self.connections.get_or_create_owned(&[("listener", listener)])
    }

    pub fn scrape(&self, caches: &Caches, images: &Counts, expiry: &Expiry) -> Result<String, std::fmt::Error> {
        self.copy_image_counts(images);
        for cache in caches.health() {
            let labels = [("resource", cache.resource.to_owned())];
            self.cache_synced.get_or_create(&labels).set((cache.freshness == Freshness::Current).into());
            self.cache_objects.get_or_create(&labels).set(cache.objects as i64);
        }
        for (certificate, expiry) in [("serving", expiry.serving), ("ca", expiry.ca)] {
            if let Some(seconds) = expiry {
                self.expiry.get_or_create(&[("certificate", certificate)]).set(seconds);
            }
        }
        let mut page = String::new();
        text::encode(&mut page, &self.registry)?;
        Ok(page)
    }

    fn copy_image_counts(&self, counts: &Counts) {
        for (state, count) in [("known", counts.known), ("reading", counts.reading), ("unreadable", counts.unreadable)]
        {
            self.images.get_or_create(&[("state", state)]).set(count as i64);
        }
        let raise = |counter: &Counter, total| counter.inner().fetch_max(total, Ordering::Relaxed);
        for &(result, total) in &counts.readings {
            raise(&self.image_readings.get_or_create(&[("result", result)]), total);
        }
        raise(&self.layers_read, counts.layers_read);
        raise(&self.bytes_read, counts.bytes_read);
    }
}

/// A counter for each variant of `E`, in their order.
fn series<E, const LABELS: usize, const VARIANTS: usize>(
    family: &Family<Labels<LABELS>, Counter>,
    labels: impl Fn(&'static str) -> Labels<LABELS>,
) -> [Counter; VARIANTS]
where
    E: VariantArray + Copy + Into<&'static str>,
{
    std::array::from_fn(|index| family.get_or_create_owned(&labels(E::VARIANTS[index].into())))
}

/// The series of one path, looked up once.
pub struct ReviewMetrics {
    outcomes: [Counter; Outcome::COUNT],
    duration: Histogram,
    findings: [[Counter; Effect::COUNT]; RuleId::ALL.len()],
    panics: Counter,
    waits: [Counter; Waited::COUNT],
    image_lookups: [Counter; ImageLookup::COUNT],
}

impl ReviewMetrics {
    pub fn record(&self, answer: &Answer, questions: &Questions, took: Duration) {
        self.outcomes[answer.outcome as usize].inc();
        if answer.outcome == Outcome::Failed {
            self.panics.inc();
        }
        for &(rule, effect) in &answer.findings {
            self.findings[rule as usize][effect as usize].inc();
        }
        for &lookup in ImageLookup::VARIANTS {
            self.image_lookups[lookup as usize].inc_by(questions.image_lookups(lookup));
        }
        self.duration.observe(took.as_secs_f64());
    }

    pub fn record_wait(&self, waited: Waited) {
        self.waits[waited as usize].inc();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rule_finds_its_own_series() {
        assert!(RuleId::ALL.into_iter().enumerate().all(|(index, rule)| index == rule as usize));
    }

    #[test]
    fn a_failed_review_counts_as_a_panic() {
        let metrics = Metrics::default();
        let failed = Answer { body: Vec::new(), outcome: Outcome::Failed, findings: Vec::new(), will_deny: Vec::new() };
        metrics.reviews(Phase::Mutate, Level::Safe).record(&failed, &Questions::default(), Duration::ZERO);
        let page = metrics.scrape(&Caches::new(None, &[]), &Counts::default(), &Expiry::default()).unwrap();
        assert!(page.contains("volwarden_panics_total 1\n"), "{page}");
    }
}
