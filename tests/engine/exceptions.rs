//! Overrides, and what a report learns of them.

use volwarden::engine::policy::Level;
use volwarden::engine::survey::{Excuse, Hold, SecretState, Survey};
use volwarden::engine::{self, Stage};

use crate::support::{Case, pod};

fn agent() -> Case {
    pod("automountServiceAccountToken: false
containers: [{name: app, image: 'corp.example/agent:2', volumeMounts: [{name: h, mountPath: /h}]}]
volumes: [{name: h, hostPath: {path: /var/log/pods, type: Directory}}]")
    .with("metadata: {labels: {app: agent, tier: node}}")
    .strict()
}

fn is_excepted(case: Case, entry: &str) -> bool {
    case.policy(&format!("overrides: [{{{entry}}}]")).admit().denial.is_none()
}

fn survey(case: &Case) -> Survey {
    case.run(Stage::Files, engine::survey)
}

#[test]
fn applies_only_to_pods_that_match_all_that_it_gives() {
    let conditions = [
        ("namespaces: [team], selector: {app: agent, tier: node}", true),
        ("namespaces: [team], selector: {app: agent, tier: web}", false),
        ("namespaces: [other], selector: {app: agent}", false),
        ("images: ['corp.example/*']", true),
        ("images: ['agent:1']", false),
    ];
    for (condition, applies) in conditions {
        assert_eq!(is_excepted(agent(), &format!("{condition}, rules: {{host-path: warn}}")), applies, "{condition}");
    }
    let with_another = agent().with("spec: {initContainers: [{name: init, image: other}]}");
    assert!(!is_excepted(with_another, "images: [agent], rules: {host-path: warn}"));
}

#[test]
fn allows_further_host_paths_and_no_others() {
    assert!(is_excepted(agent(), "hostPaths: [{prefix: /var/log}]"));
    assert!(!is_excepted(agent(), "hostPaths: [{prefix: /var/log, readOnly: true}]"));
    assert!(!is_excepted(agent(), "hostPaths: [{prefix: /var/lib}]"));
}

#[test]
fn holds_through_its_last_day_and_no_longer() {
    let holds_at = |expires: &str, now: &str| {
        let policy = volwarden::manifest::policy::parse(format!("overrides: [{{expires: {expires}}}]")).unwrap();
        !policy.overrides[0].has_ended(now.parse().unwrap())
    };
    assert!(holds_at("2030-06-30", "2030-06-30T23:59:59Z"));
    assert!(!holds_at("2030-06-30", "2030-07-01T00:00:00Z"));
    assert!(!holds_at("2030-06-30T12:00:00+02:00", "2030-06-30T10:00:00Z"));
    assert!(!is_excepted(agent(), "expires: 2020-01-01, rules: {host-path: ignore}"));
    assert!(is_excepted(agent(), "expires: 2999-01-01, rules: {host-path: ignore}"));
}

#[test]
fn a_survey_says_what_each_exception_hid() {
    let excuses = |case: Case| survey(&case).skipped.iter().map(|hid| (hid.finding.code, hid.by)).collect::<Vec<_>>();
    let overrides = "overrides: [{namespaces: [other]}, {hostPaths: [{prefix: /var}]}, {rules: {sub-path: ignore}}]";
    assert_eq!(excuses(agent().policy(overrides)), [("host-path/not-allowed", Excuse::Override(1))]);
    assert_eq!(survey(&agent().policy(overrides)).overrides, [1, 2]);

    let skipping = || agent().annotate("volwarden/skip", "host-path");
    assert_eq!(excuses(skipping().at(Level::Safe)), [("host-path/not-allowed", Excuse::Annotation)]);
    assert_eq!(excuses(skipping()), []);
}

#[test]
fn a_survey_counts_every_mounted_secret_once() {
    let secrets = |image: &str| {
        pod(&format!(
            "containers: [{{name: app, image: {image}, volumeMounts: [{{name: a, mountPath: /a}}, {{name: b, mountPath: /b}}]}}]
volumes: [{{name: a, secret: {{}}}}, {{name: b, secret: {{defaultMode: 0440}}}}, {{name: unmounted, secret: {{}}}}]"
        ))
    };
    let first_states = [
        (secrets("root"), SecretState::Fixed { assumed: false }),
        (secrets("unread").strict(), SecretState::Fixed { assumed: true }),
        (secrets("unread"), SecretState::Open(Hold::ImageUnread)),
        (secrets("supervisor"), SecretState::Open(Hold::MaySwitch)),
        (secrets("root").at(Level::Audit), SecretState::Open(Hold::Policy)),
        (secrets("root").annotate("volwarden/skip", "secret-mode"), SecretState::Open(Hold::Policy)),
    ];
    for (case, state) in first_states {
        assert_eq!(survey(&case).secrets, [state, SecretState::Closed]);
    }
}
