//! A repository may hold several versions of one object, as for dev and prod. The one nearest to a workload counts.

use std::collections::HashMap;
use std::path::Path;

use crate::check::part::Part;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reach<'a> {
    /// By its address, as one chart may be rendered twice.
    Part(usize),
    Folder(&'a Path),
    All,
}

impl<'a> Reach<'a> {
    /// Nearest first.
    fn around(part: &'a Part) -> impl Iterator<Item = Self> {
        let folder = part.file.origin.path().and_then(Path::parent).map(Self::Folder);
        [Some(Self::Part(std::ptr::from_ref(part).addr())), folder, Some(Self::All)].into_iter().flatten()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Version<V> {
    Known(V),
    /// There is such an object, but its versions differ, or its content cannot be read.
    Doubtful,
}

impl<V> Version<V> {
    pub fn known(&self) -> Option<&V> {
        match self {
            Self::Known(value) => Some(value),
            Self::Doubtful => None,
        }
    }
}

/// Objects by namespace and name.
pub struct Versions<'a, V>(HashMap<&'a str, HashMap<&'a str, ByReach<'a, V>>>);

type ByReach<'a, V> = HashMap<Reach<'a>, Version<V>>;

impl<V> Default for Versions<'_, V> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<'a, V: Clone + PartialEq> Versions<'a, V> {
    pub fn insert(&mut self, part: &'a Part, namespace: &'a str, name: &'a str, content: Option<V>) {
        let version = content.map_or(Version::Doubtful, Version::Known);
        let versions = self.0.entry(namespace).or_default().entry(name).or_default();
        // All charts are rendered under one release name, so equal names in two of them mean nothing.
        let is_private = part.is_chart() && name.contains("release-name");
        for reach in Reach::around(part).take(if is_private { 1 } else { usize::MAX }) {
            let known = versions.entry(reach).or_insert_with(|| version.clone());
            if *known != version {
                *known = Version::Doubtful;
            }
        }
    }

    /// `None` if the files have no such object.
    pub fn nearest(&self, part: &'a Part, namespace: &str, name: &str) -> Option<&Version<V>> {
        let versions = self.0.get(namespace)?.get(name)?;
        Reach::around(part).find_map(|reach| versions.get(&reach))
    }
}
