//! The cluster client's errors, put briefly.

/// kube's errors repeat their causes, and spell out a whole Status.
pub fn plain(error: kube::Error) -> anyhow::Error {
    match error {
        kube::Error::Api(status) => anyhow::anyhow!("{} (HTTP {})", status.message.trim(), status.code),
        other => anyhow::anyhow!("{}", anyhow::Error::new(other).root_cause()),
    }
}
