//! The fsGroup for a new disk: when it is added, and each thing that holds it back.

use serde_json::{Value, json};
use volwarden::engine::facts::disk::{Access, Claim, ClaimSpec, StorageClass};
use volwarden::engine::facts::image::Start;
use volwarden::engine::{self, Action, Severity, Sight, Stage, annotations};

use super::world::World;
use crate::support::{Case, pod, push, yaml};

fn writer() -> Case {
    pod("{automountServiceAccountToken: false, securityContext: {runAsUser: 70, runAsGroup: 71},
          containers: [{name: app, image: app, volumeMounts: [{name: data, mountPath: /data}]}],
          volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-0}}]}")
}

/// The same as a StatefulSet's Pod, with its own claim.
fn member() -> Case {
    writer().with("metadata: {name: db-0, ownerReferences: [{kind: StatefulSet, controller: true}]}")
}

fn also_mounting(mut case: Case, volume: &str) -> Case {
    push(&mut case.object["spec"]["volumes"], yaml(&format!("{{name: more, {volume}}}")));
    push(&mut case.object["spec"]["containers"][0]["volumeMounts"], yaml("{name: more, mountPath: /more}"));
    case
}

fn admitted(world: &World, case: &Case) -> Case {
    let findings = world.review(case);
    let patch: Vec<_> = engine::edits(&findings).iter().map(|edit| edit.operation("").unwrap()).collect();
    let mut admitted = case.clone();
    json_patch::patch(&mut admitted.object, &patch).unwrap();
    let fixed = findings.iter().filter(|finding| finding.action == Action::Fix).map(|finding| finding.rule);
    admitted.annotate(annotations::CHANGED, &engine::RuleId::list(fixed))
}

fn fs_group(world: &World, case: &Case) -> Value {
    admitted(world, case).object["spec"]["securityContext"]["fsGroup"].take()
}

#[test]
fn a_pods_own_new_disk_gets_the_writers_group_once() {
    let world = World::default();
    let ephemeral =
        "spec: {volumes: [{name: data, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce]}}}}]}";
    for case in [member(), writer().with(ephemeral)] {
        let [finding] = &world.review(&case)[..] else { panic!("{:#?}", world.review(&case)) };
        assert_eq!((finding.action, finding.severity, &finding.assumes), (Action::Fix, Severity::Fault, &None));
        assert_eq!(
            admitted(&world, &case).object["spec"]["securityContext"],
            json!({"runAsUser": 70, "runAsGroup": 71, "fsGroup": 71, "fsGroupChangePolicy": "OnRootMismatch"})
        );
    }
    let bound = World { claim: world.claim.clone().map(|claim| Claim { is_bound: true, ..claim }), ..world };
    assert_eq!(bound.review(&member()), []);
}

#[test]
fn any_other_claim_is_assumed() {
    let world = World::default();
    for case in [writer(), member().with("metadata: {name: other-0}")] {
        assert_eq!(fs_group(&world, &case), Value::Null);
        assert_eq!(fs_group(&world, &case.clone().policy("rules: {volume-write: force}")), 71);
        assert_eq!(world.review(&case.strict())[0].assumes.as_deref(), Some("no other Pod fills the disk first"));
    }
}

#[test]
fn a_template_or_a_file_only_gets_advice() {
    for stage in [Stage::Template, Stage::Files, Stage::Cluster] {
        let findings = World::default().run(&member().strict(), stage, engine::review);
        assert_eq!(findings.iter().map(|finding| finding.action).collect::<Vec<_>>(), [Action::Warn], "{stage:?}");
    }
}

