use serde_json::json;

use super::*;

fn secret(keys: &str) -> String {
    format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: tls}}\nstringData: {{{keys}}}\n")
}

#[test]
fn the_exit_code_tells_clean_from_findings_from_failure() {
    let folder = Folder::with(&[("open.yaml", POD), ("closed.yaml", &fixed_pod())]);
    let codes = ["closed.yaml", "open.yaml", "absent.yaml", "--policy absent.yaml closed.yaml", "--level off"];
    assert_eq!(codes.map(|arguments| folder.run(&format!("check {arguments}")).code), [0, 1, 2, 2, 2]);
}

#[test]
fn a_folder_is_searched_as_git_would_and_each_file_is_read_once() {
    let files = ["b/é x.yml", "a.YAML", "build/c.yaml", "d.txt", ".hidden/e.yaml"].map(|name| (name, POD));
    let folder = Folder::with(&files);
    folder.write(".gitignore", "build/\n");
    folder.write("compose.yaml", "services: {web: {image: web}}\n");
    folder.write("tsconfig.json", "{\n  // not JSON\n  \"a\": 1 /* either */\n  \"b\": 2\n}\n");
    let ran = folder.run("check -o json . ./a.YAML d.txt");
    assert_eq!((ran.findings(&["file"]), &*ran.err), (["a.YAML", "b/é x.yml", "d.txt"].map(String::from).into(), ""));
}

#[test]
fn a_file_gives_the_same_findings_however_it_is_saved() {
    let text = POD.replace("{name: web}", "{name: wéb}").replace("/etc/tls", "/etc/clés");
    let expected = pipe("check -o json -", &text);
    assert_eq!(expected.findings(&["name", "line"]), ["wéb 14"]);
    for (way, save) in ways_to_save() {
        assert_eq!(pipe("check -o json -", save(&text)).out, expected.out, "{way}");
    }
}

#[test]
fn a_list_points_into_each_of_its_items() {
    let item = POD.replace('\n', "\n  ");
    let ran = pipe("check -o json -", format!("apiVersion: v1\nkind: List\nitems:\n- {item}\n- {item}"));
    let pointer = "/spec/volumes/0/secret/defaultMode";
    assert_eq!(ran.findings(&["line", "pointer"]), [format!("17 {pointer}"), format!("34 {pointer}")]);
}

#[test]
fn what_cannot_be_read_gets_its_line_and_hides_nothing() {
    let wrong_type = POD.replace("0644", "\"0644\"");
    let folder =
        Folder::with(&[("a.yaml", &format!("a:\n\tb: 1\n---\n{POD}")), ("b.yaml", &wrong_type), ("c.yaml", POD)]);
    let ran = folder.run("check -o json");
    assert_eq!((ran.code, ran.findings(&["file", "line"])), (2, vec!["a.yaml 17".into(), "c.yaml 14".into()]));
    let errors: Vec<_> = ran.err.lines().collect();
    assert!(errors[0].starts_with("error: a.yaml:2:") && errors[0].contains("tab"), "{errors:?}");
    assert!(errors[1].starts_with("error: b.yaml:14:22: ") && errors[1].ends_with("found a string"), "{errors:?}");
}

#[test]
fn text_that_kubectl_would_drop_gets_a_note() {
    let ran = pipe("check -", format!("{}...\n{POD}", fixed_pod()));
    assert!(ran.code == 0 && ran.err.starts_with("note: <stdin>:18:1: the document has ended"), "{}", ran.err);
}

#[test]
fn a_helm_template_is_an_error_unless_it_lies_beside_something_to_check() {
    let template = POD.replace("{name: web}", "\n  name: {{ .Release.Name }}");
    let folder = Folder::with(&[("chart/templates/pod.yaml", &template), ("pod.yaml", &fixed_pod())]);
    for (path, code) in [("chart/templates/pod.yaml", 2), ("chart", 2), (".", 0)] {
        let ran = folder.run(&format!("check {path}"));
        assert!(ran.err.contains("chart/templates/pod.yaml:4:10: this is an unrendered Helm template"), "{}", ran.err);
        assert_eq!(ran.code, code, "{path}");
    }
}

