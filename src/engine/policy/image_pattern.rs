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
    /// Where the path starts in `long`.
    path: usize,
    tag: String,
}

/// A repository and its tag, from a name without a digest.
pub fn split_tag(name: &str) -> (&str, Option<&str>) {
    match name.rsplit_once(':') {
        Some((repository, tag)) if !tag.contains('/') => (repository, Some(tag)),
        _ => (name, None),
    }
}

/// The long form of a repository, and the length of its registry and slash.
fn lengthen(repository: &str) -> (String, usize) {
    let (host, path) = match repository.split_once('/') {
        Some(("index.docker.io" | "registry-1.docker.io", path)) => (DOCKER_HUB, path),
        Some((host, path)) if host.contains(['.', ':']) || host == "localhost" => (host, path),
        _ => (DOCKER_HUB, repository),
    };
    let library = if host == DOCKER_HUB && !path.contains(['/', '*']) { "library/" } else { "" };
    ([host, "/", library, path].concat(), host.len() + 1)
}

impl ImageName {
    pub fn new(image: &str) -> Self {
        let (named, has_digest) = image.split_once('@').map_or((image, false), |(named, _)| (named, true));
        let (repository, tag) = split_tag(named);
        let (long, path) = lengthen(repository);
        Self { long, path, tag: tag.unwrap_or(if has_digest { "" } else { "latest" }).to_owned() }
    }

    /// The repository without its registry.
    pub fn path(&self) -> &str {
        &self.long[self.path..]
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
        let names_docker_hub = repository.split_once('/').is_some_and(|(host, _)| host.ends_with(DOCKER_HUB));
        let repository =
            if names_docker_hub { WildMatch::new(&lengthen(repository).0) } else { WildMatch::new(repository) };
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
