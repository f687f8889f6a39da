//! What must hold for every Pod.

use std::cell::Cell;
use std::collections::HashSet;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::Value;
use volwarden::admission::Phase;
use volwarden::engine::policy::Level;
use volwarden::engine::{self, Action, Fixes, Kind, Stage};

use crate::generate::{self, UNKNOWN};
use crate::images;
use crate::oracle::{self, containers};
use crate::support::{Admitted, Case, case, entries};

const CASES: u32 = 400;

const ANY_SETTING: &[&str] = &["ignore", "warn", "fix", "force", "deny", "deny"];
const NO_FORCE: &[&str] = &["ignore", "warn", "fix", "deny"];
/// With these, every rule denies or fixes all that `strict` would.
const AS_STRICT: &[&str] = &["deny"];

/// Admits each generated Pod under a generated policy, and asserts that each mutation changed enough of them.
fn for_all(level: Level, settings: &[&'static str], holds: impl Fn(&Case, &Admitted) -> Result<(), TestCaseError>) {
    let cases = std::env::var("PROPTEST_CASES").map_or(CASES, |count| count.parse().unwrap());
    let config = Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() };
    let counts = ["secret-mode", "fs-group", "token-automount", "projected-merge"].map(|rule| (rule, Cell::new(0)));
    let inputs = (generate::pods(), generate::policies(settings))
        .prop_map(|(pod, policy)| (pod.to_string(), policy.to_string()));
    let result = TestRunner::new(config).run(&inputs, |(pod, policy)| {
        let before = case(serde_json::from_str(&pod).unwrap()).policy(&policy).at(level);
        let after = before.admit();
        let changed = after.object["metadata"]["annotations"]["volwarden/changed"].as_str().unwrap_or("");
        counts.iter().filter(|(rule, _)| changed.contains(rule)).for_each(|(_, count)| count.set(count.get() + 1));
        holds(&before, &after)
    });
    result.unwrap_or_else(|error| panic!("{error}"));
    assert!(level == Level::Audit || counts.iter().all(|(_, count)| count.get() >= 10), "too few changes: {counts:?}");
}

fn at_both_levels(holds: impl Fn(&Case, &Admitted) -> Result<(), TestCaseError>) {
    for_all(Level::Safe, ANY_SETTING, &holds);
    for_all(Level::Strict, ANY_SETTING, &holds);
}

#[test]
fn a_pod_that_is_admitted_as_written_is_admitted_after_its_fixes() {
    at_both_levels(|before, after| {
        let is_admitted = before.answer(Phase::Validate, &before.review())["allowed"] == true;
        prop_assert!(!is_admitted || after.denial.is_none(), "{:?}", after.denial);
        Ok(())
    });
}

#[test]
fn safe_and_fix_make_no_assumed_fix() {
    for_all(Level::Safe, NO_FORCE, |before, _| {
        prop_assert!(before.check().iter().all(|finding| finding.assumes.is_none()));
        Ok(())
    });
    for_all(Level::Strict, ANY_SETTING, |before, _| {
        let findings = before.run(Stage::Files, |pod, context| engine::mend(pod, context, Fixes::Proved));
        prop_assert!(findings.iter().all(|finding| finding.assumes.is_none()));
        let patch: Vec<_> = engine::edits(&findings).into_iter().map(|edit| edit.operation("").unwrap()).collect();
        let mut fixed = before.object.clone();
        json_patch::patch(&mut fixed, &patch).unwrap();
        nobody_loses_a_file(before, &fixed)
    });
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
    for_all(Level::Safe, NO_FORCE, |before, after| nobody_loses_a_file(before, &after.object));
}

#[test]
fn whatever_strict_takes_from_a_container_it_has_said_to_assume() {
    for_all(Level::Strict, ANY_SETTING, |before, after| {
        let has_assumed = before.run(Stage::Pod, engine::review).iter().any(|finding| finding.assumes.is_some());
        if has_assumed { Ok(()) } else { nobody_loses_a_file(before, &after.object) }
    });
}

