//! What a program says went wrong with a file, picked out of whatever it wrote.

use crate::engine::path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symptom {
    KeyRefused,
    /// A database dislikes its folder's owner or mode.
    FolderRefused,
    /// A database finds its new folder in use.
    FolderNotEmpty,
    NoToken,
    NoTemporaryFolder,
    ReadOnly,
    Full,
    Busy,
    /// A folder where a file should be, or the other way round.
    IsFolder,
    NotPermitted,
    Denied,
    Absent,
}

/// In lower case. The first that a line holds counts; `None` marks one that is not about a file.
const PHRASES: &[(Option<Symptom>, &[&str])] = &[
    (
        None,
        &[
            "permission denied for ",
            "permission denied to ",
            "permission denied (publickey",
            "permission denied, please",
        ],
    ),
    (Some(Symptom::FolderNotEmpty), &["lost+found", "exists but is not empty", "data directory has files in it"]),
    (Some(Symptom::FolderRefused), &["has wrong ownership", "has invalid permissions"]),
    (
        Some(Symptom::KeyRefused),
        &[
            "are too open",
            "unprotected private key file",
            "bad permissions",
            "bad owner or permissions",
            "has group or world access",
            "must be owned by the database user",
            "must be accessible by owner only",
        ],
    ),
    (Some(Symptom::NoToken), &["service token file does not exist", "system:anonymous"]),
    (
        Some(Symptom::NoTemporaryFolder),
        &["no usable temporary directory", "could not find a temporary directory", "unable to create tempdir"],
    ),
    (Some(Symptom::ReadOnly), &["read-only file system", "read only file system", "erofs"]),
    (Some(Symptom::Full), &["no space left on device", "disk quota exceeded", "enospc"]),
    (Some(Symptom::Busy), &["resource busy", "ebusy"]),
    (Some(Symptom::IsFolder), &["is a directory", "not a directory", "eisdir", "not a regular file"]),
    (Some(Symptom::NotPermitted), &["operation not permitted", "eperm"]),
    (
        Some(Symptom::Denied),
        &["permission denied", "eacces", "accessdeniedexception", "not writable", "not writeable", "not readable"],
    ),
    (
        Some(Symptom::Absent),
        &[
            "no such file",
            "nonexistent directory",
            "directory nonexistent",
            "enoent",
            "filenotfoundexception",
            "nosuchfileexception",
            "cannot find module",
            "executable file not found",
            "does not exist",
            "not found",
        ],
    ),
];

const WRITING: &[&str] = &["creat", "writ", "mkdir", "touch", "chmod", "chown", "changing", "renam", "remov"];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Complaint {
    pub symptom: Symptom,
    /// The only words of the line that may be shown.
    pub phrase: &'static str,
    /// Clean and absolute. It is the program's own text: show it only through `Suspect::shown`.
    pub path: Option<String>,
    pub is_about_writing: bool,
    /// Whether the program calls it a warning, and so may have gone on.
    pub is_mild: bool,
}

/// The last line's first, since a program ends on what stopped it.
pub fn complaints(text: &str) -> impl Iterator<Item = Complaint> {
    text.lines().rev().filter_map(complaint)
}

fn complaint(line: &str) -> Option<Complaint> {
    let lower = line.to_ascii_lowercase();
    let mut phrases =
        PHRASES.iter().flat_map(|(symptom, phrases)| phrases.iter().map(move |phrase| (*symptom, *phrase)));
    let (symptom, phrase, at) =
        phrases.find_map(|(symptom, phrase)| Some((symptom, phrase, find_word(&lower, phrase)?)))?;
    let symptom = symptom?;
    // The level comes at the start of a line, after the time.
    let start = &lower[..lower.floor_char_boundary(at.min(60))];
    let has_level =
        |levels: &[&str]| start.split(|letter: char| !letter.is_alphabetic()).any(|word| levels.contains(&word));
    if has_level(&["debug", "info", "notice"]) && !has_level(&["error", "fatal"]) {
        return None;
    }
    let distance = |(start, path): &(usize, &str)| {
        at.saturating_sub(start + path.len()).max(start.saturating_sub(at + phrase.len()))
    };
    let nearest = paths(line).min_by_key(distance).map(|(_, path)| path);
    let around = nearest.map_or_else(|| lower.clone(), |path| lower.replace(&path.to_ascii_lowercase(), ""));
    Some(Complaint {
        symptom,
        phrase,
        path: nearest.map(|path| path::absolute(path).into_owned()),
        is_about_writing: WRITING.iter().any(|word| around.contains(word)),
        is_mild: symptom != Symptom::KeyRefused && has_level(&["warn", "warning"]),
    })
}

/// Where a phrase starts a word: `eperm` is also in `filepermissions`.
fn find_word(text: &str, phrase: &str) -> Option<usize> {
    text.match_indices(phrase).map(|(at, _)| at).find(|&at| !text[..at].ends_with(char::is_alphabetic))
}

/// The absolute paths in a line, each with its offset, but for the script that a shell names as the speaker.
fn paths(line: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_part = |letter: char| letter.is_alphanumeric() || "/._-+@~%".contains(letter);
    line.match_indices('/').filter_map(move |(start, _)| {
        let (before, rest) = line.split_at(start);
        if before.ends_with(is_part) {
            return None;
        }
        let (path, after) = rest.split_at(rest.find(|letter| !is_part(letter)).unwrap_or(rest.len()));
        // `unix:///run/a.sock` holds a path, and `https://host/a` does not.
        let is_url = path.starts_with("//") && !path.starts_with("///");
        let is_speaker = after.strip_prefix(": ").is_some_and(|next| {
            next.strip_prefix("line ").unwrap_or(next).starts_with(|first: char| first.is_ascii_digit())
        });
        if is_url || is_speaker || path == "/" { None } else { Some((start, path.trim_end_matches('.'))) }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_symptom_and_the_file() {
        for (line, symptom, path) in [
            ("/entry.sh: line 3: /data/a: Permission denied", Symptom::Denied, Some("/data/a")),
            ("/entry.sh: 3: cannot create out: Permission denied", Symptom::Denied, None),
            ("PermissionError: [Errno 13] Permission denied: '/tls/tls.key'", Symptom::Denied, Some("/tls/tls.key")),
            ("java.io.FileNotFoundException: /tls/a.jks (Permission denied)", Symptom::Denied, Some("/tls/a.jks")),
            (
                r#"{"at":"/src/a.go","error":"mkdir \"/var/a\": read-only file system"}"#,
                Symptom::ReadOnly,
                Some("/var/a"),
            ),
            ("dial unix:///run/a.sock: no such file or directory", Symptom::Absent, Some("/run/a.sock")),
            ("GET https://example.test/data/a: 404 Not Found", Symptom::Absent, None),
            ("Permissions 0644 for '/keys/id' are too open.", Symptom::KeyRefused, Some("/keys/id")),
        ] {
            let found = complaint(line).unwrap();
            assert_eq!((found.symptom, found.path.as_deref()), (symptom, path), "{line}");
        }
    }

    #[test]
    fn passes_over_what_is_not_a_fault_of_a_file() {
        for line in [
            "ERROR: permission denied for table orders",
            "git@example.test: Permission denied (publickey).",
            "10-listen.sh: info: can not modify /etc/nginx/conf.d/default.conf (read-only file system?)",
            "loaded FilePermissions from /etc/a",
        ] {
            assert_eq!(complaint(line), None, "{line}");
        }
    }
}
