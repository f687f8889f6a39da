use super::*;

fn scratch(fields: &str, limits: &str) -> Case {
    in_container(
        &format!("emptyDir: {{{fields}}}"),
        &format!("resources: {{limits: {{{limits}}}}}, volumeMounts: [{{name: v, mountPath: /m}}]"),
    )
}

#[test]
fn memory_needs_a_bound_that_the_pod_can_reach() {
    let verdicts = [
        ("medium: Memory", "memory: 1Gi", "deny"),
        ("medium: Memory, sizeLimit: 0", "", "deny"),
        ("medium: Memory, sizeLimit: 1Gi", "memory: 1G", "deny"),
        ("medium: Memory, sizeLimit: 1Gi", "memory: 1073741824", ""),
        ("medium: Memory, sizeLimit: 1Gi", "", ""),
        ("medium: memory, sizeLimit: 1Mi", "", "deny"),
        ("medium: HugePages-2Mi", "", ""),
    ];
    for (fields, limits, actions) in verdicts {
        assert_eq!(scratch(fields, limits).actions("empty-dir"), actions, "{fields}; {limits}");
    }
}

#[test]
fn only_the_whole_pods_limit_is_ground_for_a_denial() {
    let with = |spec: &str| {
        scratch("medium: Memory, sizeLimit: 150Mi", "memory: 100Mi")
            .with(&format!("spec: {{{spec}}}"))
            .actions("empty-dir")
    };
    assert_eq!(with("initContainers: [{restartPolicy: Always, resources: {limits: {memory: 100Mi}}}]"), "warn");
    assert_eq!(with("initContainers: [{resources: {limits: {memory: 100Mi}}}]"), "deny");
    assert_eq!(with("resources: {limits: {memory: 200Mi}}"), "warn");
    let writer = "{resources: {limits: {memory: 100Mi}}, volumeMounts: [{name: v, mountPath: /m}]}";
    assert_eq!(with(&format!("containers: [{writer}, {writer}]")), "");
}

#[test]
fn an_unbounded_disk_is_a_warning_at_strict_only() {
    assert_eq!(scratch("", "").actions("empty-dir"), "warn");
    assert_eq!(mounted("", "/m").actions("empty-dir"), "warn");
    assert_eq!(
        [safe(scratch("", "")).actions("empty-dir"), scratch("", "ephemeral-storage: 1Gi").actions("empty-dir")],
        [""; 2]
    );
}

#[test]
fn a_higher_memory_limit_is_no_new_finding() {
    let limited = |memory: &str| {
        let fields = format!("resources: {{limits: {{memory: {memory}}}}}, volumeMounts: [{{name: v, mountPath: /v}}]");
        let mut case = in_container("emptyDir: {medium: Memory, sizeLimit: 1Gi}", &fields);
        let other = crate::support::yaml("{name: other, resources: {limits: {memory: 600Mi}}}");
        crate::support::push(&mut case.object["spec"]["containers"], other);
        case.policy("rules: {empty-dir: deny}").into_template_of(volwarden::engine::Kind::Deployment)
    };
    assert!(limited("128Mi").admit().denial.is_some());
    for higher in ["256Mi", "512Mi"] {
        assert_eq!(limited(higher).update_from(&limited("128Mi")).denial, None, "{higher}");
    }
}
