//! A workload in a report, and the place in a file that each of its findings points at.

use std::ops::Range;

use crate::engine::Finding;
use crate::engine::policy::Level;
use crate::engine::survey::{SecretState, Skipped, Survey};
use crate::manifest::{Manifest, Node, Position};

/// A Pod, or what makes Pods, with its findings.
pub struct Workload<'a> {
    pub kind: &'a str,
    pub namespace: Option<&'a str>,
    pub name: &'a str,
    pub level: Level,
    /// Where in the object the findings' pointers start.
    pub template: &'a str,
    pub source: Source<'a>,
    pub findings: Vec<Finding>,
    /// The findings that the baseline holds.
    pub known: Vec<Finding>,
    pub skipped: Vec<Skipped>,
    pub secrets: Vec<SecretState>,
}

pub enum Source<'a> {
    File {
        name: &'a str,
        manifest: &'a Manifest,
        node: Node<'a>,
    },
    /// What a chart or an overlay gave. Each of its fields may come from another file.
    Rendered {
        /// The chart or overlay, or nothing if that is not known.
        from: &'a str,
        /// Takes a pointer from the root of the object.
        locate: Box<dyn Fn(&str) -> Place<'a> + Send + Sync + 'a>,
    },
    Cluster {
        /// With none, its template was checked.
        pods: usize,
        /// Its value for the label that the report is grouped by.
        label: Option<&'a str>,
    },
}

/// Where a finding is.
pub struct Place<'a> {
    pub file: &'a str,
    /// `None` where only the file is known.
    pub span: Option<Span<'a>>,
}

pub struct Span<'a> {
    pub manifest: &'a Manifest,
    pub bytes: Range<usize>,
}

impl Place<'_> {
    pub fn start(&self) -> Option<Position> {
        self.span.as_ref().map(|span| span.manifest.position(span.bytes.start))
    }

    pub fn end(&self) -> Option<Position> {
        self.span.as_ref().map(|span| span.manifest.position(span.bytes.end))
    }
}

impl<'a> Workload<'a> {
    pub fn new(
        kind: &'a str,
        namespace: Option<&'a str>,
        name: &'a str,
        level: Level,
        template: &'a str,
        source: Source<'a>,
    ) -> Self {
        let (findings, known, skipped, secrets) = Default::default();
        Self { kind, namespace, name, level, template, source, findings, known, skipped, secrets }
    }

    pub fn record(&mut self, survey: Survey) {
        self.findings = survey.findings;
        self.skipped = survey.skipped;
        self.secrets = survey.secrets;
    }

    /// `Deployment shop/web`
    pub fn title(&self) -> String {
        title(self.kind, self.namespace, self.name)
    }

    /// Its title, with the chart or overlay that gave it.
    pub(super) fn full_title(&self) -> String {
        match self.source {
            Source::Rendered { from, .. } if !from.is_empty() => format!("{}, from {from}", self.title()),
            _ => self.title(),
        }
    }

    /// The file that holds the object.
    pub fn file(&self) -> Option<&'a str> {
        match &self.source {
            Source::File { name, .. } => Some(name),
            Source::Rendered { locate, .. } => Some(locate("").file),
            Source::Cluster { .. } => None,
        }
    }

    /// From the root of the object.
    pub fn pointer(&self, finding: &Finding) -> String {
        [self.template, &finding.pointer].concat()
    }

    pub fn place(&self, finding: &Finding) -> Option<Place<'a>> {
        match &self.source {
            Source::File { name, manifest, node } => {
                Some(Place { file: name, span: Some(Span { manifest, bytes: node.locate(&self.pointer(finding)) }) })
            }
            Source::Rendered { locate, .. } => Some(locate(&self.pointer(finding))),
            Source::Cluster { .. } => None,
        }
    }
}

pub(super) fn title(kind: &str, namespace: Option<&str>, name: &str) -> String {
    match namespace {
        Some(namespace) => format!("{kind} {namespace}/{name}"),
        None => format!("{kind} {name}"),
    }
}