fn nobody_loses_a_file(before: &Case, after: &Value) -> Result<(), TestCaseError> {
    let before = &before.object;
    let may_move = before["metadata"]["annotations"].get("volwarden/project").is_some();
    let images_are_read =
        containers(before).all(|container| images::truth(container["image"].as_str().unwrap()).is_some());
    // An fsGroup without which the Pod fails is not held back for the sake of sudo.
    let fails_as_written = containers(before).any(|container| {
        let mounts = entries(&container["volumeMounts"]).iter();
        let mut files = mounts.flat_map(|mount| oracle::volume_files(before, &mount["name"]).into_values());
        let mut users = oracle::users(before, container);
        users.retain(|user| !user.by_sudo);
        files.any(|file| users.iter().all(|user| oracle::rights(before, user, &file) & 0o4 == 0))
    });
    for (old, new) in containers(before).zip(containers(after)) {
        let now = oracle::visible(after, new);
        for (path, file) in oracle::visible(before, old) {
            if path.ends_with("serviceaccount/token") && !now.contains_key(&path) {
                prop_assert!(images_are_read, "the token is gone");
                continue;
            }
            for user in oracle::users(before, old).iter().filter(|user| !(user.by_sudo && fails_as_written)) {
                let had = oracle::rights(before, user, &file);
                let mut same = now.iter().filter(|(at, new)| new.content == file.content && (may_move || **at == path));
                let kept = same.any(|(_, new)| had & !oracle::rights(after, user, new) == 0);
                prop_assert!(kept || had == 0, "{user:?} of {} loses {path} in {after}", old["name"]);
            }
        }
    }
    Ok(())
}

#[test]
fn at_strict_a_pod_is_denied_or_has_no_open_secret_unless_a_field_is_unknown() {
    for_all(Level::Strict, AS_STRICT, |before, after| {
        let mounts = containers(&before.object).map(|container| &container["volumeMounts"]);
        let has_unknown =
            mounts.chain([&before.object["spec"]["volumes"]]).any(|part| part.to_string().contains(UNKNOWN));
        let volumes = entries(after.get("/volumes")).iter();
        let mut files = volumes.flat_map(|volume| oracle::volume_files(&after.object, &volume["name"]));
        prop_assert!(
            after.denial.is_some()
                || has_unknown
                || files.all(|(_, file)| !file.is_secret || file.asked_mode & 0o4 == 0)
        );
        Ok(())
    });
}

#[test]
fn a_review_foretells_exactly_the_denials_that_come() {
    at_both_levels(|before, after| {
        let foretold = before.run(Stage::Pod, engine::review).iter().any(|finding| finding.action == Action::Deny);
        prop_assert_eq!(foretold, after.denial.is_some(), "{:?}", after.denial);
        Ok(())
    });
}

#[test]
fn a_workload_is_denied_only_when_its_pods_would_be() {
    for_all(Level::Strict, ANY_SETTING, |before, after| {
        let mut template = before.clone();
        let has_token = template.object.to_string().contains("kube-api-access");
        template.object["spec"]["automountServiceAccountToken"] = if has_token { Value::Null } else { false.into() };
        let workload = template.into_template_of(Kind::Deployment).admit();
        let is_unread = |container: &Value| container["image"] == "app" || container["image"] == "listed";
        if containers(&before.object).all(is_unread) || workload.denial.is_some() {
            prop_assert_eq!(
                workload.denial.is_some(),
                after.denial.is_some(),
                "{:?} {:?}",
                workload.denial,
                after.denial
            );
        }
        prop_assert!(!workload.patched);
        Ok(())
    });
}

#[test]
fn audit_changes_nothing_and_tells_all_that_safe_finds() {
    for_all(Level::Audit, ANY_SETTING, |before, after| {
        prop_assert!(!after.patched && after.denial.is_none());
        let (told, found) = (before.check(), before.clone().at(Level::Safe).check());
        prop_assert!(told.iter().all(|finding| finding.action == Action::Warn && finding.edits.is_empty()));
        prop_assert!(told.iter().map(|finding| &finding.message).eq(found.iter().map(|finding| &finding.message)));
        Ok(())
    });
}
