//! What a native program can do, by its imports or by Go's function table, without holding the whole file.

use memchr::memmem;
use object::elf::{DT_NEEDED, DT_SONAME, DT_STRSZ, DT_STRTAB, Dyn64, FileHeader64, PT_DYNAMIC, PT_INTERP, PT_LOAD};
use object::read::elf::{Dyn, FileHeader, ProgramHeader};
use object::{LittleEndian as Le, pod};

use super::Effect;
use super::native::{ANYWHERE, Abilities, IMPORTS, Native, Sign};
use super::needles::Search;

/// Linkers put the names of imports near the start of the first segment, and patchelf moves them to the last.
const MOST_OF_SEGMENT: u64 = 5 << 20;
const MOST_OF_DYNAMIC: u64 = 64 << 10;
const SMALL_PROGRAM: u64 = 1 << 20;
const MOST_LIBRARIES: usize = 128;
const LONGEST_NAME: usize = 255;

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
    /// The end of a first segment that is too large to copy, and the search of all of it for imports.
    large_segment: Option<(u64, Search<Sign>)>,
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
        let first_end = windows(PT_LOAD, u64::MAX).next().map_or(0, |first| first.offset.saturating_add(first.size));
        let is_large = dynamic.is_some() && first_end > MOST_OF_SEGMENT;
        let large_segment = is_large.then(|| (first_end, IMPORTS.search()));
        let has_loader = windows(PT_INTERP, 0).next().is_some();
        let is_library = name.ends_with(".so") || name.contains(".so.");
        let signs = if is_library { None } else { Some(ANYWHERE.search()) };
        Some(Self { position: 0, segments, dynamic, large_segment, has_loader, signs, records_build })
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        for window in self.segments.iter_mut().chain(&mut self.dynamic) {
            window.feed(self.position, bytes);
        }
        if let Some((end, search)) = &mut self.large_segment {
            search.feed(&bytes[..end.saturating_sub(self.position).min(bytes.len() as u64) as usize]);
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

            native.abilities = Some(Abilities::shown_by(signs));
        } else if self.has_loader && !signs.saw(Sign::Bundle) {
            native.needs = self.names(DT_NEEDED).take(MOST_LIBRARIES).collect();
            native.abilities = self.imports();
        }
        if let Some(abilities) = &mut native.abilities
            && abilities.starts_programs
            && (signs.saw(Sign::NamesSwitchTool) || signs.saw(Sign::MayNameSu) && self.position <= SMALL_PROGRAM)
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
        if let Some(strings) = self.strings() {
            let mut search = IMPORTS.search();
            search.feed(strings);
            return Some(Abilities::shown_by(&search));
        }
        let ((end, search), first) = (self.large_segment.as_ref()?, self.segments.first()?);
        let (address, size) = (self.values(DT_STRTAB).next()?, self.values(DT_STRSZ).next()?);
        let strings_end = address.checked_sub(first.address)?.checked_add(size)?.checked_add(first.offset)?;
        (strings_end <= *end).then(|| Abilities::shown_by(search))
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
