//! An object as kubectl names one: `pod/web`, `deploy/web`, `deployments.apps/web`.

use std::fmt;

use anyhow::{bail, ensure};

use crate::engine::Kind;
use crate::engine::policy::Policy;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub group: String,
    pub kind: String,
    pub plural: String,
    pub name: String,
}

impl Target {
    /// Whether a word has the form `KIND/NAME`, and not that of a manifest's path.
    pub fn has_form(word: &str) -> bool {
        let Some((kind, name)) = word.split_once('/') else { return false };
        let is_manifest = [".yaml", ".yml", ".json"].iter().any(|ending| name.ends_with(ending));
        let is_name = |part: &str| {
            part.starts_with(|first: char| first.is_ascii_alphanumeric())
                && part.chars().all(|letter| letter.is_ascii_alphanumeric() || matches!(letter, '-' | '.'))
        };
        is_name(kind) && is_name(name) && !is_manifest
    }

    pub fn parse(word: &str, policy: &Policy) -> anyhow::Result<Self> {
        let (given, name) = word.split_once('/').unwrap_or((word, ""));
        ensure!(!name.is_empty(), "{word} names no object: write {given}/NAME");
        let lower = given.to_ascii_lowercase();
        let (resource, group) =
            lower.split_once('.').map_or((&*lower, None), |(resource, group)| (resource, Some(group)));
        let built_in = Kind::ALL.into_iter().map(|kind| Self::built_in(kind, name));
        let custom = policy.custom_templates().map(|template| Self {
            group: template.group.to_owned(),
            kind: template.kind.to_owned(),
            plural: template.resource(),
            name: name.to_owned(),
        });
        let is_meant = |known: &Self| known.is_called(resource) && group.is_none_or(|group| group == known.group);
        match built_in.chain(custom).find(is_meant) {
            Some(target) => Ok(target),
            None => bail!("{word} is no file, and {given:?} is no kind that holds Pods, such as pod or deployment"),
        }
    }

    pub(super) fn built_in(kind: Kind, name: &str) -> Self {
        let plural = format!("{}s", kind.as_str().to_ascii_lowercase());
        Self { group: kind.group().into(), kind: kind.to_string(), plural, name: name.into() }
    }

    pub(super) fn built_in_kind(&self) -> Option<Kind> {
        Kind::in_group(&self.group, &self.kind)
    }

    fn is_called(&self, resource: &str) -> bool {
        resource == self.plural
            || resource.eq_ignore_ascii_case(&self.kind)
            || Some(resource) == self.built_in_kind().and_then(short_name)
    }
}

fn short_name(kind: Kind) -> Option<&'static str> {
    match kind {
        Kind::Pod => Some("po"),
        Kind::Deployment => Some("deploy"),
        Kind::StatefulSet => Some("sts"),
        Kind::DaemonSet => Some("ds"),
        Kind::ReplicaSet => Some("rs"),
        Kind::ReplicationController => Some("rc"),
        Kind::CronJob => Some("cj"),
        Kind::Job => None,
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_every_spelling_of_kubectl() {
        for word in ["deploy/web", "deployment/web", "Deployment/web", "deployments.apps/web"] {
            assert_eq!(Target::parse(word, &Policy::default()).unwrap(), Target::built_in(Kind::Deployment, "web"));
        }
        assert!(Target::parse("deployment.batch/web", &Policy::default()).is_err());
    }

    #[test]
    fn leaves_paths_alone() {
        assert!(Target::has_form("pod/web-0.a"));
        for path in ["deploy/web.yaml", "deploy/", "./web", "../web", "/web", "deploy/prod/web", "-"] {
            assert!(!Target::has_form(path), "{path}");
        }
    }
}
