//! HTTPS for one registry, with redirects followed by our own rules.

use std::error::Error;
use std::path::Path;
use std::sync::Arc;
use std::{io, iter};

use anyhow::{Context, ensure};
use reqwest::header::{AUTHORIZATION, LOCATION};
use reqwest::{Client, Request, Response, StatusCode, Url, redirect};
use rustls::ClientConfig;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls_platform_verifier::Verifier;

use super::guard::{Forbidden, Guard};
use super::health::Health;
use crate::image::failure::{Cause, Failure};

const MOST_REDIRECTS: usize = 5;

/// Trusts the system's CAs and those in `extra`. Mozilla's are built in, as volwarden's own image holds no files.
pub fn tls(extra: Option<&Path>) -> anyhow::Result<ClientConfig> {
    let mut roots = webpki_root_certs::TLS_SERVER_ROOT_CERTS.to_vec();
    if let Some(path) = extra {
        roots.extend(certificates(path).with_context(|| format!("cannot use --registry-ca {}", path.display()))?);
    }
    let provider = Arc::new(crate::tls::provider());
    let verifier = Verifier::new_with_extra_roots(roots, provider.clone()).context("cannot use the registries' CAs")?;
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth())
}

fn certificates(path: &Path) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let text = super::read_text(path)?;
    let certificates = CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>()?;
    ensure!(!certificates.is_empty(), "it holds no certificate in PEM");
    Ok(certificates)
}

pub struct Http {
    client: Client,
    guard: Guard,
    pub health: Health,
}

impl Http {
    pub fn new(registry: &Url, tls: ClientConfig) -> Result<Self, Failure> {
        let guard = Guard::new(registry.host_str().unwrap_or_default());
        let client = Client::builder()
            .tls_backend_preconfigured(tls)
            .dns_resolver(guard.clone())
            .redirect(redirect::Policy::none())
            .pool_max_idle_per_host(2)
            .user_agent(concat!("volwarden/", env!("CARGO_PKG_VERSION")))
            .build()?;
        Ok(Self { client, guard, health: Health::default() })
    }

    /// The login and the body go only to the origin that the request names.
    pub async fn send(&self, mut request: Request) -> Result<Response, Failure> {
        for _ in 0..=MOST_REDIRECTS {
            self.guard.check(request.url()).await?;
            let again = request.try_clone();
            let response = self.client.execute(request).await?;
            self.health.note_allowance(response.headers());
            let (Some(target), Some(again)) = (redirection(&response), again) else { return self.working(response) };
            request = again;
            if target.origin() != request.url().origin() {
                request.headers_mut().remove(AUTHORIZATION);
                *request.body_mut() = None;
            }
            *request.url_mut() = target;
        }
        Err(Cause::Invalid.because("its registry redirects without end"))
    }

    fn working(&self, response: Response) -> Result<Response, Failure> {
        match response.status() {
            StatusCode::TOO_MANY_REQUESTS => Err(self.health.limited(response.headers())),
            StatusCode::NOT_IMPLEMENTED => Ok(response),
            status if status.is_server_error() => Err(unexpected(Cause::Unreachable, status)),
            _ => Ok(response),
        }
    }
}

fn redirection(response: &Response) -> Option<Url> {
    if !response.status().is_redirection() {
        return None;
    }
    response.url().join(response.headers().get(LOCATION)?.to_str().ok()?).ok()
}

pub fn unexpected(cause: Cause, status: StatusCode) -> Failure {
    cause.because(format!("its registry answers {status}"))
}

/// `what` names the body in a failure.
pub async fn body(mut response: Response, limit: usize, what: &str) -> Result<Vec<u8>, Failure> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Err(Cause::Invalid.because(format!("its {what} is larger than {} KiB", limit >> 10)));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

impl From<Forbidden> for Failure {
    fn from(forbidden: Forbidden) -> Self {
        Cause::Forbidden.because(forbidden.to_string())
    }
}

/// The error's own text is left out: it has the URL, which may be signed.
impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let mut detail =
            if error.is_connect() { "no connection".to_owned() } else { "the connection broke".to_owned() };
        for cause in iter::successors(error.source(), |cause| deeper(*cause)) {
            if cause.is::<Forbidden>() {
                return Forbidden::Local.into();
            } else if let Some(error) = cause.downcast_ref::<rustls::Error>() {
                detail = tls_trouble(error).to_owned();
            } else if let Some(code) = cause.downcast_ref::<io::Error>().and_then(io::Error::raw_os_error) {
                detail = io::Error::from_raw_os_error(code).kind().to_string();
            } else if cause.to_string() == "dns error" {
                detail = "its name is not found".to_owned();
            }
        }
        Cause::Unreachable.because(format!("its registry cannot be reached: {detail}"))
    }
}

/// An I/O error's `source` skips the error that it wraps.
fn deeper<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
        Some(wrapped) => Some(wrapped),
        None => error.source(),
    }
}

fn tls_trouble(error: &rustls::Error) -> &'static str {
    match error {
        rustls::Error::InvalidCertificate(rustls::CertificateError::UnknownIssuer) => {
            "its certificate's CA is unknown (see --registry-ca)"
        }
        rustls::Error::InvalidCertificate(_) => "its certificate is not valid for it",
        rustls::Error::InvalidMessage(_) => "it does not speak HTTPS",
        _ => "TLS failed",
    }
}
