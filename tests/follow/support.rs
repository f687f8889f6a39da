//! Small images, made in memory.

use std::sync::Arc;

use volwarden::engine::facts::image::Becomes;
use volwarden::engine::{Launch, Sight};
use volwarden::image::contents::{Config, Image, Layer, LayerBuilder, Node, Owner};
use volwarden::image::follow;

const BASE_PROGRAMS: &str = "bash dash env id cat find sort sleep mkdir chown chmod cp rm sed touch tee xargs timeout
    dirname basename readlink grep awk tar su runuser setpriv chroot run-parts usermod curl tini dumb-init";
const PASSWD: &str = "root:x:0:0::/root:/bin/sh\napp:x:1000:1100::/:/bin/sh\nother:x:1001:1101::/:/bin/sh
nobody:x:65534:65534::/:/bin/sh\nmosquitto:x:1883:1883::/:/bin/sh\n";
const GROUP: &str = "root:x:0:\nstaff:x:50:app\napp:x:1100:\nother:x:1101:\nnogroup:x:65534:\n";

#[derive(Clone)]
pub enum File {
    Bytes(Vec<u8>),
    Link(&'static str),
    HardLink(&'static str),
    Folder(Owner),
}

pub fn text(content: &str) -> File {
    File::Bytes(content.into())
}

/// A dynamically linked program with these imports. A name that ends in `.so` is a library that it links.
pub fn program(imports: &[&str]) -> File {
    File::Bytes(elf(imports, 1, ""))
}

pub fn library(name: &str, imports: &[&str]) -> File {
    File::Bytes(elf(&[&[name], imports].concat(), 14, ""))
}

/// A program that also holds this text, as a Go program holds its functions' names.
pub fn program_with(imports: &[&str], data: &str) -> File {
    File::Bytes(elf(imports, 1, data))
}

/// One loaded segment, a loader and a dynamic section, in which `tag` marks the names of libraries.
fn elf(imports: &[&str], tag: u64, data: &str) -> Vec<u8> {
    let (mut strings, mut dynamic) = (String::from("\0"), Vec::new());
    for name in imports {
        if name.ends_with(".so") {
            dynamic.extend([tag, strings.len() as u64]);
        }
        strings.extend([name, "\0"]);
    }
    let dynamic_at = 64 + 3 * 56;
    let strings_at = dynamic_at + (dynamic.len() as u64 + 6) * 8;
    dynamic.extend([5, strings_at, 10, strings.len() as u64, 0, 0]);
    let size = strings_at + (strings.len() + data.len()) as u64;
    let header = [0x0001_0102_464c_457f, 0, 0x1_003e_0003, 0, 64, 0, 0x0038_0040_0000_0000, 3];
    let segment = |kind, offset, size| [kind, offset, offset, offset, size, size, 8];
    let segments = [segment(1, 0, size), segment(3, 0, 0), segment(2, dynamic_at, dynamic.len() as u64 * 8)];
    let numbers = header.into_iter().chain(segments.concat()).chain(dynamic);
    numbers.flat_map(u64::to_le_bytes).chain(strings.bytes()).chain(data.bytes()).collect()
}

/// Files are fed in small pieces, so that everything in them is cut somewhere.
pub fn layer(files: &[(&str, File)]) -> Layer {
    let mut builder = LayerBuilder::default();
    let root = |mode| Owner { uid: 0, gid: 0, mode };
    for (path, file) in files {
        match file {
            File::Link(target) => builder.add(path, root(0o777), Node::Symlink(target)),
            File::HardLink(target) => builder.add(path, root(0o755), Node::HardLink(target)),
            File::Folder(owner) => builder.add(path, *owner, Node::Folder),
            File::Bytes(bytes) => {
                let runs = bytes.starts_with(b"#!") || bytes.starts_with(b"\x7fELF");
                let mut file = builder.file(path, root(if runs { 0o755 } else { 0o644 }), bytes.len() as u64);
                bytes.chunks(if bytes.len() < 4096 { 7 } else { 1001 }).for_each(|chunk| file.feed(chunk));
                file.finish(None)
            }
        }
        .unwrap();
    }
    builder.finish()
}

#[derive(Clone)]
pub struct Container<'c> {
    pub config: Config,
    pub launch: Launch<'c>,
    layers: Vec<Arc<Layer>>,
}

/// A base system whose programs, like BusyBox, could all drop groups, and `server`, which cannot.
pub fn base<'c>() -> Container<'c> {
    let paths: Vec<String> = BASE_PROGRAMS.split_whitespace().map(|name| format!("/usr/bin/{name}")).collect();
    let mut files: Vec<_> = paths.iter().map(|path| (path.as_str(), program(&["setgroups", "execve"]))).collect();
    files.extend([
        ("/bin", File::Link("usr/bin")),
        ("/usr/bin/sh", File::Link("dash")),
        ("/usr/bin/server", program(&["read"])),
        ("/etc/passwd", text(PASSWD)),
        ("/etc/group", text(GROUP)),
    ]);
    let launch = Launch { may_escalate: true, ..Launch::default() };
    Container { config: Config::default(), launch, layers: vec![Arc::new(layer(&files))] }
}

/// An image with gosu whose entrypoint is this bash script, and whose command is `server`.
pub fn script<'c>(body: &str) -> Container<'c> {
    let mut container = base().with_programs("gosu").with(&[("/start", text(&format!("#!/bin/bash\n{body}\n")))]);
    container.config.entrypoint = vec!["/start".into()];
    container.config.cmd = vec!["server".into()];
    container
}

impl<'c> Container<'c> {
    /// Adds a layer.
    pub fn with(mut self, files: &[(&str, File)]) -> Self {
        self.layers.push(Arc::new(layer(files)));
        self
    }

