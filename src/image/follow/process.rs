//! A process as far as it can be known without running it. Any word may be unknown.

use std::collections::BTreeMap;
use std::rc::Rc;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Arg {
    Known(Rc<str>),
    /// One word, of which only the beginning is known, if that. As a variable's value, it may also be unset.
    Begins(Rc<str>),
    /// Any number of unknown words.
    Many,
}

impl Arg {
    pub fn unknown() -> Self {
        Self::Begins("".into())
    }

    pub fn known(&self) -> Option<&str> {
        match self {
            Self::Known(text) => Some(text),
            Self::Begins(_) | Self::Many => None,
        }
    }

    pub fn is(&self, text: &str) -> bool {
        self.known() == Some(text)
    }

    pub fn beginning(&self) -> &str {
        match self {
            Self::Known(text) | Self::Begins(text) => text,
            Self::Many => "",
        }
    }

    /// What is left after the first bytes of its known beginning.
    pub fn after(&self, bytes: usize) -> Self {
        let rest = self.beginning().get(bytes..).unwrap_or_default().into();
        if self.known().is_some() { Self::Known(rest) } else { Self::Begins(rest) }
    }

    /// A list that stands for either.
    pub fn either(ours: &[Self], theirs: &[Self]) -> Vec<Self> {
        if ours == theirs {
            return ours.to_vec();
        }
        let common = ours.iter().zip(theirs).take_while(|&(our, their)| our == their && *our != Self::Many);
        common.map(|(our, _)| our.clone()).chain([Self::Many]).collect()
    }
}

impl From<&str> for Arg {
    fn from(text: &str) -> Self {
        Self::Known(text.into())
    }
}

impl<T: AsRef<str>> From<Option<T>> for Arg {
    fn from(text: Option<T>) -> Self {
        text.map_or_else(Self::unknown, |text| text.as_ref().into())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variable {
    /// Empty if it is unset. Only an array has several.
    pub values: Rc<[Arg]>,
    pub exported: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variables {
    set: Rc<BTreeMap<Rc<str>, Variable>>,
    /// A name that begins with one of these, and is not in `set`, is unknown.
    unread: Rc<[Rc<str>]>,
}

impl Variables {
    pub fn with_unread(prefixes: &[&str]) -> Self {
        Self { set: Rc::default(), unread: prefixes.iter().map(|&prefix| prefix.into()).collect() }
    }

    pub fn count(&self) -> usize {
        self.set.len() + self.unread.len()
    }

    pub fn has(&self, name: &str) -> bool {
        self.set.contains_key(name)
    }

    pub fn is_unread(&self, name: &str) -> bool {
        self.unread.iter().any(|prefix| name.starts_with(&**prefix))
    }

    pub fn get(&self, name: &str) -> Variable {
        // The kubelet and the runtime add these, and the others tell of every Service in the namespace.
        let is_added = || {
            matches!(name, "HOME" | "HOSTNAME" | "TERM")
                || ["_SERVICE_HOST", "_PORT"].iter().any(|part| name.contains(part))
        };
        match self.set.get(name) {
            Some(variable) => variable.clone(),
            None if self.is_unread(name) || is_added() => Variable { values: [Arg::unknown()].into(), exported: true },
            None => Variable::default(),
        }
    }

    /// `None` if it is unset.
    pub fn value(&self, name: &str) -> Option<Arg> {
        self.get(name).values.first().cloned()
    }

    pub fn put(&mut self, name: &str, variable: Variable) {
        Rc::make_mut(&mut self.set).insert(name.into(), variable);
    }

    pub fn assign(&mut self, name: &str, values: Vec<Arg>) {
        self.put(name, Variable { values: values.into(), exported: self.get(name).exported });
    }

    pub fn export(&mut self, name: &str, value: Arg) {
        self.put(name, Variable { values: [value].into(), exported: true });
    }

    /// After a step that may have set any variable. The path is kept, or no later command could be found.
    pub fn forget(&mut self) {
        Rc::make_mut(&mut self.set).retain(|name, _| matches!(&**name, "PATH" | "IFS"));
        self.unread = ["".into()].into();
    }

    /// Those that a child process gets.
    pub fn inherited(&self) -> Self {
        let passed = self.set.iter().filter(|(_, variable)| variable.exported || variable.values.is_empty());
        let set = passed.map(|(name, variable)| (name.clone(), variable.clone())).collect();
        Self { set: Rc::new(set), unread: self.unread.clone() }
    }

    /// Makes unknown whatever differs.
    pub fn merge(&mut self, other: &Self) {
        let names: Vec<Rc<str>> = self.set.keys().chain(other.set.keys()).cloned().collect();
        for name in names {
            let (ours, theirs) = (self.get(&name), other.get(&name));
            if ours != theirs {
                let values = if ours.exported == theirs.exported || ours.values != theirs.values {
                    Arg::either(&ours.values, &theirs.values)
                } else {
                    vec![Arg::Many]
                };
                self.put(&name, Variable { values: values.into(), exported: ours.exported || theirs.exported });
            }
        }
        if self.unread != other.unread {
            self.unread = ["".into()].into();
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Who {
    pub uid: u32,
    pub gid: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Process {
    pub who: Who,
    pub variables: Variables,
    /// The working folder.
    pub folder: Option<Rc<str>>,
    /// What is left to read on standard input.
    pub input: Option<Rc<str>>,
    /// What has been printed. It is unknown from the start where nobody collects it.
    pub output: Option<Rc<str>>,
}

/// How a command ended.
#[derive(Clone, Debug, Default)]
pub struct Exit {
    pub succeeded: Option<bool>,
    pub output: Option<Rc<str>>,
}

impl Exit {
    pub fn silent(succeeded: Option<bool>) -> Self {
        Self { succeeded, output: Some("".into()) }
    }

    pub fn printing(text: &str) -> Self {
        Self { succeeded: Some(true), output: Some(text.into()) }
    }

    /// One line, or nothing known.
    pub fn line(text: Option<impl std::fmt::Display>) -> Self {
        text.map_or_else(Self::default, |text| Self::printing(&format!("{text}\n")))
    }
}

/// Keeps a value only if the other is the same.
pub fn keep_if_equal<T: PartialEq>(ours: &mut Option<T>, theirs: &Option<T>) {
    if ours != theirs {
        *ours = None;
    }
}
