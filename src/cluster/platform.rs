//! Which Kubernetes a cluster runs.

use kube::Client;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Platform {
    pub minor_version: Option<u32>,
    pub openshift: bool,
}

impl Platform {
    /// Every authenticated user may ask for this.
    pub async fn discover(client: &Client) -> Result<Self, kube::Error> {
        let (version, groups) = futures::try_join!(client.apiserver_version(), client.list_api_groups())?;
        Ok(Self {
            // EKS and GKE say "34+".
            minor_version: version.minor.trim_end_matches('+').parse().ok(),
            openshift: groups.groups.iter().any(|group| group.name == "security.openshift.io"),
        })
    }
}
