//! Writes new values the way their document writes its own.

use serde_json::Value;

use super::plan::Addition;
use super::text::Text;
use crate::manifest::scalar::Scalar;
use crate::manifest::tree::{Node, Shape};

pub struct Style {
    pub line_end: &'static str,
    /// What follows a colon or a comma: nothing, in minified JSON.
    pub space: &'static str,
    json: bool,
    /// One level of indentation in JSON, unless it is all on one line.
    json_step: Option<String>,
    /// How far right of its key a block map starts, and a block list's dash.
    map_step: usize,
    list_step: usize,
    /// How far right of its dash an item starts.
    item_step: usize,
}

impl Style {
    pub fn of(root: Node<'_>) -> Self {
        let text = Text(root.text);
        let own = &root.text[root.span()];
        let line_end = match own.find(['\n', '\r']).map(|at| &root.text[root.span().start + at..]) {
            Some(rest) if rest.starts_with("\r\n") => "\r\n",
            Some(rest) if rest.starts_with('\r') => "\r",
            _ => "\n",
        };
        let (key, value) = root.entries().next().map_or((0..0, 0..0), |(key, value)| (key.span(), value.span()));
        let json = own.starts_with('{') && root.text[key.clone()].starts_with('"');
        let step = text.indent(key.start).strip_prefix(text.indent(root.span().start));
        let map = first_block(root, Shape::Map { flow: false });
        let list = first_block(root, Shape::List { flow: false });
        let item = list.and_then(|(key, list)| Some((key, list.items().next()?.span().start)));
        let step_between = |left: usize, right: usize| text.column(right).checked_sub(text.column(left));
        Self {
            line_end,
            space: if json && value.start == key.end + 1 { "" } else { " " },
            json,
            json_step: if json && text.starts_line(key.start) { step.map(str::to_owned) } else { None },
            map_step: map.and_then(|(key, map)| step_between(key.span().start, map.span().start)).unwrap_or(2).max(1),
            list_step: item.and_then(|(key, item)| step_between(key.span().start, text.dash(item))).unwrap_or(0),
            item_step: item.and_then(|(_, item)| step_between(text.dash(item), item)).unwrap_or(2).max(2),
        }
    }

    /// Whether block style gives this value lines of its own.
    pub fn takes_lines(value: &Value) -> bool {
        members(value).next().is_some()
    }

    /// Each of `lines`, after a line end and `indent`.
    pub fn lines<'t>(&self, indent: &str, lines: impl IntoIterator<Item = &'t str>) -> String {
        lines.into_iter().flat_map(|line| [self.line_end, indent, line]).collect()
    }

    /// A new member of a block, from the line end before it. `like_flow` puts a flat item on one line.
    pub fn block_member(&self, (key, value): Addition<'_>, column: usize, like_flow: bool) -> String {
        let start = self.lines(&" ".repeat(column), [""]);
        let flat = || like_flow && members(value).all(|(_, inner)| !Self::takes_lines(inner));
        match key {
            Some(key) if Self::takes_lines(value) => {
                format!("{start}{}:{}", self.string(key), self.block_value(value, column))
            }
            Some(_) => start + &self.flow_member((key, value), None),
            None if value.is_object() && Self::takes_lines(value) && !flat() => {
                let entries: String =
                    members(value).map(|new| self.block_member(new, column + self.item_step, false)).collect();
                format!("{start}{:<1$}{2}", "-", self.item_step, entries.trim_start())
            }
            None => format!("{start}{:<1$}{2}", "-", self.item_step, self.flow_value(None, value, None)),
        }
    }

    /// The lines of a map or a list whose key is at `column`.
    pub fn block_value(&self, value: &Value, column: usize) -> String {
        let column = column + if value.is_array() { self.list_step } else { self.map_step };
        members(value).map(|member| self.block_member(member, column, false)).collect()
    }

    /// A new member in brackets. With an `indent`, JSON spreads over lines.
    pub fn flow_member(&self, (key, value): Addition<'_>, indent: Option<&str>) -> String {
        let text = self.flow_value(key, value, indent);
        key.map(|key| format!("{}:{}{text}", self.string(key), self.space)).unwrap_or(text)
    }

    /// `value`, to stand where `old` does, with the same quotes or the same kind of octal.
    pub fn in_place_of(&self, old: Node<'_>, value: &Value, indent: &str) -> String {
        let written = &old.text[old.span()];
        match value {
            Value::String(_) if written.starts_with('"') => value.to_string(),
            Value::String(text) if written.starts_with('\'') && !text.contains(char::is_control) => {
                format!("'{}'", text.replace('\'', "''"))
            }
            _ => match self.mode(old.key_before(), value) {
                Some(mode) if written.starts_with("0o") => format!("0o{mode:o}"),
                _ => self.flow_value(old.key_before(), value, Some(indent)),
            },
        }
    }

    /// The value of a file mode that is to be written in octal, which JSON lacks.
    fn mode(&self, key: Option<&str>, value: &Value) -> Option<u64> {
        if !self.json && matches!(key, Some("mode" | "defaultMode")) { value.as_u64() } else { None }
    }

    fn flow_value(&self, key: Option<&str>, value: &Value, indent: Option<&str>) -> String {
        let (open, close) = match value {
            Value::Object(_) => ('{', '}'),
            Value::Array(_) => ('[', ']'),
            Value::String(text) => return self.string(text),
            _ => return self.mode(key, value).map_or_else(|| value.to_string(), |mode| format!("0{mode:03o}")),
        };
        let inner = indent.zip(self.json_step.as_deref()).map(|(indent, step)| format!("{indent}{step}"));
        let parts: Vec<_> = members(value).map(|member| self.flow_member(member, inner.as_deref())).collect();
        match (indent, inner) {
            (Some(indent), Some(inner)) if !parts.is_empty() => {
                let gap = self.lines(&inner, [""]);
                format!("{open}{gap}{}{}{close}", parts.join(&format!(",{gap}")), self.lines(indent, [""]))
            }
            _ => format!("{open}{}{close}", parts.join(&format!(",{}", self.space))),
        }
    }

    /// Quotes whatever some reader of YAML, 1.1 or 1.2, could take for anything but this text.
    fn string(&self, text: &str) -> String {
        let plain = text.starts_with(|first: char| first.is_alphabetic() || first == '/')
            && text.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c))
            && Scalar::plain(text) == Scalar::Str(text);
        if plain && !self.json { text.to_owned() } else { Value::from(text).to_string() }
    }
}

fn members(value: &Value) -> impl Iterator<Item = Addition<'_>> {
    let entries = value.as_object().into_iter().flatten().map(|(key, value)| (Some(key.as_str()), value));
    entries.chain(value.as_array().into_iter().flatten().map(|item| (None, item)))
}

/// The first key with a block of that shape under it. `spec` is searched first, since that is where edits go.
fn first_block(node: Node<'_>, shape: Shape) -> Option<(Node<'_>, Node<'_>)> {
    let written = || node.entries().filter(|(_, value)| !value.is_alias());
    (node.get("spec").and_then(|spec| first_block(spec, shape)))
        .or_else(|| written().find(|(_, value)| value.shape() == shape))
        .or_else(|| written().filter(|(key, _)| key.chars() != "spec").find_map(|(_, value)| first_block(value, shape)))
}
