//! The policy file, and how its settings, overrides and the skip annotation combine.

use volwarden::engine::policy::Level;

use crate::support::{Case, pod};

fn error(text: &str) -> String {
    volwarden::manifest::policy::parse(text).unwrap_err().to_string()
}

/// An open secret that both levels can close, and a hostPath.
fn careless() -> Case {
    pod("securityContext: {runAsUser: 5}
serviceAccountName: agent
containers: [{name: app, image: user, volumeMounts: [{name: s, mountPath: /s}, {name: h, mountPath: /h, readOnly: true}]}]
volumes: [{name: s, secret: {secretName: s}}, {name: h, hostPath: {path: /h}}]")
}

fn actions(case: Case) -> [String; 2] {
    [case.actions("secret-mode"), case.actions("host-path")]
}

#[test]
fn an_unknown_key_names_the_nearest_known_one() {
    let typos = [
        ("hostPath: []", "`hostPaths`"),
        ("fsGroup: {range: []}", "`ranges`"),
        ("rules: {hostpath: deny}", "`host-path`"),
        ("level: stric", "`strict`"),
        ("volumeTypes: [configmap]", "`configMap`"),
        ("overrides: [{namespace: [a], rules: {}}]", "`namespaces`"),
    ];
    for (text, nearest) in typos {
        assert!(error(text).ends_with(&format!("did you mean {nearest}?")), "{}", error(text));
    }
    assert!(error("rules: {sub-path: off}").contains("ignore"));
}

#[test]
fn a_value_that_cannot_work_is_refused_with_its_cause() {
    let refused = [
        ("secretMode: '0644'", "secretMode"),
        ("secretMode: 640", "\"0640\""),
        ("hostPaths: [{prefix: var/log}]", "not an absolute path"),
        ("fsGroup: {ranges: [{min: 5, max: 1}]}", "min 5 is above max 1"),
        ("fsGroup: {default: 9, ranges: [{min: 1, max: 5}]}", "outside fsGroup.ranges"),
        ("fsGroup: {default: 3000000000}", "the highest group"),
        ("fsGroup: {images: {'envoy@sha256:00': 101}}", "has a digest"),
        ("fsGroup: {images: {envoy: sometimes}}", "nor the word never"),
        ("images: {wait: 2}", "images.wait"),
        ("images: {wait: 1h}", "is not a time from 0s to 25s"),
        ("images: {registries: ['https://corp.example']}", "is not a host or path"),
        ("overrides: [{selector: {app: db}}]", "a selector needs namespaces"),
        ("overrides: [{expires: 2030-02-30}]", "overrides[0].expires: \"2030-02-30\" is not a date"),
        ("overrides: [{expires: soon}]", "is not a date"),
        ("overrides: [{hostPaths: [{prefix: log}]}]", "overrides[0].hostPaths"),
        ("level: safe\n---\nlevel: strict", "several YAML documents"),
        ("level: [", "not valid YAML"),
        ("level: safe\nlevel: strict", "duplicate"),
    ];
    for (text, cause) in refused {
        assert!(error(text).contains(cause), "{}", error(text));
    }
}

#[test]
fn a_file_as_people_save_it_means_the_same() {
    let clean = "level: strict\nsecretMode: '0440'\n";
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let spellings = [
        "\u{feff}# ours\r\nlevel: strict\r\nsecretMode: 0440\r\nrules:\r\n".into(),
        "---\n---\nlevel: strict\nsecretMode: 0o440\n---\n".into(),
        r#"{"level": "strict", "secretMode": 288}"#.into(),
        utf16,
    ];
    for spelling in spellings {
        assert_eq!(
            format!("{:?}", volwarden::manifest::policy::parse(spelling).unwrap()),
            format!("{:?}", volwarden::manifest::policy::parse(clean).unwrap())
        );
    }
    for empty in ["", "# nothing yet\n", "{}"] {
        assert_eq!(volwarden::manifest::policy::parse(empty).unwrap().level, Level::Safe);
    }
}

#[test]
fn a_setting_beats_safe_and_strict() {
    let set = |setting: &str, level| {
        actions(careless().policy(&format!("rules: {{secret-mode: {setting}, host-path: {setting}}}")).at(level))
    };
    for level in [Level::Safe, Level::Strict] {
        assert_eq!(set("ignore", level), ["", ""]);
        assert_eq!(set("warn", level), ["warn", "warn"]);
        assert_eq!(set("fix", level), ["fix", "warn"]);
        assert_eq!(set("force", level), ["fix", "warn"]);
        assert_eq!(set("deny", level), ["deny", "deny"]);
    }
    assert_eq!([set("fix", Level::Audit), set("deny", Level::Audit)], [["warn", "warn"]; 2]);
    assert_eq!(set("deny", Level::Ignore), ["", ""]);
}

#[test]
fn the_last_override_that_matches_both_lists_wins() {
    let with = |overrides: &str| {
        careless().policy(&format!("{{rules: {{host-path: deny}}, overrides: [{overrides}]}}")).actions("host-path")
    };
    assert_eq!(with("{namespaces: ['te*'], serviceAccounts: [agent], rules: {host-path: ignore}}"), "");
    assert_eq!(with("{namespaces: ['te*'], serviceAccounts: [other], rules: {host-path: ignore}}"), "deny");
    assert_eq!(with("{namespaces: [te], rules: {host-path: ignore}}"), "deny");
    assert_eq!(with("{namespaces: [], rules: {host-path: ignore}}"), "deny");
    assert_eq!(with("{rules: {host-path: ignore}}, {namespaces: [team], rules: {host-path: warn}}"), "warn");
}

#[test]
fn a_skip_is_not_honoured_at_strict_or_against_deny() {
    let skipping = || careless().annotate("volwarden/skip", "secret-mode, host-path,nonsense");
    assert_eq!([actions(skipping()), actions(skipping().at(Level::Audit))], [["", ""]; 2]);
    assert_eq!(actions(skipping().strict()), ["fix", "deny"]);
    assert_eq!(actions(skipping().policy("rules: {host-path: deny}")), ["", "deny"]);
}
