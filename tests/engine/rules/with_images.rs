//! What the rules that only look add once an image has been read.

use volwarden::engine::facts::image::{Folder, Hidden, Start};
use volwarden::engine::{self, Mode, Sight, Stage};

use super::world::World;
use super::*;

fn told(case: &Case, stage: Stage, sight: Sight) -> Vec<String> {
    let findings = World { sight: Some(sight), ..World::default() }.run(case, stage, engine::review);
    findings.iter().map(|finding| format!("{} {}: {}", finding.severity, finding.code, finding.message)).collect()
}

fn running(command: &str) -> Sight {
    Sight { commands: vec![command.split(' ').map(|word| Some(word.into())).collect()], ..Sight::default() }
}

fn hiding(mount: &str, names: &[&str], sight: Sight) -> Sight {
    let names: Vec<String> = names.iter().map(|&name| name.into()).collect();
    Sight { hidden: vec![Hidden { mount: mount.into(), files: names.len(), names }], ..sight }
}

#[test]
fn a_hidden_script_is_named_only_outside_admission() {
    let case = mounted("configMap: {name: c, items: [{key: a, path: settings.ini}]}", "/app");
    let sight = |command| hiding("/app", &["main.py", "settings.ini"], running(command));
    let start = r#"risk hidden-directory/needed-file: container "app": volume "v" at "/app" hides"#;
    assert_eq!(
        told(&case, Stage::Files, sight("python /app/main.py")),
        [format!(r#"{start} "/app/main.py", which its command names"#)]
    );
    assert_eq!(
        told(&case, Stage::Pod, sight("python /app/main.py")),
        [format!("{start} a file which its command names")]
    );
    assert_eq!(told(&case, Stage::Pod, sight("server /app/settings.ini")), [""; 0]);

    let empty = mounted("emptyDir: {sizeLimit: 1Gi}", "/app");
    assert_eq!(told(&empty, Stage::Pod, sight("python /app/main.py")).len(), 1);
    let filled = empty.with("spec: {initContainers: [{name: copy, volumeMounts: [{name: v, mountPath: /to}]}]}");
    assert_eq!(told(&filled, Stage::Pod, sight("python /app/main.py")), [""; 0]);
}

#[test]
fn an_unread_configuration_may_need_what_the_image_has_beside_it() {
    let case = mounted("configMap: {name: c}", "/etc/nginx");
    let sight = |names| hiding("/etc/nginx", names, running("/usr/sbin/nginx"));
    assert_eq!(
        told(&case, Stage::Pod, sight(&["mime.types", "nginx.conf"])),
        [
            r#"risk hidden-directory/needed-file: container "app": volume "v" at "/etc/nginx" hides the other files of nginx, which "nginx.conf" may load"#
        ]
    );
    assert_eq!(told(&case, Stage::Pod, sight(&["nginx.conf"])), [""; 0]);
}

#[test]
fn a_folder_of_the_image_must_suit_the_pods_user() {
    let case = pod(
        "{automountServiceAccountToken: false, securityContext: {runAsUser: 101}, containers: [{name: app, image: nginx}]}",
    );
    let sight = |owner, group, mode| Sight {
        start: Some(Start { user: 101, group: 102, ..Start::default() }),
        folders: vec![Folder { path: "/var/cache/nginx".into(), owner, group, mode: Mode(mode) }],
        ..Sight::default()
    };
    assert_eq!(
        told(&case, Stage::Pod, sight(0, 0, 0o775)),
        [
            r#"risk volume-write/image-folder: container "app": nginx must write "/var/cache/nginx", which the image does not let its user write"#
        ]
    );
    for (owner, group, mode) in [(101, 0, 0o755), (0, 102, 0o775), (0, 0, 0o1777)] {
        assert_eq!(told(&case, Stage::Pod, sight(owner, group, mode)), [""; 0]);
    }
}

#[test]
fn an_image_without_tmp_needs_none() {
    let case = pod(
        "{automountServiceAccountToken: false, containers: [{name: app, securityContext: {readOnlyRootFilesystem: true}}]}",
    );
    let tmp = Folder { path: "/tmp".into(), owner: 0, group: 0, mode: Mode(0o1777) };
    assert_eq!(told(&case, Stage::Files, Sight { folders: vec![tmp], ..Sight::default() }).len(), 1);
    assert_eq!(told(&case, Stage::Files, Sight::default()), [""; 0]);
}

#[test]
fn any_image_may_show_its_program_and_data_folder() {
    let sight = Sight { env: vec![("PGDATA".into(), "/db".into())], ..running("postgres") };
    let told = told(&mounted("persistentVolumeClaim: {claimName: c}", "/db"), Stage::Pod, sight);
    assert!(matches!(&told[..], [only] if only.starts_with("risk claim-use/lost-and-found")), "{told:?}");
}
