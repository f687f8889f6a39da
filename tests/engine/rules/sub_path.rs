use super::*;

#[test]
fn warns_once_for_a_volume_whose_files_can_change() {
    let mounts = "env: [{name: A, value: a}], volumeMounts: [{name: v, mountPath: /b, subPath: b}, {name: v, mountPath: /a, subPathExpr: $(A)}]";
    assert_eq!(
        in_container("configMap: {name: c}", mounts).found("sub-path"),
        [r#"warn: volume "v": subPath "$(A)", "b" never refreshes in a running container"#]
    );
}

#[test]
fn is_silent_where_nothing_can_go_stale() {
    let file = |volume| mounted(volume, "/f, subPath: f");
    let mut in_init = file("configMap: {name: c}");
    in_init.object["spec"]["initContainers"] = in_init.object["spec"]["containers"].take();
    let mut in_sidecar = in_init.clone();
    in_sidecar.object["spec"]["initContainers"][0]["restartPolicy"] = "Always".into();
    assert_eq!(in_sidecar.actions("sub-path"), "warn");
    let cases = [
        in_init,
        file("emptyDir: {}"),
        file("configMap: {name: conf-7h5b9kt2mf}"),
        file("configMap: {name: c}").objects(&config_map("c", "immutable: true, data: {f: ''}")),
        file("downwardAPI: {items: [{path: f, fieldRef: {fieldPath: metadata.name}}]}"),
    ];
    cases.iter().for_each(|case| assert_eq!(case.actions("sub-path"), "", "{}", case.object));
}

#[test]
fn denies_one_that_names_no_file() {
    let listed = "projected: {sources: [{configMap: {name: c, items: [{key: k, path: d/f}]}}]}";
    let verdicts = [("k", "deny"), ("d/g", "deny"), ("d", "warn"), ("./d/f", "warn"), ("..data/d", "warn")];
    for (sub_path, action) in verdicts {
        assert_eq!(mounted(listed, &format!("/f, subPath: {sub_path}")).actions("sub-path"), action, "{sub_path}");
    }
    assert_eq!(mounted("configMap: {name: c}", "/f, subPath: d/f").actions("sub-path"), "deny");
    assert_eq!(
        mounted("configMap: {name: c}", "/f, subPath: g")
            .objects(&config_map("c", "data: {f: ''}"))
            .actions("sub-path"),
        "deny"
    );
}
