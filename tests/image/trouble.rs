//! A registry in trouble is left alone, and holds up no review.

use std::net::TcpListener;
use std::time::Duration;

use tokio::time::timeout;
use volwarden::engine::{Launch, Seen, policy};

use crate::mock::{Mock, Reply};
use crate::{Store, launch};

/// Reviews twenty images in a row as the server does, and returns how many of them used up their wait.
async fn twenty_pods(store: &Store, images: impl Fn(i64) -> String) -> usize {
    let mut waited_in_vain = 0;
    for index in 0..20 {
        let image = images(index);
        let (seen, pending) = store.images.ask(&launch(&image));
        assert!(!matches!(seen, Seen::Known(_)));
        if let Some(pending) = pending {
            waited_in_vain += usize::from(timeout(Duration::from_secs(2), pending.ended()).await.is_err());
        }
    }
    waited_in_vain
}

#[tokio::test]
async fn a_hung_registry_holds_up_only_the_first_reviews() {
    let hang = async |at: &'static str, start: &'static str| {
        let registry = Mock::start();
        registry.handle(move |request, usual| match &usual {
            Reply::Whole { body, .. } if at == "layer" && !body.starts_with(b"\x1f\x8b") => usual,
            _ if at == "body" && request.method == "HEAD" => usual,
            _ => Reply::Hang(start),
        });
        let store = Store::of(&registry);
        assert!(twenty_pods(&store, |index| registry.push_user(&index.to_string(), index)).await <= 3, "{at}");
        store.images.seen(&launch(&registry.push_user("0", 0)))
    };
    let half = "HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n{";
    let (headers, body, layer) = tokio::join!(hang("headers", ""), hang("body", half), hang("layer", half));
    for seen in [headers, body] {
        assert!(matches!(&seen, Seen::Unreadable(why) if why.contains("does not answer")), "{seen:?}");
    }
    // A slow layer may yet come, so `strict` must not guess.
    assert!(matches!(layer, Seen::Reading), "{layer:?}");
}

#[test]
fn a_registry_that_fails_is_asked_once() {
    for (status, why) in [(429, "answers 429"), (503, "answers 503")] {
        let registry = Mock::start();
        registry.handle(move |_, _| Reply::status(status, &[("Retry-After", "99999999999999")]));
        let store = Store::of(&registry);
        for index in 0..20 {
            store.unreadable(&registry.push_user(&index.to_string(), index), why);
        }
        assert_eq!(registry.requests().len(), 1);
        assert_eq!(store.images.counts().unreadable, 20);
    }
}

#[test]
fn a_registry_that_drops_connections_is_unreadable() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let store = Store::with(policy::Images { registries: vec![host.clone()], ..Default::default() });
    store.unreadable(&format!("{host}/app:1"), "cannot be reached");
    assert!(store.images.counts().readings.contains(&("unreachable", 1)));
}

#[test]
fn half_of_the_allowance_is_left_to_the_nodes() {
    let registry = Mock::start();
    let store = Store::of(&registry);
    for (user, left) in [(1000, 51), (1001, 50)] {
        registry.handle(move |_, mut usual| {
            if let Reply::Whole { headers, .. } = &mut usual {
                headers.push(("RateLimit-Limit", "100;w=21600".to_owned()));
                headers.push(("RateLimit-Remaining", format!("{left};w=21600")));
            }
            usual
        });
        assert_eq!(store.user(&registry.push_user(&user.to_string(), user)), user);
    }
    registry.requests();
    store.unreadable(&registry.push_user("more", 1002), "allowance");
    assert!(registry.requests().is_empty());
}

#[test]
fn a_flood_of_questions_starts_a_bounded_number_of_readings() {
    let registry = Mock::start();
    registry.handle(|_, _| Reply::Hang(""));
    let store = Store::of(&registry);
    let image = registry.push_user("1", 1000);
    for user in 0..2000 {
        store.images.seen(&Launch { user: Some(user), ..launch(&image) });
    }
    assert!((100..400).contains(&store.images.counts().reading));
}
