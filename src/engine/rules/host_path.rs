use std::borrow::Cow;
use std::cell::LazyCell;

use super::Rule;
use crate::engine::model::Model;
use crate::engine::run::Run;
use crate::engine::view::{Content, Mounting, Quoted};
use crate::engine::{Severity, path};

pub const RULE: Rule = Rule {
    id: "host-path",
    summary: "a folder of the node that the policy does not allow",
    at_safe: "warn",
    at_strict: "deny; warn of a missing type",
    what: "Finds a hostPath that is not under a prefix in the policy's `hostPaths`, which is empty by default, or that is \
mounted writable where its entry says `readOnly`. Paths are cleaned and compared by component, `/var/run` counts as \
`/run`, and the longest prefix decides. Windows paths, such as `C:\\logs`, are compared without case. A writable mount may not hold a read-only prefix either.

A container runtime's socket, or a folder that holds one, is named as such. A read-only mount does not stop anyone \
from using a socket, so a `readOnly` entry allows one only if its prefix is exactly the path that the Pod gives.

An allowed hostPath without a `type` draws a warning.",
    why: "A hostPath reaches outside the Pod: writing to the node, or talking to its container runtime, is as good as \
        root there. Without a `type`, a path that is missing on the node becomes an empty folder and no error.",
    bad: "\
apiVersion: v1
kind: Pod
metadata: {name: build}
spec:
  automountServiceAccountToken: false
  containers:
    - {name: build, image: build, volumeMounts: [{name: cache, mountPath: /cache}]}
  volumes:
    - {name: cache, hostPath: {path: /var/cache/build}}
",
    good: "\
apiVersion: v1
kind: Pod
metadata: {name: build}
spec:
  automountServiceAccountToken: false
  containers:
    - {name: build, image: build, volumeMounts: [{name: cache, mountPath: /cache}]}
  volumes:
    - {name: cache, emptyDir: {sizeLimit: 1Gi}}
",
    fix: "None. For node agents, allow their paths in `hostPaths`, or set the rule to `ignore` in an override.",
    check,
};

const RUNTIME_SOCKETS: [&str; 9] = [
    "/run/containerd/containerd.sock",
    "/run/cri-dockerd.sock",
    "/run/crio/crio.sock",
    "/run/docker.sock",
    "/run/dockershim.sock",
    "/run/k0s/containerd.sock",
    "/run/k3s/containerd/containerd.sock",
    "/run/podman/podman.sock",
    "/var/snap/microk8s/common/run/containerd.sock",
];

/// The path that the node opens: clean, and with the links that every node has followed.
fn on_node(written: &str) -> Cow<'_, str> {
    if path::is_windows(written) {
        return path::absolute(&written.replace('\\', "/").to_lowercase()).into_owned().into();
    }
    // Linux reads `\..` as part of a name and Windows as a step up, so such a path may be anywhere.
    let cleaned = path::absolute(if written.contains("\\..") { "/" } else { written });
    let mut rest = &*cleaned;
    // `/proc/PID/root` is a link to the root, and so is the same under a thread.
    while let Some(process) = path::within(rest, "/proc")
        && let Some(at) =
            process.match_indices("/root").map(|(at, _)| at).find(|&at| path::within(&process[at..], "/root").is_some())
    {
        rest = Some(&process[at + "/root".len()..]).filter(|below| !below.is_empty()).unwrap_or("/");
    }
    let resolved = path::follow_run(rest);
    if resolved.len() == cleaned.len() { cleaned } else { resolved.to_owned().into() }
}

/// What the path is to a container runtime, for the middle of a message.
fn socket_note(path: &str) -> Option<&'static str> {
    match RUNTIME_SOCKETS.iter().find_map(|socket| path::within(socket, path)) {
        Some("") => Some(", a container runtime's socket,"),
        Some(_) => Some(", which holds a container runtime's socket,"),
        None => None,
    }
}

fn check(model: &Model<'_>, run: &mut Run) {
    let allowed = LazyCell::new(|| {
        let entries = model.context.policy.host_paths.iter();
        entries.map(|entry| (on_node(&entry.prefix), entry.read_only)).collect::<Vec<_>>()
    });
    let writable = LazyCell::new(|| {
        let mut writable: Vec<Mounting<'_>> = model.pod.mounts().filter(Mounting::is_writable).collect();
        writable.sort_by_key(|it| it.volume_index);
        writable
    });
    for (index, volume) in model.pod.volumes.iter().enumerate() {
        let Content::HostPath(host) = &volume.content else { continue };
        let path = on_node(&host.path);
        let socket = socket_note(&path);
        let subject = format!("volume {:?}: hostPath {:?}{}", volume.name, host.path, socket.unwrap_or_default());
        let entries = allowed.iter().filter(|(prefix, _)| path::within(&path, prefix).is_some());
        let Some((prefix, read_only)) = entries.max_by_key(|(prefix, read_only)| (prefix.len(), !read_only)) else {
            let help = "use another volume type, or have the path added to the policy's hostPaths";
            run.report(Severity::Fault, volume.source_pointer("/path"), format!("{subject} is not allowed"), help);
            continue;
        };
        if *read_only && socket.is_some() && *prefix != path {
            let message = format!("{subject} is allowed only read-only, which does not restrain a socket");
            run.report(
                Severity::Fault,
                volume.source_pointer("/path"),
                message,
                "have this very path added to the policy's hostPaths",
            );
            continue;
        }
        let from = writable.partition_point(|it| it.volume_index < index);
        for it in writable[from..].iter().take_while(|it| it.volume_index == index) {
            let reached = path::join(&path, &it.mount.inner_path().unwrap_or_default());
            let guards = |entry: &str| {
                entry.len() > prefix.len()
                    && (path::within(entry, &reached).is_some() || path::within(&reached, entry).is_some())
            };
            let inner = allowed.iter().find(|(entry, read_only)| *read_only && guards(entry));
            if let Some(guarded) = if *read_only { Some(prefix) } else { inner.map(|(entry, _)| entry) } {
                let message = format!("{subject} is writable in container {:?}", it.container.name);
                let help =
                    format!("the policy allows {:?} only read-only: set readOnly: true on the mount", Quoted(guarded));
                run.report(Severity::Fault, it.pointer(""), message, help);
            }
        }
        if host.r#type.is_empty() && volume.mounted {
            let help = "set one, such as Directory, so that a missing path is an error and not an empty folder";
            run.report(Severity::Advice, volume.source_pointer(""), format!("{subject} has no type"), help);
        }
    }
}
