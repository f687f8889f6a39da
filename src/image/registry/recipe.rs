//! From a digest to the config and the layers of one platform, through Docker's and OCI's manifests and indexes.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Visit;
use crate::image::contents::Config;
use crate::image::failure::{Cause, Failure};
use crate::image::reference::Digest;

/// The architectures that a Pod which chooses none may run on. volwarden's own comes first.
const USUAL: [&str; 2] = if cfg!(target_arch = "aarch64") { ["arm64", "amd64"] } else { ["amd64", "arm64"] };

const CONFIG_TYPES: [&str; 2] =
    ["application/vnd.oci.image.config.v1+json", "application/vnd.docker.container.image.v1+json"];

const MOST_LAYERS: usize = 256;
const LARGEST_LAYER: u64 = 32 << 30;
const LARGEST_SETTINGS: usize = 128 << 10;

/// What an image is made of.
#[derive(Serialize, Deserialize)]
pub struct Recipe {
    pub architecture: String,
    pub config: Config,
    /// The other architecture's config, where its environment differs.
    pub other_config: Option<Config>,
    /// The lowest first.
    pub layers: Vec<Descriptor>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Descriptor {
    pub digest: Digest,
    pub size: u64,
}

/// An index has `manifests`, and an image the rest.
#[derive(Deserialize)]
struct Manifest {
    manifests: Option<Vec<Listed>>,
    config: Option<Listed>,
    layers: Option<Vec<Descriptor>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    digest: Digest,
    media_type: Option<String>,
    platform: Option<Platform>,
}

#[derive(Deserialize)]
struct Platform {
    os: Option<String>,
    architecture: Option<String>,
    variant: Option<String>,
}

#[derive(Deserialize)]
struct ConfigFile {
    os: Option<String>,
    architecture: Option<String>,
    config: Option<Settings>,
}

/// Docker writes `null` for what is not set.
#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Settings {
    user: Option<String>,
    env: Option<Vec<String>>,
    entrypoint: Option<Vec<String>>,
    cmd: Option<Vec<String>>,
    working_dir: Option<String>,
}

impl Recipe {
    pub async fn fetch(visit: &Visit<'_>, digest: &Digest, architecture: Option<&str>) -> Result<Self, Failure> {
        let manifest: Manifest = parse(&visit.manifest(digest).await?, "manifest")?;
        let Some(listed) = manifest.manifests else { return Self::of(visit, manifest).await };
        let wanted = architecture.as_ref().map_or(&USUAL[..], std::slice::from_ref);
        let mut chosen: Vec<Digest> = wanted.iter().filter_map(|wanted| choose(&listed, wanted)).collect();
        chosen.dedup();
        drop(listed);

        let mut recipe: Option<Self> = None;
        for digest in chosen {
            let manifest = parse(&visit.manifest(&digest).await?, "manifest")?;
            let next = Self::of(visit, manifest).await?;
            match &mut recipe {
                Some(first) => first.compare(next.config)?,
                None => recipe = Some(next),
            }
        }
        recipe.ok_or_else(|| invalid("it has no build for Linux on the Pod's architecture"))
    }

    async fn of(visit: &Visit<'_>, manifest: Manifest) -> Result<Self, Failure> {
        let is_image = |config: &Listed| config.media_type.as_deref().is_none_or(|kind| CONFIG_TYPES.contains(&kind));
        let config = manifest.config.filter(is_image);
        let config = config.ok_or_else(|| invalid("it is not a container image in Docker's or OCI's format"))?;
        let layers = manifest.layers.unwrap_or_default();
        if layers.len() > MOST_LAYERS {
            return Err(invalid(&format!("it has more than {MOST_LAYERS} layers")));
        }
        if layers.iter().any(|layer| layer.size > LARGEST_LAYER) {
            return Err(invalid(&format!("it has a layer of more than {} GiB", LARGEST_LAYER >> 30)));
        }
        let file: ConfigFile = parse(&visit.config(&config.digest).await?, "config")?;
        if file.os.is_some_and(|os| !os.is_empty() && os != "linux") {
            return Err(invalid("it is not for Linux"));
        }
        let config = file.config.unwrap_or_default().into_config()?;
        let architecture = file.architecture.unwrap_or_default().chars().take(32).collect();
        Ok(Self { architecture, config, other_config: None, layers })
    }

    /// Builds often differ in a variable that plays no part, such as a checksum, so both environments are followed.
    fn compare(&mut self, other: Config) -> Result<(), Failure> {
        if self.config != (Config { env: self.config.env.clone(), ..other.clone() }) {
            return Err(invalid("its builds for amd64 and arm64 start differently"));
        }
        if self.config != other {
            self.other_config = Some(other);
        }
        Ok(())
    }
}

impl Settings {
    fn into_config(self) -> Result<Config, Failure> {
        let config = Config {
            user: self.user.unwrap_or_default(),
            env: self.env.unwrap_or_default(),
            entrypoint: self.entrypoint.unwrap_or_default(),
            cmd: self.cmd.unwrap_or_default(),
            working_dir: self.working_dir.unwrap_or_default(),
        };
        let texts = config.env.iter().chain(&config.entrypoint).chain(&config.cmd);
        let size: usize = texts.chain([&config.user, &config.working_dir]).map(|text| text.len() + 32).sum();
        if size > LARGEST_SETTINGS {
            return Err(invalid(&format!("its command and environment exceed {} KiB", LARGEST_SETTINGS >> 10)));
        }
        Ok(config)
    }
}

/// The plainest variant runs on every node. An entry without a platform is for all, and is taken last.
fn choose(listed: &[Listed], architecture: &str) -> Option<Digest> {
    let suits = |platform: &Platform| {
        platform.os.as_deref() == Some("linux") && platform.architecture.as_deref() == Some(architecture)
    };
    let suited = listed.iter().filter(|entry| entry.platform.as_ref().is_none_or(suits));
    let best = suited
        .min_by_key(|entry| (entry.platform.is_none(), entry.platform.as_ref().map(|platform| &platform.variant)));
    best.map(|entry| entry.digest.clone())
}

fn parse<T: DeserializeOwned>(body: &[u8], what: &str) -> Result<T, Failure> {
    serde_json::from_slice(body).map_err(|_| invalid(&format!("its {what} is malformed")))
}

fn invalid(why: &str) -> Failure {
    Cause::Invalid.because(why)
}
