//! Text for a terminal: colour, and users' words made harmless.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::io::{self, Write};

use clap::builder::styling::{AnsiColor, Style};

use super::Problem;
use crate::engine::Action;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const BLUE: Style = AnsiColor::BrightBlue.on_default();

/// Whether output goes to a terminal that wants colour.
#[derive(Clone, Copy)]
pub struct Paint(pub bool);

impl Paint {
    pub fn with(self, style: Style, text: impl Display) -> impl Display {
        fmt::from_fn(move |f| if self.0 { write!(f, "{style}{text}{style:#}") } else { text.fmt(f) })
    }
}

pub fn style_of(action: Action) -> Style {
    match action {
        Action::Warn => YELLOW.bold(),
        Action::Fix => GREEN.bold(),
        Action::Deny => RED.bold(),
    }
}

/// Spells out what could end a line, drive a terminal or turn the text round.
pub fn inert(text: &str) -> Cow<'_, str> {
    let active = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    // Nearly all text is printable ASCII, which this finds many bytes at a time.
    if text.bytes().fold(true, |plain, byte| plain & (b' '..=b'~').contains(&byte)) {
        return text.into();
    }
    text.chars().map(|c| if active(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// `1 file`, `2 files`
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn write_problems(problems: &[Problem], paint: Paint, out: &mut dyn Write) -> io::Result<()> {
    for problem in problems {
        let label = if problem.fatal { paint.with(RED.bold(), "error") } else { paint.with(YELLOW.bold(), "note") };
        writeln!(out, "{label}: {}", inert(&problem.to_string()))?;
    }
    Ok(())
}
