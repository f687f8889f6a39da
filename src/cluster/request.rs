//! One call to the API server. kube's own calls drop the `Retry-After` header of a refusal.

use std::io;
use std::time::Duration;

use futures::{AsyncBufRead, TryStreamExt};
use http_body_util::BodyExt;
use hyper::header::RETRY_AFTER;
use kube::Client;
use kube::core::Status;
use kube::core::response::StatusDetails;

pub type HttpRequest = hyper::Request<Vec<u8>>;

/// A proxy's mistake must not blind volwarden for longer than this.
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

/// The answer's body, as it arrives.
pub async fn send(client: &Client, request: HttpRequest) -> Result<impl AsyncBufRead + Unpin + use<>, kube::Error> {
    let (head, body) = client.send(request.map(Into::into)).await?.into_parts();
    if head.status.is_success() {
        return Ok(body.into_data_stream().map_err(io::Error::other).into_async_read());
    }
    let text = body.collect().await?.to_bytes();
    let in_words = |_| Status::failure(&String::from_utf8_lossy(&text), "").with_code(head.status.as_u16());
    let mut status = serde_json::from_slice(&text).unwrap_or_else(in_words);
    if let Some(seconds) = head.headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok()) {
        let (name, group, kind, uid, causes) = Default::default();
        status.details = Some(StatusDetails { name, group, kind, uid, causes, retry_after_seconds: seconds });
    }
    Err(kube::Error::Api(status.boxed()))
}

/// How long the API server asked to be left alone. Zero if it did not.
pub fn retry_after(error: &kube::Error) -> Duration {
    let kube::Error::Api(status) = error else { return Duration::ZERO };
    let seconds = status.details.as_ref().map_or(0, |details| details.retry_after_seconds);
    Duration::from_secs(seconds.into()).min(LONGEST_PAUSE)
}

/// Up to half as long again, so that replicas and watches do not all come back at once.
pub fn jittered(pause: Duration) -> Duration {
    pause.mul_f32(1.0 + fastrand::f32() / 2.0)
}
