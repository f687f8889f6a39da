//! Tags move, and nodes may hold older copies.

use volwarden::engine::{Launch, Seen};
use volwarden::image::reference::Digest;

use crate::mock::{Mock, Reply};
use crate::{Store, build, eventually, launch};

fn always(image: &str) -> Launch<'_> {
    Launch { pulls_always: true, ..launch(image) }
}

fn user(seen: Seen) -> Option<i64> {
    let Seen::Known(sight) = seen else { return None };
    sight.start.as_ref().map(|start| start.user)
}

/// One test, as each part must wait for the same few seconds.
#[test]
fn tags_are_looked_up_again_and_digests_are_not() {
    let registry = Mock::start();
    let store = Store::of(&registry);
    let [moved, rebuilt, steady, deleted] =
        ["moved", "rebuilt", "steady", "deleted"].map(|tag| registry.push_user(tag, 1000));
    let manifest = registry.manifest(serde_json::json!({"User": "7"}), &[]);
    let pinned = format!("{}@{}", registry.tag("pinned", &manifest), Digest::of(manifest.to_string().as_bytes()));
    assert_eq!(store.user(&pinned), 7);
    for image in [&moved, &rebuilt, &steady, &deleted] {
        assert_eq!(store.user(image), 1000);
    }

    registry.push_user("moved", 2000);
    registry.push("rebuilt", &[build::accounts(1000), build::tar(&[("new", b"")])]);
    registry.handle(|request, usual| if request.target.ends_with("deleted") { Reply::status(404, &[]) } else { usual });
    registry.requests();
    eventually(|| matches!(store.settled(&launch(&deleted)), Seen::Unreadable(_)));
    eventually(|| user(store.settled(&always(&moved))) == Some(2000));
    eventually(|| matches!(store.settled(&launch(&moved)), Seen::Known(sight) if sight.start.is_none()));
    assert_eq!((store.user(&rebuilt), store.user(&steady), store.user(&pinned)), (1000, 1000, 7));

    let requests = registry.requests();
    let about =
        |word: &str| Vec::from_iter(requests.iter().filter(|sent| sent.target.contains(word)).map(|sent| &sent.method));
    assert!(!about("steady").is_empty() && about("steady").iter().all(|method| *method == "HEAD"));
    assert!(about(Digest::of(manifest.to_string().as_bytes()).hash()).is_empty());
}

#[test]
fn latest_counts_only_if_it_is_always_pulled() {
    let registry = Mock::start();
    let store = Store::of(&registry);
    let latest = registry.push_user("latest", 1000);
    for image in [&latest, latest.trim_end_matches(":latest")] {
        store.unreadable(image, "older copy");
        assert_eq!(user(store.settled(&always(image))), Some(1000));
    }
}
