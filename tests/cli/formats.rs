mod baseline;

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
    let placed = ["rule", "action", "kind", "namespace", "name", "file", "line", "pointer"];
    let keys = [&placed[..], &["message", "help", "code", "subject", "severity", "assumes"]].concat();
    assert_eq!(Vec::from_iter(ran.json()["findings"][0].as_object().unwrap().keys()), keys);
    assert_eq!(ran.findings(&placed), ["secret-mode fix Pod shop web <stdin> 14 /spec/volumes/0/secret/defaultMode"]);
    assert_eq!(ran.findings(&keys[10..]), ["secret-mode/open tls risk null"]);
    assert_eq!(pipe("check -o json -", fixed_pod()).json(), json!({"findings": []}));
}

#[test]
fn an_assumed_fix_is_marked_in_every_format_and_total() {
    let with_token = fixed_pod().replace("  automountServiceAccountToken: false\n", "");
    let run = |format: &str| pipe(&format!("check --level strict -o {format} -"), &with_token);
    let json = run("json").json();
    let assumption = json["findings"][0]["assumes"].as_str().unwrap();
    assert_eq!(json["summary"]["assumed"], 1);
    for (format, marks) in [
        ("human", ["(risk, assumed)\n", "1 finding (1 fix, of which 1 assumed)."]),
        ("github", ["token-automount (assumed fix)::", "%0Aassumes: that "]),
        ("sarif", [r#""assumed":1"#, r"\nassumes: that "]),
        ("html", ["fixes it (assumed)", "<b>1</b> that volwarden fixes in new Pods, where that is assumed"]),
    ] {
        let out = run(format).out;
        assert!(out.contains(assumption) && marks.iter().all(|mark| out.contains(mark)), "{out}");
    }
}

#[test]
fn the_exit_code_goes_by_severity() {
    let advice = fixed_pod().replace("  automountServiceAccountToken: false\n", "");
    let fault = format!("{}    - {{name: node, hostPath: {{path: /}}}}\n", fixed_pod());
    for (pod, severity, codes) in
        [(&*advice, "advice", [1, 0, 0, 0]), (POD, "risk", [1, 1, 0, 0]), (&fault, "fault", [1, 1, 1, 0])]
    {
        assert_eq!(pipe("check -o json -", pod).findings(&["severity"]), [severity]);
        let code = |from| pipe(&format!("check --fail-on {from} -"), pod).code;
        assert_eq!(["advice", "risk", "fault", "never"].map(code), codes, "{severity}");
        assert_eq!(pipe("check -", pod).code, codes[1]);
    }
    assert_eq!(pipe("check --fail-on never -", "a: [").code, 2);
}

#[test]
fn skipped_and_excepted_findings_are_counted_and_listed_on_request() {
    let skipped = POD.replace("{name: web}", "{name: own, annotations: {volwarden/skip: secret-mode}}");
    let excepted = POD.replace("{name: web}", "{name: old, namespace: legacy}");
    let policy = "overrides: [{namespaces: [legacy], rules: {secret-mode: ignore}, reason: moving out}]";
    let folder = Folder::with(&[("pods/a.yaml", &skipped), ("pods/b.yaml", &excepted), ("policy.yaml", policy)]);
    let run = |flags: &str| folder.run(&format!("check pods --policy policy.yaml {flags}"));

    let counted = "Not counted: 1 finding excepted by the policy, and 1 finding skipped by an annotation";
    assert!(run("-o human").out.ends_with(&format!("no findings.\n{counted}; --show-skipped lists them.\n")));
    let listed = run("--show-skipped");
    assert_eq!((listed.code, listed.out.matches("skipped[secret-mode]: ").count()), (0, 2));
    assert!(listed.out.contains("= note: excepted by overrides[0] of the policy: moving out\n"), "{}", listed.out);

    let json = run("--show-skipped -o json").json();
    assert_eq!([&json["summary"]["excepted"], &json["summary"]["skipped"]], [1, 1]);
    assert_eq!([&json["skipped"][0]["by"], &json["skipped"][1]["reason"]], ["annotation", "moving out"]);
    assert_eq!(run("-o sarif").json()["runs"][0]["results"], json!([]));
    assert_eq!(run("--show-skipped -o sarif").json()["runs"][0]["results"][0]["suppressions"][0]["kind"], "inSource");
}

#[test]
fn sarif_names_each_results_rule_and_place_and_what_failed() {
    let sarif = Folder::with(&[("my é.yaml", POD), ("broken.yaml", "a: [")]).run("check -o sarif").json();
    let (run, result) = (&sarif["runs"][0], &sarif["runs"][0]["results"][0]);
    assert_eq!(sarif["version"], "2.1.0");
    assert!(run["tool"]["driver"]["rules"].as_array().unwrap().iter().any(|rule| rule["id"] == result["ruleId"]));
    let region = json!({"startLine": 14, "startColumn": 9, "endLine": 14, "endColumn": 26});
    let place = json!({"artifactLocation": {"uri": "my%20%C3%A9.yaml"}, "region": region});
    assert_eq!(result["locations"][0]["physicalLocation"], place);
    let invocation = &run["invocations"][0];
    assert_eq!(invocation["executionSuccessful"], false);
    assert_eq!(
        invocation["toolExecutionNotifications"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "broken.yaml"
    );
}

#[test]
fn sarif_has_what_github_asks_for() {
    let sarif = |pod: &str| pipe("check -o sarif -", pod).json()["runs"][0].take();
    for rule in sarif(POD)["tool"]["driver"]["rules"].as_array().unwrap() {
        for key in ["shortDescription", "fullDescription"] {
            assert!((1..=1024).contains(&rule[key]["text"].as_str().unwrap().chars().count()), "{key} of {rule}");
        }
    }
    let fingerprint = |pod: &str| sarif(pod)["results"][0]["partialFingerprints"]["primaryLocationLineHash"].take();
    assert!(fingerprint(POD).is_string());
    assert_eq!(fingerprint(POD), fingerprint(&format!("# moved\n{}", POD.replace("0644", "0444"))));
    assert_ne!(fingerprint(POD), fingerprint(&POD.replace("{name: web}", "{name: other}")));
}

#[test]
fn users_text_stays_text() {
    for arguments in ["check", "check -o github", "check -o html", "check --diff", "explain"] {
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
