//! Paths as Linux reads them: cleaned, then compared by component.

use std::borrow::Cow;
use std::cmp::Ordering;

fn is_clean(relative: &str) -> bool {
    relative.is_empty()
        || relative.as_bytes().split(|&byte| byte == b'/').all(|step| !matches!(step, b"" | b"." | b".."))
}

/// Without `.`, `..` or empty components, and with no slash at either end.
pub fn relative(path: &str) -> Cow<'_, str> {
    if is_clean(path) {
        return path.into();
    }
    let mut clean = String::with_capacity(path.len());
    for step in path.split('/') {
        match step {
            "" | "." => {}
            ".." => clean.truncate(clean.rfind('/').unwrap_or(0)),
            _ if clean.is_empty() => clean.push_str(step),
            _ => clean.extend(["/", step]),
        }
    }
    clean.into()
}

/// Clean, with one leading slash. A relative mount path starts at the root too.
pub fn absolute(path: &str) -> Cow<'_, str> {
    if path.strip_prefix('/').is_some_and(is_clean) { path.into() } else { format!("/{}", relative(path)).into() }
}

/// What is left of `path` below `folder`: empty for the folder itself, `None` outside it. Both must be clean.
pub fn within<'p>(path: &'p str, folder: &str) -> Option<&'p str> {
    let rest = path.strip_prefix(folder)?;
    if rest.is_empty() || folder.is_empty() || folder == "/" { Some(rest) } else { rest.strip_prefix('/') }
}

/// The first component of a clean relative path.
pub fn top(path: &str) -> &str {
    path.split('/').next().unwrap_or(path)
}

/// The last component of a path.
pub fn file_name(path: &str) -> &str {
    path.bytes().rposition(|byte| byte == b'/').map_or(path, |slash| &path[slash + 1..])
}

/// `name` in `folder`. Either may be empty.
pub fn join(folder: &str, name: &str) -> String {
    let separator = if folder.is_empty() || folder == "/" || name.is_empty() { "" } else { "/" };
    [folder, separator, name].concat()
}

/// An order in which all that lies in a folder comes straight after it.
pub fn compare(a: &str, b: &str) -> Ordering {
    match a.bytes().zip(b.bytes()).find(|(a, b)| a != b) {
        Some((a, b)) => (a != b'/', a).cmp(&(b != b'/', b)),
        None => a.len().cmp(&b.len()),
    }
}

/// Whether it starts as a Windows path does: with a drive, or with the two backslashes of a pipe or share.
pub fn is_windows(path: &str) -> bool {
    matches!(path.as_bytes(), [b'\\', b'\\', ..] | [b'A'..=b'Z' | b'a'..=b'z', b':', ..])
}

/// A clean absolute path with the link from `/var/run` to `/run` followed, which nodes and nearly all images have.
pub fn follow_run(path: &str) -> &str {
    if within(path, "/var/run").is_some() { &path["/var".len()..] } else { path }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cleans_every_spelling() {
        for spelling in ["/a/b", "a/b", "//a//b/", "/a/./b/.", "/a/c/../b", "/../a/b"] {
            assert_eq!(absolute(spelling), "/a/b", "{spelling}");
        }
        assert_eq!([absolute(""), absolute("/"), absolute("//.")], ["/"; 3]);
    }

    #[test]
    fn compares_by_component() {
        assert_eq!(within("/var/log/pods", "/var/log"), Some("pods"));
        assert_eq!(within("/var/log", "/"), Some("var/log"));
        assert_eq!(within("/var/log", "/var/log"), Some(""));
        assert_eq!(within("/var/logs", "/var/log"), None);
        assert_eq!(compare("a/b", "a-b"), Ordering::Less);
        assert_eq!([follow_run("/var/run/x"), follow_run("/var/runner")], ["/run/x", "/var/runner"]);
    }
}
