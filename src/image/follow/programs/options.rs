//! Command-line options, as `getopt_long` reads them.

use crate::image::follow::process::Arg;

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    /// The first operand ends the options, as for a program that runs another.
    OptionsFirst,
    Mixed,
}

#[derive(Default)]
pub struct Options {
    flags: Vec<(String, Option<Arg>)>,
    pub operands: Vec<Arg>,
    /// Whether one of the operands is unknown, and may be an option.
    pub may_have_more: bool,
}

impl Options {
    /// `valued` lists the flags that take a value, with spaces between them.
    pub fn parse(args: &[Arg], valued: &str, order: Order) -> Self {
        let takes_value = |flag: &str| is_listed(flag, valued);
        let (mut options, mut rest) = (Self::default(), args.iter());
        while let Some(arg) = rest.next() {
            let text = arg.beginning();
            if arg.is("--") {
                break;
            } else if text.starts_with("--")
                && let Some((flag, _)) = text.split_once('=')
            {
                options.flags.push((flag.into(), Some(arg.after(flag.len() + 1))));
            } else if arg.known().is_none() || !text.starts_with('-') {
                options.may_have_more |= arg.known().is_none() && (text.is_empty() || text.starts_with('-'));
                options.operands.push(arg.clone());
                if order == Order::OptionsFirst {
                    break;
                }
            } else if text.starts_with("--") || text == "-" {
                options.flags.push((text.into(), if takes_value(text) { rest.next().cloned() } else { None }));
            } else {
                for (place, letter) in text.char_indices().skip(1) {
                    let (flag, end) = (format!("-{letter}"), place + letter.len_utf8());
                    if takes_value(&flag) {
                        let value = if end < text.len() { Some(arg.after(end)) } else { rest.next().cloned() };
                        options.flags.push((flag, value));
                        break;
                    }
                    options.flags.push((flag, None));
                }
            }
        }
        options.operands.extend(rest.cloned());
        options
    }

    pub fn has(&self, flags: &str) -> bool {
        self.flags.iter().any(|(flag, _)| is_listed(flag, flags))
    }

    pub fn values<'o>(&'o self, flags: &str) -> impl Iterator<Item = &'o Arg> {
        self.flags.iter().filter(move |(flag, _)| is_listed(flag, flags)).filter_map(|(_, value)| value.as_ref())
    }

    /// The last one given.
    pub fn value(&self, flags: &str) -> Option<&Arg> {
        self.values(flags).last()
    }

    /// Whether every flag is in one of the lists.
    pub fn are_among(&self, lists: [&str; 2]) -> bool {
        self.flags.iter().all(|(flag, _)| lists.iter().any(|list| is_listed(flag, list)))
    }
}

/// Whether the word is in a list with white space between its members.
pub fn is_listed(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|member| member == word)
}
