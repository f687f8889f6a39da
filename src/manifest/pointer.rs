//! Between JSON pointers and places in a document.

use std::borrow::Cow;
use std::ops::Range;

use json_patch::jsonptr::Token;

use super::tree::{Node, Shape};

/// The keys and indices of a JSON pointer.
pub(super) fn tokens(pointer: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let unescape = |token: &str| token.replace("~1", "/").replace("~0", "~");
    pointer.split('/').skip(1).map(move |token| if token.contains('~') { unescape(token).into() } else { token.into() })
}

impl Node<'_> {
    /// The entry or the item that a token names: its key if it has one, and its value.
    fn child(self, token: &str) -> Option<(Option<Self>, Self)> {
        if self.is_list() {
            return Some((None, self.item(token.parse().ok()?)?));
        }
        self.entries().find(|(key, _)| key.chars() == token).map(|(key, value)| (Some(key), value))
    }

    pub fn pointer(self, pointer: &str) -> Option<Self> {
        tokens(pointer).try_fold(self, |node, token| Some(node.child(&token)?.1))
    }

    /// Where to point a reader for a JSON pointer: at that field, or at its nearest parent that is written.
    pub fn locate(self, pointer: &str) -> Range<usize> {
        let (mut key, mut node) = (None, self);
        for token in tokens(pointer) {
            let Some(child) = node.child(&token) else { break };
            (key, node) = child;
        }
        // A block is shown by its key or, lacking one, by its first entry.
        let is_block = matches!(node.shape(), Shape::List { flow: false } | Shape::Map { flow: false });
        match key {
            Some(key) if is_block && !node.is_alias() => key.span(),
            Some(key) => key.span().start..node.span().end,
            None => node.span(),
        }
    }

    /// The pointer of the innermost entry or item that is written at `offset`.
    pub fn pointer_to(self, offset: usize) -> String {
        let (mut pointer, mut node) = (String::new(), self);
        loop {
            let entry = node.entries().find(|(key, value)| (key.span().start..value.span().end).contains(&offset));
            let item = node.items().enumerate().find(|(_, item)| item.span().contains(&offset));
            let (token, inner) = match (entry, item) {
                (Some((key, value)), _) => (Token::new(key.chars()), value),
                (_, Some((index, item))) => (Token::from(index), item),
                (None, None) => return pointer,
            };
            pointer.extend(["/", token.encoded()]);
            node = inner;
        }
    }
}
