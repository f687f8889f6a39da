mod needed;

use crate::engine::case::{About, Case};
use crate::engine::model::Model;
use crate::engine::phases::Check;
use crate::engine::programs;
use crate::engine::run::Run;
use crate::engine::view::Quoted;

pub const CHECK: Check = Check::Look(check);

const SYSTEM: Case = Case::risk("hidden-directory/system");
const COMMAND: Case = Case::fault("hidden-directory/command");
const NEEDED_FILE: Case = Case::risk("hidden-directory/needed-file");
const TRUST_STORE: Case = Case::risk("hidden-directory/trust-store");

const SYSTEM_FOLDERS: [&str; 22] = [
    "/",
    "/bin",
    "/dev",
    "/etc",
    "/lib",
    "/lib32",
    "/lib64",
    "/proc",
    "/sbin",
    "/sys",
    "/usr",
    "/usr/bin",
    "/usr/lib",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/local",
    "/usr/local/bin",
    "/usr/local/lib",
    "/usr/sbin",
    "/usr/share",
    "/var",
    "/var/lib",
];

const HELP: &str =
    "mount each file with subPath, from an immutable object as it will not refresh; or use a folder of its own";

fn is_system(path: &str) -> bool {
    SYSTEM_FOLDERS.contains(&path)
}

fn check(model: &Model<'_>, run: &mut Run<'_>) {
    for container in model.pod.containers.indices().take(programs::MOST_CONTAINERS) {
        needed::check(model, run, container);
    }
    for at in model.pod.mounts().filter(|at| at.volume.projection().is_some() && is_system(&at.mount.path)) {
        let (volume, container) = (&at.volume.name, &at.container.name);
        let message =
            format!("volume {volume:?} hides all that the image of container {container:?} has in {:?}", at.mount.path);
        run.report(SYSTEM, About::mount(&at), at.pointer("/mountPath"), message, HELP);
    }
    for container in &model.pod.containers {
        let Some(path) = container.command_path() else { continue };
        let Some(command) = model.in_volume(container, &path) else { continue };
        // A subPath mount of the command itself is for `sub-path` to judge.
        let replaces_command = *command.mount.path == *path;
        if model.listing(command.volume).lacks(&command.inner) && !is_system(&command.mount.path) && !replaces_command {
            let message = format!(
                "volume {:?} at {:?} hides {:?}, the command of container {:?}",
                command.mount.name,
                command.mount.path,
                Quoted(&container.command[0]),
                container.name
            );
            run.report(
                COMMAND,
                About::container(container).and_volume(&model.pod.volumes[command.volume]),
                container.mount_pointer(command.mount, "/mountPath"),
                message,
                HELP,
            );
        }
    }
}
