//! Lists as much as the caller's rights allow, and keeps a record of the rest.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Context;
use k8s_openapi::api::core::v1::Namespace;
use kube::{Api, Client, ResourceExt};
use serde::de::DeserializeOwned;

use crate::cluster::list::{Collection, Error};
use crate::cluster::plain;
use crate::engine::policy::Level;
use crate::engine::some_of;
use crate::report::Problem;

/// The namespaces to look at.
#[derive(Clone, Debug)]
pub enum Scope {
    All,
    Only(BTreeSet<String>),
}

impl Scope {
    pub fn contains(&self, namespace: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(namespaces) => namespaces.contains(namespace),
        }
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Only(namespaces) if namespaces.is_empty())
    }
}

pub struct Reader {
    pub client: Client,
    pub everywhere: bool,
    /// Those asked for or, for the whole cluster, those that the caller can name.
    pub namespaces: BTreeSet<String>,
    /// Those asked for that the cluster doesn't have.
    pub absent: Vec<String>,
    /// What could not be seen.
    pub gaps: Vec<Problem>,
    /// Of each namespace that could be read.
    labels: HashMap<String, BTreeMap<String, String>>,
    /// Whether `namespaces` may lack some that were asked for.
    incomplete: bool,
}

impl Reader {
    /// Starts by reading the namespaces. `needs_levels` says whether it matters if their labels cannot be seen.
    pub async fn new(client: Client, scope: Scope, needs_levels: bool) -> anyhow::Result<Self> {
        let everywhere = matches!(scope, Scope::All);
        let (namespaces, absent, labels, gaps) = Default::default();
        let mut reader = Self { client, everywhere, namespaces, absent, labels, gaps, incomplete: false };
        let client = reader.client.clone();
        let names = match scope {
            Scope::Only(names) => names,
            Scope::All => {
                let note = |page: Vec<Namespace>| page.iter().for_each(|namespace| reader.note(namespace));
                if try_list(&client, &Collection::of::<Namespace>(None), note).await? {
                    return Ok(reader);
                }
                reader.incomplete = true;
                [client.default_namespace().to_owned()].into()
            }
        };
        let mut unread = Vec::new();
        for name in names {
            match Api::<Namespace>::all(client.clone()).get(&name).await {
                Ok(namespace) => reader.note(&namespace),
                Err(kube::Error::Api(status)) if status.is_not_found() => reader.absent.push(name.clone()),
                Err(kube::Error::Api(status)) if status.is_forbidden() => unread.push(name.clone()),
                Err(error) => return Err(plain(error)).with_context(|| format!("cannot read namespace {name}")),
            }
            reader.namespaces.insert(name);
        }
        let no_labels = "the policy's level stands in for the label; choose another with --level";
        if needs_levels && reader.incomplete {
            reader.gap("list namespaces", no_labels);
        } else if needs_levels && !unread.is_empty() {
            reader.gap(&format!("get namespace {}", some_of(unread.iter())), no_labels);
        }
        Ok(reader)
    }

    fn note(&mut self, namespace: &Namespace) {
        self.labels.insert(namespace.name_any(), namespace.labels().clone());
        self.namespaces.insert(namespace.name_any());
    }

    pub fn label(&self, namespace: &str, key: &str) -> Option<&str> {
        self.labels.get(namespace)?.get(key).map(String::as_str)
    }

    /// The level of each namespace whose label names one.
    pub(super) fn levels(&self) -> HashMap<String, Level> {
        let level = |name: &String| Some((name.clone(), self.label(name, Level::LABEL)?.parse().ok()?));
        self.namespaces.iter().filter_map(level).collect()
    }

    /// `namespace shop`, or `any namespace`.
    pub fn describe(&self) -> String {
        match self.namespaces.first() {
            Some(only) if !self.everywhere => format!("namespace {only}"),
            _ => "any namespace".to_owned(),
        }
    }

    pub fn gap(&mut self, forbidden: &str, consequence: &str) {
        self.gaps.push(Problem::note(format!("could not see everything: you may not {forbidden}, so {consequence}")));
    }

    /// As [`Self::list_allowed`], with a note of what follows where it could not look.
    pub async fn list<T: DeserializeOwned + Send + 'static>(
        &mut self,
        collection: impl Fn(Option<&str>) -> Collection,
        consequence: &str,
        take: impl FnMut(Vec<T>),
    ) -> anyhow::Result<Scope> {
        let seen = self.list_allowed(&collection, take).await?;
        if let Some(forbidden) = self.forbidden(&collection(None).plural, &seen) {
            self.gap(&forbidden, consequence);
        }
        Ok(seen)
    }

    /// Hands `take` each page of a kind, in all namespaces at once if it may, and returns where it could look.
    pub async fn list_allowed<T: DeserializeOwned + Send + 'static>(
        &self,
        collection: impl Fn(Option<&str>) -> Collection,
        mut take: impl FnMut(Vec<T>),
    ) -> anyhow::Result<Scope> {
        if self.everywhere && try_list(&self.client, &collection(None), &mut take).await? {
            return Ok(Scope::All);
        }
        let mut seen = BTreeSet::new();
        for namespace in &self.namespaces {
            if try_list(&self.client, &collection(Some(namespace)), &mut take).await? {
                seen.insert(namespace.clone());
            }
        }
        Ok(Scope::Only(seen))
    }

    /// What the caller may not do, if a kind was seen in fewer places than were asked for: `list pods in namespace a`.
    pub fn forbidden(&self, plural: &str, seen: &Scope) -> Option<String> {
        let Scope::Only(seen) = seen else { return None };
        let mut unseen = self.namespaces.difference(seen).peekable();
        match (self.incomplete, seen.first()) {
            (true, Some(only)) => Some(format!("list {plural} outside namespace {only}")),
            (true, None) => Some(format!("list {plural}")),
            (false, _) if unseen.peek().is_none() => None,
            (false, _) => Some(format!("list {plural} in namespace {}", some_of(unseen))),
        }
    }
}

/// Lists a collection, and says whether that was allowed.
pub async fn try_list<T: DeserializeOwned + Send + 'static>(
    client: &Client,
    collection: &Collection,
    take: impl FnMut(Vec<T>),
) -> anyhow::Result<bool> {
    match collection.list(client, take).await {
        Ok(_) => Ok(true),
        Err(Error::Api(kube::Error::Api(status))) if status.code == 403 => Ok(false),
        Err(error) => Err(error.plain().context(format!("cannot list {}", collection.plural))),
    }
}
