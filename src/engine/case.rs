//! The kinds of finding, and what one is about. Together they are a finding's identity.

use super::Severity;
use super::model::Progress;
use super::view::{Container, Mounting, Volume};

/// One thing that a rule can find.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Case {
    /// `rule/case`. Baselines hold it, so it never changes.
    pub code: &'static str,
    pub severity: Severity,
    pub denial: Denial,
    /// Whether the API server refuses a workload that holds it.
    pub api_refuses: bool,
}

/// When a finding that is not fixed is denied, the mildest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Denial {
    Never,
    /// Where the policy sets the rule to `deny`.
    OnRequest,
    /// There, and at `strict`.
    AtStrict,
}

impl Case {
    pub const fn advice(code: &'static str) -> Self {
        Self { code, severity: Severity::Advice, denial: Denial::Never, api_refuses: false }
    }

    pub const fn risk(code: &'static str) -> Self {
        Self { code, severity: Severity::Risk, denial: Denial::OnRequest, api_refuses: false }
    }

    pub const fn fault(code: &'static str) -> Self {
        Self { severity: Severity::Fault, ..Self::risk(code) }
    }

    pub const fn denied_at_strict(self) -> Self {
        Self { denial: Denial::AtStrict, ..self }
    }

    pub const fn never_denied(self) -> Self {
        Self { denial: Denial::Never, ..self }
    }

    pub const fn refused_by_api(self) -> Self {
        Self { api_refuses: true, ..self }
    }

    pub fn as_advice(self) -> Self {
        Self { severity: Severity::Advice, ..self.never_denied() }
    }

    /// The same case where the Pod may well work.
    pub fn in_doubt(self) -> Self {
        Self { severity: self.severity.min(Severity::Risk), denial: self.denial.min(Denial::OnRequest), ..self }
    }
}

/// A finding's subject. It holds names only, so that it outlasts a change of order or of a number.
#[derive(Default)]
pub struct About {
    pub(super) subject: String,
    /// Whether the finding rests on a volume with a field that volwarden does not know, which forbids a denial.
    pub(super) is_opaque: bool,
    /// Of the images that could change the finding.
    pub(super) images: Progress,
}

impl About {
    pub fn pod() -> Self {
        Self::default()
    }

    /// Something whose other fields cannot change the verdict.
    pub fn name(name: &str) -> Self {
        Self { subject: name.to_owned(), ..Self::default() }
    }

    pub fn container(container: &Container<'_>) -> Self {
        Self::name(&container.name)
    }

    pub fn volume(volume: &Volume<'_>) -> Self {
        Self::pod().and_volume(volume)
    }

    /// `container/volume`
    pub fn mount(at: &Mounting<'_>) -> Self {
        Self::container(at.container).and_volume(at.volume)
    }

    pub fn and_volume(self, volume: &Volume<'_>) -> Self {
        Self { is_opaque: self.is_opaque || volume.is_opaque(), ..self.and(&volume.name) }
    }

    pub fn by_images(self, images: Progress) -> Self {
        Self { images: self.images.max(images), ..self }
    }

    pub fn and(mut self, detail: &str) -> Self {
        if !self.subject.is_empty() {
            self.subject.push('/');
        }
        self.subject.push_str(detail);
        self
    }
}
