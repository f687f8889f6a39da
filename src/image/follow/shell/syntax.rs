//! A shell script, reduced to what the walk tells apart.

use std::rc::Rc;

#[derive(Debug, PartialEq, Eq)]
pub enum Statement {
    /// Leading assignments, then a command's words. `export` and its like may have assignments among those.
    Simple(Vec<Item>),
    /// `[[ ]]`
    Test(Vec<Word>),
    Sequence(Vec<Statement>),
    And(Box<Statement>, Box<Statement>),
    Or(Box<Statement>, Box<Statement>),
    Not(Box<Statement>),
    Pipeline(Vec<Statement>),
    Subshell(Box<Statement>),
    Background(Box<Statement>),
    If {
        condition: Box<Statement>,
        then: Box<Statement>,
        otherwise: Box<Statement>,
    },
    While {
        condition: Box<Statement>,
        body: Box<Statement>,
    },
    For {
        name: String,
        words: Vec<Word>,
        body: Box<Statement>,
    },
    Case {
        word: Word,
        arms: Vec<Arm>,
    },
    Function {
        name: String,
        body: Rc<Statement>,
    },
    Redirected(Box<Statement>, Vec<Redirect>),
    /// `(( ))`
    Arithmetic(Word),
    Unreadable,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Arm {
    pub patterns: Vec<Word>,
    pub body: Statement,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Item {
    Word(Word),
    Assignment(Assignment),
}

#[derive(Debug, PartialEq, Eq)]
pub struct Assignment {
    pub name: String,
    pub appends: bool,
    pub value: Value,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Value {
    Scalar(Word),
    Array(Vec<Word>),
    /// `name[index]=word`
    Element(Word),
}

#[derive(Debug, PartialEq, Eq)]
pub enum Redirect {
    /// Standard input comes from this file.
    Read(Word),
    /// Standard input is this text.
    Here(Word),
    Write {
        file: Word,
        appends: bool,
        is_output: bool,
    },
    /// `>&2`
    OutputElsewhere,
    /// Of another descriptor. Its word may still run commands.
    Other(Word),
}

pub type Word = Vec<Part>;

#[derive(Debug, PartialEq, Eq)]
pub struct Part {
    pub quoted: bool,
    pub kind: PartKind,
}

#[derive(Debug, PartialEq, Eq)]
pub enum PartKind {
    Text(String),
    Parameter(Box<Parameter>),
    /// `$( )`
    Output(Box<Statement>),
    /// `<( )`
    Pipe(Box<Statement>),
    Arithmetic(Word),
    Unreadable,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Parameter {
    pub name: String,
    pub index: Option<Word>,
    pub reading: Reading,
    pub operation: Operation,
    pub operand: Word,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    Value,
    /// `${#name}`
    Length,
    /// `${!name}`
    Indirect,
}

/// With `or_empty`, as in `${name:-word}`, an empty value counts as unset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    None,
    Default { or_empty: bool },
    Assign { or_empty: bool },
    Alternative { or_empty: bool },
    Require,
    TrimStart { longest: bool },
    TrimEnd { longest: bool },
    Slice,
    Lower,
    Upper,
    Other,
}

impl Statement {
    pub fn nothing() -> Self {
        Self::Sequence(Vec::new())
    }
}

impl Part {
    pub fn variable(name: &str, quoted: bool) -> Self {
        let parameter = Parameter {
            name: name.into(),
            index: None,
            reading: Reading::Value,
            operation: Operation::None,
            operand: vec![],
        };
        Self { quoted, kind: PartKind::Parameter(Box::new(parameter)) }
    }
}

/// The text of a word that has no quotes and no expansions.
pub fn literal(word: &[Part]) -> Option<&str> {
    match word {
        [Part { quoted: false, kind: PartKind::Text(text) }] => Some(text),
        _ => None,
    }
}
