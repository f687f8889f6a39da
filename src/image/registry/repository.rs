//! The requests to one repository. All content is checked against its digest.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use reqwest::header::{ACCEPT, AUTHORIZATION, HeaderValue};
use reqwest::{Method, Request, Response, StatusCode};
use ring::digest::Context;

use super::login::Challenge;
use super::{Descriptor, Health, Registry, credentials, http};
use crate::image::failure::{Cause, Failure};
use crate::image::reference::{Digest, Name};

const MANIFEST_TYPES: &str = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json";

const LARGEST_MANIFEST: usize = 1 << 20;
const LARGEST_CONFIG: usize = 2 << 20;
/// A layer arrives in parts of this size, and each has the time of one request.
const PART: usize = 128 << 10;

pub struct Repository {
    pub(super) registry: Arc<Registry>,
    /// At the mirror, if there is one.
    pub name: Name,
}

impl Repository {
    pub fn health(&self) -> &Health {
        &self.registry.http.health
    }

    pub fn visit(&self) -> Visit<'_> {
        Visit { repository: self, has_begun: AtomicBool::new(false) }
    }

    /// Tries the login that worked last, then none, then each that the config files have, then an anonymous token.
    async fn request(&self, method: Method, path: &str) -> Result<Response, Failure> {
        let Registry { http, logins, config_files, address, .. } = &*self.registry;
        let last_login = logins.lock().get(&self.name).cloned();
        if last_login.is_some() {
            let response = self.send(&method, path, last_login).await?;
            if !is_refusal(&response) {
                return Ok(response);
            }
        }
        let mut response = self.send(&method, path, None).await?;
        // Only the registry itself may name a token service: it will be sent the password.
        let demands_login =
            response.status() == StatusCode::UNAUTHORIZED && response.url().origin() == address.origin();
        let challenge = match Challenge::of(response.headers()) {
            Some(challenge) if demands_login => challenge,
            _ => return Ok(response),
        };
        let (files, name) = (config_files.clone(), self.name.clone());
        let found = tokio::task::spawn_blocking(move || credentials::find(&files, &name)).await.unwrap_or_default();
        for credential in found.credentials.iter().map(Some).chain([None]) {
            let Some(login) = challenge.answer(http, self.name.path(), credential).await? else { continue };
            let answer = self.send(&method, path, Some(login.clone())).await?;
            if !is_refusal(&answer) {
                let weight = login.len() + 512;
                logins.lock().put(self.name.clone(), login, weight);
                return Ok(answer);
            }
            if response.status() != StatusCode::NOT_FOUND {
                response = answer;
            }
        }
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(response);
        }
        let why = if found.credentials.is_empty() { "wants a login" } else { "refuses the login" };
        let trouble = found.trouble.map(|trouble| format!(" ({trouble})")).unwrap_or_default();
        Err(Cause::LoginRefused.because(format!("its registry {why}{trouble}")))
    }

    async fn send(&self, method: &Method, path: &str, login: Option<HeaderValue>) -> Result<Response, Failure> {
        let mut url = self.registry.address.clone();
        url.set_path(&format!("v2/{}/{path}", self.name.path()));
        let mut request = Request::new(method.clone(), url);
        let accepted = if path.starts_with("manifests/") { MANIFEST_TYPES } else { "*/*" };
        request.headers_mut().insert(ACCEPT, HeaderValue::from_static(accepted));
        request.headers_mut().extend(login.map(|login| (AUTHORIZATION, login)));
        self.registry.http.send(request).await
    }
}

/// Some registries say "not found" of what a login may not see.
fn is_refusal(response: &Response) -> bool {
    matches!(response.status(), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND)
}

fn successful(response: Response) -> Result<Response, Failure> {
    match response.status() {
        StatusCode::OK => Ok(response),
        StatusCode::NOT_FOUND => Err(Cause::NotFound.because("its registry does not have it")),
        status if is_refusal(&response) => Err(http::unexpected(Cause::LoginRefused, status)),
        status => Err(http::unexpected(Cause::Invalid, status)),
    }
}

