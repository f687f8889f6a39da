use std::borrow::Cow;
use std::cell::LazyCell;

use crate::engine::case::{About, Case};
use crate::engine::model::Model;
use crate::engine::model::writing::ByVolume;
use crate::engine::path;
use crate::engine::phases::Check;
use crate::engine::run::Run;
use crate::engine::view::{Content, Mounting, Quoted};

pub const CHECK: Check = Check::Look(check);

const NOT_ALLOWED: Case = Case::fault("host-path/not-allowed").denied_at_strict();
const SOCKET: Case = Case::fault("host-path/socket").denied_at_strict();
const WRITABLE: Case = Case::fault("host-path/writable").denied_at_strict();
const NO_TYPE: Case = Case::advice("host-path/no-type");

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

fn check(model: &Model<'_>, run: &mut Run<'_>) {
    let pass = run.pass;
    let allowed = LazyCell::new(|| {
        let entries =
            model.context.policy.host_paths.iter().chain(pass.overrides.iter().flat_map(|entry| &entry.host_paths));
        entries.map(|entry| (on_node(&entry.prefix), entry.read_only)).collect::<Vec<_>>()
    });
    let writable = LazyCell::new(|| ByVolume::new(model.pod.mounts().filter(Mounting::is_writable)));
    for (index, volume) in model.pod.volumes.indexed() {
        let Content::HostPath(host) = &volume.content else { continue };
        let path = on_node(&host.path);
        // Another path under the same name is another finding, or an update could swap it in.
        let about = || About::name(&volume.name).and(path.trim_start_matches('/'));
        let socket = socket_note(&path);
        let subject = format!("volume {:?}: hostPath {:?}{}", volume.name, host.path, socket.unwrap_or_default());
        let entries = allowed.iter().filter(|(prefix, _)| path::within(&path, prefix).is_some());
        let Some((prefix, read_only)) = entries.max_by_key(|(prefix, read_only)| (prefix.len(), !read_only)) else {
            let help = "use another volume type, or have the path added to the policy's hostPaths";
            run.report(NOT_ALLOWED, about(), volume.source_pointer("/path"), format!("{subject} is not allowed"), help);
            continue;
        };
        if *read_only && socket.is_some() && *prefix != path {
            let message = format!("{subject} is allowed only read-only, which does not restrain a socket");
            run.report(
                SOCKET,
                about(),
                volume.source_pointer("/path"),
                message,
                "have this very path added to the policy's hostPaths",
            );
            continue;
        }
        for mounting in writable.of(index) {
            let reached = path::join(&path, &mounting.mount.inner_path().unwrap_or_default());
            let guards = |entry: &str| {
                entry.len() > prefix.len()
                    && (path::within(entry, &reached).is_some() || path::within(&reached, entry).is_some())
            };
            let inner = allowed.iter().find(|(entry, read_only)| *read_only && guards(entry));
            if let Some(guarded) = if *read_only { Some(prefix) } else { inner.map(|(entry, _)| entry) } {
                let message = format!("{subject} is writable in container {:?}", mounting.container.name);
                let help =
                    format!("the policy allows {:?} only read-only: set readOnly: true on the mount", Quoted(guarded));
                run.report(WRITABLE, about().and(&mounting.container.name), mounting.pointer(""), message, help);
            }
        }
        if host.r#type.is_empty() && volume.mounted {
            let help = "set one, such as Directory, so that a missing path is an error and not an empty folder";
            run.report(NO_TYPE, about(), volume.source_pointer(""), format!("{subject} has no type"), help);
        }
    }
}
