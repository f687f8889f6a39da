//! What one pass of the rules may do. The stage, the purpose, the level, the policy and `volwarden/skip` meet here.

use super::case::Denial;
use super::policy::{Level, Override, Setting};
use super::{Context, Fixes, Pod, RuleId, Stage, annotations};

/// What the caller will do with the findings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Admit the Pod, or tell what admission will do.
    Review,
    /// Accept or refuse the Pod as it is. No image is looked at, so that all replicas agree.
    Judge,
    /// Find all that is wrong with the Pod as it is, whatever the policy excuses.
    Inspect,
    /// Edit the manifest.
    Mend(Fixes),
}

/// What one rule may do.
#[derive(Clone, Copy, Debug)]
pub struct Permit {
    pub runs: bool,
    /// The boldest fixes that it may make.
    pub fixes: Option<Fixes>,
    /// The mildest cases that it denies.
    denies_from: Option<Denial>,
    /// Whether it looks for all that it would at `strict`.
    pub is_thorough: bool,
}

impl Permit {
    fn new(setting: Option<Setting>, is_strict: bool, purpose: Purpose) -> Self {
        let is_thorough = is_strict || setting == Some(Setting::Force);
        let fixes = match (setting, purpose) {
            (Some(Setting::Ignore | Setting::Warn | Setting::Deny), _) | (_, Purpose::Judge | Purpose::Inspect) => None,
            (_, Purpose::Mend(chosen)) => Some(chosen),
            _ if is_thorough => Some(Fixes::Assumed),
            _ => Some(Fixes::Proved),
        };
        let denies_from = match setting {
            Some(Setting::Deny) => Some(Denial::OnRequest),
            None if is_strict => Some(Denial::AtStrict),
            _ => None,
        };
        Self { runs: setting != Some(Setting::Ignore), fixes, denies_from, is_thorough }
    }

    pub fn may_fix(self) -> bool {
        self.fixes.is_some()
    }

    pub fn may_assume(self) -> bool {
        self.fixes == Some(Fixes::Assumed)
    }

    pub fn denies(self, denial: Denial) -> bool {
        self.denies_from.is_some_and(|mildest| denial >= mildest)
    }
}

/// What sets one Pod apart from the rest of its level.
#[derive(Default)]
pub struct Exceptions<'c> {
    /// Those that are meant for it, and have not ended.
    pub overrides: Vec<&'c Override>,
    /// The rules that `volwarden/skip` lists.
    pub skipped: Vec<RuleId>,
}

impl<'c> Exceptions<'c> {
    pub fn of(pod: &Pod<'_>, context: &Context<'c>) -> Self {
        let applies = |entry: &&Override| !entry.has_ended(context.now) && entry.matches(context.namespace, pod);
        Self {
            overrides: context.policy.overrides.iter().filter(applies).collect(),
            skipped: annotations::listed_rules(pod, annotations::SKIP).collect(),
        }
    }
}

#[derive(Clone)]
pub struct Pass<'c> {
    permits: [Permit; RuleId::ALL.len()],
    /// The overrides that apply to the Pod now.
    pub overrides: Vec<&'c Override>,
    pub is_strict: bool,
    /// Level `audit`: the pass is that of `safe`, and its fixes and denials become warnings.
    pub only_tells: bool,
    /// Whether the API server's own warnings and errors reach the same reader as the findings.
    pub at_admission: bool,
    /// Whether it is a Pod on its way in, to which the API server and other webhooks have added already.
    pub is_incoming_pod: bool,
    pub is_incoming_template: bool,
    /// Whether anyone will read findings that are only advice.
    pub shows_advice: bool,
    pub sees_images: bool,
    /// Whether the facts are a cluster's, and so can show that something does not exist.
    pub sees_cluster: bool,
    pub edits_manifest: bool,
}

impl<'c> Pass<'c> {
    pub fn new(pod: &Pod<'_>, context: &Context<'c>, purpose: Purpose) -> Self {
        Self::with(Exceptions::of(pod, context), context, purpose)
    }

    pub fn with(exceptions: Exceptions<'c>, context: &Context<'c>, purpose: Purpose) -> Self {
        let is_inspection = purpose == Purpose::Inspect;
        let is_strict = context.level == Level::Strict && !is_inspection;
        let at_admission = matches!(context.stage, Stage::Pod | Stage::Template);
        let edits_manifest = matches!(purpose, Purpose::Mend(_));

        let mut settings = [None; RuleId::ALL.len()];
        let overridden = exceptions.overrides.iter().flat_map(|entry| &entry.rules);
        for (&rule, &setting) in context.policy.rules.iter().chain(overridden) {
            settings[rule as usize] = Some(setting);
        }
        for &rule in &exceptions.skipped {
            if !is_strict && settings[rule as usize] != Some(Setting::Deny) {
                settings[rule as usize] = Some(Setting::Ignore);
            }
        }
        if is_inspection {
            settings.fill(None);
        } else if context.level == Level::Ignore {
            settings.fill(Some(Setting::Ignore));
        }
        Self {
            permits: settings.map(|setting| Permit::new(setting, is_strict, purpose)),
            overrides: exceptions.overrides,
            is_strict,
            only_tells: context.level == Level::Audit && !edits_manifest,
            at_admission,
            is_incoming_pod: context.stage == Stage::Pod,
            is_incoming_template: context.stage == Stage::Template,
            shows_advice: purpose != Purpose::Judge && (is_strict || !at_admission),
            sees_images: purpose != Purpose::Judge,
            sees_cluster: context.stage != Stage::Files,
            edits_manifest,
        }
    }

    pub fn without_fixes_of(&self, rules: &[RuleId]) -> Self {
        let mut pass = self.clone();
        rules.iter().for_each(|&rule| pass.permits[rule as usize].fixes = None);
        pass
    }

    pub fn may_deny(&self) -> bool {
        self.permits.iter().any(|permit| permit.denies_from.is_some())
    }

    pub fn permit(&self, rule: RuleId) -> Permit {
        self.permits[rule as usize]
    }
}
