//! A path through an object that names the items of lists as a strategic merge does, and so holds in a patch too.

use json_patch::jsonptr::Token;

use crate::manifest::Node;
use crate::manifest::pointer::tokens;

#[derive(Clone, Copy)]
pub enum Step<'a> {
    Key(&'a str),
    Item { index: usize, identity: Option<Identity<'a>> },
}

/// The item of a list whose `field` is `value`, after `earlier` others that are alike.
#[derive(Clone, Copy)]
pub struct Identity<'a> {
    field: &'static str,
    value: &'a str,
    earlier: usize,
}

impl Identity<'_> {
    pub fn fits(self, item: Node<'_>) -> bool {
        item.str(self.field) == Some(self.value)
    }
}

/// As much of a JSON pointer as a rendered object has.
pub struct Route<'a> {
    pub steps: Vec<Step<'a>>,
    /// The value that the steps lead to.
    pub end: Node<'a>,
    /// The rest of the pointer.
    pub beyond: String,
}

impl<'a> Route<'a> {
    pub fn new(object: Node<'a>, pointer: &str) -> Self {
        let (mut steps, mut end) = (Vec::new(), object);
        for token in tokens(pointer) {
            let Some((step, next)) = Step::from(end, &token) else { break };
            steps.push(step);
            end = next;
        }
        let beyond = pointer.split('/').skip(1 + steps.len()).flat_map(|token| ["/", token]).collect();
        Self { steps, end, beyond }
    }

    /// Whether it leads through a list that a patch replaces whole.
    pub fn crosses_plain_list(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Item { identity: None, .. }))
    }
}

impl<'a> Step<'a> {
    fn from(node: Node<'a>, token: &str) -> Option<(Self, Node<'a>)> {
        if !node.is_list() {
            let (key, value) = node.entries().find(|(key, _)| key.chars() == token)?;
            return Some((Self::Key(key.chars()), value));
        }
        let index = token.parse().ok()?;
        let item = node.items().nth(index)?;
        let identity = ["mountPath", "devicePath", "name"].into_iter().find_map(|field| {
            let identity = Identity { field, value: item.str(field)?, earlier: 0 };
            let earlier = node.items().take(index).filter(|&other| identity.fits(other)).count();
            Some(Identity { earlier, ..identity })
        });
        Some((Self::Item { index, identity }, item))
    }

    /// Takes the same step in a source, and gives its token there too.
    pub fn take<'s>(self, node: Node<'s>) -> Option<(Node<'s>, String)> {
        let mut items = node.items().enumerate();
        let (index, item) = match self {
            Self::Key(key) => return Some((node.get(key)?, Token::new(key).encoded().to_owned())),
            Self::Item { identity: Some(identity), .. } => {
                items.filter(|&(_, item)| identity.fits(item)).nth(identity.earlier)?
            }
            Self::Item { index, identity: None } => items.nth(index)?,
        };
        Some((item, index.to_string()))
    }
}
