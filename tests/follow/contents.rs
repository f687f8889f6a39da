//! Layers, stacked and resolved.

use volwarden::engine::facts::image::{Hidden, TokenSign};
use volwarden::image::contents::{Files, Found, Layer, Owner};

use crate::support::{Container, File, base, layer, text};

fn read(container: &Container<'_>, path: &str) -> String {
    let image = container.image();
    match Files::new(&image, container.launch.mounts.iter().copied()).find(path) {
        Found::Entry(entry) => entry.text().unwrap_or("no text").into(),
        other => format!("{other:?}"),
    }
}

#[test]
fn an_upper_layer_replaces_and_removes() {
    let lower = || base().with(&[("./etc/app/a", text("a")), ("etc/app/b", text("b"))]);
    assert_eq!(read(&lower().with(&[("etc/app/a", text("new"))]), "/etc/app/a"), "new");

    let removed = lower().with(&[("etc/app/.wh.a", text(""))]);
    assert_eq!([read(&removed, "/etc/app/a"), read(&removed, "/etc/app/b")], ["Missing", "b"]);

    for whiteout in ["etc/app/.wh..wh..opq", "etc/.wh.app"] {
        let mut files = [("etc/app/c", text("c")), (whiteout, text(""))];
        for _ in 0..2 {
            let emptied = lower().with(&files);
            assert_eq!([read(&emptied, "/etc/app/a"), read(&emptied, "/etc/app/c")], ["Missing", "c"]);
            files.reverse();
        }
    }
    assert_eq!(
        read(&lower().with(&[("etc/app", text("file"))]).with(&[("etc/app/c", text("c"))]), "/etc/app/a"),
        "Missing"
    );
}

#[test]
fn links_resolve_as_in_the_container() {
    let container = base().with(&[
        ("etc/real/file", text("found")),
        ("etc/copy", File::HardLink("./etc/real/file")),
        ("opt/relative", File::Link("../../../etc/real")),
        ("opt/relative/through", text("#!/bin/sh")),
        ("opt/loop", File::Link("/opt/loop")),
    ]);
    assert_eq!(read(&container, "/opt/relative/../real/./file"), "found");
    assert_eq!(read(&container, "/etc/real/through"), "#!/bin/sh");
    assert_eq!(read(&container, "/opt/loop/file"), "Loop");
    assert_eq!(read(&container.clone().with(&[("etc/real/.wh.file", text(""))]), "/etc/copy"), "found");
    assert_eq!(read(&container.clone().mount("/opt/relative"), "/etc/real/file"), "Mounted");
    assert_eq!(read(&container.mount("/not/there"), "/not/there/file"), "Mounted");
}

#[test]
fn lists_what_mounts_hide_and_who_owns_folders() {
    let owner = Owner { uid: 7, gid: 8, mode: 0o1770 };
    let files =
        [("tmp", File::Folder(owner)), ("srv/b/one", text("")), ("srv/b/two", text("")), ("srv/a", File::Link("b"))];
    let sight = base().with(&files).with(&[("tmp/file", text(""))]).mount("/srv").mount("/new").sight();
    assert_eq!(sight.hidden, [Hidden { mount: "/srv".into(), files: 3, names: vec!["a".into(), "b".into()] }]);
    let tmp = sight.folders.iter().find(|folder| folder.path == "/tmp").unwrap();
    assert_eq!((tmp.owner, tmp.group, tmp.mode.0), (7, 8, 0o1770));
}

#[test]
fn a_link_to_the_token_names_it_until_it_is_removed() {
    let linked = base().with(&[("token", File::Link("/var/run/secrets/kubernetes.io/serviceaccount/token"))]);
    assert_eq!(linked.sight().token, TokenSign::Named);
    assert_eq!(linked.with(&[(".wh.token", text(""))]).sight().token, TokenSign::Absent);
}

#[test]
fn a_summary_survives_the_cache_and_holds_no_key() {
    let summary = layer(&[
        ("start", text("#!/bin/sh\nexec server")),
        ("etc/shadow", text("root:hush")),
        ("etc/tls.key", text("-----BEGIN PRIVATE KEY-----\nhush")),
    ]);
    let bytes = postcard::to_stdvec(&summary).unwrap();
    assert_eq!(postcard::from_bytes::<Layer>(&bytes).unwrap(), summary);
    let stored = String::from_utf8_lossy(&bytes);
    assert!(stored.contains("exec server") && !stored.contains("hush"));
}
