//! All that a Pod says about how a container starts: the question that is put to its image.

use super::capabilities::Capabilities;
use crate::engine::Launch;
use crate::engine::view::{Container, Pod, Text};

pub fn of<'p>(pod: &'p Pod<'p>, container: &'p Container<'p>) -> Launch<'p> {
    let words = |list: &'p [Text<'p>]| list.iter().map(|word| &**word).collect();
    Launch {
        image: &container.image,
        pulls_always: pulls_always(container),
        architecture: pod.architecture.as_deref(),
        command: words(&container.command),
        args: words(&container.args),
        handlers: container.handlers().map(|(_, command)| words(command)).collect(),
        working_dir: &container.working_dir,
        env: container.env.iter().map(|env| (&*env.name, env.known_value())).collect(),
        unread_prefixes: container.env_from.iter().map(|from| &*from.prefix).collect(),
        user: pod.security_of(container, |security| security.run_as_user),
        group: pod.security_of(container, |security| security.run_as_group),
        may_escalate: may_escalate(container),
        is_interactive: container.is_interactive(),
        mounts: container.mounts.iter().map(|mount| &*mount.path).collect(),
    }
}

/// Whether a setuid program such as sudo could give it other groups.
pub fn may_escalate(container: &Container<'_>) -> bool {
    let security = container.security_context.as_deref();
    let is_forbidden = security.is_some_and(|security| security.allow_privilege_escalation == Some(false));
    !is_forbidden && Capabilities::of(security).setgid
}

/// A manifest may leave the policy out. The API server then chooses `Always` for the tag `latest`, written or implied.
fn pulls_always(container: &Container<'_>) -> bool {
    if !container.image_pull_policy.is_empty() {
        return container.image_pull_policy == "Always";
    }
    let name = container.image.rsplit('/').next().unwrap_or_default();
    name.ends_with(":latest") || !name.contains(':')
}
