//! The rules. Each is a file with its check, a Markdown page beside it, and a line in the list below.

mod page;

use std::fmt;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

pub use self::page::Rule;
pub use self::token_automount::TOKEN_WITHHELD;
use super::phases::Check;
use super::view::some_of;

macro_rules! rules {
    ($($id:ident: $file:ident,)*) => {
        $(mod $file;)*

        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        #[derive(Display, EnumString, IntoStaticStr, VariantArray)]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        pub enum RuleId {
            $($id,)*
        }

        const CHECKS: [Check; RuleId::ALL.len()] = [$($file::CHECK,)*];
        const PAGES: [&str; RuleId::ALL.len()] = [$(include_str!(concat!(stringify!($file), ".md")),)*];
    };
}

rules! {
    SecretMode: secret_mode,
    FsGroup: fs_group,
    TokenAutomount: token_automount,
    ProjectedMerge: projected_merge,
    KeyMode: key_mode,
    ModeTypo: mode_typo,
    VolumeWrite: volume_write,
    ClaimUse: claim_use,
    MountSpec: mount_spec,
    HostPath: host_path,
    VolumeType: volume_type,
    PathCollision: path_collision,
    MissingReference: missing_reference,
    HiddenDirectory: hidden_directory,
    SubPath: sub_path,
    EmptyDir: empty_dir,
    DownwardApi: downward_api,
    ConfigData: config_data,
}

impl RuleId {
    pub const ALL: [Self; Self::VARIANTS.len()] = *Self::VARIANTS.first_chunk().unwrap();

    /// Its documentation.
    pub fn rule(self) -> &'static Rule {
        static RULES: LazyLock<[Rule; RuleId::ALL.len()]> =
            LazyLock::new(|| RuleId::ALL.map(|id| Rule::read(id.as_str(), PAGES[id as usize])));
        &RULES[self as usize]
    }

    pub(super) fn check(self) -> Check {
        CHECKS[self as usize]
    }

    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// The ids, once each and in the order of [`Self::ALL`], with commas between them.
    pub fn list(rules: impl Iterator<Item = Self>) -> String {
        let mut given = [false; Self::ALL.len()];
        rules.for_each(|rule| given[rule as usize] = true);
        Self::ALL.into_iter().filter(|&rule| given[rule as usize]).map(Self::as_str).collect::<Vec<_>>().join(",")
    }

    pub fn named(id: &str) -> Option<Self> {
        id.parse().ok()
    }
}

/// [`some_of`] for users' text, which reaches a message only quoted.
fn some_quoted(all: impl Iterator<Item = impl fmt::Debug>) -> String {
    some_of(all.map(|one| fmt::from_fn(move |f| one.fmt(f))))
}
