//! Lists as much as the caller's rights allow, and keeps a record of the rest.

use std::collections::{BTreeSet, HashMap};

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
    pub levels: HashMap<String, Level>,
    /// What could not be seen.
    pub gaps: Vec<Problem>,
    /// Whether `namespaces` may lack some that were asked for.
    incomplete: bool,
}

impl Reader {
    /// Starts by reading the namespaces. `needs_levels` says whether it matters if their labels cannot be seen.
    pub async fn new(client: Client, scope: Scope, needs_levels: bool) -> anyhow::Result<Self> {
        let everywhere = matches!(scope, Scope::All);
        let (namespaces, absent, levels, gaps) = Default::default();
        let mut reader = Self { client, everywhere, namespaces, absent, levels, gaps, incomplete: false };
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
        if needs_levels && (reader.incomplete || !unread.is_empty()) {
            let which = if reader.incomplete {
                "list namespaces".into()
            } else {
                format!("get namespace {}", some_of(unread.iter()))
            };
            reader.gap(&which, "the policy's level stands in for the label; choose another with --level");
        }
        Ok(reader)
    }

    fn note(&mut self, namespace: &Namespace) {
        let level = namespace.labels().get(Level::LABEL).and_then(|label| label.parse().ok());
        self.levels.extend(level.map(|level| (namespace.name_any(), level)));
        self.namespaces.insert(namespace.name_any());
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

    /// Hands `take` each page of a kind, in all namespaces at once if it may, and returns where it could look.
    pub async fn list<T: DeserializeOwned + Send + 'static>(
        &mut self,
        collection: impl Fn(Option<&str>) -> Collection,
        consequence: &str,
        mut take: impl FnMut(Vec<T>),
    ) -> anyhow::Result<Scope> {
        if self.everywhere && try_list(&self.client, &collection(None), &mut take).await? {
            return Ok(Scope::All);
        }
        let (mut seen, mut unseen) = (BTreeSet::new(), Vec::new());
        for namespace in &self.namespaces {
            if try_list(&self.client, &collection(Some(namespace)), &mut take).await? {
                seen.insert(namespace.clone());
            } else {
                unseen.push(namespace.clone());
            }
        }
        let plural = collection(None).plural;
        match (self.incomplete, seen.first()) {
            (true, Some(only)) => self.gap(&format!("list {plural} outside namespace {only}"), consequence),
            (true, None) => self.gap(&format!("list {plural}"), consequence),
            _ if unseen.is_empty() => {}
            _ => self.gap(&format!("list {plural} in namespace {}", some_of(unseen.iter())), consequence),
        }
        Ok(Scope::Only(seen))
    }
}

/// Lists a collection, and says whether that was allowed.
pub async fn try_list<T: DeserializeOwned + Send + 'static>(
    client: &Client,
    collection: &Collection,
    take: impl FnMut(Vec<T>),
) -> anyhow::Result<bool> {
    let error = match collection.list(client, take).await {
        Ok(_) => return Ok(true),
        Err(Error::Api(kube::Error::Api(status))) if status.code == 403 => return Ok(false),
        Err(Error::Api(error)) => plain(error),
        Err(error) => error.into(),
    };
    Err(error.context(format!("cannot list {}", collection.plural)))
}
