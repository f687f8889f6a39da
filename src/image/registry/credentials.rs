//! Logins from Docker config files. The files are read at each login, so a change needs no restart.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use docker_credential::DockerCredential;
use serde::Deserialize;
use serde_json::{Value, json};
use tracing::warn;
use wildmatch::WildMatch;

use crate::image::reference::{DOCKER_HUB, Name, split_host, under, usual_host};

/// The name under which Docker stores its login to the Hub.
const HUB_SERVER: &str = "https://index.docker.io/v1/";

/// It has no `Debug`, so that it cannot be logged.
#[derive(Clone, PartialEq, Eq)]
pub enum Credential {
    Password {
        user: String,
        password: String,
    },
    /// The token service trades it for a token.
    Identity(String),
    /// The registry takes it as it is.
    Bearer(String),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    auths: Option<BTreeMap<String, Entry>>,
    creds_store: Option<String>,
    cred_helpers: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
struct Entry {
    auth: Option<String>,
    username: Option<String>,
    password: Option<String>,
    identitytoken: Option<String>,
    registrytoken: Option<String>,
}

pub fn dockers_own() -> Option<PathBuf> {
    let folder = std::env::var_os("DOCKER_CONFIG").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    Some(folder.or_else(|| Some(std::env::home_dir()?.join(".docker")))?.join("config.json"))
}

/// The logins for a repository, and why any could not be had.
#[derive(Default)]
pub struct Found {
    pub credentials: Vec<Credential>,
    pub trouble: Option<String>,
}

/// In the files' order, and within a file the most specific first. It blocks, as it may run a credential helper.
pub fn find(files: &[PathBuf], name: &Name) -> Found {
    let mut found = Found::default();
    for file in files {
        match read(file) {
            Ok(config) => config.add_to(&mut found, name),
            // A pull Secret may be optional.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => {
                warn!(file = %file.display(), %error, "cannot read registry logins");
                found.trouble = Some(format!("a Docker config file cannot be read: {error}"));
            }
        }
    }
    found
}

/// A parser's own message could quote a password.
fn read(file: &Path) -> io::Result<Config> {
    let text = super::read_text(file)?;
    if text.trim().is_empty() {
        return Ok(Config::default());
    }
    let whole: Value = serde_json::from_str(&text)
        .map_err(|error| io::Error::other(format!("line {} is not valid JSON", error.line())))?;
    let mut config = Config::deserialize(&whole).map_err(|_| io::Error::other("a value has the wrong type"))?;
    if config.auths.is_none() {
        // A `.dockercfg` has its entries at the top.
        config.auths = Deserialize::deserialize(&whole).ok();
    }
    Ok(config)
}

impl Config {
    fn add_to(self, found: &mut Found, name: &Name) {
        let own_helper = most_specific_first(self.cred_helpers, name).next();
        let helper = own_helper.or(self.creds_store).filter(|helper| !helper.is_empty());
        let from_helper = helper.and_then(|helper| {
            ask(&helper, name.host()).unwrap_or_else(|trouble| {
                found.trouble = Some(trouble);
                None
            })
        });
        let from_entries = most_specific_first(self.auths, name).filter_map(Entry::credential);
        for credential in from_helper.into_iter().chain(from_entries) {
            if !found.credentials.contains(&credential) {
                found.credentials.push(credential);
            }
        }
    }
}

impl Entry {
    fn credential(self) -> Option<Credential> {
        let given = |field: Option<String>| field.filter(|text| !text.is_empty());
        if let Some(token) = given(self.registrytoken) {
            return Some(Credential::Bearer(token));
        }
        if let Some(token) = given(self.identitytoken) {
            return Some(Credential::Identity(token));
        }
        let Some(auth) = given(self.auth) else {
            return Some(Credential::Password { user: given(self.username)?, password: self.password? });
        };
        let decoded = BASE64_STANDARD_NO_PAD.decode(auth.replace(['=', '\r', '\n'], "")).ok()?;
        let (user, password) = str::from_utf8(&decoded).ok()?.split_once(':')?;
        Some(Credential::Password { user: user.to_owned(), password: password.to_owned() })
    }
}

fn ask(helper: &str, host: &str) -> Result<Option<Credential>, String> {
    let server = if host == DOCKER_HUB { HUB_SERVER } else { host };
    match docker_credential::get_credential_from_reader(json!({"credsStore": helper}).to_string().as_bytes(), server) {
        Ok(DockerCredential::IdentityToken(token)) => Ok(Some(Credential::Identity(token))),
        Ok(DockerCredential::UsernamePassword(user, password)) => Ok(Some(Credential::Password { user, password })),
        // The error holds the helper's output.
        Err(_) => Err(format!("docker-credential-{helper} gave no login")),
    }
}

fn most_specific_first<T>(table: Option<BTreeMap<String, T>>, name: &Name) -> impl Iterator<Item = T> {
    let ranked = table.into_iter().flatten().filter_map(|(key, value)| Some((specificity(&key, name)?, value)));
    let mut ranked: Vec<_> = ranked.collect();
    ranked.sort_by_key(|(rank, _)| Reverse(*rank));
    ranked.into_iter().map(|(_, value)| value)
}

/// Matches as the kubelet does: a key may have a scheme, a `*` in each label of its host, and a path.
fn specificity(key: &str, name: &Name) -> Option<(usize, bool)> {
    let (host, path) = split_host(key.split_once("://").map_or(key, |(_, rest)| rest));
    let path = ["v1", "v2"].iter().find_map(|api| under(path, api)).unwrap_or(path).trim_matches('/');
    let host = usual_host(host);
    let (wanted, port) = host.rsplit_once(':').unwrap_or((&host, "443"));
    let (actual, actual_port) = name.host().rsplit_once(':').unwrap_or((name.host(), "443"));
    let same_host = wanted.split('.').count() == actual.split('.').count()
        && wanted.split('.').zip(actual.split('.')).all(|(pattern, label)| WildMatch::new(pattern).matches(label));
    if same_host && port == actual_port && (path.is_empty() || under(name.path(), path).is_some()) {
        return Some((path.len(), !host.contains('*')));
    }
    None
}

#[cfg(test)]
mod tests {
    use super::specificity;

    #[test]
    fn a_login_is_only_for_its_own_registry_and_path() {
        for (key, image, matches) in [
            ("https://index.docker.io/v1/", "redis", true),
            ("docker.io", "team/app", true),
            ("https://corp.example/v2/", "corp.example/app", true),
            ("*.corp.example", "eu.corp.example/app", true),
            ("corp.example/team", "corp.example/team/app", true),
            ("corp.example:443", "corp.example/app", true),
            ("corp.example/team", "corp.example/teams/app", false),
            ("corp.example", "corp.example:5000/app", false),
            ("corp.example", "corp.example.evil.example/app", false),
            ("*.corp.example", "a.b.corp.example/app", false),
            ("https://index.docker.io/v1/", "corp.example/app", false),
        ] {
            assert_eq!(specificity(key, &image.parse().unwrap()).is_some(), matches, "{key} for {image}");
        }
    }
}