fn verify(digest: &Digest, hasher: Context, what: &str) -> Result<(), Failure> {
    if digest.is_result_of(hasher) { Ok(()) } else { Err(mismatch(what)) }
}

fn mismatch(what: &str) -> Failure {
    Cause::Invalid.because(format!("its {what} does not match its digest"))
}

/// The requests of one reading. Once begun, it may finish even if the registry's allowance runs low.
pub struct Visit<'r> {
    pub repository: &'r Repository,
    has_begun: AtomicBool,
}

impl<'r> Visit<'r> {
    /// By HEAD, which Docker Hub does not count as a pull.
    pub async fn resolve(&self, tag: &str) -> Result<Digest, Failure> {
        let path = format!("manifests/{tag}");
        let head = self.exchange(self.repository.request(Method::HEAD, &path)).await?;
        if !matches!(head.status(), StatusCode::METHOD_NOT_ALLOWED | StatusCode::NOT_IMPLEMENTED) {
            let head = successful(head)?;
            let named = head.headers().get("docker-content-digest").and_then(|digest| digest.to_str().ok());
            if let Some(Ok(digest)) = named.map(|digest| Digest::try_from(digest.to_owned())) {
                return Ok(digest);
            }
        }
        Ok(Digest::of(&self.download(&path, LARGEST_MANIFEST, "manifest").await?))
    }

    pub async fn manifest(&self, digest: &Digest) -> Result<Vec<u8>, Failure> {
        self.verified("manifests", digest, LARGEST_MANIFEST, "manifest").await
    }

    pub async fn config(&self, digest: &Digest) -> Result<Vec<u8>, Failure> {
        self.verified("blobs", digest, LARGEST_CONFIG, "config").await
    }

    pub async fn layer(&self, layer: &Descriptor) -> Result<Blob<'r>, Failure> {
        let path = format!("blobs/{}", layer.digest);
        let health = self.repository.health();
        self.may_ask()?;
        let request = Box::pin(async { health.judge(self.repository.request(Method::GET, &path).await) });
        let response = successful(health.watch_layer(request).await?)?;
        Ok(Blob { response, health, hasher: layer.digest.hasher(), digest: layer.digest.clone(), left: layer.size })
    }

    async fn verified(&self, kind: &str, digest: &Digest, limit: usize, what: &str) -> Result<Vec<u8>, Failure> {
        let body = self.download(&format!("{kind}/{digest}"), limit, what).await?;
        let mut hasher = digest.hasher();
        hasher.update(&body);
        verify(digest, hasher, what)?;
        Ok(body)
    }

    async fn download(&self, path: &str, limit: usize, what: &str) -> Result<Vec<u8>, Failure> {
        self.exchange(async {
            http::body(successful(self.repository.request(Method::GET, path).await?)?, limit, what).await
        })
        .await
    }

    async fn exchange<T>(&self, exchange: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        let _turn = self.repository.registry.requests.acquire().await;
        self.may_ask()?;
        // Boxed, or each waiting reading would hold room for it.
        self.repository.health().watch(Box::pin(exchange)).await
    }

    fn may_ask(&self) -> Result<(), Failure> {
        let health = self.repository.health();
        if self.has_begun.swap(true, Ordering::Relaxed) { health.is_up() } else { health.admits() }
    }
}

/// A layer on its way.
pub struct Blob<'r> {
    response: Response,
    health: &'r Health,
    digest: Digest,
    hasher: Context,
    left: u64,
}

impl Blob<'_> {
    /// `None` at the end, and only if all that came before matches the digest.
    pub async fn next_part(&mut self) -> Result<Option<Vec<u8>>, Failure> {
        let mut part = Vec::with_capacity(PART + PART / 4);
        let fill = async {
            while part.len() < PART
                && let Some(chunk) = self.response.chunk().await?
            {
                part.extend_from_slice(&chunk);
            }
            Ok(())
        };
        self.health.watch_layer(fill).await?;
        self.left = self.left.checked_sub(part.len() as u64).ok_or_else(|| mismatch("layer"))?;
        if part.is_empty() {
            return verify(&self.digest, self.hasher.clone(), "layer").map(|()| None);
        }
        self.hasher.update(&part);
        Ok(Some(part))
    }
}
