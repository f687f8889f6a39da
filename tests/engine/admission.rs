//! The review itself: what is answered, to whom, and what happens to a body that is no review.

use serde_json::{Value, json};
use volwarden::admission::{self, Outcome, Phase};
use volwarden::engine::policy::{Level, Policy};
use volwarden::engine::{Account, Facts, Kind};

use crate::support::{Case, Cluster, pod, push, yaml};

fn with_host_path(path: &str) -> Case {
    pod(&format!(
        "automountServiceAccountToken: false
containers: [{{name: app, image: 'app:1', volumeMounts: [{{name: h, mountPath: /h, readOnly: true}}]}}]
volumes: [{{name: h, hostPath: {{path: {path}, type: Directory}}}}]"
    ))
    .strict()
}

fn answer(body: &[u8], phase: Phase, facts: &dyn Facts) -> (Outcome, Value) {
    let answer = admission::answer(body, phase, Level::Strict, &Policy::default(), facts);
    (answer.outcome, serde_json::from_slice::<Value>(&answer.body).unwrap()["response"].take())
}

#[test]
fn a_body_that_is_no_review_is_refused_with_its_cause() {
    let altered = |pointer: &str, value: Value| {
        let mut review = with_host_path("/h").review();
        *review.pointer_mut(pointer).unwrap() = value;
        review.to_string().into_bytes()
    };
    let deep = format!("{}1{}", r#"{"spec":{"template":"#.repeat(100), "}}".repeat(100));
    let bodies = [
        (b"".to_vec(), "EOF"),
        (b"\xff".to_vec(), "not UTF-8"),
        (b"{}".to_vec(), "volwarden reads AdmissionReview"),
        (b"[[[[".to_vec(), "not an AdmissionReview"),
        (altered("/apiVersion", "admission.k8s.io/v1beta1".into()), "v1beta1"),
        (altered("/request", Value::Null), "has no request"),
        (altered("/request/uid", "".into()), "has no request.uid"),
        (altered("/request/uid", "1".repeat(254).into()), "has no request.uid"),
        (altered("/request/operation", "PATCH".into()), "unknown variant"),
        (altered("/request/object", Value::Null), "has no request.object"),
        (altered("/request/object/spec", json!([])), "has no container"),
        (altered("/request/object/spec/volumes", "none".into()), "expected a list"),
        (altered("/request/object/spec/volumes/0/hostPath/path", 7.into()), "expected a string"),
        (
            String::from_utf8(altered("/request/object", "DEEP".into())).unwrap().replace("\"DEEP\"", &deep).into(),
            "recursion limit",
        ),
        (altered("/request/object/spec/containers", vec![json!({}); 200_000].into()), "too many entries"),
    ];
    for (body, cause) in bodies {
        let (outcome, response) = answer(&body, Phase::Validate, &Cluster::default());
        assert_eq!((outcome, &response["allowed"]), (Outcome::Invalid, &json!(false)), "{cause}");
        assert!(response["status"]["message"].as_str().unwrap().contains(cause), "{response}");
    }
}

#[test]
fn an_error_gives_its_place_in_the_body_as_it_was_sent() {
    let body = std::fs::read_to_string("examples/envoy-sidecar.review.json").unwrap();
    let body = body.replace(r#""serviceAccount":"default""#, r#""serviceAccount":true"#);
    let column = body.find(r#""serviceAccount":true"#).unwrap() + r#""serviceAccount":true"#.len();
    let (_, response) = answer(body.as_bytes(), Phase::Mutate, &Cluster::default());
    assert!(response["status"]["message"].as_str().unwrap().ends_with(&format!("column {column}")), "{response}");
}

#[test]
fn an_unknown_kind_is_allowed_with_a_warning() {
    let custom =
        crate::support::case(json!({"apiVersion": "example.test/v1", "kind": "Deployment", "spec": {"template": 7}}));
    custom.strict().admit().is_untouched().warns(r#"no rules for kind "Deployment" of group "example.test""#);
}

#[test]
fn a_panic_fails_one_review_and_is_closed_at_validate() {
    struct Broken;
    impl Facts for Broken {
        fn account(&self, _: &str, _: &str) -> Option<Account> {
            panic!("a broken rule")
        }
    }
    let body = pod("containers: [{name: app}]").with_token().review().to_string();
    for (phase, allowed) in [(Phase::Mutate, true), (Phase::Validate, false)] {
        let (outcome, response) = answer(body.as_bytes(), phase, &Broken);
        assert_eq!((outcome, &response["allowed"], &response["uid"]), (Outcome::Failed, &json!(allowed), &json!("1")));
    }
}

#[test]
fn a_denial_gives_every_reason_with_its_way_out() {
    let mut case = with_host_path("/etc");
    push(&mut case.object["spec"]["volumes"], yaml("{name: m, emptyDir: {medium: Memory}}"));
    let expected = r#"for these reasons:
host-path: volume "h": hostPath "/etc" is not allowed; use another volume type, or have the path added to the policy's hostPaths
empty-dir: volume "m" is in memory and has no sizeLimit; its files count as the Pod's memory: set sizeLimit"#;
    assert_eq!(case.admit().denial.unwrap(), expected);
    assert_eq!(
        case.answer(Phase::Validate, &case.review())["auditAnnotations"],
        json!({"denied": "host-path,empty-dir"})
    );
}

#[test]
fn warnings_fit_the_budget_with_the_most_serious_first() {
    let mut case = with_host_path("/etc").policy("rules: {host-path: warn}");
    for index in 0..100 {
        let spec = &mut case.object["spec"];
        spec["volumes"].as_array_mut().unwrap().insert(0, json!({"name": format!("v{index}"), "azureFile": {}}));
    }
    let warnings = case.admit().warnings;
    assert!(warnings[0].starts_with("host-path") && warnings.concat().len() < 4096);
    assert!(warnings.last().unwrap().starts_with(&format!("volwarden: {} more", 101 - (warnings.len() - 1))));
}

#[test]
fn a_name_stays_text_in_a_warning() {
    let mut case = with_host_path("/etc").at(Level::Safe);
    case.object["spec"]["volumes"][0]["name"] = format!("a\n\u{1b}[31m\u{202e}\"{}", "é".repeat(100_000)).into();
    let warning = case.admit().warnings.remove(0);
    assert!(
        warning.starts_with(r#"host-path: volume "a\n\u{1b}[31m\u{202e}\"éé"#) && warning.len() <= 900,
        "{warning}"
    );
}

#[test]
fn every_workload_kind_gets_a_preview_or_the_denial_and_no_patch() {
    for kind in Kind::ALL.into_iter().skip(1) {
        let preview = pod("containers: [{name: app}]").strict().into_template_of(kind).admit();
        preview.is_untouched().warns("no API token").warns(&format!("({kind}: its Pods will get this)"));
        with_host_path("/etc").into_template_of(kind).admit().denies("its Pods would be denied:\nhost-path");
    }
}

#[test]
fn what_a_controller_makes_is_passed_over_only_if_its_owner_was_told() {
    let owner = |version, kind| {
        format!("metadata: {{ownerReferences: [{{apiVersion: {version}, kind: {kind}, controller: true}}]}}")
    };
    for kind in [Kind::ReplicaSet, Kind::Job] {
        let made_by = |owner: String| with_host_path("/etc").into_template_of(kind).with(&owner).admit();
        made_by(owner("apps/v1", "Deployment")).is_silent();
        made_by(owner("argoproj.io/v1alpha1", "Rollout")).is_silent();
        made_by(owner("example.test/v1", "Deployment")).denies("host-path");
    }
    with_host_path("/etc").with(&owner("apps/v1", "ReplicaSet")).admit().denies("host-path");
}

#[test]
fn a_controller_is_not_told_of_the_fixes_to_its_pod() {
    let mut owned = with_host_path("/etc").at(Level::Safe).with("metadata: {ownerReferences: [{controller: true}]}");
    push(&mut owned.object["spec"]["volumes"], yaml("{name: c, configMap: {name: c, defaultMode: 644}}"));
    let rules_told_to = |user: &str| {
        let admitted = owned.admit_as(json!({"userInfo": {"username": user}}));
        assert!(admitted.patched);
        let mut rules: Vec<_> =
            admitted.warnings.iter().map(|line| line.split(':').next().unwrap().to_owned()).collect();
        rules.sort();
        rules
    };
    assert_eq!(rules_told_to("someone"), ["host-path", "mode-typo"]);
    assert_eq!(rules_told_to("system:serviceaccount:kube-system:replicaset-controller"), ["host-path"]);
}

#[test]
fn a_custom_workload_is_judged_by_its_template_and_only_for_what_an_update_adds() {
    let rollout = |path| {
        let case = with_host_path(path).into_template_of(Kind::Deployment);
        case.with("{apiVersion: argoproj.io/v1alpha1, kind: Rollout}")
    };
    rollout("/etc").admit().denies("its Pods would be denied:\nhost-path");
    let preview = rollout("/etc").at(Level::Safe).admit_as(json!({"name": "web"}));
    assert!(preview.warnings[0].ends_with(r#"(Rollout "web")"#), "{preview:?}");
    rollout("/etc").with("spec: {replicas: 3}").update_from(&rollout("/etc")).is_untouched();
    rollout("/root").update_from(&rollout("/etc")).denies("/root");
    rollout("/etc").with("spec: {template: 7}").admit().is_silent();
}

#[test]
fn advice_is_shown_only_at_strict() {
    let mut case = with_host_path("/h").policy("hostPaths: [{prefix: /h}]");
    push(&mut case.object["spec"]["volumes"], yaml("{name: a, azureFile: {}}"));
    case.admit().warns("volume-type");
    case.at(Level::Safe).admit().is_silent();
}

#[test]
fn a_fault_that_an_update_only_rewords_is_no_new_fault() {
    let deployment = |limit: &str| {
        pod(&format!(
            "automountServiceAccountToken: false
containers: [{{name: app, resources: {{limits: {{memory: {limit}}}}}, volumeMounts: [{{name: m, mountPath: /m}}]}}]
volumes: [{{name: m, emptyDir: {{medium: Memory, sizeLimit: 4Gi}}}}]"
        ))
        .policy("rules: {empty-dir: deny}")
        .into_template_of(Kind::Deployment)
    };
    deployment("2Gi").admit().denies("empty-dir");
    deployment("2Gi").update_from(&deployment("1Gi")).is_untouched();
}

#[test]
fn an_update_is_denied_only_for_what_it_adds() {
    let deployment = |path| with_host_path(path).into_template_of(Kind::Deployment);
    let old = deployment("/etc");
    deployment("/etc").with("spec: {paused: true}").update_from(&old).is_silent();
    deployment("/etc").with("spec: {replicas: 5}").update_from(&old).is_untouched();
    let mut edited = deployment("/etc");
    let spec = &mut edited.object["spec"]["template"]["spec"];
    spec["containers"][0]["image"] = "app:2".into();
    spec["volumes"].as_array_mut().unwrap().insert(0, yaml("{name: first, configMap: {name: c}}"));
    edited.update_from(&old).is_untouched().warns("so its new Pods are denied");
    deployment("/root").update_from(&old).denies("/root");
}

#[test]
fn a_pod_update_is_neither_patched_nor_denied() {
    let pod = with_host_path("/etc").with("spec: {automountServiceAccountToken: null}").with_token();
    pod.update_from(&pod).is_silent();
    pod.admit_as(json!({"operation": "DELETE", "object": null})).is_silent();
}

#[test]
fn an_ephemeral_container_answers_for_its_own_mounts() {
    let old = with_host_path("/var/log").policy("hostPaths: [{prefix: /var/log, readOnly: true}]");
    let debug = |old: &Case, read_only: bool| {
        let containers =
            format!("[{{name: debug, volumeMounts: [{{name: h, mountPath: /h, readOnly: {read_only}}}]}}]");
        let new = old.clone().with(&format!("spec: {{ephemeralContainers: {containers}}}"));
        new.admit_as(json!({"operation": "UPDATE", "subResource": "ephemeralcontainers", "oldObject": old.object}))
    };
    debug(&old, true).is_silent();
    debug(&old, false).denies(r#"is writable in container "debug""#);
    debug(&with_host_path("/etc"), true).is_silent();
}

#[test]
fn a_mirror_pod_passes_only_from_a_node() {
    let mirror = with_host_path("/etc").annotate("kubernetes.io/config.mirror", "hash");
    let from = |name: &str, group: &str| mirror.admit_as(json!({"userInfo": {"username": name, "groups": [group]}}));
    from("system:node:a", "system:nodes").is_silent();
    from("system:node:a", "developers").denies("host-path");
    from("someone", "system:nodes").denies("host-path");
}

#[test]
fn null_reads_as_absent() {
    let mut nulls = pod("securityContext: null
initContainers: null
containers: [{name: app, env: null, securityContext: {runAsUser: 5, allowPrivilegeEscalation: false, capabilities: null}, volumeMounts: [{name: s, mountPath: /s, subPath: null}]}]
volumes: [{name: s, emptyDir: null, secret: {secretName: s, items: null, defaultMode: null}}]");
    nulls.object["metadata"]["annotations"] = Value::Null;
    assert_eq!(nulls.admit().fs_group(), Some(65534));
}
