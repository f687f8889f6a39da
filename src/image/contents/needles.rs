//! Searches a stream for a few fixed strings, each of which stands for a sign.

use aho_corasick::{AhoCorasick, MatchKind};

pub(super) struct Needles<Sign: 'static> {
    table: &'static [(&'static str, Sign)],
    /// `None` only if the table were too large to build, and then every sign counts as seen.
    searcher: Option<AhoCorasick>,
    longest: usize,
}

pub(super) struct Search<Sign: 'static> {
    needles: &'static Needles<Sign>,
    /// The end of what was fed, where a needle may have begun.
    tail: Vec<u8>,
    seen: Vec<Sign>,
}

impl<Sign: Copy + PartialEq> Needles<Sign> {
    pub fn new(table: &'static [(&'static str, Sign)]) -> Self {
        let strings = || table.iter().map(|(needle, _)| needle);
        // Only a leftmost search uses the vector instructions.
        let searcher = AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(strings()).ok();
        Self { table, searcher, longest: strings().map(|needle| needle.len()).max().unwrap_or(0) }
    }

    pub fn search(&'static self) -> Search<Sign> {
        Search { needles: self, tail: Vec::new(), seen: Vec::new() }
    }

    fn note(&self, bytes: &[u8], seen: &mut Vec<Sign>) {
        for found in self.searcher.iter().flat_map(|searcher| searcher.find_iter(bytes)) {
            let (_, sign) = self.table[found.pattern().as_usize()];
            if !seen.contains(&sign) {
                seen.push(sign);
            }
        }
    }
}

impl<Sign: Copy + PartialEq> Search<Sign> {
    pub fn feed(&mut self, bytes: &[u8]) {
        let longest = self.needles.longest;
        self.tail.extend(&bytes[..bytes.len().min(longest)]);
        self.needles.note(&self.tail, &mut self.seen);
        if bytes.len() > longest {
            self.needles.note(bytes, &mut self.seen);
            self.tail.clear();
            self.tail.extend(&bytes[bytes.len() - longest..]);
        } else {
            self.tail.drain(..self.tail.len().saturating_sub(longest));
        }
    }

    pub fn saw(&self, sign: Sign) -> bool {
        self.needles.searcher.is_none() || self.seen.contains(&sign)
    }
}
