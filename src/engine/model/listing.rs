//! The files of one volume: by name where the Pod or the facts give the names, and by class for the rest.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;

use super::{Class, FileKind};
use crate::engine::view::{Item, ItemIndex, Mount, Projection, Source, SourceIndex, SourceKind};
use crate::engine::{Data, Mode, path};

#[derive(Debug, Default)]
pub struct Listing<'p> {
    /// In [`path::compare`] order; of files with the same path, the one that the kubelet keeps comes last.
    pub files: Vec<File<'p>>,
    /// The sources whose file names are unknown.
    pub unnamed: Vec<SourceIndex>,
    /// Each class in the volume, once.
    pub classes: Vec<Class>,
    /// The classes of the unnamed files, once each.
    unnamed_classes: Vec<Class>,
    /// Each named file's class and index, sorted, so that many mounts of one large folder need not each walk it.
    by_class: OnceCell<Vec<(Class, usize)>>,
}

#[derive(Debug)]
pub struct File<'p> {
    /// Clean, and relative to the volume.
    pub path: Cow<'p, str>,
    pub source: SourceIndex,
    /// `None` for a key of an unlisted source.
    pub item: Option<ItemIndex>,
    pub class: Class,
}

impl Class {
    /// Of an item or, without one, of the keys of an unlisted source.
    pub fn of(projection: &Projection<'_>, source: &Source<'_>, item: Option<&Item<'_>>) -> Self {
        let kind = match source.kind {
            SourceKind::Secret => FileKind::Secret,
            _ if item.is_some_and(|item| item.is_private_key) => FileKind::IssuedKey,
            kind if kind.is_issued() => FileKind::Issued,
            _ => FileKind::Plain,
        };
        let mode = item.and_then(|item| item.mode).unwrap_or(projection.default_mode);
        let owner = item.and_then(|item| item.user).or(projection.default_user);
        // Only the bits that the kubelet uses count, which bounds the number of classes.
        Self { kind, mode: Mode(mode.0 & 0o777), owner }
    }
}

impl<'p> Listing<'p> {
    pub fn new(projection: &'p Projection<'p>, data: impl Fn(&Source<'_>) -> Option<&'p Data>) -> Self {
        let mut listing = Self::default();
        for (at, source) in projection.sources.indexed() {
            for (index, item) in source.items.indexed() {
                let class = Class::of(projection, source, Some(item));
                listing.files.push(File { path: path::relative(&item.path), source: at, item: Some(index), class });
                insert_once(&mut listing.classes, class);
            }
            if source.is_unlisted() {
                // The class counts even for an object without keys, which may gain some.
                let class = Class::of(projection, source, None);
                insert_once(&mut listing.classes, class);
                if let Some(data) = data(source) {
                    let keys = data.keys.iter();
                    listing.files.extend(keys.map(|key| File { path: key.into(), source: at, item: None, class }));
                } else {
                    listing.unnamed.push(at);
                    insert_once(&mut listing.unnamed_classes, class);
                }
            }
        }
        listing.files.sort_by(|a, b| path::compare(&a.path, &b.path));
        listing
    }

    pub fn has_secret(&self) -> bool {
        self.classes.iter().any(|class| class.kind == FileKind::Secret)
    }

    pub fn has_open_secret(&self) -> bool {
        self.classes.iter().any(|class| class.is_open_secret())
    }

    /// Pairs of named files that cannot both exist: they have one path, or the second lies inside the first.
    pub fn clashes(&self) -> impl Iterator<Item = (&File<'p>, &File<'p>)> {
        let neighbours = self.files.iter().zip(self.files.iter().skip(1));
        neighbours.filter(|(first, second)| path::within(&second.path, &first.path).is_some())
    }

    /// The named files that vanish when another volume is mounted at this clean path in the volume.
    /// The kubelet makes a real folder for the mount, and that takes the place of the link for the whole top-level name.
    pub fn displaced_by(&self, inner: &str) -> &[File<'p>] {
        self.under(path::top(inner))
    }

    /// The named files at or below a clean path.
    pub fn under(&self, inner: &str) -> &[File<'p>] {
        &self.files[self.range(inner)]
    }

    fn range(&self, inner: &str) -> Range<usize> {
        let start = self.files.partition_point(|file| path::compare(&file.path, inner).is_lt());
        start..start + self.files[start..].partition_point(|file| path::within(&file.path, inner).is_some())
    }

    /// Whether an unnamed file may have this path. A key holds no slash.
    pub fn may_have_unnamed(&self, inner: &str) -> bool {
        !self.unnamed.is_empty() && !inner.contains('/')
    }

    /// Whether nothing can lie at or below a clean path.
    pub fn lacks(&self, inner: &str) -> bool {
        self.under(inner).is_empty() && !self.may_have_unnamed(inner)
    }

    /// Whether a clean path is that of a folder.
    pub fn is_folder(&self, inner: &str) -> bool {
        inner.is_empty() || self.under(inner).first().is_some_and(|file| file.path != inner)
    }

    /// The classes of what may lie at or below a clean path.
    pub fn classes_under(&self, inner: &str) -> Cow<'_, [Class]> {
        if inner.is_empty() {
            return Cow::Borrowed(&self.classes);
        }
        let range = self.range(inner);
        match &self.files[range.clone()] {
            [] if self.may_have_unnamed(inner) => Cow::Borrowed(&self.unnamed_classes),
            [file] => Cow::Borrowed(std::slice::from_ref(&file.class)),
            _ => {
                let by_class = self.by_class.get_or_init(|| {
                    let mut by_class: Vec<_> = self.files.iter().map(|file| file.class).zip(0..).collect();
                    by_class.sort_unstable();
                    by_class
                });
                let before = |class, index| by_class.partition_point(|&entry| entry < (class, index));
                self.classes
                    .iter()
                    .copied()
                    .filter(|&class| before(class, range.start) < before(class, range.end))
                    .collect()
            }
        }
    }

    /// The classes of the files that a mount may show.
    pub fn classes_in(&self, mount: &Mount<'_>) -> Cow<'_, [Class]> {
        self.classes_under(&mount.inner_path().unwrap_or_default())
    }
}

fn insert_once(classes: &mut Vec<Class>, class: Class) {
    if let Err(at) = classes.binary_search(&class) {
        classes.insert(at, class);
    }
}
