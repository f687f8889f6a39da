//! A container of any kind.

use std::borrow::Cow;

use serde::Deserialize;

use super::{Indexed, List, Mount, MountIndex, Quantity, Slot, Text};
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
    pub working_dir: Text<'a>,
    pub image_pull_policy: Text<'a>,
    stdin: Option<bool>,
    tty: Option<bool>,
    pub env: List<Env<'a>>,
    pub env_from: List<EnvFrom<'a>>,
    #[serde(rename = "volumeMounts")]
    pub mounts: Indexed<MountIndex, Mount<'a>>,
    pub volume_devices: List<Reference<'a>>,
    pub security_context: Option<Box<Security<'a>>>,
    resources: Option<Resources<'a>>,
    restart_policy: Text<'a>,
    liveness_probe: Option<Handler<'a>>,
    readiness_probe: Option<Handler<'a>>,
    startup_probe: Option<Handler<'a>>,
    lifecycle: Option<Box<Lifecycle<'a>>>,
    #[serde(skip)]
    pub role: Role,
    /// In its role's list.
    #[serde(skip)]
    pub(super) slot: Slot,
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
    pub allow_privilege_escalation: Option<bool>,
    pub capabilities: Option<Capabilities<'a>>,
    pub read_only_root_filesystem: Option<bool>,
    pub fs_group: Option<i64>,
    pub fs_group_change_policy: Text<'a>,
    pub supplemental_groups: List<i64>,
    pub supplemental_groups_policy: Text<'a>,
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

impl Env<'_> {
    /// `None` where it comes from elsewhere.
    pub fn known_value(&self) -> Option<&str> {
        if self.value_from.is_some() { None } else { Some(&self.value) }
    }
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

    pub fn has_read_only_root(&self) -> bool {
        self.security_context.as_ref().is_some_and(|security| security.read_only_root_filesystem == Some(true))
    }

    pub fn is_interactive(&self) -> bool {
        self.stdin == Some(true) || self.tty == Some(true)
    }

    /// The file that a command's first word names, if that is a path and not a name to look for in `PATH`.
    pub fn path_of<'w>(&self, word: &'w str) -> Option<Cow<'w, str>> {
        if !word.contains('/') || word.contains("$(") {
            None
        } else if word.starts_with('/') {
            Some(path::absolute(word))
        } else if self.working_dir.is_empty() {
            None
        } else {
            Some(path::absolute(&format!("{}/{word}", &*self.working_dir)).into_owned().into())
        }
    }

    /// The file that it runs, where the Pod gives its path.
    pub fn command_path(&self) -> Option<Cow<'_, str>> {
        self.path_of(self.command.first()?)
    }

    /// The commands of its exec probes and hooks, each with its field's name.
    pub fn handlers(&self) -> impl Iterator<Item = (&'static str, &[Text<'a>])> {
        let probes = [
            ("livenessProbe", &self.liveness_probe),
            ("readinessProbe", &self.readiness_probe),
            ("startupProbe", &self.startup_probe),
        ];
        let hooks =
            self.lifecycle.iter().flat_map(|hooks| [("postStart", &hooks.post_start), ("preStop", &hooks.pre_stop)]);
        let handlers = probes.into_iter().chain(hooks);
        handlers.filter_map(|(field, handler)| Some((field, &handler.as_ref()?.exec.as_ref()?.command[..])))
    }

    /// Every word of its command, arguments, probes and hooks.
    pub fn arguments(&self) -> impl Iterator<Item = &Text<'a>> {
        self.command.iter().chain(self.args.iter()).chain(self.handlers().flat_map(|(_, command)| command))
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
