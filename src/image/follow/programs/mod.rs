//! Follows one command: finds its file, and tells what kind of link that is.

mod interpreters;
mod native;
pub(super) mod options;
mod queries;
mod servers;
mod switch_tools;
mod utilities;
mod wrappers;

use self::options::is_listed;
use self::switch_tools::Tool;
pub use self::switch_tools::{added_tool, escalating_tool};
use self::wrappers::Wrapper;
use super::disk::Located;
use super::doubt::Doubt;
use super::process::{Arg, Exit, Process};
use super::shell::{self, Dialect};
use super::walk::{Place, Walk};
use crate::engine::path::file_name;
use crate::engine::programs::{self as table, Identity, Switch};
use crate::image::contents::{Content, Entry, Language, without_version};

/// They start whatever their own configuration says, as any user. All of s6 and execline counts too.
const SUPERVISORS: &str = "runsvdir runsv runit runit-init runsvdir-start svscan svscanboot supervise supervisord
    systemd openrc openrc-init openrc-run monit cron crond supercronic my_init execlineb foreman honcho goreman forego
    overmind hivemind pm pm2-runtime circusd multirun horust process-compose pebble dinit containerpilot";
const ACCOUNT_EDITORS: &str = "usermod groupmod useradd groupadd userdel groupdel adduser addgroup deluser delgroup
    gpasswd newusers systemd-sysusers fixuid";
/// Clients that probes and start scripts call. Some are wrappers, or static, and none switches.
const CLIENTS: &str = "pg_isready psql redis-cli valkey-cli mysqladmin mariadb-admin curl wget grpc_health_probe
    grpc-health-probe";

const DOWNLOADERS: &str = "curl wget aria2c npx bunx uvx pipx mvn gradle";
const PACKAGE_MANAGERS: &str = "pip uv poetry conda npm yarn pnpm bun gem bundle composer go cargo git apt apt-get apk
    yum dnf microdnf aws gsutil";
const FETCHING_VERBS: &str = "install i ci add get dlx exec sync clone pull fetch update upgrade cp";

enum Role {
    Shell,
    Wrapper(&'static Wrapper),
    Tool(Tool),
    Interpreter(Language),
    Jvm,
    Stays,
    Server(&'static str, &'static Switch),
}

impl Role {
    /// Of a native program. A script of the same name is followed like any other.
    fn of(name: &str) -> Option<Self> {
        if is_listed(name, "sh bash dash ash ksh mksh") {
            return Some(Self::Shell);
        }
        if name == "java" {
            return Some(Self::Jvm);
        }
        let listed = || {
            let program = table::by_command(name).or_else(|| table::by_command(without_version(name)))?;
            match &program.identity {
                Identity::Unlisted => None,
                Identity::Stays => Some(Self::Stays),
                Identity::Switches(switch) => Some(Self::Server(program.name, switch)),
            }
        };
        (Wrapper::named(name).map(Self::Wrapper))
            .or_else(|| name.parse().ok().map(Self::Tool))
            .or_else(|| Language::of_interpreter(name).map(Self::Interpreter))
            .or_else(listed)
    }
}

impl<'a> Walk<'a> {
    pub fn run(&mut self, args: &[Arg], process: &Process) -> Exit {
        if args.is_empty() || !self.spend(args.len() / 4, process) || !self.enter(process) {
            return Exit::default();
        }
        let exit = self.find_and_run(args, process).unwrap_or_else(|doubt| {
            self.doubt(doubt, process);
            Exit::default()
        });
        self.leave();
        exit
    }

