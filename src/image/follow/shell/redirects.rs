//! Parses redirections, in which the grammar also leaves the words and commands that follow them.

use tree_sitter::Node;

use super::parse::{Script, children, pipeline, span};
use super::syntax::{Item, Part, PartKind, Redirect, Statement, Word};

/// What a command's redirections hold.
#[derive(Default)]
struct Parsed {
    redirects: Vec<Redirect>,
    /// As in `echo >&2 words`.
    arguments: Vec<Word>,
    /// As in `cat <<END | next`, with the operator.
    next: Option<(&'static str, Statement)>,
}

impl<'t> Script<'t> {
    pub fn redirected(&self, body: Statement, nodes: &[Node<'t>], depth: usize) -> Option<Statement> {
        if nodes.is_empty() {
            return Some(body);
        }
        let mut parsed = Parsed::default();
        for node in nodes {
            self.redirect(*node, &mut parsed, depth)?;
        }
        let body = attach(body, parsed.redirects, parsed.arguments);
        Some(match parsed.next {
            Some(("&&", next)) => Statement::And(Box::new(body), Box::new(next)),
            Some(("||", next)) => Statement::Or(Box::new(body), Box::new(next)),
            Some((_, next)) => pipeline(vec![body, next]),
            None => body,
        })
    }

    fn redirect(&self, node: Node<'t>, parsed: &mut Parsed, depth: usize) -> Option<()> {
        let children = children(node);
        if children.iter().any(|child| child.is_error() || child.is_missing()) {
            return None;
        }
        let descriptor = node.child_by_field_name("descriptor").and_then(|number| self.text.get(number.byte_range()));
        let (operator, rest) = children[usize::from(descriptor.is_some())..].split_first()?;
        let (is_input, is_output) = (matches!(descriptor, None | Some("0")), matches!(descriptor, None | Some("1")));
        if node.kind() == "heredoc_redirect" {
            let text = self.here_document(rest, parsed, depth)?;
            parsed.redirects.push(if is_input { Redirect::Here(text) } else { Redirect::Other(text) });
            return Some(());
        }
        let mut words = span(rest).map(|range| self.words(range, depth).list()).unwrap_or_default().into_iter();
        let mut word = if operator.kind().ends_with('-') { Word::new() } else { words.next()? };
        parsed.arguments.extend(words);
        parsed.redirects.push(match operator.kind() {
            "<<<" if is_input => {
                word.push(Part { quoted: true, kind: PartKind::Text("\n".into()) });
                Redirect::Here(word)
            }
            "<" | "<&" if is_input => Redirect::Read(word),
            ">" | ">|" | "&>" => Redirect::Write { file: word, appends: false, is_output },
            ">>" | "&>>" => Redirect::Write { file: word, appends: true, is_output },
            ">&" | ">&-" if is_output => Redirect::OutputElsewhere,
            _ => Redirect::Other(word),
        });
        Some(())
    }

    fn here_document(&self, nodes: &[Node<'t>], parsed: &mut Parsed, depth: usize) -> Option<Word> {
        let (start, end) = (nodes.first()?, nodes.last()?);
        let line = &nodes[1..nodes.iter().position(|node| matches!(node.kind(), "heredoc_body" | "heredoc_end"))?];
        let mut rest = line.iter();
        while let Some(node) = rest.next() {
            match node.kind() {
                "file_redirect" | "herestring_redirect" => self.redirect(*node, parsed, depth)?,
                "pipeline" => parsed.next = Some(("|", self.statement(*children(*node).last()?, depth))),
                "&&" => parsed.next = Some(("&&", self.statement(*rest.next()?, depth))),
                "||" => parsed.next = Some(("||", self.statement(*rest.next()?, depth))),
                _ => parsed.arguments.extend(self.words(node.byte_range(), depth).list()),
            }
        }
        let line_end = line.iter().rfind(|node| node.is_named()).unwrap_or(start).end_byte();
        let body = line_end + self.text.get(line_end..end.start_byte())?.find('\n')? + 1..end.start_byte();
        if self.text.get(start.byte_range())?.contains(['\'', '"', '\\']) {
            return Some(vec![Part { quoted: true, kind: PartKind::Text(self.text.get(body)?.into()) }]);
        }
        Some(self.words(body, depth).text())
    }
}

/// The grammar hangs a redirection on a whole list or pipeline, where a shell gives it to the last command.
fn attach(body: Statement, redirects: Vec<Redirect>, arguments: Vec<Word>) -> Statement {
    match body {
        Statement::And(left, last) => Statement::And(left, Box::new(attach(*last, redirects, arguments))),
        Statement::Or(left, last) => Statement::Or(left, Box::new(attach(*last, redirects, arguments))),
        Statement::Not(last) => Statement::Not(Box::new(attach(*last, redirects, arguments))),
        Statement::Pipeline(mut stages) => {
            let last = stages.pop().map(|last| attach(last, redirects, arguments));
            Statement::Pipeline(stages.into_iter().chain(last).collect())
        }
        Statement::Redirected(inner, mut earlier) => {
            earlier.extend(redirects);
            attach(*inner, earlier, arguments)
        }
        Statement::Simple(mut items) => {
            items.extend(arguments.into_iter().map(Item::Word));
            Statement::Redirected(Box::new(Statement::Simple(items)), redirects)
        }
        _ if arguments.is_empty() => Statement::Redirected(Box::new(body), redirects),
        _ => Statement::Unreadable,
    }
}
