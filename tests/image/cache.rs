//! Each layer is downloaded once.

use std::fs;

use volwarden::engine::Launch;

use crate::mock::Mock;
use crate::{Store, build, eventually, launch};

fn downloads(registry: &Mock) -> usize {
    registry.requests().iter().filter(|request| request.method == "GET").count()
}

#[test]
fn images_that_share_a_layer_download_it_once() {
    let registry = Mock::start();
    let store = Store::of(&registry);
    let base = build::accounts(1000);
    let push = |tag: String| registry.push(&tag, &[base.clone(), build::tar(&[(&tag, b"")])]);
    let images: Vec<_> = (0..10).map(|index| push(index.to_string())).collect();
    for image in &images {
        store.images.seen(&launch(image));
        store.images.seen(&Launch { args: vec!["other"], ..launch(image) });
    }
    assert!(images.iter().all(|image| store.user(image) == 1000));
    assert_eq!(store.images.counts().layers_read, 11);
    assert_eq!(store.images.counts().known, 10);
}

#[test]
fn a_restart_reads_the_cache_and_drops_what_is_damaged() {
    let registry = Mock::start();
    let mut store = Store::of(&registry);
    let image = registry.push_user("1", 1000);
    store.known(&image);
    assert_eq!(downloads(&registry), 3);

    store.restart();
    assert_eq!((store.user(&image), downloads(&registry)), (1000, 0));

    let damages: [fn(&mut Vec<u8>); 3] = [Vec::clear, |bytes| bytes.truncate(20), |bytes| bytes[30] ^= 1];
    for damage in damages {
        for file in fs::read_dir(store.path("cache/image-summaries")).unwrap() {
            let path = file.unwrap().path();
            let mut bytes = fs::read(&path).unwrap();
            damage(&mut bytes);
            fs::write(path, bytes).unwrap();
        }
        store.restart();
        assert_eq!((store.user(&image), downloads(&registry)), (1000, 3));
    }
}

#[test]
fn works_from_memory_where_the_cache_cannot_be_written() {
    let registry = Mock::start();
    let store = Store::of(&registry);
    fs::write(store.path("cache"), "a file is in the way").unwrap();
    assert_eq!(store.user(&registry.push_user("1", 1000)), 1000);
    assert_eq!(store.user(&registry.push_user("2", 1000)), 1000);
    assert_eq!(store.images.counts().layers_read, 1);
}

#[test]
fn a_new_replica_starts_on_what_another_used() {
    let registry = Mock::start();
    let (old, new) = (Store::of(&registry), Store::of(&registry));
    let images = [1000, 1001, 1002].map(|user| registry.push_user(&user.to_string(), user));
    for image in &images {
        old.known(image);
    }
    old.unreadable(&format!("{}/team/app:absent", registry.host), "does not have it");
    assert_eq!(old.images.recent(2), [images[2].as_str(), images[1].as_str()]);

    new.images.prefetch(old.images.recent(10));
    eventually(|| new.images.counts().known == 3);
    registry.requests();
    assert_eq!((new.user(&images[0]), downloads(&registry)), (1000, 0));
}
