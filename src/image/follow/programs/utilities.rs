//! The base system's utilities. None switches user, but what they write may change what runs later.

use super::native::names_switch_tool;
use super::options::{Options, Order, is_listed};
use super::wrappers::fill_in;
use crate::engine::path;
use crate::engine::path::file_name;
use crate::image::contents::Kind;
use crate::image::follow::disk::{self, Change, Drift, Located};
use crate::image::follow::doubt::Doubt;
use crate::image::follow::process::{Arg, Exit, Process};
use crate::image::follow::walk::Walk;

/// They are known by name, because in BusyBox they are all one program, which can do anything.
const READERS: &str = "[ test true false echo printf cat head tail ls stat id whoami groups getent hostname uname arch
    nproc date sleep usleep seq expr basename dirname readlink realpath pwd which printenv grep egrep fgrep cut tr sort
    uniq wc paste rev tac fold od xxd hexdump base64 md5sum sha1sum sha256sum sha512sum cksum cmp diff df du free ps pgrep
    pidof kill pkill killall mountpoint getconf locale tty yes sync logger envsubst jq ip ifconfig netstat ss nslookup ping
    dpkg-query zcat getcap setcap sysctl mktemp";
const WRITERS: &str =
    "mkdir rmdir touch chown chgrp chmod mkfifo mknod rm unlink shred truncate tee cp mv ln install rsync sed dd
    tar unzip gzip gunzip find awk gawk mawk nc";

pub fn is_utility(name: &str) -> bool {
    is_listed(name, READERS) || is_listed(name, WRITERS)
}

