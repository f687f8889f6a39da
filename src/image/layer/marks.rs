//! What the search looks for in a file's bytes, and when that adds up to naming the token's folder.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use super::packing::CARRIERS;
use super::zip;

/// Enough to see any mark whole, with what must be read after it.
pub const REACH: usize = 64;

/// The parts of `/var/run/secrets/kubernetes.io/serviceaccount`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Word {
    /// It can only belong to the folder's path.
    Path,
    /// Docker keeps its own secrets in `/run/secrets`, so only the longer form says anything by itself.
    Parent,
    ShortParent,
    Domain,
    Account,
}

const WORDS: [(&str, Word); 6] = [
    ("secrets/kubernetes.io", Word::Path),
    ("serviceaccount/token", Word::Path),
    ("var/run/secrets", Word::Parent),
    ("run/secrets", Word::ShortParent),
    ("kubernetes.io", Word::Domain),
    ("serviceaccount", Word::Account),
];

#[derive(Clone, Copy)]
pub enum Mark {
    /// `width` is 2 in UTF-16.
    Word {
        word: Word,
        width: usize,
    },
    ZipMember,
    /// Packed code, in a file that starts with these bytes.
    Packed {
        start: &'static [u8],
    },
}

struct Marks {
    searcher: Option<AhoCorasick>,
    meanings: Vec<Mark>,
}

static MARKS: LazyLock<Marks> = LazyLock::new(|| {
    let mut marks = vec![(zip::SIGNATURE.to_vec(), Mark::ZipMember)];
    marks.extend(CARRIERS.map(|(start, mark)| (mark.to_vec(), Mark::Packed { start })));
    for (text, word) in WORDS {
        marks.push((text.into(), Mark::Word { word, width: 1 }));
        // Without its last zero, it is found in either byte order.
        let mut wide: Vec<u8> = text.bytes().flat_map(|byte| [byte, 0]).collect();
        wide.pop();
        marks.push((wide, Mark::Word { word, width: 2 }));
    }
    let (patterns, meanings): (Vec<_>, _) = marks.into_iter().unzip();
    Marks { searcher: AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(patterns).ok(), meanings }
});

/// The first mark in `bytes`, and where it starts.
pub fn find(bytes: &[u8]) -> Option<(usize, Mark)> {
    let found = MARKS.searcher.as_ref()?.find(bytes)?;
    Some((found.start(), MARKS.meanings[found.pattern()]))
}

/// What one file has shown. Programs join paths from pieces, so any two of the three count wherever they stand.
#[derive(Default)]
pub struct Pieces {
    whole: bool,
    parent: bool,
    domain: bool,
    account: bool,
}

impl Pieces {
    /// `bytes` start with the word.
    pub fn note(&mut self, word: Word, width: usize, bytes: &[u8]) {
        match word {
            Word::Path => self.whole = true,
            Word::Domain => self.domain = true,
            Word::Account => self.account = true,
            Word::Parent | Word::ShortParent => {
                let text: Vec<u8> = bytes.iter().take(REACH).step_by(width).copied().collect();
                if !leads_elsewhere(&text) {
                    self.parent = true;
                    self.whole |= word == Word::Parent;
                }
            }
        }
    }

    pub fn name_the_folder(&self) -> bool {
        self.whole || u8::from(self.parent) + u8::from(self.domain) + u8::from(self.account) >= 2
    }
}

/// Whether the path goes on to another folder, as `/var/run/secrets/db` does and `/var/run/secrets/*` does not.
fn leads_elsewhere(path: &[u8]) -> bool {
    let path = path.strip_prefix(b"var/").unwrap_or(path);
    let next = path.strip_prefix(b"run/secrets/").unwrap_or_default();
    next.first().is_some_and(u8::is_ascii_alphanumeric) && !next.starts_with(b"kube")
}
