//! Prometheus metrics. Every label's values come from an enum, and never from a request.

use prometheus_client::encoding::text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::{Metric, Registry};

use crate::admission::{Outcome, Phase};
use crate::cluster::{Caches, Freshness};
use crate::engine::policy::Level;
use crate::engine::{Action, RuleId};
use crate::tls::Expiry;

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// From an ordinary review to the API server's default timeout.
const LATENCY_BUCKETS: [f64; 12] = [25e-6, 50e-6, 100e-6, 250e-6, 500e-6, 1e-3, 5e-3, 25e-3, 0.1, 0.5, 2.5, 10.0];

type Labels<const N: usize> = [(&'static str, &'static str); N];

/// Why a call or a connection got no review.
#[derive(Clone, Copy)]
pub enum Refusal {
    TooLarge,
    Busy,
    Slow,
    Handshake,
    Evicted,
}

impl Refusal {
    const ALL: [Self; 5] = [Self::TooLarge, Self::Busy, Self::Slow, Self::Handshake, Self::Evicted];

    fn as_str(self) -> &'static str {
        match self {
            Self::TooLarge => "too_large",
            Self::Busy => "busy",
            Self::Slow => "slow",
            Self::Handshake => "handshake",
            Self::Evicted => "evicted",
        }
    }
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
            registry,
        };
        // `increase()` cannot see a series' first event unless the series was there before it.
        for refusal in Refusal::ALL {
            metrics.refusals(refusal);
        }
        metrics
    }
}

impl Metrics {
    pub fn reviews(&self, phase: Phase, level: Level) -> ReviewMetrics {
        let (phase, level) = (("phase", phase.as_str()), ("level", level.as_str()));
        let counter =
            |outcome: Outcome| self.reviews.get_or_create_owned(&[phase, level, ("outcome", outcome.as_str())]);
        let found = |rule: RuleId, action: Action| {
            self.findings.get_or_create_owned(&[("rule", rule.as_str()), ("action", action.as_str())])
        };
        ReviewMetrics {
            outcomes: Outcome::ALL.map(counter),
            duration: self.durations.get_or_create_owned(&[phase]),
            findings: RuleId::ALL.map(|rule| Action::ALL.map(|action| found(rule, action))),
            panics: self.panics.clone(),
        }
    }

    pub fn refusals(&self, refusal: Refusal) -> Counter {
        self.refusals.get_or_create_owned(&[("reason", refusal.as_str())])
    }

    pub fn connections(&self, listener: &'static str) -> Gauge {
        self.connections.get_or_create_owned(&[("listener", listener)])
    }

    pub fn scrape(&self, caches: &Caches, expiry: &Expiry) -> Result<String, std::fmt::Error> {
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
}

/// The series of one path, looked up once. Each enum's `ALL` is in the order of its variants.
pub struct ReviewMetrics {
    outcomes: [Counter; Outcome::ALL.len()],
    duration: Histogram,
    findings: [[Counter; Action::ALL.len()]; RuleId::ALL.len()],
    panics: Counter,
}

impl ReviewMetrics {
    pub fn record(&self, outcome: Outcome, findings: &[(RuleId, Action)], took: std::time::Duration) {
        self.outcomes[outcome as usize].inc();
        if outcome == Outcome::Failed {
            self.panics.inc();
        }
        for &(rule, action) in findings {
            self.findings[rule as usize][action as usize].inc();
        }
        self.duration.observe(took.as_secs_f64());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_variant_finds_its_own_series() {
        assert!(Outcome::ALL.into_iter().enumerate().all(|(at, outcome)| at == outcome as usize));
        assert!(Action::ALL.into_iter().enumerate().all(|(at, action)| at == action as usize));
        assert!(RuleId::ALL.into_iter().enumerate().all(|(at, rule)| at == rule as usize));
    }
}