    fn find_and_run(&mut self, args: &[Arg], process: &Process) -> Result<Exit, Doubt> {
        let command = args[0].known().ok_or(Doubt::UnknownCommand)?;
        let name = file_name(command);
        if self.place != Place::Handler && fetches_code(name, &args[1..]) {
            self.runs_unseen_code = true;
        }
        if is_listed(name, ACCOUNT_EDITORS) {
            return Err(Doubt::EditsAccounts);
        }
        let (path, entry) = match self.disk.command(command, process) {
            Located::File(path, entry) => (path, entry),
            // A pattern that matched nothing, or a utility that the image lacks, only fails.
            Located::Missing if command.is_empty() || command.contains('*') || utilities::is_utility(command) => {
                return Ok(Exit::silent(None));
            }
            missing => {
                self.record(args);
                return Err(Doubt::of(&missing));
            }
        };
        let real_name = file_name(&path);
        if is_system_file(&path) && utilities::is_utility(name) {
            return self.utility(name, args, process);
        }
        let is_multi_call =
            entry.content.and_then(Content::shebang).is_some_and(|line| line.contains("--coreutils-prog"));
        let is_native = is_multi_call || matches!(entry.content, Some(Content::Native(_)));
        let role = if is_native { Role::of(name).or_else(|| Role::of(real_name)) } else { None };
        if matches!(role, None | Some(Role::Interpreter(_) | Role::Jvm | Role::Stays | Role::Server(..))) {
            self.record(args);
        }
        self.note(|| format!("user {} runs {path}", process.who.uid));

        match role {
            Some(Role::Shell) => return shell::run(self, Dialect::of(real_name), &args[1..], process),
            Some(Role::Wrapper(wrapper)) => return self.wrapper(wrapper, &args[1..], process),
            Some(Role::Tool(tool)) => return self.switch_tool(tool, &args[1..], process),
            Some(Role::Interpreter(language)) => self.interpreter(language, &args[1..], process)?,
            Some(Role::Jvm) => self.starts_programs(&[], process)?,
            Some(Role::Stays) => {}
            _ if is_listed(name, CLIENTS) => self.client(name, &args[1..], process),
            _ if is_supervisor(name) || is_supervisor(real_name) => return Err(Doubt::Supervisor),
            _ if is_native && only_asks(name, &args[1..]) => {}
            Some(Role::Server(server, switch)) => self.server(server, switch, &entry, &args[1..], process)?,
            None if is_native => self.native(&entry, &args[1..], process)?,
            None => return self.script(&entry, args, process),
        }
        Ok(Exit::default())
    }

    /// Starts the interpreter that the first line names, as the kernel does. Without one, a shell reads the file.
    fn script(&mut self, entry: &Entry<'a>, args: &[Arg], process: &Process) -> Result<Exit, Doubt> {
        let line = match entry.content.and_then(Content::shebang) {
            Some(line) => line.trim(),
            None if entry.text().is_some() => "/bin/sh",
            None => return Err(Doubt::UnreadFile),
        };
        let mut command: Vec<Arg> = line.splitn(2, [' ', '\t']).map(|word| word.trim().into()).collect();
        // The script is given its name as it was called, or as the search of the path found it.
        let called = args[0].known().unwrap_or_default();
        command.push(if called.contains('/') { args[0].clone() } else { self.disk.path_of(called, process).into() });
        command.extend_from_slice(&args[1..]);
        Ok(self.run(&command, process))
    }
}

fn is_system_file(path: &str) -> bool {
    let in_folder = ["/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/"].iter().any(|folder| path.starts_with(folder));
    in_folder || is_listed(file_name(path), "busybox coreutils toybox")
}

fn is_supervisor(name: &str) -> bool {
    name.starts_with("s6-") || is_listed(without_version(name), SUPERVISORS)
}

/// Whether a program is only asked about itself, as start scripts ask a server for its settings before they switch.
fn only_asks(name: &str, args: &[Arg]) -> bool {
    match args {
        [flag] if flag.is("--version") || flag.is("-version") || flag.is("--print-architecture") => true,
        [verb, ..] if name == "apk" => verb.is("manifest") || verb.is("info"),
        _ => args.iter().any(|arg| arg.is("--help")),
    }
}

fn fetches_code(name: &str, args: &[Arg]) -> bool {
    let has = |list| args.iter().filter_map(Arg::known).any(|arg| is_listed(arg, list));
    let name = without_version(name);
    is_listed(name, DOWNLOADERS)
        || (is_listed(name, PACKAGE_MANAGERS) || name == "python" && has("pip")) && has(FETCHING_VERBS)
        || is_listed(name, "uv go") && has("run")
}
