//! The names of images, read as a container runtime reads them.

use std::fmt::{self, Display};
use std::str::FromStr;

use ring::digest::{Algorithm, Context, SHA256, SHA512};
use serde::{Deserialize, Serialize};

pub use crate::engine::policy::DOCKER_HUB;
use crate::engine::policy::{long_name, split_registry, split_tag, usual_registry};

const LONGEST_NAME: usize = 255;
const LONGEST_TAG: usize = 128;

#[derive(Debug, thiserror::Error)]
#[error("it is not a valid image reference")]
pub struct Malformed;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reference {
    pub name: Name,
    pub version: Version,
}

/// A repository in its long form, such as `docker.io/library/redis`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Name(String);

/// Where a reference has both, the runtime ignores the tag.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Version {
    Tag(String),
    Digest(Digest),
}

impl Reference {
    pub fn is_latest(&self) -> bool {
        matches!(&self.version, Version::Tag(tag) if tag == "latest")
    }
}

impl FromStr for Reference {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        let (named, digest) = match text.split_once('@') {
            Some((named, digest)) => (named, Some(Digest::try_from(digest.to_owned())?)),
            None => (text, None),
        };
        let (name, tag) = split_tag(named);
        let tag = tag.unwrap_or("latest");
        if !is_tag(tag) {
            return Err(Malformed);
        }
        let version = digest.map_or_else(|| Version::Tag(tag.to_owned()), Version::Digest);
        Ok(Self { name: name.parse()?, version })
    }
}

impl Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.version {
            Version::Tag(tag) => write!(f, "{}:{tag}", self.name),
            Version::Digest(digest) => write!(f, "{}@{digest}", self.name),
        }
    }
}

impl Name {
    pub fn host(&self) -> &str {
        split_host(&self.0).0
    }

    pub fn path(&self) -> &str {
        split_host(&self.0).1
    }

    /// The same repository, with `to` in place of `from`.
    pub fn moved(&self, from: &Prefix, to: &Prefix) -> Option<Self> {
        under(&self.0, &from.0).map(|rest| Self(format!("{}{rest}", to.0)))
    }
}

impl FromStr for Name {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        let (host, path) = split_registry(text);
        if text.len() > LONGEST_NAME || !is_host(host) || !path.split('/').all(is_component) {
            return Err(Malformed);
        }
        let long = long_name(&usual_host(host), path);
        // Only its capitals make a host of `Team`. In lower case, it would be read back as an account on Docker Hub.
        if split_registry(&long) != split_host(&long) {
            return Err(Malformed);
        }
        Ok(Self(long))
    }
}

impl Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A host, or a host and the first parts of a path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Prefix(String);

impl Prefix {
    pub fn new(text: &str) -> Self {
        let (host, path) = split_host(text);
        Self(format!("{}/{path}", usual_host(host)).trim_end_matches('/').to_owned())
    }

    pub fn covers(&self, name: &Name) -> bool {
        under(&name.0, &self.0).is_some()
    }
}

/// What follows `prefix` in `path`, if `prefix` is made of whole parts of it.
pub fn under<'a>(path: &'a str, prefix: &str) -> Option<&'a str> {
    path.strip_prefix(prefix).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub fn split_host(name: &str) -> (&str, &str) {
    name.split_once('/').unwrap_or((name, ""))
}

/// One spelling for each registry.
pub fn usual_host(host: &str) -> String {
    usual_registry(&host.to_ascii_lowercase()).to_owned()
}

fn is_host(text: &str) -> bool {
    let host = match text.rsplit_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok() => host,
        _ => text,
    };
    let is_label = |label: &str| !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    match host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(address) => address.parse::<std::net::Ipv6Addr>().is_ok(),
        None => host.split('.').all(is_label),
    }
}

fn is_component(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    text.starts_with(is_plain) && text.ends_with(is_plain) && text.chars().all(|c| is_plain(c) || "._-".contains(c))
}

fn is_tag(text: &str) -> bool {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    text.len() <= LONGEST_TAG && text.starts_with(is_word) && text.chars().all(|c| is_word(c) || ".-".contains(c))
}

/// `sha256:` or `sha512:`, and the hash in lower case.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Digest(String);

impl Digest {
    pub fn of(content: &[u8]) -> Self {
        Self(format!("sha256:{}", hex(ring::digest::digest(&SHA256, content).as_ref())))
    }

    pub fn hash(&self) -> &str {
        self.0.split_once(':').map_or("", |(_, hash)| hash)
    }

    /// Feed it the content, then ask [`Self::is_result_of`].
    pub fn hasher(&self) -> Context {
        let algorithm: &Algorithm = if self.0.starts_with("sha512:") { &SHA512 } else { &SHA256 };
        Context::new(algorithm)
    }

    pub fn is_result_of(&self, hasher: Context) -> bool {
        self.hash() == hex(hasher.finish().as_ref())
    }
}

impl TryFrom<String> for Digest {
    type Error = Malformed;

    fn try_from(text: String) -> Result<Self, Malformed> {
        let (algorithm, hash) = text.split_once(':').ok_or(Malformed)?;
        let is_hex = hash.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        match (algorithm, hash.len()) {
            ("sha256", 64) | ("sha512", 128) if is_hex => Ok(Self(text)),
            _ => Err(Malformed),
        }
    }
}

impl Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
