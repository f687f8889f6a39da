//! How far a Pod has come, and which of its containers are in trouble.

use std::fmt;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{ContainerStateTerminated, ContainerStatus, Pod};

use super::Case;

/// A container that loops is ready for a moment between crashes. After this long, the kubelet too forgets the last.
const RECENT: SignedDuration = SignedDuration::from_mins(10);

#[derive(Debug)]
pub enum State<'p> {
    /// A workload with nothing but its template.
    NoPods,
    /// With the scheduler's reason, if it has given one.
    Unscheduled(Option<&'p str>),
    /// It has a node, and the kubelet has begun no container.
    SettingUp,
    /// With the kubelet's reason.
    Evicted(&'p str),
    /// Each container that is in trouble, in the order in which they start.
    Troubled(Vec<(&'p ContainerStatus, Trouble<'p>)>),
    /// It has failed as a whole, with Kubernetes' reason.
    Failed(&'p str),
    Running,
    Completed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble<'p> {
    /// With the kubelet's word for it.
    Image(&'p str),
    /// The kubelet cannot put its settings together. The message may repeat a variable's value.
    Config(&'p str),
    /// The runtime cannot start it. The message may repeat a variable's value.
    Start(&'p str),
    OutOfMemory,
    Exited(i32),
    Unready,
}

impl<'p> State<'p> {
    pub fn of(case: &'p Case) -> Self {
        if case.pod_name().is_none() {
            return Self::NoPods;
        }
        let state = Self::of_pod(&case.pod, case.now);
        // The event comes first, and the status only once the containers have stopped.
        let eviction = case.events.iter().find(|event| event.reason == "Evicted");
        match (state, eviction) {
            (Self::Running | Self::Troubled(_), Some(event)) => Self::Evicted(&event.message),
            (state, _) => state,
        }
    }

    pub fn of_pod(pod: &'p Pod, now: Timestamp) -> Self {
        let Some(status) = &pod.status else { return Self::Unscheduled(None) };
        if status.reason.as_deref() == Some("Evicted") {
            return Self::Evicted(status.message.as_deref().unwrap_or_default());
        }
        if status.phase.as_deref() == Some("Succeeded") {
            return Self::Completed;
        }
        let troubles: Vec<_> = statuses(pod).filter_map(|status| Some((status, Trouble::of(status, now)?))).collect();
        if !troubles.is_empty() {
            return Self::Troubled(troubles);
        }
        if status.phase.as_deref() == Some("Failed") {
            return Self::Failed(status.message.as_deref().unwrap_or("it gives no reason"));
        }
        if statuses(pod).any(has_begun) {
            return Self::Running;
        }
        if statuses(pod).next().is_some() || pod.spec.as_ref().is_some_and(|spec| spec.node_name.is_some()) {
            return Self::SettingUp;
        }
        let scheduling = status.conditions.iter().flatten().find(|condition| condition.type_ == "PodScheduled");
        Self::Unscheduled(scheduling.and_then(|condition| condition.message.as_deref()))
    }

    pub fn is_well(&self) -> bool {
        matches!(self, Self::Running | Self::Completed)
    }
}

pub fn statuses(pod: &Pod) -> impl Iterator<Item = &ContainerStatus> {
    let lists = pod.status.iter().flat_map(|status| [&status.init_container_statuses, &status.container_statuses]);
    lists.flatten().flatten()
}

pub fn is_running(status: &ContainerStatus) -> bool {
    status.state.as_ref().is_some_and(|state| state.running.is_some())
}

pub fn has_begun(status: &ContainerStatus) -> bool {
    is_running(status) || last_end(status).is_some()
}

pub fn last_end(status: &ContainerStatus) -> Option<&ContainerStateTerminated> {
    [&status.state, &status.last_state].into_iter().flatten().find_map(|state| state.terminated.as_ref())
}

impl<'p> Trouble<'p> {
    pub fn of(status: &'p ContainerStatus, now: Timestamp) -> Option<Self> {
        let waiting = status.state.as_ref()?.waiting.as_ref();
        let reason = waiting.and_then(|waiting| waiting.reason.as_deref()).unwrap_or_default();
        let message = waiting.and_then(|waiting| waiting.message.as_deref()).unwrap_or_default();
        match reason {
            "CreateContainerConfigError" => return Some(Self::Config(message)),
            "CreateContainerError" | "RunContainerError" | "PostStartHookError" => return Some(Self::Start(message)),
            _ if reason.contains("Image") => return Some(Self::Image(reason)),
            _ => {}
        }
        let is_running = is_running(status);
        let counts = |end: &&ContainerStateTerminated| {
            let is_recent = end.finished_at.as_ref().is_none_or(|time| now.duration_since(time.0) < RECENT);
            (end.exit_code != 0 || reason == "CrashLoopBackOff") && (is_recent || !is_running)
        };
        match last_end(status).filter(counts) {
            Some(end) => Some(match end.reason.as_deref() {
                Some("OOMKilled") => Self::OutOfMemory,
                Some("StartError" | "ContainerCannotRun") => Self::Start(end.message.as_deref().unwrap_or_default()),
                _ => Self::Exited(end.exit_code),
            }),
            None if is_running && !status.ready => Some(Self::Unready),
            None => None,
        }
    }
}

impl fmt::Display for State<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoPods => f.write_str("it has no Pods"),
            Self::Unscheduled(_) => f.write_str("it is Pending, with no node"),
            Self::SettingUp => f.write_str("it waits in ContainerCreating"),
            Self::Evicted(_) => f.write_str("it was evicted"),
            Self::Failed(_) => f.write_str("it has failed"),
            Self::Running => f.write_str("it is running and ready"),
            Self::Completed => f.write_str("it has completed"),
            Self::Troubled(troubles) => {
                let each = troubles.iter().map(|(status, trouble)| format!("container {:?} {trouble}", status.name));
                f.write_str(&each.collect::<Vec<_>>().join(", and "))
            }
        }
    }
}

impl fmt::Display for Trouble<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Image(reason) => write!(f, "waits in {reason}"),
            Self::Config(_) => f.write_str("waits in CreateContainerConfigError"),
            Self::Start(_) => f.write_str("cannot be started"),
            Self::OutOfMemory => f.write_str("was OOMKilled"),
            Self::Exited(code) => write!(f, "exited with code {code}"),
            Self::Unready => f.write_str("runs, but is not ready"),
        }
    }
}
