//! What must hold for every Pod.

use std::cell::Cell;
use std::collections::HashSet;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::Value;
use volwarden::engine::policy::Level;
use volwarden::engine::{Action, Kind};

use crate::generate::{self, UNKNOWN};
use crate::oracle::{self, containers};
use crate::support::{Admitted, Case, case, entries};

const CASES: u32 = 600;

/// Admits each generated Pod, which applies its patch, and asserts that enough of them were changed by each mutation.
fn for_all(level: Level, holds: impl Fn(&Case, &Admitted) -> Result<(), TestCaseError>) {
    let cases = std::env::var("PROPTEST_CASES").map_or(CASES, |count| count.parse().unwrap());
    let config = Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() };
    let counts = ["secret-mode", "fs-group", "token-automount", "projected-merge"].map(|rule| (rule, Cell::new(0)));
    let result = TestRunner::new(config).run(&generate::pods().prop_map(|pod| pod.to_string()), |pod| {
        let before = case(serde_json::from_str(&pod).unwrap()).at(level);
        let after = before.admit();
        let changed = after.object["metadata"]["annotations"]["volwarden/changed"].as_str().unwrap_or("");
        counts.iter().filter(|(rule, _)| changed.contains(rule)).for_each(|(_, count)| count.set(count.get() + 1));
        holds(&before, &after)
    });
    result.unwrap_or_else(|error| panic!("{error}"));
    assert!(level == Level::Audit || counts.iter().all(|(_, count)| count.get() >= 10), "too few changes: {counts:?}");
}

fn at_both_levels(holds: impl Fn(&Case, &Admitted) -> Result<(), TestCaseError>) {
    for_all(Level::Safe, &holds);
    for_all(Level::Strict, &holds);
}

#[test]
fn a_second_call_changes_nothing() {
    at_both_levels(|before, after| {
        let again = Case { object: after.object.clone(), ..before.clone() }.admit();
        prop_assert!(!again.patched, "{:?}\n{:?}", after.warnings, again.warnings);
        Ok(())
    });
}

#[test]
fn unknown_fields_survive() {
    at_both_levels(|before, after| {
        let count = |pod: &Value| pod.to_string().matches(UNKNOWN).count();
        prop_assert_eq!(count(&before.object), count(&after.object));
        Ok(())
    });
}

#[test]
fn every_mount_keeps_a_volume_and_no_names_repeat() {
    at_both_levels(|_, after| {
        let volumes = entries(after.get("/volumes"));
        let names: HashSet<&Value> = volumes.iter().map(|volume| &volume["name"]).collect();
        prop_assert_eq!(names.len(), volumes.len());
        let mut mounts = containers(&after.object).flat_map(|container| entries(&container["volumeMounts"]));
        prop_assert!(mounts.all(|mount| names.contains(&mount["name"])));
        Ok(())
    });
}

#[test]
fn no_container_gains_a_file_and_no_mode_is_widened() {
    at_both_levels(|before, after| {
        for (old, new) in containers(&before.object).zip(containers(&after.object)) {
            let mounted = entries(&old["volumeMounts"])
                .iter()
                .flat_map(|mount| oracle::volume_files(&before.object, &mount["name"]));
            let had: Vec<_> = mounted.map(|(_, file)| file).collect();
            for (path, file) in oracle::visible(&after.object, new) {
                let mut same = had.iter().filter(|old| old.content == file.content && old.optional == file.optional);
                prop_assert!(same.any(|old| file.asked_mode & !old.asked_mode == 0), "{path}: {file:?}");
            }
        }
        Ok(())
    });
}

#[test]
fn at_safe_no_container_loses_a_file_that_it_could_read_or_run() {
    for_all(Level::Safe, |before, after| {
        let may_move = before.object["metadata"]["annotations"].get("volwarden/project").is_some();
        for (old, new) in containers(&before.object).zip(containers(&after.object)) {
            let now = oracle::visible(&after.object, new);
            for (path, file) in oracle::visible(&before.object, old) {
                for user in oracle::users(&before.object, old) {
                    let had = oracle::rights(&before.object, &user, &file);
                    let mut same =
                        now.iter().filter(|(at, new)| new.content == file.content && (may_move || **at == path));
                    let kept = same.any(|(_, new)| had & !oracle::rights(&after.object, &user, new) == 0);
                    prop_assert!(
                        kept || had == 0 || path.ends_with("serviceaccount/token"),
                        "{user:?} loses {path}: {:?}",
                        after.warnings
                    );
                }
            }
        }
        prop_assert_eq!(&after.denial, &None);
        Ok(())
    });
}

#[test]
fn at_strict_a_pod_is_denied_or_has_no_open_secret() {
    for_all(Level::Strict, |_, after| {
        let volumes = entries(after.get("/volumes")).iter();
        let mut files = volumes.flat_map(|volume| oracle::volume_files(&after.object, &volume["name"]));
        prop_assert!(after.denial.is_some() || files.all(|(_, file)| !file.is_secret || file.asked_mode & 0o4 == 0));
        Ok(())
    });
}

#[test]
fn a_workload_is_denied_exactly_when_its_pods_would_be() {
    for_all(Level::Strict, |before, after| {
        let mut template = before.clone();
        let has_token = template.object.to_string().contains("kube-api-access");
        template.object["spec"]["automountServiceAccountToken"] = if has_token { Value::Null } else { false.into() };
        let workload = template.into_template_of(Kind::Deployment).admit();
        prop_assert_eq!(workload.denial.is_some(), after.denial.is_some(), "{:?} {:?}", workload.denial, after.denial);
        prop_assert!(!workload.patched);
        Ok(())
    });
}

#[test]
fn audit_changes_nothing_and_tells_all_that_safe_finds() {
    for_all(Level::Audit, |before, after| {
        prop_assert!(!after.patched && after.denial.is_none());
        let (told, found) = (before.check(), before.clone().at(Level::Safe).check());
        prop_assert!(told.iter().all(|finding| finding.action == Action::Warn && finding.edits.is_empty()));
        prop_assert!(told.iter().map(|finding| &finding.message).eq(found.iter().map(|finding| &finding.message)));
        Ok(())
    });
}
