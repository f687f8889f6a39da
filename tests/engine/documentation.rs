//! The rules' own documentation is true.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::Value;
use volwarden::engine::RuleId;
use volwarden::engine::policy::Policy;

use crate::support::{case, documents};

fn rules_found(manifest: &str) -> Vec<RuleId> {
    let objects = documents(manifest);
    let example = case(objects.last().unwrap().clone()).cluster(|cluster| cluster.learn(&objects));
    let mut found: Vec<RuleId> = example.strict().check().iter().map(|finding| finding.rule).collect();
    found.dedup();
    found
}

#[test]
fn each_bad_example_is_found_and_each_good_one_is_clean() {
    for id in RuleId::ALL {
        assert!(rules_found(id.rule().bad).contains(&id), "{id}");
        assert_eq!(rules_found(id.rule().good), [], "{id}");
    }
}

#[test]
fn each_page_has_every_part_and_lists_its_rules_codes() {
    for id in RuleId::ALL {
        let rule = id.rule();
        assert!(rule.page.starts_with(&format!("## {id}\n")), "{id}");
        let parts = [rule.summary, rule.at_safe, rule.at_strict, rule.what, rule.why, rule.fix, rule.bad, rule.good];
        assert!(parts.iter().all(|part| !part.is_empty()), "{id}");

        let source = std::fs::read_to_string(format!("src/engine/rules/{}.rs", id.as_str().replace('-', "_"))).unwrap();
        let codes = |text: &str, mark: char| -> BTreeSet<String> {
            text.split(&format!("{mark}{id}/")).skip(1).map(|rest| rest.split(mark).next().unwrap().into()).collect()
        };
        assert!(!codes(&source, '"').is_empty(), "{id}");
        assert_eq!(codes(&source, '"'), codes(rule.page, '`'), "{id}");
    }
}

#[test]
fn the_reference_is_the_rules_own_text() {
    let printed = Command::new(env!("CARGO_BIN_EXE_volwarden")).args(["rules", "--markdown"]).output().unwrap();
    assert!(
        printed.stdout == include_bytes!("../../docs/rules.md"),
        "docs/rules.md is out of date: run `make generate`"
    );
}

#[test]
fn the_example_policy_uses_every_key() {
    let text = include_str!("../../examples/policy.yaml");
    volwarden::manifest::policy::parse(text).unwrap();
    let keys = |map: &Value| map.as_object().unwrap().keys().cloned().collect::<BTreeSet<_>>();
    assert_eq!(keys(&documents(text)[0]), keys(&schemars::schema_for!(Policy).as_value()["properties"]));
}
