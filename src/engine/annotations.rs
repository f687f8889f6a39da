//! The annotations through which a Pod speaks to volwarden, and the one in which volwarden answers.

use std::collections::HashSet;

use super::view::{Pod, Quoted, Text};
use super::{Action, Edit, Finding, RuleId, path};
use crate::engine::policy::MAX_GROUP;

/// Rules to leave out, separated by commas.
pub const SKIP: &str = "volwarden/skip";
/// The group that the Pod's user-switching processes end in.
pub const FS_GROUP: &str = "volwarden/fs-group";
/// Volumes to gather in one folder.
pub const PROJECT: &str = "volwarden/project";
/// The rules that changed the Pod.
pub const CHANGED: &str = "volwarden/changed";

/// The rules that an annotation's value lists. A word that is no rule's id counts for nothing.
pub fn rules_in(list: &str) -> impl Iterator<Item = RuleId> {
    words(list).filter_map(RuleId::named)
}

pub(super) fn listed_rules<'p>(pod: &'p Pod<'p>, key: &str) -> impl Iterator<Item = RuleId> + use<'p> {
    pod.annotation(key).into_iter().flat_map(|list| rules_in(list))
}

/// The words of `volwarden/skip` that are no rule's id.
pub(super) fn unknown_skips<'p>(pod: &'p Pod<'p>) -> impl Iterator<Item = &'p str> {
    pod.annotation(SKIP).into_iter().flat_map(|list| words(list)).filter(|word| RuleId::named(word).is_none())
}

fn words(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ' ', '\n']).filter(|word| !word.is_empty())
}

pub(super) fn was_changed_by(pod: &Pod<'_>, rule: RuleId) -> bool {
    listed_rules(pod, CHANGED).any(|listed| listed == rule)
}

/// The rules that changed the Pod, in this call or an earlier one, and the edit that records them on it.
pub fn record_changes(pod: &Pod<'_>, findings: &[Finding]) -> (String, Edit) {
    let fixed = findings.iter().filter(|finding| finding.action == Action::Fix).map(|finding| finding.rule);
    let list = RuleId::list(fixed.chain(listed_rules(pod, CHANGED)));
    (list.clone(), pod.annotate(CHANGED, list))
}

/// The declared group or, as the error, the text that is not one.
pub(super) fn fs_group<'p>(pod: &'p Pod<'p>) -> Option<Result<i64, &'p Text<'p>>> {
    let text = pod.annotation(FS_GROUP)?;
    Some(text.trim().parse().ok().filter(|group| (0..=MAX_GROUP.into()).contains(group)).ok_or(text))
}

/// One request of the `volwarden/project` annotation: `/etc/envoy: conf, tls=certs`.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Request<'p> {
    /// Absolute and clean.
    pub folder: String,
    /// Each volume's name, and the clean subfolder for its files, which may be empty.
    pub volumes: Vec<(&'p str, String)>,
}

/// More would be no Pod that anyone wrote, and each is tried on every container.
const MOST_REQUESTS: usize = 64;

pub(super) fn requests(annotation: &str) -> Result<Vec<Request<'_>>, String> {
    let parts = annotation.split(';').map(str::trim).filter(|part| !part.is_empty());
    if parts.clone().nth(MOST_REQUESTS).is_some() {
        return Err(format!("it holds more than {MOST_REQUESTS} requests"));
    }
    parts.map(request).collect()
}

fn request(text: &str) -> Result<Request<'_>, String> {
    let (folder, volumes) = text.split_once(':').ok_or_else(|| format!("{:?} has no colon", Quoted(text)))?;
    let folder = folder.trim();
    if !folder.starts_with('/') || path::absolute(folder) == "/" {
        return Err(format!("{:?} is not an absolute path below the root", Quoted(folder)));
    }
    let entries = volumes.split(',').map(str::trim).filter(|entry| !entry.is_empty());
    let volumes: Vec<_> = entries.map(member).collect::<Result<_, _>>()?;
    if volumes.is_empty() {
        return Err(format!("{:?} names no volume", Quoted(text)));
    }
    let mut names = HashSet::new();
    if let Some((name, _)) = volumes.iter().find(|(name, _)| !names.insert(*name)) {
        return Err(format!("it names volume {:?} twice", Quoted(name)));
    }
    Ok(Request { folder: path::absolute(folder).into_owned(), volumes })
}

fn member(entry: &str) -> Result<(&str, String), String> {
    let (name, subfolder) = entry.split_once('=').map_or((entry, ""), |(name, folder)| (name.trim(), folder.trim()));
    // The API refuses such an item path; a leading `..` could clash with the kubelet's `..data`.
    let escapes = subfolder.starts_with('/') || subfolder.split('/').any(|step| step == "..");
    let cleaned = path::relative(subfolder);
    if escapes || cleaned.starts_with("..") {
        return Err(format!("{:?} is not a plain relative path", Quoted(subfolder)));
    }
    Ok((name, cleaned.into_owned()))
}
