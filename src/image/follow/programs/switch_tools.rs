//! Tools that run a command as another user.

use super::options::{Options, Order};
use super::wrappers::take_variables;
use crate::image::contents::{Accounts, Entry, Image, Kind};
use crate::image::follow::doubt::Doubt;
use crate::image::follow::process::{Arg, Exit, Process, Who};
use crate::image::follow::walk::{Ending, Walk};

#[derive(Clone, Copy, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Tool {
    Gosu,
    SuExec,
    #[strum(serialize = "s6-setuidgid")]
    S6Setuidgid,
    #[strum(serialize = "s6-applyuidgid")]
    S6Applyuidgid,
    Setuidgid,
    Chpst,
    Sudo,
    Doas,
    Setpriv,
    Chroot,
    Runuser,
    Su,
}

/// A tool's command line, understood.
#[derive(Default)]
struct Request {
    user: Option<Arg>,
    /// `None` for the user's own.
    group: Option<Arg>,
    keeps_groups: bool,
    resets_variables: bool,
    command: Vec<Arg>,
}

/// A switch tool that somebody installed, and so probably uses.
pub fn added_tool(image: &Image) -> Option<&'static str> {
    added_tools(image).next().map(|(tool, _)| tool.into())
}

/// A tool with which a user other than root may become another.
pub fn escalating_tool(image: &Image) -> Option<&'static str> {
    let escalates =
        |(tool, entry): &(Tool, Entry<'_>)| matches!(tool, Tool::Sudo | Tool::Doas) || entry.owner.mode & 0o4000 != 0;
    added_tools(image).find(escalates).map(|(tool, _)| tool.into())
}

fn added_tools(image: &Image) -> impl Iterator<Item = (Tool, Entry<'_>)> {
    let in_base_system = |tool| matches!(tool, Tool::Setpriv | Tool::Chroot | Tool::Runuser | Tool::Su);
    let found = image.search(move |name, _| name.parse().is_ok_and(|tool| !in_base_system(tool)));
    // Manuals, completions and PAM's settings bear the same names.
    found.filter_map(|(path, entry)| {
        let (folder, name) = path.rsplit_once('/')?;
        let is_link_to_program = entry.kind == Kind::Symlink && folder.ends_with("bin");
        let is_program = is_link_to_program || entry.is_executable() && !folder.starts_with("/etc");
        is_program.then_some((name.parse().ok()?, entry))
    })
}

impl Walk<'_> {
    pub(super) fn switch_tool(&mut self, tool: Tool, args: &[Arg], process: &Process) -> Result<Exit, Doubt> {
        let name: &str = tool.into();
        let request = tool.request(args, process.who).ok_or(Doubt::UnknownOption(name))?;
        let mut child = process.clone();
        if request.resets_variables {
            child.variables.forget();
        }
        if process.who.uid == 0 {
            let (uid, gid) = request.ids(self.accounts).ok_or(Doubt::UnknownUser(name))?;
            child.who = Who { uid, gid: Some(gid) };
            if uid != 0 {
                let how = format!("by {name} in {}", self.place);
                self.end(Ending { uid: Some(uid), gid, keeps_groups: request.keeps_groups, how });
                // This call is why the image has the tool, so the helpers that ran before it are cleared.
                self.may_use_tool &= self.added_tool != Some(name);
                self.has_used_tool |= self.added_tool == Some(name);
            }
        }
        let command = if tool == Tool::Sudo { take_variables(&request.command, &mut child) } else { &request.command };
        Ok(self.run(command, &child))
    }
}

impl Request {
    fn ids(&self, accounts: Accounts<'_>) -> Option<(u32, u32)> {
        // sudo marks a number with `#`.
        let named = |arg: &Arg| Some(arg.known()?.trim_start_matches('#').to_owned());
        let user = self.user.as_ref().map_or(Some("0".into()), named)?;
        match &self.group {
            Some(group) => Some((accounts.uid(&user)?, accounts.gid(&named(group)?)?)),
            None => accounts.user(&user).map(|user| (user.uid, user.gid)),
        }
    }

    /// For `user` or `user:group`, where chpst takes further groups after more colons.
    fn of_pair(pair: &Arg, command: &[Arg]) -> Self {
        let mut request = Self { user: Some(pair.clone()), command: command.to_vec(), ..Self::default() };
        if let Some(pair) = pair.known() {
            let mut names = pair.split(':').map(|name| if name.is_empty() { None } else { Some(Arg::from(name)) });
            (request.user, request.group) = (names.next().flatten(), names.next().flatten());
        }
        request
    }
}

