use super::*;

#[test]
fn dead_depends_on_the_clusters_version() {
    let rbd = |minor| mounted("rbd: {}", "/m").cluster(|cluster| cluster.minor_version = minor).actions("volume-type");
    assert_eq!([rbd(Some(30)), rbd(Some(31)), rbd(None)], ["warn", "deny", "deny"]);
}

#[test]
fn admission_does_not_repeat_the_api_servers_warning() {
    safe(mounted("glusterfs: {}", "/m")).admit().is_silent();
    mounted("glusterfs: {}", "/m").admit().denies("does not work since Kubernetes 1.26; use a PersistentVolumeClaim");
    mounted("azureFile: {}", "/m")
        .admit()
        .is_untouched()
        .warns("is deprecated; use a PersistentVolumeClaim on file.csi.azure.com");
}

#[test]
fn the_allow_list_covers_unknown_types_but_not_the_api_token() {
    let listed = |volume| {
        mounted(volume, "/m").policy("volumeTypes: [configMap]").with("spec: {automountServiceAccountToken: true}")
    };
    listed("configMap: {name: c}").with_token().admit().is_silent();
    for volume in ["nfs: {}", "somethingNew: {}", "", "projected: {}"] {
        listed(volume).admit().denies("is not allowed by the policy");
    }
}
