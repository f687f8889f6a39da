//! `token-automount`.

use serde_json::Value;
use volwarden::admission::Phase;
use volwarden::engine::{self, Account, Fixes, Grantee, RoleRef, Stage, Subject};

use crate::support::{Admitted, Case, TOKEN_FOLDER, case, entries, pod, push, yaml};
use crate::transcript;

/// Its images are unread.
fn plain() -> Case {
    pod("{initContainers: [{name: init}], containers: [{name: app}]}")
}

/// Nothing in its image can know of the token.
fn proved() -> Case {
    pod("containers: [{name: app, image: root}]")
}

fn named(case: Case) -> Case {
    case.with("spec: {serviceAccountName: web}")
}

fn with_account(case: Case, account: Account) -> Case {
    case.cluster(|cluster| cluster.account = Some(account))
}

fn bound(case: Case) -> Case {
    with_account(case, Account { granted: true, ..Account::default() })
}

fn has_token(admitted: &Admitted) -> bool {
    admitted.object.to_string().contains("3607")
}

fn keeps_token(case: Case) -> bool {
    has_token(&case.with_token().admit())
}

/// The Pod as it is stored after admission.
fn stored(case: Case) -> Case {
    let case = case.with_token();
    Case { object: case.admit().object, ..case }
}

#[test]
fn says_exactly_this() {
    let cases = [
        ("unread images", plain()),
        ("unread images", plain().strict()),
        ("images that cannot know of it", proved()),
        ("set to warn", plain().policy("rules: {token-automount: warn}")),
        ("set to deny", plain().policy("rules: {token-automount: deny}")),
        ("bound since it was withheld", bound(stored(proved()))),
    ];
    insta::assert_snapshot!(transcript::of(&["token-automount"], cases));
}

#[test]
fn at_every_level_only_the_token_goes() {
    for case in
        [proved(), plain().strict(), named(plain()).strict(), named(plain()).policy("rules: {token-automount: force}")]
    {
        let admitted = case.with_token().admit();
        assert_eq!(*admitted.get("/automountServiceAccountToken"), false);
        let sources = entries(admitted.get("/volumes/0/projected/sources")).iter();
        let kinds: Vec<_> = sources.flat_map(|source| source.as_object().unwrap().keys()).collect();
        assert_eq!(kinds, ["configMap", "downwardAPI"]);
        assert_eq!(*admitted.get("/containers/0/volumeMounts/0/mountPath"), TOKEN_FOLDER);
    }
}

#[test]
fn safe_takes_it_only_where_nothing_can_know_of_it() {
    let mounting = |source: &str| {
        proved()
            .container("volumeMounts: [{name: v, mountPath: /v}]")
            .with(&format!("spec: {{volumes: [{{name: v, {source}}}]}}"))
    };
    let unproved = [
        plain(),
        named(proved()),
        proved().container("image: packed"),
        proved().container("image: private"),
        proved().container("envFrom: [{configMapRef: {name: settings}}]"),
        proved().container("env: [{name: A, valueFrom: {secretKeyRef: {name: s, key: k}}}]"),
        proved().container("stdin: true"),
        proved().container("command: [sh, -c, 'cat /var/run/secrets/*/*/token']"),
        proved().container("command: [find, /, -name, token]"),
        proved().container("command: [curl]"),
        proved().with("spec: {initContainers: [{name: init, image: unread}]}"),
        mounting("configMap: {name: c}"),
        mounting("persistentVolumeClaim: {claimName: c}"),
    ];
    for case in unproved {
        assert!(keeps_token(case.clone()), "{}", case.object);
        assert!(!keeps_token(case.clone().strict()), "{}", case.object);
    }
    assert!(!keeps_token(mounting("emptyDir: {}")));
    assert!(!keeps_token(proved().container("env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]")));
    plain().with_token().admit().is_silent();
}

#[test]
fn a_binding_of_every_account_holds_back_only_what_is_assumed() {
    let covered = |case| with_account(case, Account { covered: true, ..Account::default() });
    assert_eq!([keeps_token(covered(plain().strict())), keeps_token(covered(proved()))], [true, false]);
}

#[test]
fn stays_where_it_is_asked_for_granted_or_in_doubt() {
    let cases = [
        bound(proved()),
        with_account(proved(), Account { automount: Some(true), ..Account::default() }),
        proved().cluster(|cluster| cluster.account = None),
        proved().with("spec: {automountServiceAccountToken: true}"),
        proved().container("image: api-client"),
        proved().container("image: slow"),
    ];
    for case in cases {
        assert!(keeps_token(case.clone().strict()), "{}", case.object);
    }
}

