//! Standard output and standard error, and the options that say how findings are reported there.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anstream::{AutoStream, ColorChoice};

use super::Exit;
use crate::engine::Severity;
use crate::report::text::{Paint, write_problems};
use crate::report::{Baseline, Format, PassedOver, Problem, Report};

#[derive(clap::Args)]
pub struct Reporting {
    /// How to write the findings
    #[arg(long, short, value_name = "FORMAT", default_value = "human")]
    output: Format,

    /// Exit with 1 for a finding of this severity or a higher one
    #[arg(long, value_name = "SEVERITY", default_value = "risk")]
    fail_on: FailOn,

    /// Hide the findings of this earlier --output json, and count those that are new and mended
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,

    /// Also list the findings that an override or volwarden/skip hides
    #[arg(long)]
    show_skipped: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FailOn {
    Advice,
    Risk,
    Fault,
    Never,
}

impl FailOn {
    fn includes(self, severity: Severity) -> bool {
        match self {
            Self::Advice => true,
            Self::Risk => severity >= Severity::Risk,
            Self::Fault => severity == Severity::Fault,
            Self::Never => false,
        }
    }
}

pub struct Reporter<'a> {
    options: &'a Reporting,
    baseline: Option<Baseline>,
}

impl Reporting {
    /// Reads the baseline, so that a broken one stops the command before it has changed anything.
    pub fn prepare(&self) -> anyhow::Result<Reporter<'_>> {
        Ok(Reporter { options: self, baseline: self.baseline.as_deref().map(Baseline::read).transpose()? })
    }
}

impl Reporter<'_> {
    /// Writes the report to `stream`, and its problems to standard error.
    pub fn finish(&self, report: &mut Report<'_>, stream: Stream) -> anyhow::Result<Exit> {
        self.complete(report);
        stream.write(|out, paint| report.write(self.options.output, paint, out))?;
        Stream::problems(&report.problems)?;
        Ok(self.exit(report))
    }

    /// Writes only the problems and the totals, to standard error.
    pub fn finish_with_summary(&self, report: &mut Report<'_>) -> anyhow::Result<Exit> {
        self.complete(report);
        Stream::problems(&report.problems)?;
        Stream::Err.write(|out, paint| report.write_summary(paint, out))?;
        Ok(self.exit(report))
    }

    fn complete(&self, report: &mut Report<'_>) {
        report.show_skipped = self.options.show_skipped;
        report.problems.extend(report.passed_over.iter().map(PassedOver::note));
        if let Some(baseline) = &self.baseline {
            baseline.apply(report);
        }
    }

    fn exit(&self, report: &Report<'_>) -> Exit {
        if report.has_errors() {
            Exit::Failed
        } else if report.findings().any(|finding| self.options.fail_on.includes(finding.severity)) {
            Exit::Findings
        } else {
            Exit::Clean
        }
    }
}

#[derive(Clone, Copy)]
pub enum Stream {
    Out,
    Err,
}

impl Stream {
    /// Writes with colour only on a terminal. A reader that stops early, as `head` does, is no error.
    pub fn write(self, write: impl FnOnce(&mut dyn Write, Paint) -> io::Result<()>) -> anyhow::Result<()> {
        let (raw, colour): (Box<dyn Write>, _) = match self {
            Self::Out => (Box::new(io::stdout().lock()), AutoStream::choice(&io::stdout())),
            Self::Err => (Box::new(io::stderr().lock()), AutoStream::choice(&io::stderr())),
        };
        let mut out = BufWriter::with_capacity(1 << 16, raw);
        match write(&mut out, Paint(colour != ColorChoice::Never)).and_then(|()| out.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(anyhow::Error::new(error).context("cannot write the output"))
            }
            _ => Ok(()),
        }
    }

    pub fn problems(problems: &[Problem]) -> anyhow::Result<()> {
        Self::Err.write(|out, paint| write_problems(problems, paint, out))
    }
}
