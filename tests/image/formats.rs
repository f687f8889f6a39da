//! References, manifests, indexes and the packing of layers.

use serde_json::{Value, json};
use volwarden::engine::{Launch, Seen, policy};
use volwarden::image::Images;
use volwarden::image::reference::{Digest, Reference};

use crate::mock::{Mock, Reply};
use crate::{Store, build, launch};

#[test]
fn a_plain_layer_may_start_with_a_name_that_looks_packed() {
    let registry = Mock::start();
    let layers = [build::tar(&[("hsqs-tools", b"")]), build::accounts(1000)];
    assert_eq!(Store::of(&registry).user(&registry.push("plain", &layers)), 1000);
}

#[test]
fn reads_references_as_the_runtime_does() {
    let digest = Digest::of(b"");
    for (written, long) in [
        ("redis", "docker.io/library/redis:latest"),
        ("team/app:1.2_b-3", "docker.io/team/app:1.2_b-3"),
        ("index.docker.io/redis:7", "docker.io/library/redis:7"),
        ("localhost/app", "localhost/app:latest"),
        ("Corp.Example:5000/a/b__c", "corp.example:5000/a/b__c:latest"),
        ("[fd00::1]:5000/app:1", "[fd00::1]:5000/app:1"),
        (&format!("redis:7@{digest}"), &format!("docker.io/library/redis@{digest}")),
    ] {
        assert_eq!(written.parse::<Reference>().unwrap().to_string(), long);
    }
    let wrong =
        ["", "Redis", "a:", "a b", "a.example/../b", "a.example//b", "a.example/b?c", "u:p@a.example/b", "a@md5:0"];
    for written in wrong.into_iter().chain(["Team/app"]) {
        assert!(written.parse::<Reference>().is_err(), "{written}");
    }
}

#[test]
fn reads_plain_gzip_and_zstd_layers() {
    let registry = Mock::start();
    let store = Store::of(&registry);
    let in_two_members = |layer: &[u8]| [build::gzip(&layer[..600]), build::gzip(&layer[600..])].concat();
    let packings: [build::Packer; 4] = [<[u8]>::to_vec, build::gzip, build::zstd, in_two_members];
    for (user, pack) in (1000..).zip(packings) {
        let layers = [pack(&build::accounts(1)), pack(&build::accounts(user)), build::gzip(b""), Vec::new()];
        assert_eq!(store.user(&registry.push(&user.to_string(), &layers)), user);
    }
}

#[test]
fn reads_only_the_listed_registries_and_paths() {
    let registry = Mock::start();
    let store =
        Store::with(policy::Images { registries: vec![format!("{}/team/", registry.host)], ..Default::default() });
    let listed = registry.push_user("1", 1000);
    for other in [&listed.replace("/team/", "/teams/"), &listed.replace("/team/", "/team/../other/"), "not a name"] {
        assert!(matches!(store.settled(&launch(other)), Seen::Unread), "{other}");
    }
    let unlisted = Images::for_server(&store.args(), &policy::Images::default()).unwrap();
    assert!(matches!(unlisted.seen(&launch(&listed)), Seen::Unread));
    assert!(registry.requests().is_empty());
    assert_eq!(store.user(&listed), 1000);
}

#[test]
fn reads_from_the_most_specific_mirror() {
    let (origin, mirror) = (Mock::start(), Mock::start());
    let mirrors = [(origin.host.clone(), "all"), (format!("{}/team", origin.host), "hub/team")];
    let mirrors = mirrors.into_iter().map(|(from, path)| (from, format!("{}/{path}", mirror.host))).collect();
    let store = Store::with(policy::Images { registries: vec![origin.host.clone()], mirrors, ..Default::default() });
    mirror.push_user("1", 2000);
    assert_eq!(store.user(&origin.push_user("1", 1000)), 2000);
    assert!(origin.requests().is_empty());
    assert!(mirror.requests().iter().all(|request| request.target.starts_with("/v2/hub/team/app/")));
}

#[test]
fn reads_from_a_registry_that_does_not_answer_head() {
    let registry = Mock::start();
    registry.handle(|request, usual| if request.method == "HEAD" { Reply::status(405, &[]) } else { usual });
    assert_eq!(Store::of(&registry).user(&registry.push_user("1", 1000)), 1000);
}

fn index(registry: &Mock, tag: &str, builds: &[(&str, Value, i64)]) -> String {
    let list = |(architecture, config, user): &(&str, Value, i64)| {
        let mut entry =
            registry.add(registry.manifest(config.clone(), &[build::accounts(*user)]).to_string().as_bytes());
        let os = if *architecture == "unknown" { "unknown" } else { "linux" };
        entry["platform"] = json!({"os": os, "architecture": architecture});
        entry
    };
    registry.tag(tag, &json!({"schemaVersion": 2, "manifests": builds.iter().map(list).collect::<Vec<_>>()}))
}

#[test]
fn an_index_counts_only_where_amd64_and_arm64_agree() {
    let registry = Mock::start();
    let store = Store::of(&registry);
    let app = |variable: &str| json!({"User": "app", "Env": [variable], "Cmd": null});
    let agreeing = [("unknown", json!({}), 1), ("arm64", app("SUM=1"), 1000), ("amd64", app("SUM=2"), 1000)];
    assert_eq!(store.user(&index(&registry, "agreeing", &agreeing)), 1000);
    assert_eq!(store.images.counts().layers_read, 1);
    assert_eq!(store.user(&index(&registry, "one", &[("arm64", app("A=1"), 1001)])), 1001);
    store.unreadable(&index(&registry, "other", &[("s390x", app("A=1"), 1)]), "no build for Linux");

    let differing = index(&registry, "differing", &[("amd64", json!({}), 1), ("arm64", app("A=1"), 1002)]);
    store.unreadable(&differing, "start differently");
    let seen = store.settled(&Launch { architecture: Some("arm64"), ..launch(&differing) });
    assert!(matches!(seen, Seen::Known(sight) if sight.start.as_ref().unwrap().user == 1002));
}

#[test]
fn refuses_what_is_not_a_linux_image() {
    let registry = Mock::start();
    let store = Store::of(&registry);
    let mut chart = registry.manifest(json!({}), &[]);
    chart["config"]["mediaType"] = "application/vnd.cncf.helm.config.v1+json".into();
    store.unreadable(&registry.tag("chart", &chart), "not a container image");
    store.unreadable(&registry.tag("old", &json!({"schemaVersion": 1, "fsLayers": []})), "not a container image");
    store.unreadable(
        &registry.tag("windows", &json!({"config": registry.add(br#"{"os": "windows"}"#)})),
        "not for Linux",
    );
    store.unreadable(&format!("{}/team/app:absent", registry.host), "does not have it");
}
