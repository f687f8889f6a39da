use std::process::Stdio;

use serde_json::json;

use super::*;

#[test]
fn explain_says_why_a_file_cannot_be_read_and_what_volwarden_does_about_it() {
    let pod = POD.replace(", fsGroup: 1000", "").replace("0644", "0400");
    let ran = pipe("explain -", &pod);
    let files: Vec<_> = ran.out.lines().filter(|line| line.contains(" key ")).map(str::trim).collect();
    let expected = [
        "-r-------- root root key  cannot read: it is neither the owner nor in root's group",
        "-r--r----- root 65534 key  can read: it is in fsGroup 65534",
    ];
    assert_eq!((ran.code, files), (0, expected.into()), "{}", ran.out);

    let modes = |level: &str| {
        let workload = &pipe(&format!("explain -o json --level {level} -"), &pod).json()["workloads"][0];
        ["before", "after"].map(|when| workload[when][0]["mounts"][0]["files"][0]["mode"].clone())
    };
    assert_eq!([modes("safe"), modes("audit")], [[json!(0o400), json!(0o440)], [json!(0o400), json!(0o400)]]);
}

#[test]
fn explain_says_what_is_hidden_and_what_never_refreshes() {
    let mounts =
        "mountPath: /etc/tls}, {name: dir, mountPath: /etc/tls/key}, {name: tls, mountPath: /key, subPath: key}]";
    let out = pipe("explain -", POD.replace("mountPath: /etc/tls}]", mounts) + "    - {name: dir, emptyDir: {}}\n").out;
    assert!(out.contains(" key  hidden by \"dir\"\n"), "{out}");
    assert!(
        out.contains("/key: volume \"tls\" (Secret \"tls\"), subPath \"key\", read-only, never refreshes\n"),
        "{out}"
    );
}

#[test]
fn every_listed_rule_has_a_page_and_a_wrong_name_gets_a_hint() {
    let (list, reference) = (pipe("rules", "").out, pipe("rules --markdown", "").out);
    assert_eq!(list.lines().count(), volwarden::engine::RuleId::ALL.len());
    for id in list.lines().filter_map(|line| line.split(' ').next()) {
        let page = pipe(&format!("rules {id}"), "").out;
        assert!(page.starts_with(&format!("## {id}\n")) && reference.contains(&page), "{id}");
    }
    let wrong = pipe("rules secret-mod", "");
    assert!(wrong.code == 2 && wrong.err.contains("a similar value exists: 'secret-mode'"), "{}", wrong.err);
}

#[test]
fn the_schema_and_the_completions_know_the_options() {
    let schema = pipe("schema", "").json();
    assert!(schema["properties"]["secretMode"].is_object() && schema["additionalProperties"] == false);
    for shell in ["bash", "zsh", "fish"] {
        assert!(pipe(&format!("completions {shell}"), "").out.contains("all-namespaces"), "{shell}");
    }
}

#[test]
fn every_help_has_an_example() {
    for command in ["", "check ", "explain ", "audit ", "rules ", "schema ", "completions "] {
        assert!(pipe(&format!("{command}--help"), "").out.contains("\nExample"), "{command}");
    }
}

#[test]
fn as_a_plugin_it_calls_itself_kubectl_volwarden() {
    let folder = Folder::with(&[]);
    std::os::unix::fs::symlink(BINARY, folder.path("kubectl-volwarden")).unwrap();
    let ran = finish(command(folder.path("kubectl-volwarden"), folder.0.path()).args(["check", "--help"]), b"");
    assert!(ran.out.contains("Usage: kubectl volwarden check "), "{}", ran.out);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let folder = Folder::with(&[("pod.yaml", POD)]);
    for (arguments, code) in [("check", 1), ("check --diff", 1), ("explain", 0), ("rules", 0), ("completions zsh", 0)] {
        let (_, closed) = std::io::pipe().unwrap();
        let mut command = command(BINARY, folder.0.path());
        let output = command.args(arguments.split(' ')).stdout(closed).stderr(Stdio::piped()).output().unwrap();
        assert_eq!(output.status.code(), Some(code), "{arguments}");
        assert!(!String::from_utf8_lossy(&output.stderr).contains("error"), "{arguments}");
    }
}

#[test]
fn audit_without_a_kubeconfig_says_so() {
    let ran = pipe("audit", "");
    assert!(ran.code == 2 && ran.err.starts_with("error: cannot find a cluster: "), "{}", ran.err);
}
