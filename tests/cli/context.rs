//! What a values file and the objects beside a workload add.

use super::*;

#[test]
fn the_policy_may_be_a_values_file() {
    let folder = Folder::with(&[("pod.yaml", POD)]);
    let actions = |values: &str, flags: &str| {
        folder.write("values", values);
        folder.run(&format!("check -o json --policy values{flags}")).findings(&["action"]).concat()
    };
    assert_eq!(actions("replicaCount: 3\npolicy:\n  rules: {secret-mode: deny}\n  overrides:\n", ""), "deny");
    assert_eq!(actions("policy: {level: ignore}\nminimumLevel: audit\n", ""), "warn");
    assert_eq!(actions("excludedNamespaces: [shop]\n", " -n other"), "fix");
    assert_ne!(actions("excludedNamespaces: [shop]\n", " -n shop"), "fix");

    let mistakes = [
        ("policy: {levle: safe}", "policy.levle: unknown field `levle`"),
        ("replicaCount: 3\npolcy: {}", "did you mean `policy`?"),
        ("replicaCount: 3\nlevel: strict", "`level` belongs under `policy`"),
    ];
    for (values, said) in mistakes {
        folder.write("values", values);
        let ran = folder.run("check --policy values");
        assert!(ran.code == 2 && ran.err.contains(said), "{}", ran.err);
    }
}

#[test]
fn a_claim_and_its_class_among_the_files_are_known() {
    let deployment = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsUser: 1000, runAsGroup: 1000}
      containers: [{name: web, image: web, volumeMounts: [{name: data, mountPath: /data}]}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
";
    let rules = |access: &str, provisioner: &str| {
        let claim = format!(
            "{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: data}}, spec: {{accessModes: [{access}]}}}}"
        );
        let default = "annotations: {storageclass.kubernetes.io/is-default-class: 'true'}";
        let class = format!(
            "{{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {{name: a, {default}}}, provisioner: {provisioner}}}"
        );
        let folder = Folder::with(&[("web.yaml", deployment), ("claim.yaml", &claim), ("class.yaml", &class)]);
        let mut rules = folder.run("check -o json").findings(&["rule"]);
        rules.sort();
        assert_eq!(folder.run("check --diff --unsafe-fixes").out, "", "a file gets no fsGroup for a disk");
        rules
    };
    assert_eq!(rules("ReadWriteOnce", "ebs.csi.aws.com"), ["claim-use", "volume-write"]);
    assert_eq!(rules("ReadWriteMany", "nfs.csi.k8s.io"), [""; 0]);
}

#[test]
fn a_repeated_key_is_given_with_both_lines() {
    let ran = pipe("check -o json -", format!("{}  volumes: []\n", fixed_pod()));
    let found = ran.findings(&["rule", "line", "message"]);
    assert!(found.iter().any(|found| found.starts_with("mount-spec 17 ") && found.contains("11")), "{found:?}");
}
