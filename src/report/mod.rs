//! Findings, written for a person, a script, a code scanner or a pull request.

pub mod diff;
pub mod explain;
mod github;
mod human;
mod json;
pub mod rules;
mod sarif;
pub mod text;

use std::fmt::Display;
use std::io::{self, Write};
use std::ops::Range;

use self::text::Paint;
use crate::engine::Finding;
use crate::engine::policy::Level;
use crate::manifest::{Manifest, Node, Position, map_all};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Each finding with its source line
    Human,
    /// {"findings": [...]}
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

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
}

pub enum Source<'a> {
    File {
        name: &'a str,
        manifest: &'a Manifest,
        node: Node<'a>,
    },
    /// With no Pods, its template was checked.
    Cluster {
        pods: usize,
    },
}

/// Where in a file a finding is.
struct Place<'a> {
    file: &'a str,
    manifest: &'a Manifest,
    span: Range<usize>,
    start: Position,
}

impl<'a> Workload<'a> {
    /// `Deployment shop/web`
    pub fn title(&self) -> String {
        let slash = if self.namespace.is_some() { "/" } else { "" };
        format!("{} {}{slash}{}", self.kind, self.namespace.unwrap_or_default(), self.name)
    }

    pub fn file(&self) -> Option<&'a str> {
        match self.source {
            Source::File { name, .. } => Some(name),
            Source::Cluster { .. } => None,
        }
    }

    /// From the root of the object.
    pub fn pointer(&self, finding: &Finding) -> String {
        [self.template, &finding.pointer].concat()
    }

    fn place(&self, finding: &Finding) -> Option<Place<'a>> {
        let Source::File { name, manifest, node } = self.source else { return None };
        let span = node.locate(&self.pointer(finding));
        Some(Place { file: name, manifest, start: manifest.position(span.start), span })
    }
}

/// Something that kept volwarden from doing all of its job.
#[derive(Debug)]
pub struct Problem {
    /// Whether the command has failed, or only has to say what it left out.
    pub fatal: bool,
    pub message: String,
    pub file: Option<String>,
    pub position: Option<Position>,
}

impl Problem {
    pub fn error(message: impl Display) -> Self {
        Self { fatal: true, ..Self::note(message) }
    }

    pub fn note(message: impl Display) -> Self {
        Self { fatal: false, message: message.to_string(), file: None, position: None }
    }

    #[must_use]
    pub fn in_file(self, file: &str, position: Option<Position>) -> Self {
        Self { file: Some(file.to_owned()), position, ..self }
    }
}

pub struct Report<'a> {
    pub workloads: Vec<Workload<'a>>,
    pub problems: Vec<Problem>,
    /// What the workloads are in, as in "3 files".
    pub scope: String,
    /// Last lines for a person.
    pub closing: Vec<String>,
}

impl Report<'_> {
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.workloads.iter().flat_map(|workload| &workload.findings)
    }

    pub fn write(&self, format: Format, paint: Paint, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Human => human::write(self, paint, out),
            Format::Json => json::write(self, out),
            Format::Sarif => sarif::write(self, out),
            Format::Github => github::write(self, out),
        }
    }

    /// The human report's last lines alone.
    pub fn write_summary(&self, paint: Paint, out: &mut dyn Write) -> io::Result<()> {
        human::write_summary(self, paint, out)
    }

    /// Writes what `render` makes of each workload with findings, on all cores, with `separator` between them.
    fn write_each(
        &self,
        out: &mut dyn Write,
        separator: &str,
        render: impl Fn(&Workload<'_>, &mut Vec<u8>) -> io::Result<()> + Sync,
    ) -> io::Result<()> {
        // In batches, so that a large report is never in memory whole.
        const BATCH: usize = 1024;
        let found: Vec<_> = self.workloads.iter().filter(|workload| !workload.findings.is_empty()).collect();
        let texts = found.chunks(BATCH).flat_map(|batch| {
            map_all(batch, |workload| {
                let mut text = Vec::with_capacity(512 * workload.findings.len());
                render(workload, &mut text).map(|()| text)
            })
        });
        for (index, text) in texts.enumerate() {
            out.write_all(if index > 0 { separator.as_bytes() } else { b"" })?;
            out.write_all(&text?)?;
        }
        Ok(())
    }

    /// Writes the items of a JSON array, one for each finding and one to a line.
    fn write_items(
        &self,
        out: &mut dyn Write,
        item: impl Fn(&Workload<'_>, &Finding, &mut Vec<u8>) -> serde_json::Result<()> + Sync,
    ) -> io::Result<()> {
        self.write_each(out, ",", |workload, text| {
            for (index, finding) in workload.findings.iter().enumerate() {
                text.extend_from_slice(if index > 0 { b",\n  " } else { b"\n  " });
                item(workload, finding, text)?;
            }
            Ok(())
        })?;
        out.write_all(if self.findings().next().is_some() { b"\n" } else { b"" })
    }
}
