use super::*;

fn found(case: Case) -> Vec<String> {
    case.objects(&config_map("here", "data: {k: ''}"))
        .cluster(|cluster| cluster.complete = true)
        .found("missing-reference")
}

#[test]
fn finds_objects_and_keys_in_volumes_and_env() {
    assert_eq!(
        found(mounted("secret: {secretName: here}", "/m")),
        [r#"warn: volume "v" needs Secret "here", which does not exist"#]
    );
    let projected = "projected: {sources: [{configMap: {name: here, items: [{key: k, path: k}, {key: x, path: x}]}}]}";
    assert_eq!(found(mounted(projected, "/m")), [r#"warn: volume "v" needs key "x", which ConfigMap "here" lacks"#]);
    let env =
        "env: [{name: A, valueFrom: {configMapKeyRef: {name: here, key: x}}}], envFrom: [{secretRef: {name: gone}}]";
    assert_eq!(found(in_container("", env)).len(), 2);
}

#[test]
fn passes_over_what_blocks_nothing() {
    let cases = [
        mounted("configMap: {name: gone, optional: true}", "/m"),
        mounted("configMap: {name: here, optional: true, items: [{key: x, path: x}]}", "/m"),
        in_container("configMap: {name: gone}", "envFrom: [{secretRef: {name: gone, optional: true}}]"),
        in_container("", "").with("spec: {automountServiceAccountToken: true}"),
    ];
    cases.into_iter().for_each(|case| assert_eq!(found(case), [""; 0]));
    assert_eq!(mounted("configMap: {name: gone}", "/m").actions("missing-reference"), "");
}
