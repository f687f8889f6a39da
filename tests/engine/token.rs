//! `token-automount`.

use serde_json::{Value, json};
use volwarden::engine::{self, Account, Grantee, RoleRef, Stage, Subject};

use crate::support::{Admitted, Case, TOKEN_FOLDER, case, entries, pod, push, yaml};

fn plain() -> Case {
    pod("{initContainers: [{name: init}], containers: [{name: app}]}")
}

fn with_container(fields: &str) -> Case {
    pod(&format!("containers: [{{name: app, {fields}}}]"))
}

fn has_token(admitted: &Admitted) -> bool {
    admitted.object.to_string().contains("3607")
}

#[test]
fn safe_takes_out_only_the_token() {
    let admitted = plain().with_token().admit();
    assert_eq!(*admitted.get("/automountServiceAccountToken"), false);
    let sources: Vec<_> = entries(admitted.get("/volumes/0/projected/sources"))
        .iter()
        .flat_map(|it| it.as_object().unwrap().keys())
        .collect();
    assert_eq!(sources, ["configMap", "downwardAPI"]);
    assert_eq!(*admitted.get("/initContainers/0/volumeMounts/0/mountPath"), TOKEN_FOLDER);
}

#[test]
fn strict_takes_the_whole_volume_from_any_account() {
    let named = plain().with("spec: {serviceAccountName: web}").with_token();
    named.admit().is_silent();
    let admitted = named.strict().admit();
    assert!(!admitted.object.to_string().contains("kube-api-access"), "{admitted:#?}");
}

#[test]
fn stays_where_it_is_asked_for_granted_or_in_doubt() {
    let accounts = [
        None,
        Some(Account { covered: false, granted: true, automount: None }),
        Some(Account { covered: false, granted: false, automount: Some(true) }),
    ];
    for account in accounts {
        plain().with_token().cluster(|cluster| cluster.account = account).strict().admit().is_silent();
    }
    plain().with("spec: {automountServiceAccountToken: true}").with_token().strict().admit().is_silent();
}

#[test]
fn stays_where_the_pod_shows_a_reader() {
    let marked = [
        "annotations: {vault.hashicorp.com/agent-inject: 'true'}",
        "annotations: {consul.hashicorp.com/connect-inject: 'true'}",
        "annotations: {consul.hashicorp.com/connect-inject-status: injected}",
        "labels: {kuma.io/sidecar-injection: enabled}",
        "annotations: {kuma.io/sidecar-injected: 'true'}",
        "annotations: {linkerd.io/inject: enabled}",
        "annotations: {dapr.io/enabled: 'true'}",
        "labels: {workflows.argoproj.io/workflow: build}",
    ];
    let spoken = [
        "env: [{name: VAULT_ADDR}]",
        "env: [{name: JWT_POLICY, value: first-party-jwt}]",
        "env: [{name: JWT, value: /run/secrets/kubernetes.io/serviceaccount/token}]",
        "envFrom: [{configMapRef: {name: vault-settings}}]",
        "image: hashicorp/vault",
        "args: [--login=Vault]",
        "command: [ls, /var/run/secrets/kubernetes.io/serviceaccount]",
        "lifecycle: {preStop: {exec: {command: [vault, logout]}}}",
        "readinessProbe: {exec: {command: [cat, /var/run/secrets/kubernetes.io/serviceaccount/token]}}",
        "volumeMounts: [{name: kube-api-access-4zr8n, mountPath: /login}]",
    ];
    let marked = marked.map(|metadata| plain().with(&format!("metadata: {{{metadata}}}")));
    for case in marked.into_iter().chain(spoken.map(with_container)) {
        case.with_token().strict().admit().is_silent();
    }
}

