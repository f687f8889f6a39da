//! The one refusal of `/mutate`: at `strict`, a Pod waits for an image that would spare it a guess or a denial.

use serde::Deserialize;

use super::response::{self, Details, Status};
use super::review::{Operation, Request};
use super::verdict::SETTLED_BY_IMAGES;
use super::{Answer, Effect, Outcome};
use crate::cluster::tables::Key;
use crate::engine::Kind;

const RETRY_AFTER_SECONDS: u32 = 1;

/// What stays the same when a client tries again. The review's uid does not.
#[derive(Deserialize, Hash)]
struct Attempt {
    metadata: Names,
    spec: Spec,
}

#[derive(Deserialize, Hash)]
#[serde(rename_all = "camelCase")]
struct Names {
    name: Option<String>,
    generate_name: Option<String>,
}

#[derive(Deserialize, Hash)]
struct Spec {
    containers: Vec<Container>,
}

#[derive(Deserialize, Hash)]
struct Container {
    image: Option<String>,
}

pub struct Deferral {
    /// The same for each attempt to create the Pod.
    pub pod: Key,
    pub answer: Answer,
}

impl Deferral {
    /// `meanwhile` is the answer while the Pod's images are being read, and `without` the one if they were not.
    /// `None` if the review is of no new Pod, or if the images could only change its warnings.
    pub fn of(body: &[u8], meanwhile: &Answer, without: &Answer) -> Option<Self> {
        let guesses = |answer: &Answer| answer.findings.iter().filter(|found| found.1 == Effect::AssumedFix).count();
        let faces_denial = without.will_deny.iter().any(|rule| SETTLED_BY_IMAGES.contains(rule));
        if guesses(without) <= guesses(meanwhile) && !faces_denial {
            return None;
        }
        let request = Request::<Attempt>::read(body).ok()?;
        if request.kind.built_in() != Some(Kind::Pod) || request.operation != Operation::Create {
            return None;
        }
        let status = Status {
            reason: Some("TooManyRequests"),
            details: Some(Details { retry_after_seconds: RETRY_AFTER_SECONDS }),
            ..Status::new(429, "volwarden is still reading this Pod's image; try again in a moment")
        };
        Some(Self {
            pod: Key::of((&*request.namespace, request.object?)),
            answer: Answer::without_findings(Outcome::Deferred, response::refusal(&request.uid, status)),
        })
    }
}
