use super::Rule;
use crate::engine::Severity;
use crate::engine::model::Model;
use crate::engine::run::Run;
use crate::engine::view::Quoted;

pub const RULE: Rule = Rule {
    id: "hidden-directory",
    summary: "a configuration mount over a folder that the image needs",
    at_safe: "warn",
    at_strict: "warn",
    what: "Finds a ConfigMap, Secret, downward API or projected volume mounted over `/etc`, `/usr`, `/bin` or another \
        system folder, or over the container's own command where the volume is known not to supply it.",
    why: "A mount replaces the folder; it does not add to it. Over `/etc` the container cannot start at all, because the \
        runtime cannot put `hosts` and `resolv.conf` into a read-only volume.",
    bad: "\
apiVersion: v1
kind: Pod
metadata: {name: dns}
spec:
  automountServiceAccountToken: false
  containers:
    - {name: dns, image: dns, volumeMounts: [{name: conf, mountPath: /etc}]}
  volumes:
    - {name: conf, configMap: {name: conf}}
",
    good: "\
apiVersion: v1
kind: Pod
metadata: {name: dns}
spec:
  automountServiceAccountToken: false
  containers:
    - {name: dns, image: dns, volumeMounts: [{name: conf, mountPath: /etc/dns}]}
  volumes:
    - {name: conf, configMap: {name: conf}}
",
    fix: "None: the program has to be told where its files have gone.",
    check,
};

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

const HELP: &str = "mount it in a folder of its own, or mount the one file with subPath";

fn check(model: &Model<'_>, run: &mut Run) {
    let is_system = |path: &str| SYSTEM_FOLDERS.contains(&path);
    for it in model.pod.mounts().filter(|it| it.volume.projection().is_some() && is_system(&it.mount.path)) {
        let (volume, container) = (&it.volume.name, &it.container.name);
        let message =
            format!("volume {volume:?} hides all that the image of container {container:?} has in {:?}", it.mount.path);
        run.report(Severity::Risk, it.pointer("/mountPath"), message, HELP);
    }
    for container in &model.pod.containers {
        let Some(command) = model.command_in_volume(container) else { continue };
        // A subPath mount of the command itself is for `sub-path` to judge.
        let replaces_command = container.command_path().is_some_and(|path| *command.mount.path == *path);
        if model.listing(command.volume).lacks(&command.inner) && !is_system(&command.mount.path) && !replaces_command {
            let message = format!(
                "volume {:?} at {:?} hides {:?}, the command of container {:?}",
                command.mount.name,
                command.mount.path,
                Quoted(&container.command[0]),
                container.name
            );
            run.report(Severity::Risk, container.mount_pointer(command.mount, "/mountPath"), message, HELP);
        }
    }
}
