//! A container of any kind, with its mounts.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Checked, List, Quantity, Text};
use crate::engine::{DataKind, path};

/// The list of the Pod that holds a container.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    Init,
    #[default]
    App,
    Ephemeral,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a container")]
pub struct Container<'a> {
    pub name: Text<'a>,
    pub image: Text<'a>,
    pub command: List<Text<'a>>,
    pub args: List<Text<'a>>,
    working_dir: Text<'a>,
    pub env: List<Env<'a>>,
    pub env_from: List<EnvFrom<'a>>,
    #[serde(rename = "volumeMounts")]
    pub mounts: List<Mount<'a>>,
    pub(super) volume_devices: List<Reference<'a>>,
    pub security_context: Option<Box<Security<'a>>>,
    resources: Option<Resources<'a>>,
    restart_policy: Text<'a>,
    liveness_probe: Option<Handler<'a>>,
    readiness_probe: Option<Handler<'a>>,
    startup_probe: Option<Handler<'a>>,
    lifecycle: Option<Box<Lifecycle<'a>>>,
    #[serde(skip)]
    pub role: Role,
    /// Its index in its role's list.
    #[serde(skip)]
    pub(super) slot: usize,
    /// How many mounts the object holds, counting those that are to be removed.
    #[serde(skip)]
    pub(super) mount_slots: usize,
}

/// The fields of a Pod's and of a container's `securityContext`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a securityContext")]
pub struct Security<'a> {
    pub run_as_user: Option<i64>,
    pub run_as_group: Option<i64>,
    pub run_as_non_root: Option<bool>,
    pub privileged: Option<bool>,
    pub capabilities: Option<Capabilities<'a>>,
    pub fs_group: Option<i64>,
    pub supplemental_groups: List<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, bound = "'de: 'a", expecting = "capabilities")]
pub struct Capabilities<'a> {
    pub add: List<Text<'a>>,
    pub drop: List<Text<'a>>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, bound = "'de: 'a", expecting = "resources")]
pub(super) struct Resources<'a> {
    pub limits: Option<Box<Limits<'a>>>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "kebab-case", bound = "'de: 'a", expecting = "limits")]
pub struct Limits<'a> {
    pub memory: Option<Quantity<'a>>,
    pub ephemeral_storage: Option<Quantity<'a>>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "an environment variable")]
pub struct Env<'a> {
    pub name: Text<'a>,
    pub value: Text<'a>,
    value_from: Option<Box<ValueFrom<'a>>>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a valueFrom")]
struct ValueFrom<'a> {
    config_map_key_ref: Option<Reference<'a>>,
    secret_key_ref: Option<Reference<'a>>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "an envFrom source")]
pub struct EnvFrom<'a> {
    pub prefix: Text<'a>,
    config_map_ref: Option<Reference<'a>>,
    secret_ref: Option<Reference<'a>>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, bound = "'de: 'a", expecting = "a reference")]
pub struct Reference<'a> {
    pub name: Text<'a>,
    pub key: Text<'a>,
    pub optional: Option<bool>,
}

/// A ConfigMap or Secret that a container's environment draws on.
pub struct EnvSource<'p> {
    pub kind: DataKind,
    pub reference: &'p Reference<'p>,
    /// The prefix of an `envFrom` entry, which takes every key. `None` for an `env` entry, which takes one.
    pub prefix: Option<&'p Text<'p>>,
    index: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, bound = "'de: 'a", expecting = "a probe or hook")]
struct Handler<'a> {
    exec: Option<Exec<'a>>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, bound = "'de: 'a", expecting = "an exec action")]
struct Exec<'a> {
    command: List<Text<'a>>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a lifecycle")]
struct Lifecycle<'a> {
    post_start: Option<Handler<'a>>,
    pre_stop: Option<Handler<'a>>,
}

impl<'a> Container<'a> {
    /// Whether it has finished before the Pod's containers start: an init container that is no sidecar.
    pub fn runs_once(&self) -> bool {
        self.role == Role::Init && self.restart_policy != "Always"
    }

