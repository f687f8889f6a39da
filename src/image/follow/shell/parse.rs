//! From tree-sitter's tree to statements. Whatever it could not parse is unreadable, which matters only if it is reached.

use std::collections::HashMap;
use std::ops::{ControlFlow, Range};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::syntax::{Arm, Item, Part, PartKind, Statement};
use super::words::Words;

/// Of statements and words within each other. It bounds the stack, here and when the tree is dropped.
pub const MOST_DEPTH: usize = 80;
const LONGEST_SCRIPT: usize = 128 << 10;
/// It bounds the memory that the statements take.
const MOST_NODES: usize = 60_000;
/// tree-sitter reports after every hundred operations, of which an honest script needs about one for each byte.
const BYTES_PER_REPORT: usize = 16;

pub struct Script<'t> {
    pub text: &'t str,
    /// Each `$( )`, `<( )` and `>( )`, by the place of its bracket.
    pub substitutions: HashMap<usize, Node<'t>>,
}

/// The statement, and its size in the walk's steps.
pub fn parse(text: &str, depth: usize) -> (Statement, usize) {
    let Some(tree) = tree(text).filter(|tree| tree.root_node().descendant_count() <= MOST_NODES) else {
        return (Statement::Unreadable, text.len());
    };
    let mut substitutions = HashMap::new();
    let mut cursor = tree.walk();
    'nodes: loop {
        let node = cursor.node();
        if matches!(node.kind(), "command_substitution" | "process_substitution")
            && let Some(opening) = node.child(0).filter(|opening| opening.kind().ends_with('('))
        {
            substitutions.insert(opening.end_byte() - 1, node);
        }
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    break 'nodes;
                }
            }
        }
    }
    let size = tree.root_node().descendant_count() + text.len() / 16;
    (Script { text, substitutions }.statement(tree.root_node(), depth), size)
}

fn tree(text: &str) -> Option<Tree> {
    if text.len() > LONGEST_SCRIPT {
        return None;
    }
    let ascii = masked(text);
    let mut reports_left = 64 + text.len() / BYTES_PER_REPORT;
    let mut report = |_: &ParseState| {
        reports_left = reports_left.saturating_sub(1);
        if reports_left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    // The scanner can look far ahead again and again within one operation, so what it is handed is counted too.
    let mut pieces_left = 4096 + text.len() * 2;
    let mut ran_out = false;
    let mut read = |offset: usize, _| {
        pieces_left = pieces_left.saturating_sub(1);
        ran_out |= pieces_left == 0;
        let rest = if ran_out { &[] } else { ascii.get(offset..).unwrap_or_default() };
        &rest[..rest.len().min(64)]
    };
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let tree = parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut report)));
    if ran_out { None } else { tree }
}

/// The text without what the grammar cannot take. Words are read from the real text, at the same places.
fn masked(text: &str) -> Vec<u8> {
    // Its scanner hands letters to C's `isdigit`, which may read out of bounds beyond ASCII.
    let mut bytes: Vec<u8> = text.bytes().map(|byte| if byte.is_ascii() { byte } else { b'_' }).collect();
    // After `=` in `[[ ]]` it expects a regular expression, which can swallow the rest of the test.
    let mut in_test = false;
    for place in 0..bytes.len() {
        match &bytes[place..] {
            [b'[', b'[', b' ', ..] => in_test = true,
            [b']', b']', ..] | [b'\n', ..] => in_test = false,
            [b' ', b'=', b' ', ..] if in_test => bytes[place + 1] = b'<',
            _ => {}
        }
    }
    bytes.push(b'\n');
    bytes
}

pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

/// The children after the first of one kind, and before the next of some others.
fn between<'c, 't>(children: &'c [Node<'t>], after: &str, before: &[&str]) -> &'c [Node<'t>] {
    let rest = children.iter().position(|child| child.kind() == after).map_or(&[][..], |place| &children[place + 1..]);
    &rest[..rest.iter().position(|child| before.contains(&child.kind())).unwrap_or(rest.len())]
}

