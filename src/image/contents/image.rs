//! The layers of an image, stacked as overlayfs stacks them. Nothing is copied: each lookup goes through the layers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::layer::{Id, ROOT, Record};
use super::{Abilities, Content, Kind, Layer, Mention, Owner};

/// A lookup goes through every layer. After this many, a search takes the rest of what it finds as visible.
const MOST_LOOKUPS: usize = 4096;
const MOST_FOUND: usize = 256;

/// The part of an image's configuration that decides how it starts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Config {
    pub user: String,
    pub env: Vec<String>,
    pub entrypoint: Vec<String>,
    pub cmd: Vec<String>,
    pub working_dir: String,
}

#[derive(Clone, Debug)]
pub struct Image {
    pub config: Config,
    layers: Vec<Arc<Layer>>,
}

/// A file, link or folder of the stacked image.
#[derive(Clone, Debug)]
pub struct Entry<'a> {
    pub kind: Kind,
    pub owner: Owner,
    pub content: Option<&'a Content>,
    /// Its record in each layer that shows through, the highest first. Only a folder has several.
    records: Vec<(&'a Layer, Id)>,
}

impl Image {
    /// The lowest layer comes first.
    pub fn new(config: Config, layers: Vec<Arc<Layer>>) -> Self {
        Self { config, layers }
    }

    pub fn root(&self) -> Entry<'_> {
        let empty =
            Entry { kind: Kind::Folder, owner: Owner { uid: 0, gid: 0, mode: 0o755 }, content: None, records: vec![] };
        Entry::stack(self.layers.iter().rev().map(|layer| (&**layer, ROOT))).unwrap_or(empty)
    }

    /// Files that name the token's folder, or may. Those that do come first.
    pub fn token_files(&self) -> Vec<(String, Mention)> {
        let with = |mention| {
            let found = self.visible(move |_, record| record.token == Some(mention));
            found.take(MOST_FOUND).map(move |(path, _)| (path, mention))
        };
        with(Mention::Names).chain(with(Mention::Packed)).collect()
    }

    /// What each library can do, by the name under which programs link it. Copies that are hidden count too.
    pub fn libraries(&self) -> BTreeMap<&str, Abilities> {
        let mut libraries = BTreeMap::<&str, Abilities>::new();
        for content in self.layers.iter().flat_map(|layer| &layer.contents) {
            if let Content::Native(native) = content
                && let (Some(name), Some(abilities)) = (&native.library, native.abilities)
            {
                libraries.entry(name).or_default().add(abilities);
            }
        }
        libraries
    }

    /// The entries, with their paths, whose name and content pass the test, and which no higher layer hides.
    pub fn search<'a>(
        &'a self,
        test: impl Fn(&str, Option<&Content>) -> bool + Copy + 'a,
    ) -> impl Iterator<Item = (String, Entry<'a>)> {
        self.visible(move |layer, record| test(layer.name(record), layer.content(record)))
    }

    fn visible<'a>(
        &'a self,
        test: impl Fn(&Layer, &Record) -> bool + Copy + 'a,
    ) -> impl Iterator<Item = (String, Entry<'a>)> {
        let candidates = self.layers.iter().rev().flat_map(move |layer| {
            let passing = (0..).zip(&layer.records).filter(move |(_, record)| test(layer, record));
            passing.map(move |(id, _)| (&**layer, id))
        });
        candidates.enumerate().filter_map(|(count, (layer, id))| {
            let steps = layer.steps(id);
            let entry = if count < MOST_LOOKUPS {
                steps.iter().try_fold(self.root(), |folder, name| folder.child(name))?
            } else {
                Entry::stack([(layer, id)].into_iter())?
            };
            let &(top_layer, top_id) = entry.records.first()?;
            (std::ptr::eq(top_layer, layer) && top_id == id).then(|| (format!("/{}", steps.join("/")), entry))
        })
    }
}

impl<'a> Entry<'a> {
    /// What shows of records that have the same path, the highest first.
    fn stack(candidates: impl Iterator<Item = (&'a Layer, Id)>) -> Option<Self> {
        let mut stacked: Option<Self> = None;
        let mut owner_is_implied = true;
        for (layer, id) in candidates {
            let Some(record) = layer.record(id) else { continue };
            if record.kind == Kind::Removed || record.kind != Kind::Folder && stacked.is_some() {
                break;
            }
            let (kind, owner, content) = (record.kind, record.owner, layer.content(record));
            let entry = stacked.get_or_insert(Self { kind, owner, content, records: Vec::new() });
            entry.records.push((layer, id));
            if owner_is_implied {
                (entry.owner, owner_is_implied) = (owner, record.implied);
            }
            if kind != Kind::Folder || record.opaque {
                break;
            }
        }
        stacked
    }

    pub fn child(&self, name: &str) -> Option<Self> {
        if self.kind != Kind::Folder {
            return None;
        }
        Self::stack(self.records.iter().filter_map(|&(layer, id)| Some((layer, layer.child(id, name)?))))
    }

    /// What is in a folder, by name.
    pub fn children(&self) -> impl Iterator<Item = (&'a str, Self)> {
        let names: BTreeSet<&str> = self.records.iter().flat_map(|&(layer, id)| layer.children(id)).collect();
        names.into_iter().filter_map(|name| Some((name, self.child(name)?)))
    }

    pub fn text(&self) -> Option<&'a str> {
        match self.content? {
            Content::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn is_executable(&self) -> bool {
        self.kind == Kind::File && self.owner.mode & 0o111 != 0
    }
}
