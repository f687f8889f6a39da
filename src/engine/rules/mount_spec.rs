use std::cell::LazyCell;
use std::collections::HashSet;

use super::some_quoted;
use crate::engine::case::{About, Case};
use crate::engine::model::Model;
use crate::engine::model::disk::Disk;
use crate::engine::phases::Check;
use crate::engine::run::Run;
use crate::engine::view::{
    ClaimSource, Container, Mount, Pod, Propagation, Quoted, RepeatedKey, SourceKind, Volume, annotation_pointer,
};
use crate::engine::{Kind, RuleId, annotations};

pub const CHECK: Check = Check::Look(check);

const NO_VOLUME: Case = Case::fault("mount-spec/no-volume").refused_by_api();
const REPEATED_NAME: Case = Case::fault("mount-spec/repeated-name").refused_by_api();
const INVALID_NAME: Case = Case::fault("mount-spec/invalid-name").refused_by_api();
const NO_OBJECT: Case = Case::fault("mount-spec/no-object").refused_by_api();
const PATH: Case = Case::fault("mount-spec/path").refused_by_api();
const PROPAGATION: Case = Case::fault("mount-spec/propagation").refused_by_api();
const REPEATED_KEY: Case = Case::fault("mount-spec/repeated-key");
const MISPLACED: Case = Case::fault("mount-spec/misplaced-field");
const VOLUME_MODE: Case = Case::fault("mount-spec/volume-mode");
const UNKNOWN_SKIP: Case = Case::risk("mount-spec/unknown-skip").never_denied();

/// Bounds the work on an annotation of any length.
const MOST_SKIPS: usize = 8;

fn check(model: &Model<'_>, run: &mut Run<'_>) {
    let pod = model.pod;
    pod.repeated_keys.iter().for_each(|key| repeated_key(pod, run, key));
    unknown_skips(pod, run);
    misplaced_fields(pod, run);
    pod.volumes.iter().for_each(|volume| volume_mode(model, run, volume));
    // Of a StatefulSet or a custom resource, the API server refuses only the Pods, out of the author's sight.
    let api_says_so = run.pass.at_admission && pod.workload.kind.is_some_and(|kind| kind != Kind::StatefulSet);
    if api_says_so {
        return;
    }
    volumes(pod, run);
    // A container without an image is part of a patch, whose base has the rest.
    if pod.containers.iter().all(|container| !container.image.is_empty()) {
        missing_volumes(pod, run);
    }
    for container in &pod.containers {
        container.mounts.iter().for_each(|mount| mount_fields(run, container, mount));
    }
}

fn repeated_key(pod: &Pod<'_>, run: &mut Run<'_>, repeated: &RepeatedKey) {
    let RepeatedKey { key, pointer, first_line, last_line, lost_names } = repeated;
    let mut message =
        format!("key {:?} is written twice, at lines {first_line} and {last_line}, and the first is lost", Quoted(key));
    let lost: HashSet<&str> = lost_names.iter().map(String::as_str).collect();
    let mounts = pod.containers.iter().flat_map(|container| &container.mounts);
    if key == "volumes"
        && let Some(mount) = mounts.into_iter().find(|mount| mount.volume.is_none() && lost.contains(&*mount.name))
    {
        message += &format!(", so mount {:?} loses its volume", mount.name);
    } else if !lost_names.is_empty() {
        message += &format!(", with {}", some_quoted(lost_names.iter().map(|name| Quoted(name))));
    }
    let help = "join the two into one; a strict reader, such as Flux or kustomize, refuses the file";
    let bears_on_volumes =
        [key, pointer].iter().any(|text| text.contains("volume") || text.contains("securityContext"))
            || matches!(key.as_str(), "spec" | "template" | "containers" | "initContainers");
    let case = if bears_on_volumes { REPEATED_KEY } else { Case::advice(REPEATED_KEY.code) };
    run.report(case, About::name(key), pointer.clone(), message, help);
}

fn unknown_skips(pod: &Pod<'_>, run: &mut Run<'_>) {
    for word in annotations::unknown_skips(pod).take(MOST_SKIPS) {
        let start = &word[..word.floor_char_boundary(64)];
        let nearest = RuleId::ALL.into_iter().min_by_key(|rule| strsim::levenshtein(rule.as_str(), start));
        let message = format!("annotation {} names {:?}, which is no rule", annotations::SKIP, Quoted(word));
        let help = format!("the nearest is {}; `volwarden rules` lists them all", nearest.map_or("", RuleId::as_str));
        run.report(UNKNOWN_SKIP, About::name(start), annotation_pointer(annotations::SKIP), message, help);
    }
}

fn misplaced_fields(pod: &Pod<'_>, run: &mut Run<'_>) {
    for container in &pod.containers {
        let Some(security) = &container.security_context else { continue };
        let fields = [
            ("fsGroup", security.fs_group.is_some()),
            ("fsGroupChangePolicy", !security.fs_group_change_policy.is_empty()),
            ("supplementalGroups", !security.supplemental_groups.is_empty()),
        ];
        for (field, _) in fields.into_iter().filter(|&(_, is_set)| is_set) {
            let message = format!(
                "container {:?} has {field}, which only a Pod has, so it is dropped or refused",
                container.name
            );
            let help = match field {
                "fsGroup" => "move it to the Pod's securityContext, with fsGroupChangePolicy: OnRootMismatch",
                _ => "move it to the Pod's securityContext",
            };
            let pointer = container.pointer(&format!("/securityContext/{field}"));
            run.report(MISPLACED, About::container(container).and(field), pointer, message, help);
        }
    }
    if pod.security.as_ref().is_some_and(|security| security.read_only_root_filesystem.is_some()) {
        let field = "readOnlyRootFilesystem";
        let message = format!("the Pod has {field}, which only a container has, so it is dropped or refused");
        let help = "move it to each container's securityContext, and mount an emptyDir wherever they write";
        run.report(MISPLACED, About::name(field), format!("/spec/securityContext/{field}"), message, help);
    }
}

