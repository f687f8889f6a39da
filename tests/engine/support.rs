//! A Pod, a policy and a cluster's facts, put through the webhook as the API server would.

use std::collections::HashMap;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::{Value, json};
use volwarden::admission::{self, Phase};
use volwarden::engine::policy::{Level, Policy};
use volwarden::engine::programs::loaded_files;
use volwarden::engine::{self, Account, Context, Data, DataKind, Facts, Finding, Kind, Lookup, Object, Stage};

pub const TOKEN_FOLDER: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

pub fn documents(text: &str) -> Vec<Value> {
    serde_saphyr::from_multiple_with_options(text, serde_saphyr::options! { legacy_octal_numbers: true }).unwrap()
}

pub fn yaml(text: &str) -> Value {
    documents(text).remove(0)
}

#[derive(Clone, Default)]
pub struct Cluster {
    pub account: Option<Account>,
    pub data: HashMap<(DataKind, String), Data>,
    /// Whether an object that is not in `data` is known to be missing.
    pub complete: bool,
    pub minor_version: Option<u32>,
    pub openshift: bool,
}

impl Cluster {
    /// Takes note of the ConfigMaps and Secrets among the objects.
    pub fn learn(&mut self, objects: &[Value]) {
        for object in objects {
            let kind = match object["kind"].as_str() {
                Some("ConfigMap") => DataKind::ConfigMap,
                Some("Secret") => DataKind::Secret,
                _ => continue,
            };
            let entries = || ["data", "stringData"].into_iter().filter_map(|field| object[field].as_object()).flatten();
            let data = Data {
                keys: entries().map(|(key, _)| key.clone()).collect(),
                size: entries().map(|(_, value)| value.as_str().unwrap().len()).sum(),
                immutable: object["immutable"] == true,
                loads: Some(
                    entries()
                        .flat_map(|(key, value)| loaded_files(key, value.as_str().unwrap()))
                        .map(Into::into)
                        .collect(),
                ),
            };
            self.data.insert((kind, object["metadata"]["name"].as_str().unwrap().into()), data);
        }
    }
}

impl Facts for Cluster {
    fn account(&self, _: &str, _: &str) -> Option<Account> {
        self.account
    }

    fn data(&self, kind: DataKind, _: &str, name: &str) -> Lookup<'_> {
        let absent = if self.complete { Lookup::Missing } else { Lookup::Unknown };
        self.data.get(&(kind, name.into())).map_or(absent, Lookup::Known)
    }

    fn image(&self, launch: &engine::Launch<'_>) -> engine::Seen {
        crate::images::seen(launch)
    }

    fn minor_version(&self) -> Option<u32> {
        self.minor_version
    }

    fn openshift(&self) -> bool {
        self.openshift
    }
}

#[derive(Clone)]
pub struct Case {
    pub object: Value,
    pub level: Level,
    pub policy: Policy,
    pub cluster: Cluster,
}

