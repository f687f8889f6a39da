//! Standard output and standard error.

use std::io::{self, BufWriter, Write};

use anstream::{AutoStream, ColorChoice};

use crate::report::Problem;
use crate::report::text::{Paint, write_problems};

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
