//! The cluster client's errors, put briefly.

use anyhow::anyhow;

/// kube's errors repeat their causes, and spell out a whole Status.
pub fn plain(error: kube::Error) -> anyhow::Error {
    if let kube::Error::Api(status) = error {
        return anyhow!("{} (HTTP {})", status.message.trim(), status.code);
    }
    let cause = anyhow::Error::new(error).root_cause().to_string();
    match crate::tls::distrust(&cause) {
        Some(reason) => anyhow!("the API server's certificate is not accepted: {reason}"),
        None => anyhow!(cause),
    }
}
