use serde_json::json;

use super::*;

const HOSTILE_NAME: &str = "a,b:%\n::error::x.yaml";

fn hostile() -> Folder {
    let name = r#"{name: "\e[2J\n::error::[a](b){0}\u202e"}"#;
    Folder::with(&[(HOSTILE_NAME, &POD.replace("{name: web}", name).replace("for now", "\u{202e}"))])
}

#[test]
fn a_person_sees_the_line_with_a_caret_and_no_colour_in_a_pipe() {
    let folder = Folder::with(&[("pod.yaml", POD)]);
    let out = folder.run("check").out;
    let lines: Vec<_> = out.lines().collect();
    assert!(lines[0].starts_with("fix[secret-mode]: volume \"tls\": 0644 -> 0640"), "{out}");
    let snippet = [
        "  --> pod.yaml:14:9 (Pod web)",
        "   |",
        "14 |         defaultMode: 0644 # for now",
        "   |         ^^^^^^^^^^^^^^^^^",
    ];
    assert_eq!(lines[1..5], snippet);
    assert!(lines[5].starts_with("   = help: "), "{out}");
    assert_eq!(lines[7], "Checked 1 workload in 1 file at level safe: 1 finding (1 fix).");

    let coloured = finish(command(BINARY, folder.0.path()).arg("check").env("CLICOLOR_FORCE", "1"), b"").out;
    assert!(coloured.contains('\x1b') && !out.contains('\x1b'));
}

#[test]
fn json_has_the_promised_keys() {
    let ran = pipe("check -o json -n shop -", POD);
    let keys = ["rule", "action", "kind", "namespace", "name", "file", "line", "pointer", "message", "help"];
    assert_eq!(Vec::from_iter(ran.json()["findings"][0].as_object().unwrap().keys()), keys);
    assert_eq!(
        ran.findings(&keys[..8]),
        ["secret-mode fix Pod shop web <stdin> 14 /spec/volumes/0/secret/defaultMode"]
    );
    assert_eq!(pipe("check -o json -", "").json(), json!({"findings": []}));
}

#[test]
fn sarif_names_each_results_rule_and_place_and_what_failed() {
    let sarif = Folder::with(&[("my é.yaml", POD), ("broken.yaml", "a: [")]).run("check -o sarif").json();
    let (run, result) = (&sarif["runs"][0], &sarif["runs"][0]["results"][0]);
    assert_eq!(sarif["version"], "2.1.0");
    assert!(run["tool"]["driver"]["rules"].as_array().unwrap().iter().any(|rule| rule["id"] == result["ruleId"]));
    let place = json!({"artifactLocation": {"uri": "my%20%C3%A9.yaml"}, "region": {"startLine": 14, "startColumn": 9}});
    assert_eq!(result["locations"][0]["physicalLocation"], place);
    let invocation = &run["invocations"][0];
    assert_eq!(invocation["executionSuccessful"], false);
    assert_eq!(
        invocation["toolExecutionNotifications"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "broken.yaml"
    );
}

#[test]
fn users_text_stays_text() {
    for arguments in ["check", "check -o github", "check --diff", "explain"] {
        let out = hostile().run(arguments).out;
        assert!(!out.contains('\x1b') && !out.contains("\n::error::"), "{out}");
        assert!(arguments == "check --diff" || !out.contains('\u{202e}'), "{out}");
    }
    let github = hostile().run("check -o github").out;
    let start =
        r"::warning file=a%2Cb%3A%25\n%3A%3Aerror%3A%3Ax.yaml,line=14,col=9,title=volwarden secret-mode (fix)::Pod ";
    assert!(github.starts_with(start) && github.lines().count() == 1, "{github}");
    let sarif = hostile().run("check -o sarif").json();
    assert!(sarif["runs"][0]["results"][0]["message"]["text"].as_str().unwrap().contains(r"\[a\](b){{0}}"));
}
