use volwarden::engine::Kind;

use super::*;

#[test]
fn at_admission_it_speaks_only_where_the_api_server_does_not() {
    let case = in_container("emptyDir: {}", "image: app, volumeMounts: [{name: data, mountPath: /data}]");
    let warnings = |kind| case.clone().into_template_of(kind).admit().warnings.len();
    assert_eq!([case.admit().warnings.len(), warnings(Kind::Deployment), warnings(Kind::StatefulSet)], [0, 0, 1]);
}