#[test]
fn a_missing_key_is_found_in_the_nearest_version_of_an_object() {
    let (pod, whole, partial) = (fixed_pod(), secret("tls.key: a"), secret("tls.crt: a"));
    let files =
        [("dev/pod.yaml", &*pod), ("dev/tls.yaml", &partial), ("prod/pod.yaml", &pod), ("prod/tls.yaml", &whole)];
    let folder = Folder::with(&files);
    folder.write("between.yaml", &pod);
    assert_eq!(folder.run("check -o json").findings(&["file", "rule"]), ["dev/pod.yaml missing-reference"]);
    assert_eq!(folder.run("check dev/pod.yaml").code, 0, "an absent object may be in the cluster");

    let placed = format!("{}---\n{partial}", pod.replace("{name: web}", "{name: web, namespace: shop}"));
    assert_eq!([pipe("check -", &placed).code, pipe("check -n shop -", &placed).code], [0, 1]);
}

#[test]
fn a_binding_that_may_reach_the_account_keeps_its_token() {
    let rules = |pod_namespace: &str, binding_namespace: &str| {
        let pod = fixed_pod().replace("  automountServiceAccountToken: false\n", "");
        let binding = json!({
            "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding",
            "metadata": {"name": "b", "namespace": binding_namespace},
            "roleRef": {"kind": "ClusterRole", "name": "view"}, "subjects": [{"kind": "ServiceAccount", "name": "default"}],
        });
        let pod = pod.replace("{name: web}", &format!("{{name: web, namespace: '{pod_namespace}'}}"));
        pipe("check -o json -", format!("{pod}---\n{binding}")).findings(&["rule"])
    };
    assert_eq!(rules("shop", "other"), ["token-automount"]);
    for (pod, binding) in [("shop", "shop"), ("", ""), ("", "shop"), ("shop", "")] {
        assert_eq!(rules(pod, binding), [""; 0], "{pod:?} {binding:?}");
    }
}

#[test]
fn the_level_is_the_flags_then_the_namespaces_then_the_policys() {
    let namespace = "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop, labels: {volwarden/level: audit}}\n";
    let folder = Folder::with(&[("pod.yaml", POD), ("shop.yaml", namespace), ("policy", "level: ignore\n")]);
    let actions =
        |flags: &str| folder.run(&format!("check -o json --policy policy{flags}")).findings(&["action"]).concat();
    assert_eq!(["", " -n shop", " -n shop --level safe"].map(actions), ["", "warn", "fix"]);
}

#[test]
fn no_output_shows_a_secrets_data_or_an_env_value() {
    let env = json!([{"name": "A", "value": "hunter2"}]);
    let container =
        json!({"name": "a", "image": "a", "volumeMounts": [{"name": "v", "mountPath": "/etc"}], "env": env});
    let spec = json!({"containers": [container], "volumes": [{"name": "v", "secret": {"secretName": "tls"}}]});
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": spec});
    let stored =
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "tls"}, "stringData": {"k": "hunter2"}});
    let inputs = [
        format!("{pod}{stored}"),
        format!("{pod:#}"),
        format!("{POD}---\nstringData: {{k: \"hunter2\n"),
        format!("{POD}---\n{}", secret("k: [hunter2]")),
        POD.replace("image: web", "image: web, env: [hunter2]"),
        format!("{POD}  value: hunter2\n"),
    ];
    for input in inputs {
        for arguments in
            ["check", "check -o json", "check -o sarif", "check -o github", "check --diff --unsafe-fixes", "explain"]
        {
            let ran = pipe(&format!("{arguments} --level strict -"), &input);
            assert!(!ran.out.is_empty() || ran.code == 2, "{arguments}: {input}");
            assert!(!format!("{}{}", ran.out, ran.err).contains("hunter2"), "{arguments}: {}{}", ran.out, ran.err);
        }
    }
}

#[test]
fn a_file_past_the_size_limit_is_refused_unread() {
    let folder = Folder::with(&[]);
    fs::File::create(folder.path("huge.yaml")).unwrap().set_len((512 << 20) + 1).unwrap();
    let ran = folder.run("check huge.yaml");
    assert_eq!(
        (ran.code, &*ran.err),
        (2, "error: huge.yaml: cannot be read: it is larger than the limit of 512 MiB\n")
    );
}
