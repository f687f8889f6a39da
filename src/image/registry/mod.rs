//! The registry client.

mod credentials;
mod guard;
mod health;
mod http;
mod login;
mod recipe;
mod repository;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use parking_lot::Mutex;
use reqwest::Url;
use reqwest::header::HeaderValue;
use rustls::ClientConfig;
use tokio::sync::Semaphore;

pub use self::health::Health;
use self::http::Http;
pub use self::login::Challenge;
pub use self::recipe::{Descriptor, Recipe};
pub use self::repository::{Repository, Visit};
use super::Args;
use super::bounded::Bounded;
use super::failure::{Cause, Failure};
use super::reference::{DOCKER_HUB, Name, Prefix};
use crate::engine::policy;

/// How many requests may wait for one registry's answer.
const REQUESTS: usize = 8;
const LOGIN_BYTES: usize = 1 << 20;

pub struct Registries {
    tls: ClientConfig,
    config_files: Arc<[PathBuf]>,
    /// A prefix comes after all that begin with it.
    mirrors: Vec<(Prefix, Prefix)>,
    by_host: Mutex<HashMap<String, Arc<Registry>>>,
}

struct Registry {
    address: Url,
    http: Http,
    config_files: Arc<[PathBuf]>,
    /// The `Authorization` header that last worked, for each repository.
    logins: Mutex<Bounded<Name, HeaderValue>>,
    requests: Semaphore,
}

impl Registries {
    pub fn new(args: &Args, policy: &policy::Images) -> anyhow::Result<Self> {
        let mut config_files = args.registry_config.clone();
        if config_files.is_empty() {
            config_files.extend(credentials::dockers_own());
        }
        let mut mirrors: Vec<_> =
            policy.mirrors.iter().map(|(from, to)| (Prefix::new(from), Prefix::new(to))).collect();
        mirrors.sort_by(|left, right| right.cmp(left));
        let tls = http::tls(args.registry_ca.as_deref())?;
        Ok(Self { tls, config_files: config_files.into(), mirrors, by_host: Mutex::default() })
    }

    /// Where a repository is read from: its mirror, if it has one.
    pub fn repository(&self, name: &Name) -> Result<Repository, Failure> {
        let name = self.mirrors.iter().find_map(|(from, to)| name.moved(from, to)).unwrap_or_else(|| name.clone());
        let mut by_host = self.by_host.lock();
        let registry = match by_host.get(name.host()) {
            Some(registry) => registry.clone(),
            None => {
                let registry = Arc::new(self.registry(name.host())?);
                by_host.insert(name.host().to_owned(), registry.clone());
                registry
            }
        };
        Ok(Repository { registry, name })
    }

    fn registry(&self, host: &str) -> Result<Registry, Failure> {
        let host = if host == DOCKER_HUB { "registry-1.docker.io" } else { host };
        let address = Url::parse(&format!("https://{host}/"))
            .map_err(|_| Cause::Invalid.because("its registry's name is not a host"))?;
        Ok(Registry {
            http: Http::new(&address, self.tls.clone())?,
            address,
            config_files: self.config_files.clone(),
            logins: Mutex::new(Bounded::new(LOGIN_BYTES)),
            requests: Semaphore::new(REQUESTS),
        })
    }
}

/// A file as an editor may have saved it, with a byte order mark or in UTF-16.
fn read_text(path: &Path) -> io::Result<String> {
    Ok(encoding_rs::UTF_8.decode(&fs::read(path)?).0.into_owned())
}
