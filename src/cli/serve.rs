//! `volwarden serve`

use std::ffi::c_long;
use std::io::{self, IsTerminal};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use tokio::runtime::{Handle, Runtime};
use tracing::{Level, warn};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::Exit;
use crate::admission::Reach;
use crate::cluster::Caches;
use crate::engine::DataKind;
use crate::engine::policy::Policy;
use crate::image::{self, Images};
use crate::server::{RecentImages, Server};
use crate::{manifest, tls};

/// The allocator keeps smaller blocks for the next review: fresh pages would take a third of a large review's time.
const RETURN_AT_ONCE_KIB: c_long = 16 << 10;
/// Enough for every watch to list at once, and for the rest of the work that blocks.
const BLOCKING_THREADS: usize = 32;

const EXAMPLES: &str = "\
Examples:
  volwarden serve --tls-cert tls.crt --tls-key tls.key
  volwarden serve --listen 127.0.0.1:8443 --tls-cert tls.crt --tls-key tls.key --policy policy.yaml --log-level debug";

/// Run the admission webhook
///
/// It reads the cluster with the usual kubeconfig or in-cluster account. Without either it still answers, and leaves
/// every Pod its API token.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Where to serve /mutate/LEVEL and /validate/LEVEL, over TLS
    #[arg(long, value_name = "ADDR", default_value = "0.0.0.0:10250")]
    listen: SocketAddr,

    /// Where to serve /healthz, /readyz and /metrics, in plain HTTP
    #[arg(long, value_name = "ADDR", default_value = "0.0.0.0:8080")]
    metrics_listen: SocketAddr,

    /// The policy file, read once at start
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,

    /// Watch the names of ConfigMaps, to warn of a missing one
    #[arg(long)]
    watch_config_maps: bool,

    /// Watch the names of Secrets, to warn of a missing one
    #[arg(long)]
    watch_secrets: bool,

    /// A ConfigMap, in the server's own namespace, in which replicas note the images used lately for a new one to read
    #[arg(long, value_name = "NAME")]
    recent_images: Option<String>,

    #[command(flatten)]
    reach: Reach,

    /// How long to keep serving after SIGTERM, while the Service's endpoints update
    #[arg(long, value_name = "SECONDS", default_value_t = 5)]
    shutdown_delay: u16,

    /// How to write the log, which goes to standard error
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,

    /// error, warn, info, or debug for a line on every review
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: Level,

    #[command(flatten)]
    tls: tls::Args,

    #[command(flatten)]
    images: image::Args,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let policy = args.policy.as_deref().map(manifest::policy::load).transpose()?.unwrap_or_default();
    start_log(args.log_format, args.log_level);
    mimalloc::option_set(mimalloc::sys::mi_option_arena_purge_immediate_size, RETURN_AT_ONCE_KIB);
    // Large reviews share one thread, so that each can use the memory that the last has freed.
    let (main, large_reviews) = (runtime(BLOCKING_THREADS)?, runtime(1)?);
    let served = main.block_on(serve(args, policy, large_reviews.handle().clone()));
    // Dropping it would wait for a list that is still being read.
    main.shutdown_background();
    served.map(|()| Exit::Clean)
}

/// One thread answers more reviews than a cluster makes, and waking a second would delay each.
fn runtime(blocking_threads: usize) -> anyhow::Result<Runtime> {
    tokio::runtime::Builder::new_current_thread()
        .max_blocking_threads(blocking_threads)
        // Left to itself, the allocator keeps what an idle thread has freed.
        .thread_keep_alive(Duration::from_secs(2))
        .on_thread_stop(|| mimalloc::collect(true))
        .enable_all()
        .build()
        .context("cannot start the runtime")
}

async fn serve(args: &Args, policy: Policy, large_reviews: Handle) -> anyhow::Result<()> {
    let (client, watch_client) = match clients().await {
        Ok((client, watch_client)) => (Some(client), Some(watch_client)),
        Err(error) => {
            warn!(%error, "no cluster to read: answering without its facts, so every Pod keeps its API token");
            (None, None)
        }
    };
    let images = Images::for_server(&args.images, &policy.images)?;
    if let (Some(name), Some(client)) = (&args.recent_images, &client) {
        tokio::spawn(RecentImages::new(client.clone(), name, images.clone()).run());
    }
    let mut names = Vec::new();
    if args.watch_config_maps {
        names.push(DataKind::ConfigMap);
    }
    if args.watch_secrets {
        names.push(DataKind::Secret);
    }
    let server = Server {
        listen: args.listen,
        metrics_listen: args.metrics_listen,
        policy,
        certificates: tls::start(&args.tls, client).await?,
        reach: args.reach.clone(),
        caches: Caches::new(watch_client, &names),
        images,
        large_reviews,
        shutdown_delay: Duration::from_secs(args.shutdown_delay.into()),
    };
    server.run().await
}

/// One that retries a refused call by itself, and one for the watches, which must know of every delay.
async fn clients() -> anyhow::Result<(kube::Client, kube::Client)> {
    let config = kube::Config::infer().await?;
    let mut without_retry = config.clone();
    without_retry.default_retry = false;
    Ok((config.try_into()?, without_retry.try_into()?))
}

fn start_log(format: LogFormat, level: Level) {
    // The libraries stay quiet. kube would repeat each failed retry, and can log the text of an object.
    let filter = Targets::new().with_target("volwarden", level);
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false);
    let log = tracing_subscriber::registry().with(filter);
    match format {
        LogFormat::Text => log.with(lines.with_ansi(io::stderr().is_terminal())).init(),
        LogFormat::Json => log.with(lines.json().flatten_event(true).with_span_list(false)).init(),
    }
}
