//! Keeps a Secret's data and env values out of whatever quotes a file.

use std::borrow::Cow;
use std::ops::Range;

use super::Manifest;
use super::document::Document;

/// What stands under these keys is, or may hold, a Secret's data or an env value.
pub const PRIVATE_KEYS: [&str; 4] = ["value", "data", "stringData", "kubectl.kubernetes.io/last-applied-configuration"];

impl Manifest {
    /// A template's text, only to be quoted. Of each line, what follows a private key is hidden.
    pub(super) fn unparsed(text: String) -> Self {
        let mut documents = Vec::new();
        let mut start = 0;
        for line in text.split_inclusive(['\n', '\r']) {
            let after = |key: &&str| {
                let mut ends = line.match_indices(key).map(|(at, _)| &line[at + key.len()..]);
                ends.find_map(|rest| rest.trim_start_matches(['"', '\'', ' ']).strip_prefix(':'))
            };
            if let Some(length) = PRIVATE_KEYS.iter().filter_map(after).map(str::len).max() {
                documents.push(Document::hidden(start + line.len() - length..start + line.len()));
            }
            start += line.len();
        }
        Self::of_documents(text, documents)
    }

    /// A part of the text, fit to be shown: a Secret's data, env values and all of a broken document become `***`.
    pub fn masked(&self, window: Range<usize>) -> Cow<'_, str> {
        let text = self.text();
        let mut shown = String::new();
        let mut done = window.start;
        let mut hide = |span: Range<usize>| {
            let span = span.start.max(window.start)..span.end.min(window.end);
            let secret = text.get(span.clone()).unwrap_or_default();
            if span.start >= done && !secret.trim().is_empty() {
                shown.push_str(&text[done..span.end - secret.trim_start().len()]);
                shown.push_str("***");
                done = span.start + secret.trim_end().len();
            }
        };
        for Document { range, tree } in self.documents_at(window.clone()) {
            match tree {
                Ok(tree) => {
                    tree.private_spans(window.clone()).for_each(&mut hide);
                    tree.unread.into_iter().for_each(|from| hide(from..range.end));
                }
                Err(_) => hide(range.clone()),
            }
        }
        let rest = &text[done..window.end];
        if shown.is_empty() { rest.into() } else { (shown + rest).into() }
    }
}
