//! What a native program can do, by its imports or by Go's function table, without holding the whole file.

use std::sync::LazyLock;

use memchr::memmem;
use object::elf::{DT_NEEDED, DT_SONAME, DT_STRSZ, DT_STRTAB, Dyn64, FileHeader64, PT_DYNAMIC, PT_INTERP, PT_LOAD};
use object::read::elf::{Dyn, FileHeader, ProgramHeader};
use object::{LittleEndian as Le, pod};
use serde::{Deserialize, Serialize};

use super::Effect;
use super::needles::{Needles, Search};

/// Linkers put the names of imports near the start of the first segment, and patchelf moves them to the last.
const MOST_OF_SEGMENT: u64 = 5 << 20;
const MOST_OF_DYNAMIC: u64 = 64 << 10;
const MOST_LIBRARIES: usize = 128;
const LONGEST_NAME: usize = 255;

/// A linker stores a name that ends another only once, so these match the ends of names.
const DROP_GROUPS: &[&str] = &["setgroups\0", "initgroups\0", "capng_change_id\0"];
const CHANGE_USER: &[&str] = &["setuid\0", "seteuid\0", "setreuid\0", "setresuid\0"];
const START_PROGRAMS: &[&str] = &[
    "execl\0",
    "execle\0",
    "execlp\0",
    "execv\0",
    "execve\0",
    "execvp\0",
    "execvpe\0",
    "system\0",
    "popen\0",
    "posix_spawn\0",
    "posix_spawnp\0",
];

#[derive(Clone, Copy, PartialEq)]
enum Sign {
    Go,
    GoDrops,
    GoStarts,
    NamesSwitchTool,
    /// A launcher with a compressed Python program behind it.
    Bundle,
}

