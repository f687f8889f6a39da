//! What a container's programs must write, against what is read-only or another user's.

use std::cell::LazyCell;

use super::{IMAGE_FOLDER, NO_TMP, NOT_OWNER, READ_ONLY_MOUNT, READ_ONLY_ROOT};
use crate::engine::case::{About, Case};
use crate::engine::model::disk::Disk;
use crate::engine::model::environment::{self, Variable};
use crate::engine::model::{Model, writing};
use crate::engine::path;
use crate::engine::programs::{self, Call, Changed};
use crate::engine::rules::some_quoted;
use crate::engine::run::Run;
use crate::engine::view::{Container, ContainerIndex, Content, Mounting, Quoted, Role};

/// The runtime mounts these itself.
const RUNTIME_PATHS: [&str; 5] = ["/dev", "/proc", "/sys", "/etc/hosts", "/etc/resolv.conf"];

const COPY: &str = "copy the files into an emptyDir from an init container, and mount that here";
const SET_MODE: &str = "drop that command, and set the volume's defaultMode or an fsGroup";

pub fn check(model: &Model<'_>, run: &mut Run<'_>) {
    let with_tmp = LazyCell::new(|| {
        model.pod.containers.iter().find(|other| other.mounts.iter().any(|mount| mount.path == "/tmp"))
    });
    let containers = model.pod.containers.indexed().take(programs::MOST_CONTAINERS);
    for (index, container) in containers.filter(|(_, container)| container.role != Role::Ephemeral) {
        let has_own_mount = container.mounts.iter().any(|mount| !mount.name.starts_with("kube-api-access-"));
        let has_other_user =
            model.pod.security_of(container, |security| security.run_as_user).is_some_and(|id| id != 0);
        if !has_own_mount && !has_other_user && !container.has_read_only_root() {
            continue;
        }
        let calls = programs::calls(model, index, model.sight(index));
        let mut writer = Writer { model, run, index, container, is_reported: false };
        calls.iter().for_each(|call| writer.data(call));
        calls.iter().for_each(|call| writer.own_folders(call));
        programs::changed_files(&model.command_line(index), &calls).iter().for_each(|changed| writer.file(changed));
        if container.has_read_only_root()
            && writer.run.pass.shows_advice
            && calls.iter().all(|call| call.own_folders().is_empty())
        {
            writer.tmp(*with_tmp);
        }
    }
}

struct Writer<'w, 'p, 'r> {
    model: &'w Model<'p>,
    run: &'w mut Run<'r>,
    index: ContainerIndex,
    container: &'p Container<'p>,
    /// One finding for a container is enough: the next often has the same cure.
    is_reported: bool,
}

impl<'p> Writer<'_, 'p, '_> {
    fn report(&mut self, case: Case, at: Option<&Mounting<'_>>, message: String, help: String) {
        if std::mem::replace(&mut self.is_reported, true) {
            return;
        }
        let (about, pointer) = match at {
            Some(at) => (About::mount(at), at.pointer("")),
            None if case == IMAGE_FOLDER => (About::container(self.container), self.container.pointer("/image")),
            None => {
                (About::container(self.container), self.container.pointer("/securityContext/readOnlyRootFilesystem"))
            }
        };
        self.run.report(case, about, pointer, format!("container {:?}: {message}", self.container.name), help);
    }

