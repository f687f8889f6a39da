//! Makes a layer's summary from its entries, as they stream past.

use std::collections::HashMap;

use super::file::{Allowance, Reader};
use super::layer::{Id, ROOT, Record};
use super::{Content, Kind, Layer, Mention, Owner};
use crate::engine::path;
use crate::image::layer::names_token;

/// Enough for about 400,000 files.
const MOST_WEIGHT: usize = 24 << 20;
/// Linux's own limits.
const LONGEST_PATH: usize = 4096;
const MOST_LINKS: usize = 40;

/// Far deeper than any real folder.
const MOST_FOLDERS: usize = 128;

const WHITEOUT: &str = ".wh.";
const OPAQUE: &str = ".wh..wh..opq";

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TooLarge {
    #[error("a layer has a path of more than {LONGEST_PATH} bytes or {MOST_FOLDERS} folders")]
    Path,
    #[error("a layer has a path through more than {MOST_LINKS} links")]
    Links,
    #[error("a layer's listing takes more than {} MiB", MOST_WEIGHT >> 20)]
    Listing,
}

/// An entry that has no content of its own.
#[derive(Clone, Copy, Debug)]
pub enum Node<'a> {
    Folder,
    Symlink(&'a str),
    HardLink(&'a str),
    Special,
}

pub struct LayerBuilder {
    layer: Layer,
    ids: HashMap<(Id, Box<str>), Id>,
    /// The folder of the last entry, which is nearly always that of the next.
    last_folder: Option<(String, Id)>,
    weight: usize,
    allowance: Allowance,
}

/// Takes one file's bytes, in pieces of any size.
pub struct FileBuilder<'a> {
    builder: &'a mut LayerBuilder,
    path: String,
    owner: Owner,
    reader: Reader,
}

impl Default for LayerBuilder {
    fn default() -> Self {
        let layer = Layer { records: vec![implied_folder(ROOT, (0, 0))], ..Layer::default() };
        Self { layer, ids: HashMap::new(), last_folder: None, weight: 0, allowance: Allowance::default() }
    }
}

impl LayerBuilder {
    /// `path` is the name in the archive, in any spelling. It may be a whiteout.
    pub fn add(&mut self, path: &str, owner: Owner, node: Node<'_>) -> Result<(), TooLarge> {
        let path = path::relative(path);
        match node {
            Node::Folder => self.put(&path, Kind::Folder, owner, None, None),
            Node::Special => self.put(&path, Kind::Special, owner, None, None),
            Node::Symlink(target) if target.len() > LONGEST_PATH => Err(TooLarge::Path),
            Node::Symlink(target) => {
                let content = self.keep(Content::Target(target.into()));
                let token = names_token(target).then_some(Mention::Names);
                self.put(&path, Kind::Symlink, owner, Some(content), token)
            }
            Node::HardLink(target) => match self.find(&path::relative(target)).cloned() {
                Some(same) if same.kind != Kind::Folder && same.kind != Kind::Removed => {
                    self.put(&path, same.kind, same.owner, same.content, same.token)
                }
                // It links to a file of a lower layer, so nothing is known of what it holds.
                _ => self.put(&path, Kind::File, owner, None, Some(Mention::Packed)),
            },
        }
    }

