//! The rules' side of a pass: they ask it what they may do, and tell it what they found.

use std::borrow::Cow;

use super::case::{About, Case};
use super::model::Progress;
use super::pass::{Pass, Permit};
use super::view::{Change, Pod};
use super::{Action, Finding, RuleId, Severity};

pub struct Run<'r> {
    pub pass: &'r Pass<'r>,
    /// The rule whose turn it is.
    pub(super) rule: RuleId,
    pub(super) findings: Vec<Finding>,
    /// The fixes that are yet to be made, each with the position of its finding.
    changes: Vec<(usize, Change)>,
}

impl<'r> Run<'r> {
    pub(super) fn new(pass: &'r Pass<'r>) -> Self {
        Self { pass, rule: RuleId::ALL[0], findings: Vec::new(), changes: Vec::new() }
    }

    pub fn permit(&self) -> Permit {
        self.pass.permit(self.rule)
    }

    /// Whether the rule may change the Pod. If not, it reports what it would have fixed.
    pub fn may_fix(&self) -> bool {
        self.permit().may_fix()
    }

    pub fn denies(&self, case: Case) -> bool {
        self.permit().denies(case.denial)
    }

    /// Whether a rule has made a fix that is not proved.
    pub fn has_assumed(&self, rule: RuleId) -> bool {
        self.findings.iter().any(|finding| finding.rule == rule && finding.assumes.is_some())
    }

    pub fn has_changes(&self) -> bool {
        !self.changes.is_empty()
    }

    /// Records something that stays as it is.
    pub fn report(
        &mut self,
        case: Case,
        about: About,
        pointer: String,
        message: String,
        help: impl Into<Cow<'static, str>>,
    ) -> &mut Finding {
        let mut help = help.into();
        let mut is_denied = self.denies(case) && !about.is_opaque;
        // `/validate` sees no image, so it cannot know whether a workload's Pods will be put right.
        if is_denied && self.pass.is_incoming_template && about.images != Progress::NotRead {
            is_denied = false;
            help.to_mut().push_str(" (its Pods may be denied for this)");
        }
        self.findings.push_mut(Finding {
            rule: self.rule,
            code: case.code,
            subject: about.subject,
            action: if is_denied { Action::Deny } else { Action::Warn },
            severity: if is_denied { Severity::Fault } else { case.severity },
            pointer,
            message,
            help,
            assumes: None,
            secret: None,
            edits: Vec::new(),
            api_refuses: case.api_refuses,
        })
    }

    /// Records a fix, which is made when the rule returns.
    pub fn fix(
        &mut self,
        case: Case,
        about: About,
        pointer: String,
        message: String,
        help: impl Into<Cow<'static, str>>,
        changes: impl IntoIterator<Item = Change>,
    ) -> &mut Finding {
        let position = self.findings.len();
        self.changes.extend(changes.into_iter().map(|change| (position, change)));
        let finding = self.report(case.never_denied(), about, pointer, message, help);
        finding.action = Action::Fix;
        finding
    }

    /// Makes the changes to the view, and gives each finding its edits.
    pub(super) fn apply(&mut self, pod: &mut Pod<'_>) {
        let mut editor = pod.edit();
        for (finding, change) in self.changes.drain(..) {
            editor.apply(change, &mut self.findings[finding].edits);
        }
        editor.finish();
    }
}
