//! The least that a webhook on axum and rustls can cost: it reads the uid, and sends a patch that fits any Pod.
//!
//! Usage: floor ADDRESS CERTIFICATE KEY. $FLOOR_ANSWER gives another response: a JSON map, without the uid.

use std::sync::Arc;

use anyhow::bail;
use axum::Router;
use axum::body::Bytes;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::post;
use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde::Deserialize;
use serde_json::json;
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const PATCH: &str = concat!(
    r#"[{"op":"add","path":"/spec/automountServiceAccountToken","value":false},"#,
    r#"{"op":"add","path":"/spec/securityContext/fsGroup","value":65532}]"#,
);

#[derive(Deserialize)]
struct Review<'a> {
    #[serde(borrow)]
    request: Request<'a>,
}

#[derive(Deserialize)]
struct Request<'a> {
    uid: &'a str,
}

/// `fields` are those of the response, without the braces around them.
fn answer(body: &[u8], fields: &str) -> Result<impl IntoResponse + use<>, StatusCode> {
    let uid = serde_json::from_slice::<Review>(body).map_err(|_| StatusCode::BAD_REQUEST)?.request.uid;
    let response = format!(r#"{{"uid":"{uid}",{fields}}}"#);
    let review = format!(r#"{{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{response}}}"#);
    Ok(([(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))], review))
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let [_, address, certificate, key] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("usage: floor ADDRESS CERTIFICATE KEY; `make bench` runs it");
    };
    #[allow(deprecated, reason = "it is the provider that volwarden uses")]
    let config = rustls::ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(vec![CertificateDer::from_pem_file(certificate)?], PrivateKeyDer::from_pem_file(key)?)?;
    let tls = TlsAcceptor::from(Arc::new(config));
    let response = match std::env::var("FLOOR_ANSWER") {
        Ok(given) => serde_json::from_str(&given)?,
        Err(_) => json!({"allowed": true, "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(PATCH)}),
    };
    let response: &str = response.to_string().leak();
    let fields = &response[1..response.len() - 1];
    let router = Router::new().route("/", post(async move |body: Bytes| answer(&body, fields))).with_state(());

    let listener = TcpListener::bind(address).await?;
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let (handshake, service) = (tls.accept(stream), TowerToHyperService::new(router.clone()));
        tokio::spawn(async {
            anyhow::Ok(http1::Builder::new().serve_connection(TokioIo::new(handshake.await?), service).await?)
        });
    }
}
