//! All that is known of a Pod, and the questions that the causes ask of it.

use std::collections::HashSet;

use k8s_openapi::api::core::v1::{Container, Volume};

use super::{Case, Changes, spec};
use crate::engine::explain::{ContainerFiles, FileEntry, MountFiles};
use crate::engine::{DataKind, Finding, path};

pub const TOKEN_FOLDER: &str = "/run/secrets/kubernetes.io/serviceaccount";

/// Names of folders that say nothing of any Secret.
const COMMON_NAMES: &str = "app bin cache conf config data db dev etc home lib local lock log logs mnt opt root run \
    sbin share shm spool srv temp tmp usr var www .cache .config .local .npm .ssh";

pub struct Scene<'a> {
    pub case: &'a Case,
    pub files: &'a [ContainerFiles],
    pub findings: &'a [Finding],
    pub changes: &'a Changes,
}

/// One container of the scene.
#[derive(Clone, Copy)]
pub struct Suspect<'a> {
    pub scene: &'a Scene<'a>,
    pub spec: &'a Container,
    pub files: &'a ContainerFiles,
}

impl<'a> Scene<'a> {
    pub fn suspect(&'a self, name: &str) -> Option<Suspect<'a>> {
        let spec = spec::containers(&self.case.pod).find(|container| container.name == name)?;
        Some(Suspect { scene: self, spec, files: self.files.iter().find(|files| files.name == name)? })
    }

    pub fn volume(&self, name: &str) -> Option<&'a Volume> {
        spec::volumes(&self.case.pod).find(|volume| volume.name == name)
    }

    pub fn fs_group(&self) -> Option<i64> {
        self.case.pod.spec.as_ref()?.security_context.as_ref()?.fs_group
    }

    /// `volume "tls" (Secret "web-tls")`
    pub fn describe(&self, name: &str) -> String {
        match self.files.iter().flat_map(|container| &container.mounts).find(|mount| mount.volume == name) {
            Some(mount) => mount.title(),
            None => format!("volume {name:?}"),
        }
    }
}

/// Whether a finding's subject names this volume or container.
pub fn is_about(finding: &Finding, name: &str) -> bool {
    finding.subject.split('/').any(|part| part == name)
}

impl<'a> Suspect<'a> {
    /// `container "web"`
    pub fn title(&self) -> String {
        format!("{} {:?}", self.files.role, self.files.name)
    }

    /// The mounts that the Pod's author wrote.
    pub fn mounts(&self) -> impl Iterator<Item = &'a MountFiles> + use<'a> {
        self.files.mounts.iter().filter(|mount| path::follow_run(&mount.path) != TOKEN_FOLDER)
    }

    /// The innermost mount that holds a path.
    pub fn mount_of(&self, file: &str) -> Option<&'a MountFiles> {
        let holds = |mount: &&MountFiles| path::within(path::follow_run(file), path::follow_run(&mount.path)).is_some();
        self.files.mounts.iter().filter(holds).max_by_key(|mount| path::follow_run(&mount.path).len())
    }

    pub fn has_read_only_root(&self) -> bool {
        self.spec.security_context.as_ref().is_some_and(|context| context.read_only_root_filesystem == Some(true))
    }

    /// A path from a program's output, fit to show: cut before the first name that could be a Secret's value.
    pub fn shown(&self, file: &str) -> String {
        match self.harmless_start(file) {
            start if start == file => start,
            start => format!("{}/...", start.trim_end_matches('/')),
        }
    }

    /// In a Pod that uses a Secret, only names that are common or that the Pod shows anyway are harmless.
    pub fn harmless_start(&self, file: &str) -> String {
        const LONGEST: usize = 200;
        let pod = &self.scene.case.pod;
        // An inline CSI volume is how a secret store delivers its values.
        let uses_secret = spec::needs(pod).iter().any(|need| need.kind == DataKind::Secret)
            || spec::volumes(pod).any(|volume| volume.csi.is_some());
        if !uses_secret && file.len() <= LONGEST {
            return file.to_owned();
        }
        let mounts = self.files.mounts.iter();
        let listed = mounts.flat_map(|mount| mount.files.iter().map(|file| &file.path).chain([&mount.path]));
        let texts = listed.chain(&self.spec.image).chain([&self.spec.name]).map(String::as_str);
        let texts = texts.chain(spec::command_words(self.spec)).chain([COMMON_NAMES]);
        let known: HashSet<_> = texts.flat_map(|text| text.split(['/', ' ', '\n', ':', '=', '"', '\'', ';'])).collect();
        let names: Vec<_> = file.split('/').skip(1).take_while(|name| known.contains(name)).collect();
        format!("/{}", names.join("/"))
    }
}

/// Whether the kubelet writes the mount's files, so that the model knows them.
pub fn is_listed(mount: &MountFiles) -> bool {
    mount.refreshes.is_some()
}

/// The model's entry for a path, or for a file in that folder.
pub fn entry_at<'m>(mount: &'m MountFiles, file: &str) -> Option<&'m FileEntry> {
    mount.files.iter().find(|entry| path::within(path::follow_run(&entry.path), path::follow_run(file)).is_some())
}

/// The entry that stands for keys that are not known.
pub fn unknown_keys(mount: &MountFiles) -> Option<&FileEntry> {
    mount.files.iter().find(|entry| entry.path.ends_with("/*"))
}
