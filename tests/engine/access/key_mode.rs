use super::*;
use crate::transcript;

const PASSWORD_FILE: &str = "env: [{name: PGPASSFILE, value: /certs/pgpass}]";
const SERVER_KEY: &str = "args: [postgres, -c, ssl_key_file=/certs/tls.key]";

fn ssh(case: Case, home: &str) -> Case {
    case.container(&format!("volumeMounts: [{{name: tls, mountPath: {home}/.ssh}}]"))
}

#[test]
fn says_exactly_this() {
    let cases = [
        ("ssh as root", ssh(of_image("root"), "/root")),
        ("ssh as an unknown user, in root's home", ssh(reader("", ""), "/root")),
        ("ssh as an unknown user, in root's home", ssh(reader("", ""), "/root").strict()),
        ("ssh as an unknown user, elsewhere", reader("", "").container("command: [ssh, -i, /certs/key, host]")),
        ("ssh as root, under an fsGroup", ssh(reader("runAsUser: 0", "defaultMode: 0600"), "/root").fs_group(7)),
        ("a password file that is closed", user(5, "defaultMode: 0400").container(PASSWORD_FILE).strict()),
        ("a password file that is open", user(5, "").container(PASSWORD_FILE)),
        ("a server's key, and an image that switches", of_image("db").container(SERVER_KEY)),
        ("a server's key, and an unread image", of_image("postgres").container(SERVER_KEY).strict()),
        ("a server's key for root alone", reader("", "defaultMode: 0600").container("image: db").container(SERVER_KEY)),
    ];
    insta::assert_snapshot!(transcript::of(RULES, cases));
}

#[test]
fn roots_key_is_sealed_and_no_fs_group_opens_it_again() {
    for secret in ["", "defaultMode: 0640", "defaultMode: 0660"] {
        assert_eq!(ssh(reader("runAsUser: 0", secret), "/root").outcome(), (0o600, None), "{secret}");
    }
    let mut beside_user = ssh(of_image("root"), "/root").sidecar("image: user", "other");
    push(&mut beside_user.object["spec"]["volumes"], yaml("{name: other, secret: {secretName: other}}"));
    assert_eq!(beside_user.outcome(), (0o600, None));
}

#[test]
fn a_key_is_found_in_the_last_of_many_containers() {
    let mut case = reader("runAsUser: 0", "").container("command: [ssh, -i, /certs/key, host]");
    let idle = (0..100).map(|number| yaml(&format!("{{name: idle-{number}, image: idle}}")));
    case.object["spec"]["containers"].as_array_mut().unwrap().splice(..0, idle);
    assert_eq!(case.actions("key-mode"), "warn");
}

#[test]
fn a_key_that_another_user_reads_too_is_not_sealed() {
    assert_eq!(ssh(of_image("root"), "/root").sidecar("image: user", "tls").outcome(), (0o640, Some(600)));
    assert_eq!(ssh(of_image("root"), "/root").sidecar("", "tls").outcome(), OPEN);
}

#[test]
fn a_key_that_works_is_no_finding() {
    let cases = [
        ssh(user(5, "defaultMode: 0440"), "/home/git").fs_group(5),
        ssh(user(5, ""), "/home/git"),
        ssh(reader("", ""), "/home/git"),
        ssh(reader("", "defaultMode: 0400"), "/root"),
        user(5, "defaultMode: 0400, defaultUser: 5").container(PASSWORD_FILE),
        reader("", "defaultMode: 0640").container("image: db").container(SERVER_KEY).fs_group(999),
    ];
    for case in cases {
        assert_eq!(case.actions("key-mode"), "", "{}", case.object);
    }
}
