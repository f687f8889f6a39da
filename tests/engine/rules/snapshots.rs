//! The exact output of each rule on its file in `examples`. A workload whose name starts with `quiet` is a near miss.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::Value;

use crate::support::{documents, entries};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/engine/rules/examples");

fn text<'v>(value: &'v Value, key: &str) -> &'v str {
    value[key].as_str().unwrap()
}

fn output_of(rule: &str) -> String {
    let file = format!("{rule}.yaml");
    let arguments = ["check", "--level=strict", "--policy=policy.yaml", "--output=json", "--fail-on=never", &file];
    let output = Command::new(env!("CARGO_BIN_EXE_volwarden")).current_dir(FOLDER).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let findings: Vec<_> = entries(&report["findings"]).iter().filter(|finding| finding["rule"] == rule).collect();

    let source = std::fs::read_to_string(format!("{FOLDER}/{file}")).unwrap();
    let list = documents(&source[source.find("apiVersion: v1\nkind: List").unwrap()..]).remove(0);
    let found: BTreeSet<_> = findings.iter().map(|finding| text(finding, "name")).collect();
    for name in entries(&list["items"]).iter().map(|workload| text(&workload["metadata"], "name")) {
        assert_eq!(found.contains(name), !name.starts_with("quiet"), "{name} in {file}");
    }

    let describe = |finding: &&Value| {
        let [name, action, severity, code, subject, pointer, message, help] =
            ["name", "action", "severity", "code", "subject", "pointer", "message", "help"]
                .map(|key| text(finding, key));
        format!("{name}: {action} {severity} {code} [{subject}] at {pointer}\n  {message}\n  help: {help}\n")
    };
    findings.iter().map(describe).collect()
}

macro_rules! snapshots {
    ($($rule:ident)*) => {$(
        #[test]
        fn $rule() {
            insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
                insta::assert_snapshot!(output_of(&stringify!($rule).replace('_', "-")));
            });
        }
    )*};
}

snapshots! {
    claim_use config_data downward_api empty_dir hidden_directory host_path missing_reference mount_spec path_collision
    sub_path volume_type volume_write
}
