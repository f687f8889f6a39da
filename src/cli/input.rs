//! The files that `check` and `explain` read, and the cluster and the registries that they may ask.

use std::ffi::OsString;
use std::path::PathBuf;

use super::images::{self, ImageOptions};
use super::options::{Connection, Rules};
use crate::check::{Bundle, Files, Options, Request};
use crate::cluster::snapshot::{InForce, Reader, Scope, Snapshot};
use crate::image::Images;
use crate::manifest::find::Intent;
use crate::manifest::render::Renderers;
use crate::report::Problem;

#[derive(clap::Args)]
#[group(id = "input")]
pub struct Args {
    /// Files, folders, charts, kustomize overlays, or - for standard input
    #[arg(value_name = "PATH", default_value = ".")]
    pub paths: Vec<PathBuf>,

    /// The paths are changed files, as a hook gets them: it is no error if none is a manifest
    #[arg(long)]
    changed: bool,

    #[command(flatten)]
    pub rules: Rules,

    /// The namespace of objects that name none
    #[arg(long, short)]
    pub namespace: Option<String>,

    /// A values file for every chart. Of several, the last wins
    #[arg(long, value_name = "FILE", help_heading = "Charts and overlays")]
    values: Vec<PathBuf>,

    /// A flag for kustomize, such as --enable-helm. May be repeated
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true, help_heading = "Charts and overlays")]
    kustomize_flag: Vec<OsString>,

    /// Also ask the cluster: for its installed policy, and for what the files refer to and don't hold
    #[arg(long, help_heading = "Cluster")]
    pub cluster: bool,

    #[command(flatten)]
    pub connection: Connection,

    #[command(flatten)]
    pub images: ImageOptions,
}

pub struct Input {
    pub files: Files,
    pub in_force: InForce,
    pub images: Images,
    namespace: Option<String>,
    live: Option<Snapshot>,
}

impl Args {
    /// Also returns what could not be read.
    pub fn read(&self, intent: Intent) -> anyhow::Result<(Input, Vec<Problem>)> {
        let (mut input, mut problems) = if self.cluster {
            self.connection.with(async |client| {
                let namespace = self.namespace.clone().unwrap_or_else(|| client.default_namespace().to_owned());
                let in_force = self.rules.in_cluster(&client).await?;
                let (mut input, mut problems) = self.read_files(in_force, Some(namespace), intent)?;
                let scope = Scope::Only(input.bundle().namespaces());
                let mut reader = Reader::new(client, scope, self.rules.level.is_none()).await?;
                input.live = Some(Snapshot::take(&mut reader).await?);
                problems.append(&mut reader.gaps);
                Ok((input, problems))
            })?
        } else {
            self.read_files(self.rules.offline()?, self.namespace.clone(), intent)?
        };
        problems.append(&mut input.in_force.notes);
        Ok((input, problems))
    }

    fn read_files(
        &self,
        in_force: InForce,
        namespace: Option<String>,
        intent: Intent,
    ) -> anyhow::Result<(Input, Vec<Problem>)> {
        // Helm would say so once for each chart, and would fetch what looks like a URL.
        if let Some(missing) = self.values.iter().find(|values| !values.exists()) {
            anyhow::bail!("--values {}: there is no such file", missing.display());
        }
        let images = self.images.open(&in_force.policy)?;
        let (values, kustomize_flags) = (self.values.clone(), self.kustomize_flag.clone());
        let renderers = Renderers { values, namespace: namespace.clone(), kustomize_flags };
        let (files, problems) =
            Files::read(Request { paths: self.paths.clone(), are_changes: self.changed, intent, renderers });
        Ok((Input { files, in_force, images, namespace, live: None }, problems))
    }
}

impl Input {
    pub fn bundle(&self) -> Bundle<'_> {
        let Self { files, in_force, images, namespace, live } = self;
        let (namespace, live) = (namespace.as_deref(), live.as_ref());
        files.bundle(Options { in_force, namespace, live, images, wait_for_images: images::wait })
    }
}
