//! The options that several commands share.

use std::path::PathBuf;

use anyhow::Context;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};

use crate::cluster::plain;
use crate::cluster::snapshot::InForce;
use crate::engine::policy::Level;
use crate::manifest::policy::load_with_values;

impl clap::ValueEnum for Level {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        Some(self.as_str().into())
    }
}

#[derive(clap::Args)]
pub struct Rules {
    /// One level for everything [default: the namespace's volwarden/level label, else the policy's level]
    #[arg(long, short)]
    pub level: Option<Level>,

    /// A policy file, or the chart's values [default: the cluster's policy where it is asked, else the built-in one]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
}

impl Rules {
    /// What the options alone say.
    pub fn offline(&self) -> anyhow::Result<InForce> {
        let in_force = match &self.policy {
            Some(path) => InForce::from_file(load_with_values(path)?, path),
            None => InForce::default(),
        };
        Ok(InForce { chosen_level: self.level, ..in_force })
    }

    /// What the options say, and for the rest what is installed in the cluster.
    pub async fn in_cluster(&self, client: &Client) -> anyhow::Result<InForce> {
        self.add_installed(self.offline()?, client).await
    }

    pub async fn add_installed(&self, given: InForce, client: &Client) -> anyhow::Result<InForce> {
        if self.policy.is_some() {
            given.with_installed_levels(client).await
        } else {
            given.with_installed(client).await
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct Connection {
    /// The kubeconfig file [default: as for kubectl]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,

    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

impl Connection {
    /// Runs `work` against the cluster, on a runtime that lasts no longer.
    pub fn with<R>(&self, work: impl AsyncFnOnce(Client) -> anyhow::Result<R>) -> anyhow::Result<R> {
        // The one worker drives the connection while this thread reviews a page.
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        runtime.context("cannot start the runtime")?.block_on(async {
            let config = self.config().await.map_err(|error| anyhow::anyhow!("cannot find a cluster: {error}"))?;
            let address = config.cluster_url.clone();
            let client = Client::try_from(config).context("cannot use the kubeconfig")?;
            client
                .apiserver_version()
                .await
                .map_err(plain)
                .with_context(|| format!("cannot reach the cluster at {address}"))?;
            work(client).await
        })
    }

    async fn config(&self) -> anyhow::Result<Config> {
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        let mut config = match (&self.kubeconfig, &self.context) {
            (Some(path), _) => Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?,
            (None, Some(_)) => Config::from_kubeconfig(&options).await?,
            (None, None) => Config::infer().await?,
        };
        config.read_timeout = Some(std::time::Duration::from_secs(60));
        Ok(config)
    }
}