    pub fn limits(&self) -> Option<&Limits<'a>> {
        self.resources.as_ref()?.limits.as_deref()
    }

    /// The file that it runs, where the Pod gives a path and not a name to look for in `PATH`.
    pub fn command_path(&self) -> Option<Cow<'_, str>> {
        let command = self.command.first().filter(|command| command.contains('/') && !command.contains("$("))?;
        if command.starts_with('/') {
            return Some(path::absolute(command));
        }
        let folder = Some(&*self.working_dir).filter(|folder| !folder.is_empty())?;
        Some(path::absolute(&format!("{folder}/{}", &**command)).into_owned().into())
    }

    /// Every word of its command, arguments, probes and hooks.
    pub fn arguments(&self) -> impl Iterator<Item = &Text<'a>> {
        let hooks = self.lifecycle.iter().flat_map(|hooks| [&hooks.post_start, &hooks.pre_stop]);
        let handlers = [&self.liveness_probe, &self.readiness_probe, &self.startup_probe].into_iter().chain(hooks);
        let commands = handlers.filter_map(|handler| handler.as_ref()?.exec.as_ref());
        self.command.iter().chain(self.args.iter()).chain(commands.flat_map(|exec| exec.command.iter()))
    }

    pub fn env_sources(&self) -> impl Iterator<Item = EnvSource<'_>> {
        fn source<'p>(
            index: usize,
            prefix: Option<&'p Text<'p>>,
            config_map: &'p Option<Reference<'p>>,
            secret: &'p Option<Reference<'p>>,
        ) -> Option<EnvSource<'p>> {
            let kind = if secret.is_some() { DataKind::Secret } else { DataKind::ConfigMap };
            Some(EnvSource { kind, reference: secret.as_ref().or(config_map.as_ref())?, prefix, index })
        }
        let single = self.env.iter().enumerate().filter_map(|(index, env)| {
            let from = env.value_from.as_ref()?;
            source(index, None, &from.config_map_key_ref, &from.secret_key_ref)
        });
        let whole = self.env_from.iter().enumerate();
        single.chain(
            whole.filter_map(|(at, from)| source(at, Some(&from.prefix), &from.config_map_ref, &from.secret_ref)),
        )
    }

    pub fn pointer(&self, field: &str) -> String {
        let list = match self.role {
            Role::Init => "initContainers",
            Role::App => "containers",
            Role::Ephemeral => "ephemeralContainers",
        };
        format!("/spec/{list}/{}{field}", self.slot)
    }

    /// The pointer to a field of one of its mounts, such as `/subPath`, or with `""` to the mount itself.
    pub fn mount_pointer(&self, mount: &Mount<'_>, field: &str) -> String {
        mount.slot.map_or_else(|| self.pointer(""), |slot| self.pointer(&format!("/volumeMounts/{slot}{field}")))
    }

    pub fn env_pointer(&self, source: &EnvSource<'_>) -> String {
        self.pointer(&format!("/{}/{}", if source.prefix.is_some() { "envFrom" } else { "env" }, source.index))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Checked<WrittenMount<'a>>", bound = "'de: 'a")]
pub struct Mount<'a> {
    /// The volume's name.
    pub name: Text<'a>,
    /// Absolute and clean.
    pub path: Text<'a>,
    pub written_path: Text<'a>,
    pub read_only: bool,
    /// The `subPath` or `subPathExpr`; empty where the whole volume is mounted.
    pub sub_path: Text<'a>,
    pub sub_path_is_expression: bool,
    /// Whether it has a field that the view does not hold.
    pub has_unknown: bool,
    /// The volume's index in the view. `None` where the Pod has no such volume.
    pub volume: Option<usize>,
    /// Its index in the object. `None` for a mount that Kubernetes has yet to add.
    pub slot: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a volume mount")]
struct WrittenMount<'a> {
    name: Text<'a>,
    mount_path: Text<'a>,
    read_only: Option<bool>,
    sub_path: Text<'a>,
    sub_path_expr: Text<'a>,
    // Known, and of no effect on a volume of files, which holds no mounts of its own.
    #[serde(rename = "mountPropagation")]
    _propagation: IgnoredAny,
    #[serde(rename = "recursiveReadOnly")]
    _recursive: IgnoredAny,
}

impl<'a> From<Checked<WrittenMount<'a>>> for Mount<'a> {
    fn from(Checked { known: written, has_unknown }: Checked<WrittenMount<'a>>) -> Self {
        let sub_path_is_expression = !written.sub_path_expr.is_empty();
        Self {
            read_only: written.read_only == Some(true),
            sub_path: if sub_path_is_expression { written.sub_path_expr } else { written.sub_path },
            sub_path_is_expression,
            has_unknown,
            ..Self::new(written.name, written.mount_path)
        }
    }
}

impl<'a> Mount<'a> {
    pub(super) fn new(name: Text<'a>, written_path: Text<'a>) -> Self {
        let path = match path::absolute(&written_path) {
            Cow::Borrowed(_) => written_path.clone(),
            Cow::Owned(cleaned) => cleaned.into(),
        };
        Self { name, path, written_path, ..Self::default() }
    }

    /// The clean path in the volume that is mounted: empty for all of it, `None` where only the node can tell.
    pub fn inner_path(&self) -> Option<Cow<'_, str>> {
        // `..data` is the kubelet's own link to the current files.
        let known = !(self.sub_path_is_expression && self.sub_path.contains("$(") || self.sub_path.starts_with(".."));
        known.then(|| path::relative(&self.sub_path))
    }

    pub fn is_whole(&self) -> bool {
        self.inner_path().is_some_and(|inner| inner.is_empty())
    }
}