impl<'t> Script<'t> {
    pub fn statement(&self, node: Node<'t>, depth: usize) -> Statement {
        self.try_statement(node, depth + 1).unwrap_or(Statement::Unreadable)
    }

    fn try_statement(&self, node: Node<'t>, depth: usize) -> Option<Statement> {
        let children = children(node);
        let is_broken = |child: &Node<'_>| child.is_missing() || child.is_error();
        // A test's words are read from its text, so it does not matter what the grammar made of them.
        if depth > MOST_DEPTH || node.kind() != "test_command" && children.iter().any(is_broken) {
            return None;
        }
        let field = |name| Some(self.statement(node.child_by_field_name(name)?, depth));
        let boxed = |child: &Node<'t>| Box::new(self.statement(*child, depth));
        let first = children.first().map_or("", Node::kind);
        Some(match node.kind() {
            "compound_statement" if first == "((" => Statement::Arithmetic(self.words(node.byte_range(), depth).text()),
            "program" | "compound_statement" | "do_group" => self.sequence(&children, depth),
            "command_substitution" if children.get(1)?.kind() == "file_redirect" => {
                let cat = vec![Item::Word(vec![Part { quoted: false, kind: PartKind::Text("cat".into()) }])];
                self.redirected(Statement::Simple(cat), &children[1..2], depth)?
            }
            "command_substitution" | "process_substitution" => self.sequence(&children, depth),
            "subshell" => Statement::Subshell(Box::new(self.sequence(&children, depth))),
            "list" if children.get(1)?.kind() == "&&" => {
                Statement::And(boxed(children.first()?), boxed(children.last()?))
            }
            "list" => Statement::Or(boxed(children.first()?), boxed(children.last()?)),
            "negated_command" => Statement::Not(boxed(children.last()?)),
            "pipeline" => {
                pipeline(children.iter().filter(|child| child.is_named()).map(|child| *boxed(child)).collect())
            }
            "if_statement" => self.conditional(&children, depth)?,
            "while_statement" => {
                let condition = Box::new(self.sequence(between(&children, first, &["do_group"]), depth));
                let condition = if first == "until" { Box::new(Statement::Not(condition)) } else { condition };
                Statement::While { condition, body: Box::new(field("body")?) }
            }
            "c_style_for_statement" => {
                let header = node.start_byte()..node.child_by_field_name("body")?.start_byte();
                let condition = Box::new(Statement::Arithmetic(self.words(header, depth).text()));
                Statement::While { condition, body: Box::new(field("body")?) }
            }
            "for_statement" if first == "for" => {
                let words = match between(&children, "in", &[";", "\n", "do_group"]) {
                    [] => vec![vec![Part::variable("@", true)]],
                    values => self.words(span(values)?, depth).list(),
                };
                let name = self.text.get(node.child_by_field_name("variable")?.byte_range())?.into();
                Statement::For { name, words, body: Box::new(field("body")?) }
            }
            "case_statement" => {
                let word = self.words(node.child_by_field_name("value")?.byte_range(), depth).whole();
                let arms = children.iter().filter(|child| child.kind() == "case_item").map(|arm| self.arm(*arm, depth));
                Statement::Case { word, arms: arms.collect::<Option<_>>()? }
            }
            "function_definition" if node.child_by_field_name("redirect").is_none() => {
                let name = self.text.get(node.child_by_field_name("name")?.byte_range())?.into();
                Statement::Function { name, body: field("body")?.into() }
            }
            "redirected_statement" => match field("body") {
                Some(body) => self.redirected(body, &children[1..], depth)?,
                None => self.redirected(Statement::Simple(Vec::new()), &children, depth)?,
            },
            "test_command" if children.last()?.is_missing() => return None,
            "test_command" if first == "[[" => {
                Statement::Test(self.words(children.first()?.end_byte()..children.last()?.start_byte(), depth).test())
            }
            "test_command"
            | "variable_assignment"
            | "variable_assignments"
            | "declaration_command"
            | "unset_command" => Statement::Simple(self.words(node.byte_range(), depth).items()),
            "command" if children.iter().all(|child| child.kind() != "subshell") => {
                let is_redirect = |child: &Node<'_>| child.kind().ends_with("_redirect");
                let runs = children.split(is_redirect).filter_map(span);
                let items = runs.flat_map(|run| self.words(run, depth).items()).collect();
                let redirects: Vec<_> = children.iter().copied().filter(is_redirect).collect();
                self.redirected(Statement::Simple(items), &redirects, depth)?
            }
            _ => return None,
        })
    }