    pub fn file(&mut self, path: &str, owner: Owner, size: u64) -> FileBuilder<'_> {
        let path = path::relative(path).into_owned();
        FileBuilder { builder: self, path, owner, reader: Reader::new(size) }
    }

    /// Roughly the bytes that the summary takes so far.
    pub fn weight(&self) -> usize {
        self.weight
    }

    pub fn finish(self) -> Layer {
        let mut layer = self.layer;
        let mut order: Vec<Id> = self.ids.into_values().collect();
        order.sort_unstable_by_key(|&id| layer.key(id));
        layer.order = order;
        layer.names.shrink_to_fit();
        layer.records.shrink_to_fit();
        layer
    }

    fn keep(&mut self, content: Content) -> u32 {
        self.weight += content.weight();
        self.layer.contents.push(content);
        self.layer.contents.len() as u32 - 1
    }

    fn find(&self, path: &str) -> Option<&Record> {
        let id = path.split('/').try_fold(ROOT, |folder, name| self.ids.get(&(folder, name.into())).copied())?;
        self.layer.record(id)
    }

    fn put(
        &mut self,
        path: &str,
        kind: Kind,
        owner: Owner,
        content: Option<u32>,
        token: Option<Mention>,
    ) -> Result<(), TooLarge> {
        if path.len() > LONGEST_PATH {
            return Err(TooLarge::Path);
        }
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        let folder = self.folder(folder)?;
        if name == OPAQUE {
            self.record(folder).opaque = true;
        } else if let Some(name) = name.strip_prefix(WHITEOUT) {
            // A whiteout removes only what lies below, and never what its own layer has.
            let (id, is_new) = self.child(folder, name)?;
            let record = self.record(id);
            record.opaque = true;
            if is_new {
                record.kind = Kind::Removed;
            }
        } else if !name.is_empty() || kind == Kind::Folder {
            let id = if name.is_empty() { ROOT } else { self.child(folder, name)?.0 };
            let record = self.record(id);
            *record = Record { kind, owner, content, token, implied: false, ..*record };
            if kind == Kind::Symlink {
                self.last_folder = None;
            }
        }
        if self.weight > MOST_WEIGHT { Err(TooLarge::Listing) } else { Ok(()) }
    }

    /// Makes the folders that are missing, and follows this layer's own links, as a runtime does when it unpacks.
    fn folder(&mut self, path: &str) -> Result<Id, TooLarge> {
        if let Some((last, id)) = &self.last_folder
            && last == path
        {
            return Ok(*id);
        }
        let mut steps: Vec<String> = path.rsplit('/').map(String::from).collect();
        if steps.len() > MOST_FOLDERS {
            return Err(TooLarge::Path);
        }
        let (mut folder, mut links) = (ROOT, 0);
        while let Some(step) = steps.pop() {
            let id = match step.as_str() {
                "" | "." => continue,
                ".." => self.record(folder).parent,
                name => self.child(folder, name)?.0,
            };
            let Some(Content::Target(target)) = self.layer.record(id).and_then(|found| self.layer.content(found))
            else {
                self.record(id).kind = Kind::Folder;
                folder = id;
                continue;
            };
            links += 1;
            if links > MOST_LINKS || steps.len() + target.len() > LONGEST_PATH {
                return Err(TooLarge::Links);
            }
            // Following a link is work that adds no name, and a layer could ask for it without end.
            self.weight += target.len();
            if target.starts_with('/') {
                folder = ROOT;
            }
            steps.extend(target.rsplit('/').map(String::from));
        }
        self.last_folder = Some((path.into(), folder));
        Ok(folder)
    }

    /// The record of that name, and whether it had to be made.
    fn child(&mut self, folder: Id, name: &str) -> Result<(Id, bool), TooLarge> {
        if self.weight > MOST_WEIGHT {
            return Err(TooLarge::Listing);
        }
        let next = self.layer.records.len() as Id;
        let id = *self.ids.entry((folder, name.into())).or_insert(next);
        if id == next {
            let start = self.layer.names.len() as u32;
            self.layer.names.push_str(name);
            self.layer.records.push(implied_folder(folder, (start, start + name.len() as u32)));
            self.weight += name.len() + size_of::<Record>() + size_of::<Id>();
        }
        Ok((id, id == next))
    }

    fn record(&mut self, id: Id) -> &mut Record {
        &mut self.layer.records[id as usize]
    }
}

impl FileBuilder<'_> {
    pub fn feed(&mut self, bytes: &[u8]) {
        self.reader.feed(&self.path, self.owner.mode, bytes);
    }

    pub fn finish(self, token: Option<Mention>) -> Result<(), TooLarge> {
        let content = self.reader.finish(&self.path, self.owner.mode, &mut self.builder.allowance);
        let content = content.map(|content| self.builder.keep(content));
        self.builder.put(&self.path, Kind::File, self.owner, content, token)
    }
}

fn implied_folder(parent: Id, name: (u32, u32)) -> Record {
    let owner = Owner { uid: 0, gid: 0, mode: 0o755 };
    Record { parent, name, kind: Kind::Folder, owner, implied: true, opaque: false, token: None, content: None }
}
