//! Logins, and where they may go.

use std::fs;
use std::net::TcpListener;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::Store;
use crate::mock::{Mock, Reply, Request};

fn basic(login: &str) -> Option<String> {
    Some(format!("Basic {}", BASE64_STANDARD.encode(login)))
}

fn demand(registry: &Mock, challenge: String, login: Option<String>) {
    let refusal = Reply::status(401, &[("WWW-Authenticate", &challenge)]);
    registry.handle(move |request, usual| if request.login == login { usual } else { refusal.clone() });
}

/// A registry, and a token service that gives its token to the requests that pass the test.
fn with_token_service(is_welcome: fn(&Request) -> bool) -> (Mock, Mock) {
    let (registry, service) = (Mock::start(), Mock::start());
    let challenge = format!(r#"Bearer realm="https://{}/token",service="shop""#, service.host);
    demand(&registry, challenge, Some("Bearer ticket".to_owned()));
    service.handle(move |request, _| {
        if is_welcome(request) { Reply::body(r#"{"access_token": "ticket"}"#) } else { Reply::status(401, &[]) }
    });
    (registry, service)
}

fn write_login(store: &Store, file: &str, host: &str, login: &str) {
    fs::write(store.path(file), json!({"auths": {host: {"auth": BASE64_STANDARD.encode(login)}}}).to_string()).unwrap();
}

#[test]
fn gets_one_anonymous_token_for_a_repository() {
    let (registry, service) = with_token_service(|request| request.login.is_none());
    let store = Store::of(&registry);
    // A login that has expired must not cost a public image.
    write_login(&store, "first.json", &registry.host, "me:expired");
    assert_eq!(store.user(&registry.push_user("1", 1000)), 1000);
    assert_eq!(store.user(&registry.push_user("2", 1001)), 1001);
    let targets: Vec<_> = service.requests().into_iter().map(|request| request.target).collect();
    assert_eq!(targets, ["/token?service=shop&scope=repository%3Ateam%2Fapp%3Apull"; 2]);
}

#[test]
fn tries_every_matching_login_and_no_other() {
    let (registry, service) = with_token_service(|request| request.login == basic("me:right"));
    let store = Store::of(&registry);
    let first = json!({"auths": {
        &registry.host: {"username": "me", "password": "general"},
        format!("https://{}/team", registry.host): {"username": "me", "password": "specific"},
        format!("{}/other", registry.host): {"username": "me", "password": "other path"},
        &service.host: {"username": "me", "password": "other host"},
    }});
    fs::write(store.path("first.json"), format!("\u{feff}{first:#}").replace('\n', "\r\n")).unwrap();
    let dockercfg = json!({&registry.host: {"auth": BASE64_STANDARD.encode("me:right")}});
    fs::write(store.path("second.json"), dockercfg.to_string()).unwrap();
    assert_eq!(store.user(&registry.push_user("1", 1000)), 1000);
    let logins: Vec<_> = service.requests().into_iter().map(|request| request.login).collect();
    assert_eq!(logins, ["me:specific", "me:general", "me:right"].map(basic));
}

#[test]
fn trades_an_identity_token() {
    let (registry, _service) = with_token_service(|request| {
        request.method == "POST"
            && request.body.ends_with("grant_type=refresh_token&client_id=volwarden&refresh_token=a%2Bb")
    });
    let store = Store::of(&registry);
    fs::write(store.path("first.json"), json!({"auths": {&registry.host: {"identitytoken": "a+b"}}}).to_string())
        .unwrap();
    assert_eq!(store.user(&registry.push_user("1", 1000)), 1000);
}

#[test]
fn takes_a_changed_password_without_a_restart() {
    let registry = Mock::start();
    let store = Store::of(&registry);
    demand(&registry, "Basic realm=shop".to_owned(), basic("me:old"));
    store.unreadable(&registry.push_user("1", 1000), "wants a login");
    write_login(&store, "second.json", &registry.host, "me:old");
    assert_eq!(store.user(&registry.push_user("2", 1000)), 1000);

    demand(&registry, "Basic realm=shop".to_owned(), basic("me:new:er"));
    store.unreadable(&registry.push_user("3", 1000), "refuses the login");
    write_login(&store, "second.json", &registry.host, "me:new:er");
    assert_eq!(store.user(&registry.push_user("4", 1000)), 1000);
}

#[test]
fn a_broken_config_file_is_named_without_its_content() {
    let registry = Mock::start();
    let store = Store::of(&registry);
    demand(&registry, "Basic".to_owned(), basic("me:right"));
    fs::write(store.path("first.json"), r#"{"auths": "hunter2"}"#).unwrap();
    let expected = "its registry wants a login (a Docker config file cannot be read: a value has the wrong type)";
    store.unreadable(&registry.push_user("1", 1000), expected);
}

#[test]
fn storage_gets_no_login_even_if_it_asks() {
    let (registry, storage) = (Mock::start(), Mock::start());
    let store = Store::of(&registry);
    write_login(&store, "first.json", &registry.host, "me:right");
    let storage_host = storage.host.clone();
    registry.handle(move |request, usual| match request.target.split_once("/blobs/") {
        _ if request.login != basic("me:right") => Reply::status(401, &[("WWW-Authenticate", "Basic")]),
        Some((_, digest)) => Reply::status(307, &[("Location", &format!("https://{storage_host}/{digest}"))]),
        None => usual,
    });
    storage.push_user("1", 1000);
    assert_eq!(store.user(&registry.push_user("1", 1000)), 1000);

    demand(&storage, format!(r#"Bearer realm="https://{}/token""#, storage.host), basic("never"));
    store.unreadable(&registry.push_user("2", 1001), "refuses the login");
    let requests = storage.requests();
    assert!(requests.len() > 2 && requests.iter().all(|request| request.login.is_none()), "{requests:?}");
}

#[test]
fn follows_no_redirect_or_realm_in_plain_http() {
    let plain = TcpListener::bind("127.0.0.1:0").unwrap();
    plain.set_nonblocking(true).unwrap();
    let address = format!("http://{}/", plain.local_addr().unwrap());
    let registry = Mock::start();
    let store = Store::of(&registry);
    write_login(&store, "first.json", &registry.host, "me:right");

    demand(&registry, format!(r#"Bearer realm="{address}""#), basic("never"));
    store.unreadable(&registry.push_user("realm", 1000), "not HTTPS");
    registry.handle(move |_, _| Reply::status(302, &[("Location", &address)]));
    store.unreadable(&registry.push_user("redirect", 1000), "not HTTPS");
    assert!(plain.accept().is_err());
}

#[test]
fn a_token_that_cannot_be_a_header_is_a_refusal() {
    let (registry, service) = with_token_service(|_| true);
    service.handle(|_, _| Reply::body(r#"{"token": "a\nb"}"#));
    Store::of(&registry).unreadable(&registry.push_user("1", 1000), "wants a login");
}

#[test]
fn refuses_a_certificate_from_an_unknown_ca() {
    let registry = Mock::start();
    let mut store = Store::of(&registry);
    let mut other = rcgen::CertificateParams::default();
    other.distinguished_name.push(rcgen::DnType::CommonName, "another");
    fs::write(store.path("ca.pem"), other.self_signed(&rcgen::KeyPair::generate().unwrap()).unwrap().pem()).unwrap();
    store.restart();
    store.unreadable(&registry.push_user("1", 1000), "--registry-ca");
}
