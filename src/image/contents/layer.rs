//! The summary of one layer: a tree of names, and what was kept of the files that may decide how a container starts.

use serde::{Deserialize, Serialize};

use super::{Effect, Language, Native};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    pub uid: u32,
    pub gid: u32,
    pub mode: u32,
}

/// What the search for the token's folder found in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mention {
    Names,
    /// It is packed code that could not be opened, so it may name the folder.
    Packed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Folder,
    File,
    Symlink,
    /// A device or a pipe.
    Special,
    /// A whiteout: the name is gone from the layers below.
    Removed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Content {
    /// A symlink's target.
    Target(Box<str>),
    /// The whole of a shell script or a configuration file.
    Text(Box<str>),
    /// Code in another language. Without a first line that names its interpreter, it is kept only if it has an effect.
    Source {
        shebang: Option<Box<str>>,
        language: Option<Language>,
        effect: Effect,
    },
    Native(Box<Native>),
}

/// The position of a record in its layer.
pub(super) type Id = u32;
pub(super) const ROOT: Id = 0;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Record {
    pub parent: Id,
    /// The start and end of its name in [`Layer::names`].
    pub name: (u32, u32),
    pub kind: Kind,
    pub owner: Owner,
    /// A folder that the layer only passes through, which keeps the owner that it has below.
    pub implied: bool,
    /// A folder that hides what the layers below have in it.
    pub opaque: bool,
    pub token: Option<Mention>,
    /// Its place in [`Layer::contents`].
    pub content: Option<u32>,
}

/// Records refer to each other by number. A summary may come from a damaged cache, so no number is trusted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layer {
    pub(super) names: String,
    pub(super) records: Vec<Record>,
    /// Every record but the root, by parent and then by name.
    pub(super) order: Vec<Id>,
    pub(super) contents: Vec<Content>,
}

impl Content {
    pub(super) fn weight(&self) -> usize {
        let held = match self {
            Self::Target(text) | Self::Text(text) => text.len(),
            Self::Source { shebang, .. } => shebang.as_deref().map_or(0, str::len),
            Self::Native(native) => native.weight(),
        };
        size_of::<Self>() + held
    }
}

impl Layer {
    /// Roughly the bytes that it takes in memory.
    pub fn weight(&self) -> usize {
        let listing = self.names.len() + self.records.len() * (size_of::<Record>() + size_of::<Id>());
        listing + self.contents.iter().map(Content::weight).sum::<usize>()
    }

    pub(super) fn record(&self, id: Id) -> Option<&Record> {
        self.records.get(id as usize)
    }

    pub(super) fn name(&self, record: &Record) -> &str {
        self.names.get(record.name.0 as usize..record.name.1 as usize).unwrap_or_default()
    }

    pub(super) fn content(&self, record: &Record) -> Option<&Content> {
        self.contents.get(record.content? as usize)
    }

    pub(super) fn key(&self, id: Id) -> Option<(Id, &str)> {
        self.record(id).map(|record| (record.parent, self.name(record)))
    }

    pub(super) fn child(&self, folder: Id, name: &str) -> Option<Id> {
        let place = self.order.binary_search_by_key(&Some((folder, name)), |&id| self.key(id)).ok()?;
        self.order.get(place).copied()
    }

    pub(super) fn children(&self, folder: Id) -> impl Iterator<Item = &str> {
        let first = self.order.partition_point(|&id| self.key(id) < Some((folder, "")));
        let keys = self.order.iter().skip(first).map_while(|&id| self.key(id));
        keys.take_while(move |&(parent, _)| parent == folder).map(|(_, name)| name)
    }

    /// The names from the root down to a record.
    pub(super) fn steps(&self, mut id: Id) -> Vec<&str> {
        let mut steps = Vec::new();
        // A parent is always made before its children, so this ends.
        while let Some((parent, name)) = self.key(id)
            && parent < id
        {
            steps.push(name);
            id = parent;
        }
        steps.reverse();
        steps
    }
}