impl Walk<'_> {
    pub(super) fn utility(&mut self, name: &str, command: &[Arg], process: &Process) -> Result<Exit, Doubt> {
        let args = &command[1..];
        let options = |valued| Options::parse(args, valued, Order::Mixed);
        match name {
            "chown" | "chgrp" | "chmod" => self.give_away(name, &options(""), process),
            "mkdir" | "rmdir" | "touch" | "mkfifo" | "mknod" => {
                self.write_all(&options("-m").operands, Change::Touched, process);
            }
            "tee" if options("").has("-a --append") => self.write_all(&options("").operands, Change::Appended, process),
            "rm" | "unlink" | "shred" | "truncate" | "tee" => {
                self.write_all(&options("-s").operands, Change::Replaced, process)
            }
            "install" if options("").has("-d") => {
                self.write_all(&options("-m -o -g").operands, Change::Touched, process)
            }
            "cp" | "mv" | "ln" | "install" | "rsync" => {
                self.copy(name, &options("-t -m -o -g --target-directory"), process)
            }
            "sed" => self.sed(&options("-e -f --expression --file"), process),
            "dd" => {
                let outputs = args.iter().filter(|arg| arg.beginning().starts_with("of=")).map(|arg| arg.after(3));
                self.write_all(&outputs.collect::<Vec<_>>(), Change::Replaced, process);
            }
            "tar" | "unzip" if name == "unzip" || is_extracting(args) => {
                let options = options("-C -d -f --directory --file");
                self.write(options.value("-C -d --directory").unwrap_or(&".".into()), Change::Replaced, process);
            }
            "tar" if args.iter().any(|arg| self.is_mounted(arg, process)) => self.copies.push(Arg::Many),
            "tar" => self.let_drift(Drift::Additions, process),
            "gzip" | "gunzip" => self.let_drift(Drift::Listing, process),
            "find" => return Ok(self.find(args, process)),
            "nc" if options("").has("-e -c --exec --sh-exec") => return Err(Doubt::HandsOver),
            "awk" | "gawk" | "mawk" if args.iter().any(|arg| names_switch_tool(arg.beginning())) => {
                return Err(Doubt::HandsOver);
            }
            _ => return Ok(self.query(name, args, process)),
        }
        Ok(Exit::default())
    }

    /// Of the clients, only the downloaders write files.
    pub(super) fn client(&mut self, name: &str, args: &[Arg], process: &Process) {
        if is_listed(name, "curl wget") {
            let flags = if name == "curl" { "-o --output" } else { "-O --output-document" };
            let options = Options::parse(args, flags, Order::Mixed);
            self.write(options.value(flags).unwrap_or(&Arg::Many), Change::Replaced, process);
        }
    }

    fn write_all(&mut self, targets: &[Arg], change: Change, process: &Process) {
        for target in targets {
            self.write(target, change, process);
        }
    }

    fn copy(&mut self, name: &str, options: &Options, process: &Process) {
        let (target, sources) = match (options.value("-t --target-directory"), options.operands.split_last()) {
            (Some(folder), _) => (folder, &options.operands[..]),
            (None, Some(split)) => split,
            (None, None) => return,
        };
        let may_be_mounted = |source: &Arg| source.known().is_none() || self.is_mounted(source, process);
        if is_listed(name, "cp rsync") && process.who.uid == 0 && sources.iter().any(may_be_mounted) {
            self.copies.push(target.clone());
        }
        if name == "mv" {
            self.write_all(sources, Change::Replaced, process);
        }
        let is_folder =
            matches!(self.disk.locate_arg(target, process), Located::File(_, entry) if entry.kind == Kind::Folder);
        if !is_folder || options.has("-T -n") || sources.is_empty() {
            return self.write(target, Change::Replaced, process);
        }
        for source in sources {
            let inside = source.known().map_or("", file_name);
            self.write(&format!("{}/{inside}", target.beginning()).as_str().into(), Change::Replaced, process);
        }
    }

    fn is_mounted(&self, file: &Arg, process: &Process) -> bool {
        file.known() != Some("/dev/null") && matches!(self.disk.locate_arg(file, process), Located::Mounted)
    }

    /// A copy that gets another owner, or a mode of its own, no longer depends on the mounted file's mode.
    fn give_away(&mut self, name: &str, options: &Options, process: &Process) {
        let Some((setting, files)) = options.operands.split_first() else { return };
        if name == "chmod" {
            self.write_all(files, Change::Touched, process);
            let is_open = |mode: &str| {
                mode.ends_with(['4', '5', '6', '7']) || ["a+r", "o+r"].iter().any(|open| mode.contains(open))
            };
            if !setting.known().is_some_and(is_open) {
                return;
            }
        }
        let place = |file: &Arg| Some(path::absolute(&disk::absolute(file.beginning(), process)?).into_owned());
        for file in files.iter().filter_map(place) {
            let overlaps = |copy: String| path::within(&copy, &file).or(path::within(&file, &copy)).is_some();
            self.copies.retain(|copy| !place(copy).is_some_and(overlaps));
        }
    }

    fn sed(&mut self, options: &Options, process: &Process) {
        if options.has("-i --in-place") {
            // `-i.bak` has a suffix that reads as more flags, so the script is told from the files by being one.
            let is_script =
                |operand: &&Arg| matches!(self.disk.locate_arg(operand, process), Located::Missing | Located::Unknown);
            let skipped =
                usize::from(options.operands.len() > 1 && options.operands.first().as_ref().is_some_and(is_script));
            self.write_all(&options.operands[skipped..], Change::Replaced, process);
        }
    }

    fn find(&mut self, args: &[Arg], process: &Process) -> Exit {
        let is_action = |arg: &Arg| arg.known().is_some_and(|word| is_listed(word, "-exec -execdir -ok -okdir"));
        for action in args.split(is_action).skip(1) {
            let end = action.iter().position(|arg| arg.is(";") || arg.is("+")).unwrap_or(action.len());
            // Each file that is found lies in the folder where the search starts.
            let start = args.iter().find(|arg| !arg.beginning().starts_with('-')).map_or("", Arg::beginning);
            let found = |word: &Arg| if word.is("{}") { Arg::Begins(format!("{start}/").into()) } else { word.clone() };
            self.run(&fill_in(&action[..end].iter().map(found).collect::<Vec<_>>(), "{}"), process);
        }
        if args.iter().any(|arg| arg.is("-delete")) {
            self.let_drift(Drift::Listing, process);
        }
        self.found_files(args, process).map_or_else(Exit::default, |lines| Exit::printing(&lines))
    }
}

fn is_extracting(args: &[Arg]) -> bool {
    let is_cluster = |(place, word): (usize, &str)| !word.starts_with("--") && (place == 0 || word.starts_with('-'));
    let mut words = args.iter().map(Arg::beginning).enumerate();
    words.any(|word| word.1 == "--extract" || is_cluster(word) && word.1.contains('x'))
}
