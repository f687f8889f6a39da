//! What a Pod and its images show of a reader of the API token.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::engine::Seen;
use crate::engine::facts::image::TokenSign;
use crate::engine::model::Model;
use crate::engine::model::api_token::TOKEN_FOLDER;
use crate::engine::view::{Content, Pod, VolumeIndex};

/// The annotations and labels of injectors and executors that log in with the token, though it has no grants.
const READER_MARKS: [&str; 11] = [
    "conjur.org/inject",
    "consul.hashicorp.com/connect-inject",
    "consul.hashicorp.com/connect-inject-status",
    "dapr.io/enabled",
    "kuma.io/sidecar-injected",
    "kuma.io/sidecar-injection",
    "linkerd.io/inject",
    "linkerd.io/proxy-version",
    "openbao.org/agent-inject",
    "org.infisical.com/inject",
    "workflows.argoproj.io/workflow",
];

/// In lower case: what a Pod says when it names the token, its folder, or a service that takes it as a login.
const READER_WORDS: [&str; 13] = [
    "secrets/kubernetes.io",
    "kubernetes.io/serviceaccount",
    "service-account-token",
    "service_account_token",
    "/openid/v1/jwks",
    "akeyless",
    "bao_addr",
    "conjur",
    "infisical",
    "keycloak/keycloak",
    "openbao",
    "teleport",
    "vault",
];

pub fn pod_shows_reader(pod: &Pod<'_>, api_volume: Option<VolumeIndex>) -> bool {
    // kubectl's copy of the manifest would repeat fields that say nothing about a reader.
    let annotations =
        || pod.annotations().filter(|(key, _)| *key != "kubectl.kubernetes.io/last-applied-configuration");
    let mut marks = annotations().chain(pod.labels.iter()).filter(|(key, _)| READER_MARKS.contains(&&**key));
    let mut variables = pod.containers.iter().flat_map(|container| container.env.iter());
    if marks.any(|(_, value)| !matches!(&**value, "false" | "disabled"))
        || variables.any(|env| env.name == "JWT_POLICY" && env.value == "first-party-jwt")
        || pod.mounts().any(|at| Some(at.volume_index) == api_volume && at.mount.written_path != TOKEN_FOLDER)
    {
        return true;
    }
    let mut search = Search { text: String::with_capacity(1024), found: false };
    annotations().flat_map(|(key, value)| [key, value]).for_each(|word| search.add(word));
    for container in &pod.containers {
        search.add(&container.image);
        container.arguments().for_each(|word| search.add(word));
        container.env.iter().flat_map(|env| [&env.name, &env.value]).for_each(|word| search.add(word));
        container.env_sources().for_each(|source| search.add(&source.reference.name));
    }
    search.flush();
    search.found
}

/// Words are searched some kilobytes at a time: one by one is slow, and all at once would copy a large Pod.
struct Search {
    text: String,
    found: bool,
}

impl Search {
    fn add(&mut self, word: &str) {
        self.text.extend([word, "\n"]);
        if self.text.len() > 8192 {
            self.flush();
        }
    }

    fn flush(&mut self) {
        static FINDERS: LazyLock<[Finder<'static>; READER_WORDS.len()]> =
            LazyLock::new(|| READER_WORDS.map(Finder::new));
        self.text.make_ascii_lowercase();
        self.found |= FINDERS.iter().any(|word| word.find(self.text.as_bytes()).is_some());
        self.text.clear();
    }
}

/// Whether something that volwarden has not read could tell a container of the token.
pub fn takes_unread_input(pod: &Pod<'_>, api_volume: VolumeIndex) -> bool {
    let is_fed =
        pod.containers.iter().any(|container| container.is_interactive() || container.env_sources().next().is_some());
    let mut own =
        pod.volumes.indexed().filter(|&(index, volume)| index != api_volume && (volume.mounted || volume.attached));
    is_fed
        || own.any(|(_, volume)| match &volume.content {
            // All that gets there comes from the Pod's own containers.
            Content::EmptyDir(_) => volume.is_opaque(),
            Content::Files(files) => {
                volume.is_opaque() || files.sources.iter().any(|source| source.kind.data().is_some())
            }
            _ => true,
        })
}

/// Whether a command or a variable has a piece of the token's path. That shows no reader, but spoils the proof of none.
pub fn hints_at_token(pod: &Pod<'_>) -> bool {
    const PIECES: [&str; 4] = ["token", "serviceaccount", "run/secrets", "run/*"];
    let mut words = pod
        .containers
        .iter()
        .flat_map(|container| container.arguments().chain(container.env.iter().map(|env| &env.value)));
    words.any(|word| PIECES.iter().any(|piece| word.contains(piece)))
}

/// What all the Pod's images show together, the weightiest last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Images {
    /// No file names the token's folder, and no command runs anything but those files.
    CannotKnow,
    Unknown,
    Awaited,
    NameIt,
}

pub fn images(model: &Model<'_>) -> Images {
    let each = model.pod.containers.indices().map(|container| match model.image(container) {
        Seen::Unread | Seen::Unreadable(_) => Images::Unknown,
        Seen::Reading => Images::Awaited,
        Seen::Known(sight) => match sight.token {
            TokenSign::Named => Images::NameIt,
            TokenSign::Absent if !sight.runs_unseen_code => Images::CannotKnow,
            TokenSign::Absent | TokenSign::Unknown => Images::Unknown,
        },
    });
    each.max().unwrap_or(Images::Unknown)
}