impl Tool {
    /// The flags that take a value, and those that do not. Any other makes the call unknown.
    fn flags(self) -> [&'static str; 2] {
        match self {
            Self::Gosu | Self::SuExec | Self::S6Setuidgid | Self::Setuidgid => ["", "--version -v --help"],
            Self::S6Applyuidgid => ["-u -g -G", "-z"],
            Self::Chpst => ["-u -U -b -n -l -L -m -d -o -p -f -c", "-v -P -0 -1 -2"],
            Self::Sudo => {
                ["-u -g --user --group", "-E -H -n -P --preserve-env --set-home --non-interactive --preserve-groups"]
            }
            Self::Doas => ["-u", "-n"],
            Self::Setpriv => [
                "--reuid --regid --groups --inh-caps --ambient-caps --bounding-set --securebits --pdeathsig",
                "--clear-groups --init-groups --keep-groups --nnp --no-new-privs --reset-env -d --dump",
            ],
            Self::Chroot => ["--userspec --groups", "--skip-chdir"],
            Self::Runuser | Self::Su => [
                "-u -c -g -G -s -w --user --command --session-command --group --supp-group --shell --whitelist-environment",
                "- -l -m -p -f -P --login --preserve-environment --fast --pty",
            ],
        }
    }

    fn request(self, args: &[Arg], who: Who) -> Option<Request> {
        let order = if matches!(self, Self::Su | Self::Runuser) { Order::Mixed } else { Order::OptionsFirst };
        let options = Options::parse(args, self.flags()[0], order);
        if !options.are_among(self.flags()) || order == Order::Mixed && options.may_have_more {
            return None;
        }
        let value = |flags| options.value(flags).cloned();
        let same_user = Request { command: options.operands.clone(), ..Request::default() };
        // These tools leave the group alone unless they are given one.
        let group_or_same = |flags| Some(value(flags).unwrap_or(who.gid.map(|gid| gid.to_string()).into()));
        Some(match self {
            Self::Gosu | Self::SuExec | Self::S6Setuidgid | Self::Setuidgid => match options.operands.split_first() {
                Some((pair, command)) => Request::of_pair(pair, command),
                None => same_user,
            },
            Self::S6Applyuidgid => {
                Request { user: value("-u"), group: group_or_same("-g"), keeps_groups: !options.has("-G"), ..same_user }
            }
            // A leading colon says that the ids are numbers.
            Self::Chpst => match options.value("-u") {
                Some(pair) => {
                    Request::of_pair(&pair.after(usize::from(pair.beginning().starts_with(':'))), &options.operands)
                }
                None => same_user,
            },
            Self::Sudo | Self::Doas => Request {
                user: value("-u --user"),
                group: value("-g --group"),
                keeps_groups: options.has("-P --preserve-groups"),
                resets_variables: true,
                ..same_user
            },
            Self::Setpriv => Request {
                user: value("--reuid"),
                group: group_or_same("--regid"),
                keeps_groups: !options.has("--clear-groups --init-groups --groups"),
                resets_variables: options.has("--reset-env"),
                ..same_user
            },
            Self::Chroot => match options.operands.split_first()? {
                (root, command) if root.is("/") && !command.is_empty() => {
                    Request::of_pair(&value("--userspec").unwrap_or("".into()), command)
                }
                _ => return None,
            },
            Self::Runuser if options.has("-u --user") => {
                Request { user: value("-u --user"), group: su_group(&options), ..same_user }
            }
            Self::Runuser | Self::Su => su(&options),
        })
    }
}

fn su(options: &Options) -> Request {
    let mut command = vec![options.value("-s --shell").cloned().unwrap_or("/bin/sh".into())];
    if let Some(text) = options.value("-c --command --session-command") {
        command.extend(["-c".into(), text.clone()]);
    }
    command.extend(options.operands.iter().skip(1).cloned());
    let resets_variables = options.has("- -l --login");
    Request {
        user: options.operands.first().cloned(),
        group: su_group(options),
        resets_variables,
        command,
        keeps_groups: false,
    }
}

/// Without `-g`, the first further group becomes the primary one.
fn su_group(options: &Options) -> Option<Arg> {
    options.value("-g --group").or_else(|| options.values("-G --supp-group").next()).cloned()
}