    pub fn with_programs(self, names: &str) -> Self {
        let add =
            |container: Self, name| container.with(&[(&format!("/usr/bin/{name}"), program(&["setgroups", "execve"]))]);
        names.split(' ').fold(self, add)
    }

    pub fn user(mut self, user: &str) -> Self {
        self.config.user = user.into();
        self
    }

    /// The Pod's `command`, split at spaces.
    pub fn command(self, line: &'c str) -> Self {
        self.words(&line.split(' ').collect::<Vec<_>>())
    }

    pub fn words(mut self, words: &[&'c str]) -> Self {
        self.launch.command = words.to_vec();
        self
    }

    pub fn env(mut self, name: &'c str, value: Option<&'c str>) -> Self {
        self.launch.env.push((name, value));
        self
    }

    pub fn env_from(mut self, prefix: &'c str) -> Self {
        self.launch.unread_prefixes.push(prefix);
        self
    }

    pub fn mount(mut self, path: &'c str) -> Self {
        self.launch.mounts.push(path);
        self
    }

    pub fn probe(mut self, words: &[&'c str]) -> Self {
        self.launch.handlers.push(words.to_vec());
        self
    }

    pub fn image(&self) -> Image {
        Image::new(self.config.clone(), self.layers.clone())
    }

    pub fn sight(&self) -> Sight {
        follow::sight(&self.image(), &self.launch)
    }

    /// `stays`, `uid:gid`, `keeps`, or `unknown` with the reason.
    pub fn answer(&self) -> String {
        match self.sight().becomes {
            Becomes::Stays { .. } => "stays".into(),
            Becomes::Ends { keeps_groups: true, .. } => "keeps".into(),
            Becomes::Ends { user, group, .. } => {
                format!("{}:{group}", user.map_or("?".into(), |user| user.to_string()))
            }
            Becomes::Unknown { why } => format!("unknown {why}"),
        }
    }
}

/// Checks every case, and reports all that fail. `? words` expects an unknown whose reason has those words.
#[track_caller]
pub fn expect<'c>(cases: impl IntoIterator<Item = (Container<'c>, &'c str)>) {
    let mut wrong = Vec::new();
    for (number, (container, expected)) in cases.into_iter().enumerate() {
        let answer = container.answer();
        let is_right = match expected.strip_prefix("? ") {
            Some(reason) => answer.starts_with("unknown") && answer.contains(reason),
            None => answer == expected,
        };
        if !is_right {
            let steps = follow::trace(&container.image(), &container.launch);
            wrong.push(format!("case {}: expected {expected}, got {answer}\n  {steps:?}", number + 1));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
