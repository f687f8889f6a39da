//! Nothing passes for checked that was not.

use super::*;

#[test]
fn a_misspelt_group_or_kind_is_an_error_that_names_it() {
    let deployment = |head: &str| format!("{head}\nmetadata: {{name: web}}\nspec: {{template: {{spec: {{}}}}}}\n");
    for version in ["app/v1", "v1", "Apps/v1", "apps.k8s.io/v1"] {
        let ran = pipe("check -", deployment(&format!("apiVersion: {version}\nkind: Deployment")));
        let error = format!("apiVersion {version:?} has no kind \"Deployment\"; there is Deployment in apps/v1\n");
        assert!(ran.code == 2 && ran.err.ends_with(&error), "{}", ran.err);
    }
    let item = deployment("apiVersion: apps/v1\nkind: Deploymnet").replace('\n', "\n  ");
    let ran = pipe("check -", format!("apiVersion: v1\nkind: List\nitems:\n- {item}"));
    assert!(ran.code == 2 && ran.err.starts_with("error: <stdin>:4:3: "), "{}", ran.err);
}

#[test]
fn empty_input_is_an_error() {
    for text in ["", "\n---\n", "# nothing\n", "Error: no such chart\n"] {
        let ran = pipe("check -", text);
        assert!(ran.code == 2 && ran.err.ends_with("did the command before the pipe fail?\n"), "{text:?}: {}", ran.err);
    }
    assert_eq!(pipe("check -", "{apiVersion: v1, kind: List, items: []}").code, 0);

    let folder = Folder::with(&[("out/all.yaml", ""), ("docs/a.txt", "a"), ("pod.yaml", &fixed_pod())]);
    assert_eq!(["out/all.yaml", "docs", "."].map(|path| folder.run(&format!("check {path}")).code), [2, 2, 0]);
}

#[test]
fn an_unknown_kind_with_a_pod_template_is_named_until_the_policy_lists_it() {
    let spec = POD.split_once("spec:\n").unwrap().1.replace('\n', "\n    ");
    let runner =
        format!("apiVersion: ci.test/v1\nkind: Runner\nmetadata: {{name: a}}\nspec:\n  pod:\n    spec:\n    {spec}");
    let policy = "workloads: [{group: ci.test, kind: Runner, template: /spec/pod}]";
    let folder = Folder::with(&[("runner.yaml", &runner), ("policy", policy)]);
    let ran = folder.run("check");
    assert!(ran.err.contains("Runner a") && ran.err.contains("`template: /spec/pod`"), "{}", ran.err);
    assert!(ran.out.to_lowercase().contains("passed over"), "{}", ran.out);

    let ran = folder.run("check -o json --policy policy");
    assert_eq!(ran.findings(&["kind", "pointer"]), ["Runner /spec/pod/spec/volumes/0/secret/defaultMode"]);
    assert_eq!(folder.run("check --fix --policy policy").err, "");
    assert_eq!(folder.read("runner.yaml"), runner.replace("0644", "0640"));
}

#[test]
fn another_tools_template_is_no_error() {
    let folder = Folder::with(&[
        ("pod.yaml", &fixed_pod()),
        ("salt.yaml", "{% for user in users %}\n{{ user }}:\n  user.present\n{% endfor %}\n"),
        ("meta.yaml", "{% set version = \"1\" %}\npackage:\n  version: {{ version }}\n---\n- a\nb: c\n"),
        ("play.yml", "- hosts: all\n  vars:\n    port: {{ base }}0\n"),
        ("web.yaml", &POD.replace("spec:\n", "{% if web %}\nspec:\n")),
    ]);
    let ran = folder.run("check");
    assert_eq!((ran.code, ran.err.lines().count()), (0, 1), "{}", ran.err);
    assert!(ran.err.starts_with("note: web.yaml:") && ran.err.contains("unrendered template"), "{}", ran.err);
    assert_eq!(folder.run("check web.yaml").code, 2);
}