#[test]
fn stays_where_the_pod_shows_a_reader() {
    let marked = [
        "annotations: {vault.hashicorp.com/agent-inject: 'true'}",
        "annotations: {openbao.org/agent-inject: 'true'}",
        "annotations: {org.infisical.com/inject: 'true'}",
        "annotations: {conjur.org/inject: 'true'}",
        "annotations: {akeyless/enabled: 'true'}",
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
        "env: [{name: BAO_ADDR}]",
        "env: [{name: CONJUR_AUTHN_URL}]",
        "env: [{name: JWT_POLICY, value: first-party-jwt}]",
        "env: [{name: JWT, value: /run/secrets/kubernetes.io/serviceaccount/token}]",
        "env: [{name: KEYS, value: 'https://kubernetes.default.svc/openid/v1/jwks'}]",
        "envFrom: [{configMapRef: {name: vault-settings}}]",
        "image: hashicorp/vault",
        "image: gravitational/teleport",
        "image: keycloak/keycloak",
        "args: [--login=Vault]",
        "command: [ls, /var/run/secrets/kubernetes.io/serviceaccount]",
        "lifecycle: {preStop: {exec: {command: [vault, logout]}}}",
        "readinessProbe: {exec: {command: [cat, /var/run/secrets/kubernetes.io/serviceaccount/token]}}",
        "volumeMounts: [{name: kube-api-access-4zr8n, mountPath: /login}]",
    ];
    let marked = marked.map(|metadata| proved().with(&format!("metadata: {{{metadata}}}")));
    for case in marked.into_iter().chain(spoken.map(|fields| proved().container(fields))) {
        case.with_token().strict().admit().is_silent();
    }
}

#[test]
fn goes_where_a_mark_only_looks_like_a_reader() {
    let cases = [
        proved().annotate("linkerd.io/inject", "disabled"),
        proved().annotate("kubectl.kubernetes.io/last-applied-configuration", r#"{"name": "vault"}"#),
        proved().container("env: [{name: TOKEN_FILE, value: /var/run/secrets/eks.amazonaws.com/serviceaccount/token}]"),
    ];
    for case in cases {
        assert!(!keeps_token(case.strict()));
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
fn validate_denies_a_token_only_on_request_or_if_a_later_webhook_put_it_back() {
    let is_allowed = |case: &Case| case.answer(Phase::Validate, &case.review())["allowed"] == true;
    assert!(is_allowed(&plain().with_token().strict()));
    assert!(!is_allowed(&plain().with_token().policy("rules: {token-automount: deny}")));

    let mut undone = stored(plain().strict());
    undone.object["spec"]["volumes"] = plain().with_token().object["spec"]["volumes"].take();
    assert!(!is_allowed(&undone));
    assert!(!has_token(&undone.admit()));
}

#[test]
fn an_earlier_sidecar_gets_the_mount_that_the_api_server_would_have_added() {
    let mut case = plain().with_token().strict();
    push(&mut case.object["spec"]["containers"], yaml("{name: side}"));
    assert_eq!(*case.admit().get("/containers/1/volumeMounts/0/mountPath"), TOKEN_FOLDER);
}

/// The Pod after a first call and a later webhook's sidecar.
fn injected_after(first: Case, sidecar: &str) -> Admitted {
    let mut injected = stored(first);
    push(&mut injected.object["spec"]["containers"], yaml(sidecar));
    let second = injected.admit();
    assert!(!Case { object: second.object.clone(), ..injected }.admit().patched);
    assert_eq!(second.get("/containers/1/volumeMounts/0/name"), second.get("/volumes/0/name"));
    second
}

#[test]
fn a_later_sidecar_gets_the_volume_and_the_token_if_it_may_need_it() {
    assert!(!has_token(&injected_after(plain().strict(), "{name: side}")));
    assert!(!has_token(&injected_after(proved(), "{name: side, image: user}")));
    assert!(has_token(&injected_after(plain().strict(), "{name: side, env: [{name: VAULT_ADDR}]}")));
    assert!(has_token(&injected_after(proved(), "{name: side, image: unread}")));
}

#[test]
fn a_copy_gets_its_token_back_wherever_a_new_pod_would_have_one() {
    for first in [proved(), plain().strict()] {
        let copy = stored(first);
        copy.admit().is_untouched();
        let asking = copy.clone().with("spec: {automountServiceAccountToken: true}");
        let bare = asking.clone().with("metadata: {annotations: null}");
        let unset = bound(copy.clone()).with("spec: {automountServiceAccountToken: null}");
        for again in [bound(copy), asking, bare, unset] {
            assert!(has_token(&again.admit()), "{}", again.object);
        }
    }
    let mut without_volume = stored(plain().strict()).with("spec: {volumes: null}");
    for list in ["containers", "initContainers"] {
        without_volume.object["spec"][list][0]["volumeMounts"] = Value::Null;
    }
    assert!(has_token(&bound(without_volume).admit()));
}

#[test]
fn a_manifest_gets_the_field_only_with_proof_or_leave_to_assume() {
    let edits = |case: Case, stage, fixes| {
        let mend = |pod: &mut engine::Pod<'_>, context: &engine::Context<'_>| engine::mend(pod, context, fixes);
        engine::edits(&case.run(stage, mend)).len()
    };
    assert_eq!(edits(plain().strict(), Stage::Cluster, Fixes::Proved), 0);
    assert_eq!(edits(proved(), Stage::Files, Fixes::Proved), 1);
    assert_eq!(edits(plain(), Stage::Files, Fixes::Assumed), 1);
    assert_eq!(edits(named(plain()), Stage::Files, Fixes::Assumed), 0);
    assert_eq!(edits(named(plain()), Stage::Cluster, Fixes::Assumed), 1);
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