    pub fn words(&self, range: Range<usize>, depth: usize) -> Words<'_, 't> {
        Words::new(self, range, depth)
    }

    fn sequence(&self, nodes: &[Node<'t>], depth: usize) -> Statement {
        let mut statements = Vec::new();
        for node in nodes {
            if node.is_named() {
                statements.push(self.statement(*node, depth));
            } else if node.kind() == "&"
                && let Some(last) = statements.pop()
            {
                statements.push(Statement::Background(Box::new(last)));
            }
        }
        Statement::Sequence(statements)
    }

    fn conditional(&self, nodes: &[Node<'t>], depth: usize) -> Option<Statement> {
        let clauses: Vec<_> = nodes.iter().filter(|node| node.kind().ends_with("_clause")).collect();
        if depth + clauses.len() > MOST_DEPTH
            || clauses.iter().any(|clause| children(**clause).iter().any(Node::is_error))
        {
            return None;
        }
        let depth = depth + clauses.len();
        let branch = |nodes: &[Node<'t>], keyword, otherwise| Statement::If {
            condition: Box::new(self.sequence(between(nodes, keyword, &["then"]), depth)),
            then: Box::new(self.sequence(between(nodes, "then", &["elif_clause", "else_clause"]), depth)),
            otherwise: Box::new(otherwise),
        };
        let otherwise = clauses.iter().rfold(Statement::nothing(), |otherwise, clause| match clause.kind() {
            "else_clause" => self.sequence(&children(**clause), depth),
            _ => branch(&children(**clause), "elif", otherwise),
        });
        Some(branch(nodes, "if", otherwise))
    }

    fn arm(&self, node: Node<'t>, depth: usize) -> Option<Arm> {
        let children = children(node);
        if node.child_by_field_name("fallthrough").is_some() || children.iter().any(Node::is_error) {
            return None;
        }
        let (head, body) = children.split_at(children.iter().position(|child| child.kind() == ")")?);
        let patterns = head.split(|child| matches!(child.kind(), "(" | "|")).filter_map(span);
        let patterns = patterns.map(|pattern| self.words(pattern, depth).whole()).collect();
        Some(Arm { patterns, body: self.sequence(body, depth) })
    }
}

pub fn span(nodes: &[Node<'_>]) -> Option<Range<usize>> {
    Some(nodes.first()?.start_byte()..nodes.last()?.end_byte())
}

/// The grammar binds `!` to the first command, and `|` more loosely than `&&` after a redirection. A shell does neither.
pub fn pipeline(mut stages: Vec<Statement>) -> Statement {
    if stages.is_empty() {
        return Statement::Unreadable;
    }
    let with_first = |first: Box<Statement>, mut stages: Vec<Statement>| {
        stages.insert(0, *first);
        Box::new(pipeline(stages))
    };
    match stages.remove(0) {
        Statement::Not(first) => Statement::Not(with_first(first, stages)),
        Statement::And(left, first) => Statement::And(left, with_first(first, stages)),
        Statement::Or(left, first) => Statement::Or(left, with_first(first, stages)),
        first => {
            stages.insert(0, first);
            let with_last = |last: Box<Statement>, mut stages: Vec<Statement>| {
                stages.push(*last);
                Box::new(pipeline(stages))
            };
            match stages.pop() {
                Some(Statement::And(last, right)) => Statement::And(with_last(last, stages), right),
                Some(Statement::Or(last, right)) => Statement::Or(with_last(last, stages), right),
                last => Statement::Pipeline(stages.into_iter().chain(last).collect()),
            }
        }
    }
}
