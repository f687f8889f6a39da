use super::*;

fn with_item(item: &str) -> Case {
    mounted(&format!("projected: {{sources: [{{downwardAPI: {{items: [{{path: p, {item}}}]}}}}]}}"), "/m")
}

#[test]
fn names_the_container_where_only_one_can_be_meant() {
    let nameless = || with_item("resourceFieldRef: {resource: limits.cpu}");
    assert_eq!(
        *nameless().admit().get("/volumes/0/projected/sources/0/downwardAPI/items/0/resourceFieldRef/containerName"),
        "app"
    );
    assert_eq!(nameless().with("spec: {containers: [{name: a}, {name: b}]}").actions("downward-api"), "warn");
    assert_eq!(
        nameless().with("spec: {initContainers: [{volumeMounts: [{name: v, mountPath: /m}]}]}").actions("downward-api"),
        "warn"
    );
}

#[test]
fn finds_what_volumes_do_not_offer() {
    let field = |path: &str| with_item(&format!("fieldRef: {{fieldPath: \"{path}\"}}")).actions("downward-api");
    assert_eq!(["spec.nodeName", "status.podIP", "metadata.name['a']"].map(field), ["warn"; 3]);
    assert_eq!(["metadata.uid", "metadata.labels", "metadata.annotations['a']"].map(field), [""; 3]);
    assert_eq!(
        with_item("resourceFieldRef: {containerName: app, resource: limits.gpu}").actions("downward-api"),
        "warn"
    );
}
