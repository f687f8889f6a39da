//! One pass of the rules over a Pod: which rules apply, and what becomes of each thing that they find.

use std::borrow::Cow;

use super::model::Model;
use super::rules::{FIX_ORDER, RuleId};
use super::view::{Change, Pod};
use super::{Action, Context, Finding, Severity, annotations};
use crate::engine::policy::{Level, Setting};

/// What the caller will do with the findings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Admit the Pod, or tell what admission will do.
    Review,
    /// Accept or refuse the Pod as it is.
    Judge,
    /// Edit the manifest.
    Mend,
}

/// The rules' side of a pass: they ask it what they may do, and tell it what they found.
pub struct Run {
    pub purpose: Purpose,
    /// The level whose conditions apply: `audit` has those of `safe`.
    pub level: Level,
    settings: [Option<Setting>; RuleId::ALL.len()],
    rule: RuleId,
    findings: Vec<Finding>,
    /// The current rule's fixes, each with the index of its finding.
    changes: Vec<(usize, Change)>,
}

/// Only requests that undo each other need more.
const MOST_REPEATS: usize = 16;

pub fn run(pod: &mut Pod<'_>, context: &Context<'_>, purpose: Purpose) -> Vec<Finding> {
    if context.level == Level::Ignore {
        return Vec::new();
    }
    let mut run = Run::new(pod, context, purpose);
    let mut rules = FIX_ORDER.iter();
    let mut repeats = 0..MOST_REPEATS;
    while let Some(changer) = run.until_a_change(&Model::new(pod, context), rules.by_ref().copied()) {
        let mut editor = pod.edit();
        run.changes.drain(..).for_each(|(finding, change)| editor.apply(change, &mut run.findings[finding].edits));
        editor.finish();
        // A merge or a new mode can clear the way for another merge, and a second call must find nothing left to do.
        let is_held = |finding: &Finding| finding.rule == RuleId::ProjectedMerge && finding.action != Action::Fix;
        if (changer == RuleId::ProjectedMerge || run.findings.iter().any(is_held)) && repeats.next().is_some() {
            let again = &FIX_ORDER[FIX_ORDER.iter().take_while(|&&rule| rule != RuleId::ProjectedMerge).count()..];
            run.findings.retain(|finding| finding.action == Action::Fix || !again.contains(&finding.rule));
            rules = again.iter();
        }
    }
    if context.level == Level::Audit {
        run.findings.iter_mut().for_each(only_tell);
    }
    run.findings
}

fn only_tell(finding: &mut Finding) {
    match finding.action {
        Action::Warn => {}
        Action::Fix if finding.api_refuses => {
            finding.help = "the API server refuses it as it is, and `volwarden check --fix` makes this change".into();
        }
        Action::Fix => finding.help = "level safe would make this change; audit makes none".into(),
        Action::Deny => finding.help = format!("{} (level safe would deny this)", finding.help).into(),
    }
    finding.action = Action::Warn;
    finding.edits.clear();
}

impl Run {
    fn new(pod: &Pod<'_>, context: &Context<'_>, purpose: Purpose) -> Self {
        let level = context.level.max(Level::Safe);
        let mut settings = [None; RuleId::ALL.len()];
        let overrides = context.policy.overrides.iter();
        let overrides =
            overrides.filter(|entry| !entry.has_ended(context.now) && entry.matches(context.namespace, pod));
        for (&rule, &setting) in context.policy.rules.iter().chain(overrides.flat_map(|entry| &entry.rules)) {
            settings[rule as usize] = Some(setting);
        }
        for rule in annotations::listed_rules(pod, annotations::SKIP) {
            if level != Level::Strict && settings[rule as usize] != Some(Setting::Deny) {
                settings[rule as usize] = Some(Setting::Ignore);
            }
        }
        Self { purpose, level, settings, rule: FIX_ORDER[0], findings: Vec::new(), changes: Vec::new() }
    }

    /// Runs rules on one state of the Pod, and stops at the first that asks for changes.
    fn until_a_change(&mut self, model: &Model<'_>, mut rules: impl Iterator<Item = RuleId>) -> Option<RuleId> {
        rules.find(|&rule| {
            if self.setting(rule) != Some(Setting::Ignore) {
                self.rule = rule;
                (rule.rule().check)(model, self);
            }
            // `secret-mode` comes next and decides together with it, on the same model.
            self.has_changes() && rule != RuleId::FsGroup
        })
    }

    /// Whether the current rule has asked for changes.
    pub fn has_changes(&self) -> bool {
        !self.changes.is_empty()
    }

    pub fn setting(&self, rule: RuleId) -> Option<Setting> {
        self.settings[rule as usize]
    }

    pub fn is_strict(&self) -> bool {
        self.level == Level::Strict
    }

    /// Whether the current rule may change the Pod. If not, it reports what it would have fixed.
    pub fn may_fix(&self) -> bool {
        self.purpose != Purpose::Judge && matches!(self.setting(self.rule), None | Some(Setting::Fix))
    }

    /// Whether the current rule denies what it reports with this severity.
    pub fn denies(&self, severity: Severity) -> bool {
        match self.setting(self.rule) {
            Some(Setting::Deny) => severity >= Severity::Risk,
            None => severity == Severity::Fault && self.is_strict(),
            Some(_) => false,
        }
    }

    /// Records something that stays as it is. `message` says only what is wrong: an update is compared by it.
    pub fn report(
        &mut self,
        severity: Severity,
        pointer: String,
        message: String,
        help: impl Into<Cow<'static, str>>,
    ) -> &mut Finding {
        let action = if self.denies(severity) { Action::Deny } else { Action::Warn };
        self.record(action, severity, pointer, message, help.into())
    }

    /// Records a fix, which is made when the rule returns.
    pub fn fix(
        &mut self,
        pointer: String,
        message: String,
        help: impl Into<Cow<'static, str>>,
        changes: impl IntoIterator<Item = Change>,
    ) -> &mut Finding {
        let finding = self.findings.len();
        self.changes.extend(changes.into_iter().map(|change| (finding, change)));
        self.record(Action::Fix, Severity::Risk, pointer, message, help.into())
    }

    fn record(
        &mut self,
        action: Action,
        severity: Severity,
        pointer: String,
        message: String,
        help: Cow<'static, str>,
    ) -> &mut Finding {
        let (rule, edits) = (self.rule, Vec::new());
        self.findings.push_mut(Finding {
            rule,
            code: rule.as_str(),
            subject: message.clone(),
            assumes: None,
            action,
            severity,
            pointer,
            message,
            help,
            edits,
            api_refuses: false,
        })
    }

    /// The fsGroup that `fs-group` has just asked for.
    pub fn pending_fs_group(&self) -> Option<i64> {
        match self.changes.first() {
            Some((_, Change::FsGroup(group))) => Some(*group),
            _ => None,
        }
    }
}
