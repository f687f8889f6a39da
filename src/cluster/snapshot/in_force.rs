//! The policy and the levels that a command goes by: the user's choices, and for the rest what the cluster runs.

use std::collections::BTreeSet;
use std::path::Path;

use kube::Client;

use super::installed::{Installed, Search};
use crate::engine::DataKind;
use crate::engine::policy::{Level, Policy};
use crate::manifest::policy::Loaded;
use crate::report::Problem;
use crate::report::text::count;

/// The configuration of a release named as in the docs.
const USUAL_NAME: &str = "zzzz-volwarden";

pub struct InForce {
    pub policy: Policy,
    /// One level for all, in place of each namespace's own.
    pub chosen_level: Option<Level>,
    /// What a lower label, or a lower level in the policy, is raised to.
    pub minimum_level: Option<Level>,
    /// The namespaces that the webhook never sees.
    pub excluded: BTreeSet<String>,
    /// The kinds whose names the webhook knows, or may know.
    pub watched: Vec<DataKind>,
    /// Where all this comes from. It continues "used".
    pub origin: String,
    pub notes: Vec<Problem>,
}

impl Default for InForce {
    fn default() -> Self {
        Self {
            policy: Policy::default(),
            chosen_level: None,
            minimum_level: None,
            excluded: BTreeSet::new(),
            watched: vec![DataKind::ConfigMap, DataKind::Secret],
            origin: "the built-in policy".to_owned(),
            notes: Vec::new(),
        }
    }
}

impl InForce {
    /// One policy and one level for everything.
    pub fn at(policy: Policy, level: Level) -> Self {
        Self { policy, chosen_level: Some(level), ..Self::default() }
    }

    pub fn from_file(loaded: Loaded, path: &Path) -> Self {
        Self {
            policy: loaded.policy,
            minimum_level: loaded.minimum_level,
            excluded: loaded.excluded_namespaces.into_iter().collect(),
            origin: format!("the policy in {}", path.display()),
            ..Self::default()
        }
    }

    /// The level of a namespace that has this label. In an excluded one, nothing is changed or denied.
    pub fn level(&self, namespace: &str, label: Option<Level>) -> Level {
        if let Some(chosen) = self.chosen_level {
            return chosen;
        }
        let level = label.unwrap_or(self.policy.level).max(self.minimum_level.unwrap_or(Level::Ignore));
        if self.excluded.contains(namespace) { level.min(Level::Audit) } else { level }
    }

    /// Takes the policy, the minimum level and the exclusions of the cluster's volwarden, as far as they can be seen.
    pub async fn with_installed(mut self, client: &Client) -> anyhow::Result<Self> {
        let Search::Found(releases) = Installed::search(client).await? else {
            self.note_unseen("you may not list mutatingwebhookconfigurations");
            return Ok(self);
        };
        let Some(installed) = self.choose(&releases) else {
            self.origin.push_str(", as volwarden is not installed");
            return Ok(self);
        };
        match installed.server(client).await? {
            Ok(server) => {
                self.origin = format!("the policy installed in {}", server.name);
                self.policy = server.policy;
                self.watched = server.watched;
            }
            Err(why) => self.note_unseen(&why),
        }
        self.policy.level = installed.level(None);
        self.add_levels(installed);
        Ok(self)
    }

    /// Keeps the policy, and takes only the minimum level and the exclusions, if they can be seen.
    pub async fn with_installed_levels(mut self, client: &Client) -> anyhow::Result<Self> {
        if let Search::Found(releases) = Installed::search(client).await?
            && let Some(installed) = self.choose(&releases)
        {
            self.add_levels(installed);
        }
        Ok(self)
    }

    fn choose<'r>(&mut self, releases: &'r [Installed]) -> Option<&'r Installed> {
        let chosen = releases.iter().find(|release| release.name == USUAL_NAME).or(releases.first())?;
        if releases.len() > 1 {
            let note = format!("volwarden is installed {} times; this goes by {}", releases.len(), chosen.name);
            self.notes.push(Problem::note(note));
        }
        Some(chosen)
    }

    fn add_levels(&mut self, installed: &Installed) {
        let minimum = *self.minimum_level.get_or_insert_with(|| installed.level(Some(Level::Ignore)));
        self.excluded.extend(installed.excluded());
        let excluded = count(self.excluded.len(), "excluded namespace");
        self.origin.push_str(&format!(", with minimumLevel {minimum} and {excluded}"));
    }

    fn note_unseen(&mut self, why: &str) {
        self.notes.push(Problem::note(format!(
            "cannot see the installed policy: {why}, so the built-in one stands in; give yours with --policy"
        )));
    }
}