fn volume_mode(model: &Model<'_>, run: &mut Run<'_>, volume: &Volume<'_>) {
    let Some(disk) = Disk::of(model, volume) else { return };
    let (wrong, help) = match disk.claim.is_block {
        true if volume.mounted => ("is a block device, and is mounted", "list it in volumeDevices instead"),
        false if volume.attached => ("has a file system, and is in volumeDevices", "list it in volumeMounts instead"),
        _ => return,
    };
    let message = format!("volume {:?} {wrong}, so the Pod never starts", volume.name);
    run.report(VOLUME_MODE, About::volume(volume), volume.pointer(), message, help);
}

fn is_dns_label(name: &str) -> bool {
    let is_allowed = |letter: u8| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == b'-';
    (1..=63).contains(&name.len()) && name.bytes().all(is_allowed) && !name.starts_with('-') && !name.ends_with('-')
}

fn volumes(pod: &Pod<'_>, run: &mut Run<'_>) {
    let mut names = HashSet::new();
    for volume in pod.volumes.iter().filter(|volume| volume.slot.is_some()) {
        let name = &volume.name;
        if !names.insert(&**name) {
            let message = format!("two volumes are named {name:?}");
            run.report(REPEATED_NAME, About::name(name), volume.pointer(), message, "remove one, or rename it");
        } else if !is_dns_label(name) {
            let message = format!("{name:?} is not a valid name for a volume");
            let help = "use up to 63 lower-case letters, digits and inner hyphens, in its mounts too";
            run.report(INVALID_NAME, About::name(name), volume.pointer(), message, help);
        }
        if let Some((pointer, field)) = missing_name(volume) {
            let message = format!("volume {name:?} has no {field}");
            let help = "write secretName in a secret volume, claimName in a claim, and name in any other source";
            run.report(NO_OBJECT, About::name(name), pointer, message, help);
        }
    }
}

/// The source that does not name its object, and the field that should.
fn missing_name(volume: &Volume<'_>) -> Option<(String, &'static str)> {
    if matches!(volume.claim_source(), Some(ClaimSource::Named(claim)) if claim.is_empty()) {
        return Some((volume.source_pointer(""), "claimName"));
    }
    let mut sources = volume.projection()?.sources.indexed();
    let (index, source) = sources.find(|(_, source)| source.kind.data().is_some() && source.name.is_empty())?;
    let is_secret_volume = source.kind == SourceKind::Secret && source.slot.is_none();
    Some((volume.entry_pointer(index), if is_secret_volume { "secretName" } else { "name for its source" }))
}

fn missing_volumes(pod: &Pod<'_>, run: &mut Run<'_>) {
    let names = LazyCell::new(|| pod.volumes.iter().map(|volume| &*volume.name).collect::<HashSet<_>>());
    let unused =
        LazyCell::new(|| some_quoted(pod.volumes.iter().filter(|volume| !volume.is_used()).map(|volume| &volume.name)));
    for container in &pod.containers {
        for mount in container.mounts.iter().filter(|mount| mount.volume.is_none()) {
            let mut message = format!("container {:?}: mount {:?} names no volume", container.name, mount.name);
            if !unused.is_empty() {
                message += &format!(", and volume {} is mounted nowhere", *unused);
            }
            let about = About::container(container).and(&mount.name);
            let help = "give the mount the name of a volume, or add one of this name";
            run.report(NO_VOLUME, about, container.mount_pointer(mount, "/name"), message, help);
        }
        for device in container.volume_devices.iter().filter(|device| !names.contains(&*device.name)) {
            let message = format!("container {:?}: device {:?} names no volume", container.name, device.name);
            let about = About::container(container).and(&device.name);
            run.report(
                NO_VOLUME,
                about,
                container.pointer("/volumeDevices"),
                message,
                "give it the name of a claim's volume",
            );
        }
    }
}

fn mount_fields(run: &mut Run<'_>, container: &Container<'_>, mount: &Mount<'_>) {
    let mut refuse = |case, field: &str, wrong: &str, help: &'static str| {
        let message = format!("container {:?}: mount {:?} {wrong}", container.name, mount.name);
        let about = About::container(container).and(&mount.name);
        run.report(case, about, container.mount_pointer(mount, field), message, help);
    };
    if mount.written_path.is_empty() {
        refuse(PATH, "", "has no mountPath", "say where it goes");
    } else if mount.has_both_sub_paths {
        refuse(PATH, "/subPath", "has both subPath and subPathExpr", "keep one");
    } else if mount.sub_path.starts_with('/') || mount.sub_path.split('/').any(|step| step == "..") {
        let help = "write a path inside the volume, with no / at its start and no ..";
        refuse(PATH, mount.sub_path_field(), "has a subPath that leaves the volume", help);
    }
    let is_privileged = container.security_context.as_ref().is_some_and(|security| security.privileged == Some(true));
    match mount.propagation {
        Propagation::Bidirectional if !is_privileged => {
            let help = "use HostToContainer, unless it must mount for the node: then set privileged: true";
            refuse(
                PROPAGATION,
                "/mountPropagation",
                "is Bidirectional, which only a privileged container may be",
                help,
            );
        }
        Propagation::Unknown => {
            let help = "write None, HostToContainer or Bidirectional";
            refuse(PROPAGATION, "/mountPropagation", "has an unknown mountPropagation", help);
        }
        _ => {}
    }
}
