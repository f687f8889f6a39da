//! How a name in the policy matches a Pod's image.

use schemars::JsonSchema;
use serde::Deserialize;
use wildmatch::WildMatch;

pub const DOCKER_HUB: &str = "docker.io";

/// A repository and maybe a tag, each with `*` and `?` as wildcards.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(from = "String")]
#[schemars(with = "String")]
pub struct ImagePattern {
    pub written: String,
    repository: WildMatch,
    tag: Option<WildMatch>,
    pub specificity: Specificity,
}

/// Of several patterns that match, the greatest wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Specificity {
    names_one_repository: bool,
    names_one_tag: bool,
    letters_in_tag: usize,
    letters_in_repository: usize,
}

/// An image reference, in the forms that a pattern may use.
pub struct ImageName {
    /// With its registry, as in `docker.io/library/postgres`.
    long: String,
    tag: String,
}

/// A repository and its tag, from a name without a digest.
pub fn split_tag(name: &str) -> (&str, Option<&str>) {
    match name.rsplit_once(':') {
        Some((repository, tag)) if !tag.contains('/') => (repository, Some(tag)),
        _ => (name, None),
    }
}

/// A repository's registry and path. Only a dot, a port or a capital tells a host from a Docker Hub account.
pub fn split_registry(repository: &str) -> (&str, &str) {
    let is_host = |first: &str| first == "localhost" || first.contains(|c: char| matches!(c, '.' | ':' | 'A'..='Z'));
    match repository.split_once('/') {
        Some((host, path)) if is_host(host) => (host, path),
        _ => (DOCKER_HUB, repository),
    }
}

/// Docker Hub has several names.
pub fn usual_registry(host: &str) -> &str {
    if matches!(host, "index.docker.io" | "registry-1.docker.io") { DOCKER_HUB } else { host }
}

/// The long form of a repository. In a pattern, `*` may stand for the folder of Docker Hub's own images.
pub fn long_name(host: &str, path: &str) -> String {
    let host = usual_registry(host);
    let library = if host == DOCKER_HUB && !path.contains(['/', '*']) { "library/" } else { "" };
    [host, "/", library, path].concat()
}

impl ImageName {
    pub fn new(image: &str) -> Self {
        let (named, has_digest) = image.split_once('@').map_or((image, false), |(named, _)| (named, true));
        let (repository, tag) = split_tag(named);
        let (host, path) = split_registry(repository);
        Self { long: long_name(host, path), tag: tag.unwrap_or(if has_digest { "" } else { "latest" }).to_owned() }
    }

    /// The repository without its registry.
    pub fn path(&self) -> &str {
        self.long.split_once(['/']).map_or("", |(_, path)| path)
    }
}

impl From<String> for ImagePattern {
    fn from(written: String) -> Self {
        let (repository, tag) = split_tag(&written);
        let letters = |text: &str| text.chars().filter(|letter| !matches!(letter, '*' | '?')).count();
        let specificity = Specificity {
            names_one_repository: !repository.contains(['*', '?']),
            names_one_tag: tag.is_some_and(|tag| !tag.contains(['*', '?'])),
            letters_in_tag: tag.map_or(0, letters),
            letters_in_repository: letters(repository),
        };
        let repository = match repository.split_once('/') {
            Some((host, path)) if host.ends_with(DOCKER_HUB) => WildMatch::new(&long_name(host, path)),
            _ => WildMatch::new(repository),
        };
        Self { repository, tag: tag.map(WildMatch::new), specificity, written }
    }
}

impl ImagePattern {
    /// A pattern without a registry matches in every registry, so that mirrors need no entry of their own.
    pub fn matches(&self, image: &ImageName) -> bool {
        let path = image.path();
        let forms = [&image.long, path, path.strip_prefix("library/").unwrap_or(path)];
        forms.iter().any(|form| self.repository.matches(form))
            && self.tag.as_ref().is_none_or(|tag| tag.matches(&image.tag))
    }

    pub(super) fn validate(&self, section: &str) -> Result<(), String> {
        if self.written.contains('@') {
            return Err(format!("{section}: {:?} has a digest; name the repository, and maybe a tag", self.written));
        }
        Ok(())
    }
}