#[test]
fn goes_where_a_mark_only_looks_like_a_reader() {
    let cases = [
        plain().annotate("linkerd.io/inject", "disabled"),
        plain().annotate("kubectl.kubernetes.io/last-applied-configuration", r#"{"name": "vault"}"#),
        with_container(
            "env: [{name: AWS_WEB_IDENTITY_TOKEN_FILE, value: /var/run/secrets/eks.amazonaws.com/serviceaccount/token}]",
        ),
    ];
    for case in cases {
        assert!(!has_token(&case.with_token().admit()));
    }
}

#[test]
fn a_volume_that_differs_in_name_shape_or_path_is_the_pods_own() {
    let altered = [
        ("kube-api-access-4zr8n", "own-token"),
        (r#""path":"token""#, r#""path":"token","audience":"cloud""#),
        ("3607", "3600"),
        ("kube-root-ca.crt", "own-ca"),
        (TOKEN_FOLDER, "/token"),
    ];
    for (from, to) in altered {
        let text = plain().with_token().object.to_string().replace(from, to);
        case(serde_json::from_str(&text).unwrap()).strict().admit().is_silent();
    }
    plain().with("spec: {automountServiceAccountToken: false}").with_token().strict().admit().is_silent();
}

#[test]
fn validate_does_not_deny_a_token_that_mutate_had_to_leave() {
    let case = plain().with_token().strict();
    assert_eq!(case.answer(volwarden::admission::Phase::Validate, &case.review())["allowed"], true);
    case.policy("rules: {token-automount: deny}").admit().denies("set automountServiceAccountToken: false");
}

#[test]
fn strict_denies_a_token_that_a_later_webhook_put_back() {
    let first = plain().with_token().strict();
    let undone = Case { object: first.admit().object, ..first }.with_token();
    let judged = undone.answer(volwarden::admission::Phase::Validate, &undone.review());
    assert!(judged["status"]["message"].as_str().unwrap().starts_with("token-automount"));
    assert!(!has_token(&undone.admit()));
}

#[test]
fn an_earlier_sidecar_gets_the_mount_that_the_api_server_would_have_added() {
    let mut case = plain().with_token();
    push(&mut case.object["spec"]["containers"], yaml("{name: side}"));
    assert_eq!(*case.admit().get("/containers/1/volumeMounts/0/mountPath"), TOKEN_FOLDER);
    assert_eq!(*case.strict().admit().get("/containers/1"), yaml("{name: side}"));
}

/// The Pod after a first call and a later webhook's sidecar.
fn injected_after(first: Case, sidecar: &str) -> Admitted {
    let mut object = first.admit().object;
    push(&mut object["spec"]["containers"], yaml(sidecar));
    let second = Case { object, ..first.clone() }.admit();
    assert!(!Case { object: second.object.clone(), ..first }.admit().patched);
    second
}

#[test]
fn a_later_sidecar_gets_what_is_left_of_the_volume() {
    let admitted = injected_after(plain().with_token(), "{name: side}");
    assert_eq!(*admitted.get("/containers/1/volumeMounts/0/mountPath"), TOKEN_FOLDER);
    assert!(!has_token(&admitted));
    injected_after(plain().with_token().strict(), "{name: side}").is_silent();
}

#[test]
fn a_later_reader_gets_the_token_back() {
    for first in [plain().with_token(), plain().with_token().strict()] {
        let admitted = injected_after(first, "{name: side, env: [{name: VAULT_ADDR}]}");
        assert!(has_token(&admitted));
        for container in ["/initContainers/0", "/containers/0", "/containers/1"] {
            assert_eq!(admitted.get(container)["volumeMounts"][0]["name"], *admitted.get("/volumes/0/name"));
        }
    }
}

#[test]
fn audit_names_a_pod_whose_account_has_been_bound_since() {
    let withheld = case(plain().with_token().admit().object);
    assert_eq!(withheld.run(Stage::Cluster, engine::review), []);
    let bound =
        withheld.cluster(|cluster| cluster.account = Some(Account { covered: false, granted: true, automount: None }));
    assert!(bound.run(Stage::Cluster, engine::review)[0].help.contains("restart"));
}

#[test]
fn a_manifest_is_edited_only_at_strict_and_without_a_cluster_only_for_default() {
    let edits = |case: Case, stage| {
        engine::edits(&case.run(stage, |pod, context| engine::mend(pod, context, engine::Fixes::Proved))).len()
    };
    let named = || plain().with("spec: {serviceAccountName: web}").strict();
    assert_eq!([edits(plain(), Stage::Files), edits(plain(), Stage::Cluster), edits(named(), Stage::Files)], [0; 3]);
    assert_eq!([edits(plain().strict(), Stage::Files), edits(named(), Stage::Cluster)], [1; 2]);
}

#[test]
fn bindings_count_as_account_user_or_group() {
    let grantee = |kind: &str, name: &str, role: &str, expected: Option<Grantee<'_>>| {
        let subject = Subject { kind: kind.into(), name: name.into(), namespace: None };
        assert_eq!(Grantee::of(&subject, &RoleRef { kind: "ClusterRole".into(), name: role.into() }, "team"), expected);
    };
    let web = Some(Grantee::Account { namespace: "team", name: "web" });
    grantee("ServiceAccount", "web", "view", web);
    grantee("User", "system:serviceaccount:team:web", "view", web);
    grantee("Group", "system:serviceaccounts:team", "view", Some(Grantee::Namespace("team")));
    grantee("Group", "system:serviceaccounts", "view", Some(Grantee::Everyone));
    grantee("Group", "system:authenticated", "view", Some(Grantee::Everyone));
    grantee("Group", "system:authenticated", "system:discovery", None);
    grantee("User", "web", "view", None);
}

#[test]
fn a_late_binding_of_the_default_account_draws_a_warning() {
    let binding = |subject: Value| {
        case(json!({
            "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "metadata": {"name": "b", "namespace": "team"},
            "roleRef": {"kind": "ClusterRole", "name": "view"}, "subjects": [subject],
        }))
    };
    let default = binding(json!({"kind": "ServiceAccount", "name": "default"}));
    default
        .admit()
        .is_untouched()
        .warns(r#"running Pods of ServiceAccount "default" in namespace "team" may have no API token"#);
    default.update_from(&default).is_silent();
    default.policy("rules: {token-automount: ignore}").admit().is_silent();
    binding(json!({"kind": "ServiceAccount", "name": "web"})).admit().is_silent();
}
