//! What the source code of an interpreted program may do to its user and groups.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::needles::{Needles, Search};
use super::without_version;
use crate::engine::path::file_name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
pub enum Language {
    Python,
    JavaScript,
    Ruby,
    Perl,
    #[strum(to_string = "PHP")]
    Php,
}

/// From the least to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Effect {
    #[default]
    None,
    /// It can give up root, and has no way to give up its groups.
    ChangesUser,
    DropsGroups,
}

#[derive(Clone, Copy, PartialEq)]
enum Sign {
    Drops,
    ChangesUser,
    /// Node drops the groups of a child for which it is given a user, so these two count together.
    StartsChildren,
    ChildsUser,
    /// Python does the same, but leaves the child its groups.
    ChildsUserOnly,
}

/// The calls, and the switch tools that every base system has, as a program would write them.
macro_rules! needles {
    ($($more:expr),*) => {
        LazyLock::new(|| Needles::new(&[
            ("setgroups", Sign::Drops), ("initgroups", Sign::Drops), ("setpriv", Sign::Drops), ("runuser", Sign::Drops),
            ("--userspec", Sign::Drops), ("[\"su\",", Sign::Drops), ("['su',", Sign::Drops), ("(\"su\",", Sign::Drops),
            ("('su',", Sign::Drops),  ("'su ", Sign::Drops), ("\"su ", Sign::Drops),
            ("/bin/su\"", Sign::Drops), ("/bin/su'", Sign::Drops), ("/bin/su ", Sign::Drops),
            ("setuid", Sign::ChangesUser), ("seteuid", Sign::ChangesUser), ("setreuid", Sign::ChangesUser),
            ("setresuid", Sign::ChangesUser), $($more),*
        ]))
    };
}

static PYTHON: LazyLock<Needles<Sign>> =
    needles![("extra_groups", Sign::Drops), ("subprocess", Sign::StartsChildren), ("user=", Sign::ChildsUserOnly)];
static PHP: LazyLock<Needles<Sign>> = needles![];
static JAVASCRIPT: LazyLock<Needles<Sign>> =
    needles![("child_process", Sign::StartsChildren), ("uid:", Sign::ChildsUser), ("gid:", Sign::ChildsUser)];
static RUBY: LazyLock<Needles<Sign>> = needles![
    ("Process.groups", Sign::Drops),
    ("change_privilege", Sign::ChangesUser),
    ("Process.uid", Sign::ChangesUser)
];
static PERL: LazyLock<Needles<Sign>> = needles![
    ("$) =", Sign::Drops),
    ("$)=", Sign::Drops),
    ("$)) =", Sign::Drops),
    ("$EGID", Sign::Drops),
    ("$EFFECTIVE_GROUP_ID", Sign::Drops),
    ("$> =", Sign::ChangesUser)
];

impl Language {
    pub fn of_interpreter(name: &str) -> Option<Self> {
        match without_version(name) {
            "python" | "pypy" | "platform-python" => Some(Self::Python),
            "node" | "nodejs" | "bun" | "deno" => Some(Self::JavaScript),
            "ruby" => Some(Self::Ruby),
            "perl" => Some(Self::Perl),
            "php" => Some(Self::Php),
            _ => None,
        }
    }

    pub fn of_file(path: &str) -> Option<Self> {
        match file_name(path).rsplit_once('.')? {
            (_, "py" | "pyc") => Some(Self::Python),
            // Declarations name every call, and make none.
            (stem, "ts") if stem.ends_with(".d") => None,
            (_, "js" | "mjs" | "cjs" | "ts") => Some(Self::JavaScript),
            (_, "rb" | "ru") => Some(Self::Ruby),
            (_, "pl" | "pm") => Some(Self::Perl),
            (_, "php") => Some(Self::Php),
            _ => None,
        }
    }

    /// Whether the file comes with the interpreter. Such code offers the calls, and leaves their use to others.
    pub fn is_standard(self, path: &str) -> bool {
        let has = |parts: &[&str]| parts.iter().any(|part| path.contains(part));
        match self {
            Self::Python if has(&["-packages/"]) => has(&["-packages/pip/", "-packages/setuptools/"]),
            Self::Python => has(&["/lib/python2.", "/lib/python3.", "/lib64/python3.", "/lib/pypy"]),
            Self::JavaScript => has(&["/lib/node_modules/npm/", "/lib/node_modules/corepack/", "/opt/yarn"]),
            Self::Ruby => has(&["/lib/ruby/"]) && !has(&["/gems/", "/site_ruby/", "/vendor_ruby/"]),
            Self::Perl => has(&["/perl-base/", "/perl/5.", "/lib/perl5/5.", "/core_perl/"]),
            Self::Php => has(&["/usr/local/lib/php/"]),
        }
    }

    /// For code that is given on a command line.
    pub fn effect_of(self, code: &str) -> Effect {
        let mut scan = self.scan();
        scan.feed(code.as_bytes());
        scan.effect()
    }

    pub(super) fn scan(self) -> Scan {
        let needles: &Needles<Sign> = match self {
            Self::Python => &PYTHON,
            Self::JavaScript => &JAVASCRIPT,
            Self::Ruby => &RUBY,
            Self::Perl => &PERL,
            Self::Php => &PHP,
        };
        Scan(needles.search())
    }
}

pub(super) struct Scan(Search<Sign>);

impl Scan {
    pub fn feed(&mut self, bytes: &[u8]) {
        self.0.feed(bytes);
    }

    pub fn effect(&self) -> Effect {
        let saw = |sign| self.0.saw(sign);
        if saw(Sign::Drops) || saw(Sign::StartsChildren) && saw(Sign::ChildsUser) {
            Effect::DropsGroups
        } else if saw(Sign::ChangesUser) || saw(Sign::StartsChildren) && saw(Sign::ChildsUserOnly) {
            Effect::ChangesUser
        } else {
            Effect::None
        }
    }
}
