//! Walks an object beside the value that it should become, and notes what to change, drop and add.

use std::collections::HashSet;
use std::ops::Range;

use serde_json::Value;

use super::Splice;
use super::style::Style;
use super::text::Text;
use crate::manifest::tree::{Node, Shape};

pub struct Plan<'a> {
    pub text: Text<'a>,
    pub style: &'a Style,
    /// The pointers of removed values. They tell which item of a list became which.
    removed: &'a HashSet<String>,
    pub splices: Vec<Splice>,
    /// Where a change first meets an anchor or an alias.
    pub anchor: Option<usize>,
}

/// An entry of a map, or an item of a list, as written.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub key: Option<Node<'a>>,
    pub value: Node<'a>,
    pub keep: bool,
}

impl Member<'_> {
    pub fn span(self) -> Range<usize> {
        self.key.unwrap_or(self.value).span().start..self.value.span().end
    }
}

/// A new entry, or with no key a new item.
pub type Addition<'v> = (Option<&'v str>, &'v Value);

/// What happens to one collection.
pub struct Rework<'a, 'v> {
    pub node: Node<'a>,
    /// Its key, if it is written in a block map.
    pub block_key: Option<Node<'a>>,
    pub members: Vec<Member<'a>>,
    pub additions: Vec<Addition<'v>>,
}

impl<'a> Plan<'a> {
    pub fn new(root: Node<'a>, goal: &Value, removed: &'a HashSet<String>, style: &'a Style) -> Self {
        let text = Text(root.text);
        let mut plan = Self { text, style, removed, splices: Vec::new(), anchor: None };
        plan.change(root, None, goal, "");
        plan
    }

    pub fn splice(&mut self, range: Range<usize>, text: impl Into<String>) {
        self.splices.push(Splice { range, text: text.into() });
    }

    /// Changes `node` where it stands, and says whether that could be done. If not, its parent writes it afresh.
    fn change(&mut self, node: Node<'a>, block_key: Option<Node<'a>>, goal: &Value, pointer: &str) -> bool {
        let block_key = if node.is_alias() { None } else { block_key };
        if node.is_alias() || node.is_shared() {
            self.anchor.get_or_insert(node.span().start);
        }
        let node = node.target();
        let mut rework = Rework { node, block_key, members: Vec::new(), additions: Vec::new() };
        match goal {
            Value::Object(map) if node.is_map() => self.compare_entries(&mut rework, map, pointer),
            Value::Array(items) if node.is_list() => self.compare_items(&mut rework, items, pointer),
            _ => return self.replace_scalar(node, block_key, goal),
        }
        if !rework.additions.is_empty() || rework.members.iter().any(|member| !member.keep) {
            match node.shape() {
                Shape::Map { flow: true } | Shape::List { flow: true } => self.rework_flow(&rework, goal),
                _ => self.rework_block(&rework),
            }
        }
        true
    }

    fn compare_entries<'v>(
        &mut self,
        rework: &mut Rework<'a, 'v>,
        map: &'v serde_json::Map<String, Value>,
        pointer: &str,
    ) {
        let node = rework.node;
        let mut settled = HashSet::new();
        for (key, value) in node.entries() {
            let name = key.chars();
            let own = node.span().contains(&key.span().start);
            let keep = map.get(name).is_some_and(|goal| {
                let block_key = (own && node.shape() == Shape::Map { flow: false }).then_some(key);
                let pointer = || format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1"));
                value.equals(goal) || self.change(value, block_key, goal, &pointer())
            });
            if keep {
                settled.insert(name);
            } else if value.is_shared() || !own {
                self.anchor.get_or_insert(key.span().start);
            }
            if own {
                rework.members.push(Member { key: Some(key), value, keep });
            }
        }
        let additions = map.iter().filter(|(name, _)| !settled.contains(name.as_str()));
        rework.additions.extend(additions.map(|(name, value)| (Some(name.as_str()), value)));
    }

    fn compare_items<'v>(&mut self, rework: &mut Rework<'a, 'v>, items: &'v [Value], pointer: &str) {
        let mut goals = items.iter();
        for (index, value) in rework.node.items().enumerate() {
            let pointer = format!("{pointer}/{index}");
            let goal = if self.removed.contains(&pointer) { None } else { goals.next() };
            match goal {
                // An item that cannot be changed in place stays, and the proof then fails.
                Some(goal) if !value.equals(goal) => drop(self.change(value, None, goal, &pointer)),
                None if value.is_shared() => drop(self.anchor.get_or_insert(value.span().start)),
                _ => {}
            }
            rework.members.push(Member { key: None, value, keep: goal.is_some() });
        }
        rework.additions.extend(goals.map(|item| (None, item)));
    }

    fn replace_scalar(&mut self, node: Node<'a>, block_key: Option<Node<'a>>, goal: &Value) -> bool {
        if node.scalar().is_none() || self.text.spans_lines(node) {
            return false;
        }
        let span = node.span();
        match block_key {
            Some(key) if Style::takes_lines(goal) => self.open_block(key, node, goal),
            _ => {
                let mut new = self.style.in_place_of(node, goal, self.text.indent(span.start));
                if span.is_empty() {
                    new.insert(0, ' ');
                }
                self.splice(span, new);
            }
        }
        true
    }
}