static SIGNS: LazyLock<Needles<Sign>> = LazyLock::new(|| {
    Needles::new(&[
        ("runtime.goexit\0", Sign::Go),
        ("syscall.Setgroups\0", Sign::GoDrops),
        ("unix.Setgroups\0", Sign::GoDrops),
        ("syscall.Setuid\0", Sign::GoDrops),
        ("syscall.AllThreadsSyscall", Sign::GoDrops),
        ("syscall.forkExec\0", Sign::GoStarts),
        ("syscall.Exec\0", Sign::GoStarts),
        ("setpriv\0", Sign::NamesSwitchTool),
        ("setpriv -", Sign::NamesSwitchTool),
        ("runuser", Sign::NamesSwitchTool),
        ("--userspec", Sign::NamesSwitchTool),
        ("/bin/su\0", Sign::NamesSwitchTool),
        ("_MEIPASS", Sign::Bundle),
    ])
});

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Abilities {
    pub effect: Effect,
    pub starts_programs: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Native {
    /// `None` where the file does not show them, as a static C program does not.
    pub abilities: Option<Abilities>,
    /// The libraries that a program links.
    pub needs: Vec<Box<str>>,
    /// The name by which programs link this library.
    pub library: Option<Box<str>>,
    /// The arguments of `configure`, where the program records them. They hold nginx's default user and file.
    pub built_with: Option<Box<str>>,
}

impl Abilities {
    pub fn add(&mut self, more: Self) {
        self.effect = self.effect.max(more.effect);
        self.starts_programs |= more.starts_programs;
    }
}

impl Native {
    pub(super) fn weight(&self) -> usize {
        let texts = self.needs.iter().chain(&self.library).chain(&self.built_with);
        size_of::<Self>() + texts.map(|text| size_of::<Box<str>>() + text.len()).sum::<usize>()
    }
}

/// A part of the file, which is copied as it goes by.
struct Window {
    offset: u64,
    size: u64,
    address: u64,
    bytes: Vec<u8>,
}

impl Window {
    fn feed(&mut self, position: u64, bytes: &[u8]) {
        let within = |offset: u64| offset.saturating_sub(position).min(bytes.len() as u64) as usize;
        let part = &bytes[within(self.offset)..within(self.offset.saturating_add(self.size))];
        if !part.is_empty() {
            self.bytes.reserve_exact(self.size as usize - self.bytes.len());
            self.bytes.extend_from_slice(part);
        }
    }

    fn at(&self, address: u64, size: u64) -> Option<&[u8]> {
        let start = usize::try_from(address.checked_sub(self.address)?).ok()?;
        self.bytes.get(start..)?.get(..usize::try_from(size).ok()?)
    }
}

pub(super) struct ElfReader {
    position: u64,
    segments: Vec<Window>,
    dynamic: Option<Window>,
    has_loader: bool,
    /// A library is not searched: its imports say all that is asked of it.
    signs: Option<Search<Sign>>,
    records_build: bool,
}

impl ElfReader {
    /// `head` is the start of the file, which must be fed too. `None` unless it is for a 64-bit little-endian machine.
    pub fn new(name: &str, head: &[u8]) -> Option<Self> {
        let header = FileHeader64::<Le>::parse(head).ok()?;
        let headers = header.program_headers(header.endian().ok()?, head).ok()?;
        let windows = |kind, most: u64| {
            headers.iter().filter(move |header| header.p_type(Le) == kind).map(move |header| Window {
                offset: header.p_offset(Le),
                size: header.p_filesz(Le).min(most),
                address: header.p_vaddr(Le),
                bytes: Vec::new(),
            })
        };
        let dynamic = windows(PT_DYNAMIC, MOST_OF_DYNAMIC).next();
        let records_build = name.starts_with("nginx");
        let mut loaded = windows(PT_LOAD, MOST_OF_SEGMENT);
        let segments = match dynamic {
            None => Vec::new(),
            Some(_) if records_build => windows(PT_LOAD, MOST_OF_SEGMENT / 2).take(4).collect(),
            Some(_) => loaded.next().into_iter().chain(loaded.next_back()).collect(),
        };
        let has_loader = windows(PT_INTERP, 0).next().is_some();
        let is_library = name.ends_with(".so") || name.contains(".so.");
        let signs = if is_library { None } else { Some(SIGNS.search()) };
        Some(Self { position: 0, segments, dynamic, has_loader, signs, records_build })
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        for window in self.segments.iter_mut().chain(&mut self.dynamic) {
            window.feed(self.position, bytes);
        }
        if let Some(signs) = &mut self.signs {
            signs.feed(bytes);
        }
        self.position += bytes.len() as u64;
    }

    pub fn finish(self) -> Native {
        let Some(signs) = &self.signs else {
            return Native { abilities: self.imports(), library: self.names(DT_SONAME).next(), ..Native::default() };
        };
        let mut native = Native { built_with: self.built_with(), ..Native::default() };
        if signs.saw(Sign::Go) {
            // Every cgo build imports setgroups, so the function table is the better witness.
            let effect = if signs.saw(Sign::GoDrops) { Effect::DropsGroups } else { Effect::None };
            native.abilities = Some(Abilities { effect, starts_programs: signs.saw(Sign::GoStarts) });
        } else if self.has_loader && !signs.saw(Sign::Bundle) {
            native.needs = self.names(DT_NEEDED).take(MOST_LIBRARIES).collect();
            native.abilities = self.imports();
        }
        if let Some(abilities) = &mut native.abilities
            && abilities.starts_programs
            && signs.saw(Sign::NamesSwitchTool)
        {
            abilities.effect = Effect::DropsGroups;
        }
        native
    }

    fn values(&self, tag: object::elf::DynamicTag) -> impl Iterator<Item = u64> {
        let bytes = self.dynamic.as_ref().map_or(&[][..], |window| &window.bytes);
        let entries = pod::slice_from_all_bytes::<Dyn64<Le>>(bytes).unwrap_or_default();
        entries.iter().filter(move |entry| entry.d_tag(Le) == tag).map(|entry| entry.d_val(Le))
    }

    fn strings(&self) -> Option<&[u8]> {
        let (address, size) = (self.values(DT_STRTAB).next()?, self.values(DT_STRSZ).next()?);
        self.segments.iter().find_map(|segment| segment.at(address, size))
    }

    fn names(&self, tag: object::elf::DynamicTag) -> impl Iterator<Item = Box<str>> {
        let strings = self.strings().unwrap_or_default();
        self.values(tag).filter_map(|offset| c_string(strings.get(usize::try_from(offset).ok()?..)?, LONGEST_NAME))
    }

    fn imports(&self) -> Option<Abilities> {
        let strings = self.strings()?;
        let has = |names: &[&str]| names.iter().any(|name| memmem::find(strings, name.as_bytes()).is_some());
        let effect = if has(DROP_GROUPS) {
            Effect::DropsGroups
        } else if has(CHANGE_USER) {
            Effect::ChangesUser
        } else {
            Effect::None
        };
        Some(Abilities { effect, starts_programs: has(START_PROGRAMS) })
    }

    fn built_with(&self) -> Option<Box<str>> {
        if !self.records_build {
            return None;
        }
        self.segments.iter().find_map(|segment| {
            let start = memmem::find(&segment.bytes, b"configure arguments:")?;
            c_string(&segment.bytes[start..], 8192)
        })
    }
}

fn c_string(bytes: &[u8], longest: usize) -> Option<Box<str>> {
    let end = bytes.iter().take(longest).position(|&byte| byte == 0)?;
    Some(String::from_utf8_lossy(&bytes[..end]).into())
}