/// A Pod with this spec at `safe`, in a cluster that grants its account nothing.
pub fn pod(spec: &str) -> Case {
    case(json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"}, "spec": yaml(spec)}))
}

pub fn case(object: Value) -> Case {
    let cluster = Cluster { account: Some(Account::default()), ..Cluster::default() };
    Case { object, level: Level::Safe, policy: Policy::default(), cluster }
}

/// What came of both calls.
#[derive(Debug)]
pub struct Admitted {
    pub object: Value,
    pub patched: bool,
    pub warnings: Vec<String>,
    pub denial: Option<String>,
}

impl Case {
    pub fn at(self, level: Level) -> Self {
        Self { level, ..self }
    }

    pub fn strict(self) -> Self {
        self.at(Level::Strict)
    }

    pub fn policy(self, text: &str) -> Self {
        Self { policy: volwarden::manifest::policy::parse(text).unwrap(), ..self }
    }

    pub fn cluster(mut self, change: impl FnOnce(&mut Cluster)) -> Self {
        change(&mut self.cluster);
        self
    }

    pub fn objects(self, text: &str) -> Self {
        self.cluster(|cluster| cluster.learn(&documents(text)))
    }

    /// Merges YAML into the object, as a JSON merge patch.
    pub fn with(mut self, patch: &str) -> Self {
        json_patch::merge(&mut self.object, &yaml(patch));
        self
    }

    /// Merges these fields into the first container.
    pub fn container(mut self, fields: &str) -> Self {
        json_patch::merge(&mut self.object["spec"]["containers"][0], &yaml(&format!("{{{fields}}}")));
        self
    }

    pub fn annotate(mut self, key: &str, value: &str) -> Self {
        self.object["metadata"]["annotations"][key] = value.into();
        self
    }

    /// As the API server hands the Pod to a webhook when it is to have a token.
    pub fn with_token(mut self) -> Self {
        let spec = &mut self.object["spec"];
        push(
            &mut spec["volumes"],
            json!({"name": "kube-api-access-4zr8n", "projected": {"defaultMode": 420, "sources": [
                {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
                {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
                {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": {"fieldPath": "metadata.namespace"}}]}},
            ]}}),
        );
        for list in ["initContainers", "containers"] {
            for container in spec.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
                let mount = json!({"name": "kube-api-access-4zr8n", "mountPath": TOKEN_FOLDER, "readOnly": true});
                push(&mut container["volumeMounts"], mount);
            }
        }
        self
    }

    /// The Pod as the template of a workload.
    pub fn into_template_of(mut self, kind: Kind) -> Self {
        let mut spec = json!({"template": {"metadata": self.object["metadata"], "spec": self.object["spec"]}});
        if kind == Kind::CronJob {
            spec = json!({"jobTemplate": {"spec": spec}});
        }
        let version = format!("{}/v1", kind.group());
        let version = version.trim_start_matches('/');
        self.object = json!({"apiVersion": version, "kind": kind.as_str(), "metadata": {"name": "app"}, "spec": spec});
        self
    }

    pub fn review(&self) -> Value {
        let group = self.object["apiVersion"].as_str().unwrap().rsplit_once('/').map_or("", |(group, _)| group);
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
            "uid": "1", "namespace": "team", "operation": "CREATE", "object": self.object,
            "kind": {"group": group, "version": "v1", "kind": self.object["kind"]},
        }})
    }

    pub fn answer(&self, phase: Phase, review: &Value) -> Value {
        let answer = admission::answer(review.to_string().as_bytes(), phase, self.level, &self.policy, &self.cluster);
        serde_json::from_slice::<Value>(&answer.body).unwrap()["response"].take()
    }

    pub fn admit(&self) -> Admitted {
        self.admit_as(json!({}))
    }

    pub fn update_from(&self, old: &Self) -> Admitted {
        self.admit_as(json!({"operation": "UPDATE", "oldObject": old.object}))
    }

    /// Calls `/mutate`, applies its patch and calls `/validate`, with these fields in the request.
    pub fn admit_as(&self, fields: Value) -> Admitted {
        let mut review = self.review();
        review["request"].as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let mutated = self.answer(Phase::Mutate, &review);
        assert_eq!(mutated["allowed"], true, "{mutated}");
        if let Some(patch) = mutated["patch"].as_str() {
            let patch: json_patch::Patch = serde_json::from_slice(&STANDARD.decode(patch).unwrap()).unwrap();
            json_patch::patch(&mut review["request"]["object"], &patch)
                .unwrap_or_else(|error| panic!("{error}: {patch}"));
        }
        let validated = self.answer(Phase::Validate, &review);
        assert!(validated.get("patch").is_none());
        Admitted {
            object: review["request"]["object"].take(),
            patched: mutated.get("patch").is_some(),
            warnings: Option::deserialize(&mutated["warnings"]).unwrap().unwrap_or_default(),
            denial: validated["status"]["message"].as_str().map(Into::into),
        }
    }

    /// The findings for the object as a manifest.
    pub fn check(&self) -> Vec<Finding> {
        self.run(Stage::Files, engine::review)
    }

    pub fn run<R>(&self, stage: Stage, entry: impl Fn(&mut engine::Pod<'_>, &Context<'_>) -> R) -> R {
        let kind =
            Kind::of(self.object["apiVersion"].as_str().unwrap(), self.object["kind"].as_str().unwrap()).unwrap();
        let mut pod = Object::deserialize(&self.object).unwrap().into_pod(kind).unwrap();
        entry(
            &mut pod,
            &Context {
                policy: &self.policy,
                level: self.level,
                namespace: "team",
                stage,
                facts: &self.cluster,
                now: jiff::Timestamp::now(),
            },
        )
    }

    /// Each finding of one rule for the object as a manifest, as `action: message`.
    pub fn found(&self, rule: &str) -> Vec<String> {
        let findings = self.check().into_iter().filter(|finding| finding.rule.as_str() == rule);
        findings.map(|finding| format!("{}: {}", finding.action, finding.message)).collect()
    }

    /// The actions of one rule, separated by spaces.
    pub fn actions(&self, rule: &str) -> String {
        self.found(rule).iter().map(|line| line.split(':').next().unwrap()).collect::<Vec<_>>().join(" ")
    }
}

impl Admitted {
    /// A field of the spec, or null.
    pub fn get(&self, pointer: &str) -> &Value {
        self.object["spec"].pointer(pointer).unwrap_or(&Value::Null)
    }

    pub fn fs_group(&self) -> Option<i64> {
        self.get("/securityContext/fsGroup").as_i64()
    }

    #[track_caller]
    pub fn warns(&self, text: &str) -> &Self {
        assert!(self.warnings.iter().any(|warning| warning.contains(text)), "no {text:?} in {:#?}", self.warnings);
        self
    }

    #[track_caller]
    pub fn denies(&self, text: &str) -> &Self {
        assert!(self.denial.as_ref().is_some_and(|denial| denial.contains(text)), "no {text:?} in {:?}", self.denial);
        self
    }

    #[track_caller]
    pub fn is_untouched(&self) -> &Self {
        assert!(!self.patched && self.denial.is_none(), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn is_silent(&self) {
        assert_eq!(self.is_untouched().warnings, [""; 0]);
    }
}

pub fn push(list: &mut Value, entry: Value) {
    match list.as_array_mut() {
        Some(entries) => entries.push(entry),
        None => *list = json!([entry]),
    }
}

pub fn entries(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