#[test]
fn a_disk_that_may_hold_data_gets_none() {
    let with_claim = |spec: &str, mark| {
        let spec: ClaimSpec =
            serde_json::from_value(yaml(&format!("{{accessModes: [ReadWriteOnce], {spec}}}"))).unwrap();
        World { claim: Some(Claim::new(spec, [(mark, "")])), ..World::default() }
    };
    let with_class = |provisioner: &str, parameter: &str, value: &str| {
        let parameters = vec![(parameter.into(), value.into())];
        World {
            class: Some(StorageClass { name: "a".into(), provisioner: provisioner.into(), parameters }),
            ..World::default()
        }
    };
    let held_back = [
        with_claim("dataSource: {name: a}", "app"),
        with_claim("dataSourceRef: {name: a}", "app"),
        with_claim("selector: {}", "app"),
        with_claim("volumeName: a", "app"),
        with_claim("storageClassName: ''", "app"),
        with_claim("", "velero.io/restore-name"),
        with_class("driver.longhorn.io", "fromBackup", "s3://backups"),
        with_class("nfs.csi.k8s.io", "", ""),
        with_class("my-ebs.csi.aws.com", "", ""),
        World { claim: Some(Claim { access: Some(Access::ReadWriteMany), ..Claim::default() }), ..World::default() },
        World { has_free_volume: Some(true), ..World::default() },
        World { has_free_volume: None, ..World::default() },
        World { claim: None, ..World::default() },
        World { class: None, ..World::default() },
    ];
    for (row, world) in held_back.iter().enumerate() {
        assert_eq!(fs_group(world, &member().strict()), Value::Null, "row {row}");
    }
    assert_eq!(fs_group(&with_claim("dataSource: null", "app"), &member()), 71);
    assert_eq!(fs_group(&with_class("driver.longhorn.io", "fromBackup", ""), &member()), 71);
    assert_eq!(fs_group(&with_class("rook-ceph.rbd.csi.ceph.com", "", ""), &member()), 71);
    assert_eq!(fs_group(&with_class("own", "", ""), &member().policy("fsGroup: {provisioners: [own]}")), 71);
}

#[test]
fn a_pod_that_could_be_harmed_or_could_help_itself_gets_none() {
    let with_init = |security| {
        let mount = "volumeMounts: [{name: data, mountPath: /data}]";
        member().with(&format!("spec: {{initContainers: [{{name: init, securityContext: {security}, {mount}}}]}}"))
    };
    let held_back = [
        with_init("{runAsUser: 0}"),
        with_init("{runAsGroup: 72}"),
        member().with(
            "spec: {securityContext: {runAsUser: null},
                    containers: [{name: app, image: grafana, volumeMounts: [{name: data, mountPath: /data}]}]}",
        ),
        member().with("spec: {securityContext: {runAsGroup: null}}"),
        also_mounting(member(), "gcePersistentDisk: {pdName: old}"),
        also_mounting(member(), "secret: {secretName: s, defaultMode: 0400}"),
        member().policy("fsGroup: {ranges: [{min: 1000, max: 2000}]}"),
        member().policy("rules: {fs-group: warn}"),
        member().policy("rules: {volume-write: warn}"),
    ];
    for case in held_back {
        assert_eq!(fs_group(&World::default(), &case), Value::Null, "{}", case.object);
    }
}

#[test]
fn the_image_gives_the_group_unless_runtimes_differ_on_it() {
    let case = member().with("spec: {securityContext: null}");
    for (other_group, expected) in [(None, json!(33)), (Some(0), Value::Null)] {
        let start = Some(Start { user: 32, group: 33, other_group, ..Start::default() });
        assert_eq!(
            fs_group(&World { sight: Some(Sight { start, ..Sight::default() }), ..World::default() }, &case),
            expected
        );
    }
}

#[test]
fn nothing_else_relies_on_it() {
    let world = World::default();
    let sealed = "securityContext: {allowPrivilegeEscalation: false}, volumeMounts: [{name: data, mountPath: /data}]";
    let case = also_mounting(
        member().with(&format!("spec: {{containers: [{{name: app, {sealed}}}]}}")),
        "secret: {secretName: s}",
    );
    for case in [case.clone(), case.strict()] {
        let after = admitted(&world, &case);
        assert_eq!(after.object["spec"]["securityContext"]["fsGroup"], 71);
        assert_eq!(after.object["spec"]["volumes"], case.object["spec"]["volumes"]);
        assert!(world.review(&after).iter().all(|finding| finding.action != Action::Fix));
        let verdict_on_secret = |case| {
            let findings = world.run(case, Stage::Pod, engine::judge);
            findings.iter().find(|finding| finding.rule == engine::RuleId::SecretMode).map(|finding| finding.action)
        };
        assert_eq!(verdict_on_secret(&after), verdict_on_secret(&case));
    }
}
