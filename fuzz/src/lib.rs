//! What must hold for every answer of the webhook, and what the targets share.

pub mod image;
pub mod mutate;

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::api::core::v1::Pod;
use serde::Deserialize;
use serde_json::Value;
use volwarden::admission::{self, Outcome, Phase};
use volwarden::engine::policy::{Level, Policy};
use volwarden::engine::{Account, Facts};

pub static POLICY: LazyLock<Policy> = LazyLock::new(Policy::default);

/// A cluster in which no account has any grant, so that the token rule acts.
struct NoGrants;

impl Facts for NoGrants {
    fn account(&self, _: &str, _: &str) -> Option<Account> {
        Some(Account::default())
    }
}

/// For any bytes at all: no panic, an answer in JSON, and nothing that the phase and level rule out. Returns the patch.
pub fn answer(body: &[u8], phase: Phase, level: Level) -> Option<json_patch::Patch> {
    let answer = admission::answer(body, phase, level, &POLICY, &NoGrants);
    assert_ne!(answer.outcome, Outcome::Failed);
    let review: Value = serde_json::from_slice(&answer.body).expect("an answer is JSON");
    let response = &review["response"];
    if answer.outcome == Outcome::Invalid && phase == Phase::Validate {
        assert_ne!(response["allowed"], true);
    }
    for warning in response["warnings"].as_array().into_iter().flatten() {
        let warning = warning.as_str().expect("a warning is text");
        assert!(!warning.contains(char::is_control), "the API server would drop {warning:?}");
    }
    let patch = BASE64_STANDARD.decode(response["patch"].as_str()?).expect("a patch is base64");
    assert!(phase == Phase::Mutate && level >= Level::Safe);
    Some(serde_json::from_slice(&patch).expect("a patch is a JSON Patch"))
}

/// For a Pod that an API server could send: the patch applies, leaves a Pod, and a second call changes nothing.
pub fn settles(mut review: Value, level: Level) {
    const OBJECT: &str = "/request/object";
    if review.pointer(OBJECT).is_none_or(|object| Pod::deserialize(object).is_err()) {
        return;
    }
    let Some(patch) = answer(review.to_string().as_bytes(), Phase::Mutate, level) else { return };
    let pod = review.pointer_mut(OBJECT).expect("it was there before");
    json_patch::patch(pod, &patch).unwrap_or_else(|error| panic!("{level}: {patch} does not apply: {error}"));
    Pod::deserialize(&*pod).unwrap_or_else(|error| panic!("{level}: {patch} leaves no Pod: {error}"));
    if let Some(again) = answer(review.to_string().as_bytes(), Phase::Mutate, level) {
        panic!("{level}: after {patch}, a second call sends {again}");
    }
}
