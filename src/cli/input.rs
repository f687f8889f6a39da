//! The files that `check` and `explain` read, and the cluster that they may ask.

use std::path::PathBuf;

use super::options::{Connection, Rules};
use crate::check::{Bundle, File, Settings};
use crate::cluster::snapshot::{Reader, Scope, Snapshot};
use crate::engine::policy::{Level, Policy};
use crate::manifest::{file, map_all};
use crate::report::Problem;

#[derive(clap::Args)]
#[group(id = "input")]
pub struct Args {
    /// Files, folders, or - for standard input
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,

    #[command(flatten)]
    rules: Rules,

    /// The namespace of objects that name none
    #[arg(long, short)]
    namespace: Option<String>,

    /// Also ask the cluster, for what the files refer to and don't hold
    #[arg(long, help_heading = "Cluster")]
    cluster: bool,

    #[command(flatten)]
    connection: Connection,
}

pub struct Input {
    pub files: Vec<File>,
    pub problems: Vec<Problem>,
    policy: Policy,
    level: Option<Level>,
    namespace: Option<String>,
    live: Option<Snapshot>,
}

impl Args {
    pub fn read(&self) -> anyhow::Result<Input> {
        let (policy, level, namespace) = (self.rules.offline()?.policy, self.rules.level, self.namespace.clone());
        let (origins, unsearched) = file::find(&self.paths);
        let problems = unsearched.into_iter().map(Problem::error).collect();
        let mut input = Input { files: Vec::new(), problems, policy, level, namespace, live: None };
        for read in map_all(&origins, File::read) {
            match read {
                Ok(file) => input.files.push(file),
                Err(problem) => input.problems.push(problem),
            }
        }
        if self.cluster {
            self.connection.with(async |client| {
                input.namespace.get_or_insert_with(|| client.default_namespace().to_owned());
                let scope = Scope::Only(input.bundle().namespaces());
                let mut reader = Reader::new(client, scope, level.is_none()).await?;
                input.live = Some(Snapshot::take(&mut reader).await?);
                input.problems.append(&mut reader.gaps);
                Ok(())
            })?;
        }
        Ok(input)
    }
}

impl Input {
    pub fn bundle(&self) -> Bundle<'_> {
        let Self { files, policy, level, namespace, live, .. } = self;
        Bundle::new(files, Settings { policy, level: *level, namespace: namespace.as_deref(), live: live.as_ref() })
    }
}
