//! A mount that the kubelet or the runtime cannot make, and a command that the runtime cannot run.
//!
//! Their messages can hold a variable's value, so they are read as a program's output is, and never repeated.

use super::output::Clue;
use super::{access, places};
use crate::diagnose::cause::{Cause, Certainty, Code};
use crate::diagnose::complaint::{Symptom, complaints};
use crate::diagnose::scene::{Suspect, is_listed};
use crate::engine::explain::MountFiles;
use crate::engine::{Quoted, path};

/// Where the runtime looks for a bare command, in nearly every image.
const PROGRAM_FOLDERS: [&str; 6] = ["/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/usr/local/sbin"];

pub fn sub_path_refused(suspect: Suspect<'_>, message: &str) -> Option<Cause> {
    let mut mounts = suspect.spec.volume_mounts.iter().flatten();
    let title = suspect.title();
    if let Some(names) = message.strip_prefix("missing value for ") {
        let (mount, name) = mounts.find_map(|mount| {
            let expression = mount.sub_path_expr.as_ref()?;
            Some((mount, names.split(", ").find(|name| expression.contains(&format!("$({name})")))?))
        })?;
        let message = format!(
            "the subPathExpr of volume {:?} uses {:?}, which is unset or empty in {title}",
            mount.name,
            Quoted(name)
        );
        let cure = "set that variable in the container's env, as from fieldRef: {fieldPath: metadata.name}";
        return Some(Cause::new(Code::SubPath, message, cure).in_volume(&mount.name));
    }
    if !message.to_ascii_lowercase().contains("subpath") {
        return None;
    }
    let with_sub_path: Vec<_> =
        mounts.filter(|mount| mount.sub_path.is_some() || mount.sub_path_expr.is_some()).collect();
    let named = with_sub_path.iter().find(|mount| message.contains(&format!("volumeMount {:?}", mount.name)));
    let mount = named.or(with_sub_path.first())?;
    let message = format!("the kubelet cannot make the subPath of {} for {title}", suspect.scene.describe(&mount.name));
    let cure = "keep the subPath relative and inside the volume, with no link that leads out; \
        on a read-only disk it must exist already";
    Some(Cause::new(Code::SubPath, message, cure).in_volume(&mount.name))
}

pub fn failures(suspect: Suspect<'_>, message: &str) -> Vec<Cause> {
    let Some(complaint) = complaints(message).next() else {
        return Vec::new();
    };
    let cause = match message.split("to rootfs at \"").nth(1).and_then(|rest| rest.split('"').next()) {
        Some(point) => mount_point(suspect, &path::absolute(point), complaint.symptom),
        None => {
            let clue = Clue::new(suspect, &complaint);
            match (complaint.symptom, clue.mount) {
                (Symptom::Denied | Symptom::IsFolder, Some(mount)) => {
                    places::folder_for_file(suspect, mount).or_else(|| Some(access::cannot_run(&clue, mount)))
                }
                (Symptom::Absent, Some(_)) => places::absent(&clue),
                (Symptom::Absent, None) if clue.path.is_none() => hidden_programs(suspect),
                _ => None,
            }
        }
    };
    Vec::from_iter(cause.map(|cause| cause.seen("the runtime's error names it, in `kubectl describe pod`")))
}

fn mount_point(suspect: Suspect<'_>, point: &str, symptom: Symptom) -> Option<Cause> {
    let mount = suspect.files.mounts.iter().find(|mount| path::follow_run(&mount.path) == path::follow_run(point))?;
    let (title, at) = (mount.title(), &mount.path);
    let outer = mount.path.rsplit_once('/').and_then(|(parent, _)| suspect.mount_of(parent));
    let cause = match (outer, symptom) {
        (Some(outer), _) if outer.read_only && (symptom != Symptom::IsFolder || is_listed(outer)) => Cause::new(
            Code::MountPoint,
            format!(
                "{title} cannot be mounted at {at}, which lies in the read-only mount of volume {:?} at {}",
                outer.volume, outer.path
            ),
            places::SIDE_BY_SIDE,
        ),
        (_, Symptom::IsFolder) => match places::folder_for_file(suspect, mount) {
            Some(cause) => return Some(cause),
            None if mount.sub_path.is_some() => Cause::new(
                Code::SubPath,
                format!("of {at} in the image and the subPath of {title}, one is a file and the other a folder"),
                "for a file, end mountPath with its name, and see that the volume holds the subPath",
            ),
            None => Cause::new(
                Code::MountPoint,
                format!("of {at} in the image and {title}, one is a file and the other a folder"),
                "to replace one file, name its key in subPath; a hostPath must exist, with type: File",
            ),
        },
        _ => Cause::new(
            Code::MountPoint,
            format!("the runtime cannot mount {title} at {at}"),
            "mount it at another path",
        ),
    };
    Some(cause.in_volume(&mount.volume))
}

fn hidden_programs(suspect: Suspect<'_>) -> Option<Cause> {
    let covers = |mount: &&MountFiles| PROGRAM_FOLDERS.iter().any(|folder| path::within(folder, &mount.path).is_some());
    let mount = suspect.mounts().find(covers)?;
    Some(places::hidden(suspect, mount, "its command").at_most(Certainty::Likely))
}