    fn mount_over(&self, path: &str) -> Option<Mounting<'p>> {
        let holds =
            |at: &Mounting<'_>| path::within(path::follow_run(path), path::follow_run(&at.mount.path)).is_some();
        self.model.pod.mounts_of(self.index).filter(holds).max_by_key(|at| path::follow_run(&at.mount.path).len())
    }

    fn file(&mut self, changed: &Changed<'_>) {
        let Changed { by, path, is_vital } = changed;
        let need = format!("{by} {} {:?}", if *is_vital { "must write" } else { "changes" }, Quoted(path));
        match self.mount_over(path) {
            Some(at) if !at.is_writable() => {
                let case = if *is_vital { READ_ONLY_MOUNT } else { READ_ONLY_MOUNT.in_doubt() };
                let cure = if matches!(*by, "chmod" | "chown" | "chgrp") { SET_MODE } else { COPY };
                self.read_only_mount(case, &at, &need, cure);
            }
            None if self.container.has_read_only_root()
                && !RUNTIME_PATHS.iter().any(|folder| path::within(path, folder).is_some()) =>
            {
                let help = "mount an emptyDir at that folder, or write into a volume".into();
                self.report(READ_ONLY_ROOT, None, format!("{need}, and its root is read-only"), help);
            }
            _ => {}
        }
    }

    /// `cure` is for a volume whose files the kubelet writes.
    fn read_only_mount(&mut self, case: Case, at: &Mounting<'_>, need: &str, cure: &str) {
        let (state, help) = match at.volume.projection() {
            None => ("is mounted read-only", "take readOnly off the mount and the volume"),
            Some(_) => ("is read-only whatever its mode", cure),
        };
        self.report(case, Some(at), format!("{need}, and volume {:?} {state}", at.volume.name), help.into());
    }

    fn data(&mut self, call: &Call<'_>) {
        let Some(data) = call.data(self.model).filter(|data| data.is_sure) else { return };
        let Some(at) = self.mount_over(&data.path) else { return };
        let program = call.program.name;
        if !at.is_writable() {
            let need = format!("{program} must write its data folder");
            self.read_only_mount(READ_ONLY_MOUNT.in_doubt(), &at, &need, COPY);
        } else if data.folder.must_own && *at.mount.path == *data.path && self.stays_roots(&at) {
            let message = format!(
                "{program} must own its data folder, but the top of volume {:?} is root's, even with an fsGroup",
                at.volume.name
            );
            let help = format!("for a new volume, set {} to a folder one level down", data.folder.setting);
            self.report(NOT_OWNER, Some(&at), message, help);
        }
    }

    /// Whether the volume starts as root's, and no container can give it away.
    fn stays_roots(&self, at: &Mounting<'_>) -> bool {
        let model = self.model;
        let mounts: Vec<_> = model.pod.mounts().filter(|other| other.volume_index == at.volume_index).collect();
        // An init container may make the folder that a subPath then names.
        let may_be_made = !at.mount.is_whole() && mounts.iter().any(|other| other.container.role == Role::Init);
        let is_new_disk =
            || Disk::of(model, at.volume).is_some_and(|disk| disk.seems_empty() && !disk.may_be_static(model));
        !may_be_made
            && writing::preparer(model, &mounts).is_none()
            && (matches!(at.volume.content, Content::EmptyDir(_)) || is_new_disk())
    }

    fn own_folders(&mut self, call: &Call<'_>) {
        let program = call.program.name;
        let mut in_image = Vec::new();
        for &folder in call.own_folders() {
            let is_inside = |at: Mounting<'_>| {
                at.is_writable() && path::within(path::follow_run(&at.mount.path), path::follow_run(folder)).is_some()
            };
            match self.mount_over(folder) {
                Some(at) if !at.is_writable() => {
                    let need = format!("{program} must write {folder:?}");
                    self.read_only_mount(READ_ONLY_MOUNT.in_doubt(), &at, &need, COPY);
                }
                // A mount inside the folder may be just the part that is written.
                None if !self.model.pod.mounts_of(self.index).any(is_inside) => in_image.push(folder),
                _ => {}
            }
        }
        let (case, reason) = if self.container.has_read_only_root() {
            (READ_ONLY_ROOT, "and its root is read-only")
        } else {
            in_image.retain(|folder| self.is_closed(folder));
            (IMAGE_FOLDER, "which the image does not let its user write")
        };
        if !in_image.is_empty() {
            let message = format!("{program} must write {}, {reason}", some_quoted(in_image.iter()));
            self.report(case, None, message, "mount an emptyDir at each of those folders".into());
        }
    }

    fn is_closed(&self, folder: &str) -> bool {
        !self.model.process(self.index).may_be_root()
            && writing::closed_folder(self.model, self.index, folder).is_some()
    }

    fn tmp(&mut self, neighbour: Option<&Container<'_>>) {
        let is_moved = environment::variable(self.model, self.container, "TMPDIR") != Variable::Unset
            || self.container.arguments().any(|word| word.contains("java.io.tmpdir"));
        let has_tmp =
            self.container.mounts.iter().any(|mount| mount.path == "/" || path::within(&mount.path, "/tmp").is_some());
        // An image without the folder has no use for it, and a short task seldom has.
        let image_lacks_it = || {
            self.model.sight(self.index).is_some_and(|sight| sight.folders.iter().all(|folder| folder.path != "/tmp"))
        };
        if has_tmp || is_moved || image_lacks_it() || self.container.runs_once() && neighbour.is_none() {
            return;
        }
        let mut message = "its root is read-only, and it has no /tmp".to_owned();
        if let Some(neighbour) = neighbour {
            message += &format!(", unlike container {:?}", neighbour.name);
        }
        self.report(NO_TMP, None, message, "if it writes temporary files, mount an emptyDir at /tmp".into());
    }
}
