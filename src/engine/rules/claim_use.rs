use std::collections::HashMap;

use crate::engine::case::{About, Case};
use crate::engine::facts::disk::{Access, Storage};
use crate::engine::model::Model;
use crate::engine::model::disk::Disk;
use crate::engine::phases::Check;
use crate::engine::programs::{self, Call};
use crate::engine::run::Run;
use crate::engine::view::{ClaimSource, ContainerIndex, Copies, Mounting, Text, Volume, VolumeType};

pub const CHECK: Check = Check::Look(check);

const SURGE: Case = Case::risk("claim-use/surge");
const REPLICAS: Case = Case::risk("claim-use/replicas");
const TWICE: Case = Case::risk("claim-use/twice");
const LOST_AND_FOUND: Case = Case::risk("claim-use/lost-and-found");
const REWRITE: Case = Case::advice("claim-use/rewrite");

/// From this version on, the kubelet can set up two volumes of one claim.
const TWICE_WORKS_FROM: u32 = 35;

fn check(model: &Model<'_>, run: &mut Run<'_>) {
    let claims = || model.pod.volumes.iter().filter(|volume| volume.is_used() && volume.claim_source().is_some());
    if claims().next().is_none() {
        return;
    }
    let mut first_volumes = HashMap::new();
    for volume in claims() {
        let Some(ClaimSource::Named(claim)) = volume.claim_source() else { continue };
        match first_volumes.get(&**claim).copied() {
            Some(first) => twice(model, run, claim, first, volume),
            None => {
                first_volumes.insert(&**claim, volume);
                shared(model, run, claim, volume);
            }
        }
    }
    for container in model.pod.containers.indices().take(programs::MOST_CONTAINERS) {
        data_at_root(model, run, container);
    }
    // An ephemeral volume starts empty every time.
    let is_rewritten = |volume: &&Volume<'_>| {
        volume.mounted && !volume.is_read_only() && volume.kind == Some(VolumeType::PersistentVolumeClaim)
    };
    if let Some(volume) = claims().find(is_rewritten) {
        rewrite(model, run, volume);
    }
}

fn twice(model: &Model<'_>, run: &mut Run<'_>, claim: &Text<'_>, first: &Volume<'_>, second: &Volume<'_>) {
    if model.context.facts.minor_version().is_some_and(|minor| minor >= TWICE_WORKS_FROM) {
        return;
    }
    let message = format!(
        "volumes {:?} and {:?} are both claim {claim:?}, so before Kubernetes 1.{TWICE_WORKS_FROM} the Pod never starts",
        first.name, second.name
    );
    let help = "keep one volume, and mount it as often as you need";
    run.report(TWICE, About::volume(second), second.source_pointer("/claimName"), message, help);
}

/// A claim that every Pod of the workload names.
fn shared(model: &Model<'_>, run: &mut Run<'_>, claim: &Text<'_>, volume: &Volume<'_>) {
    let (case, situation) = match model.pod.workload.copies {
        Copies::One => return,
        Copies::Overlapping => (SURGE, "an update starts the new Pod before it stops the old".to_owned()),
        Copies::Several(count) => (REPLICAS, format!("{count} Pods share it")),
        Copies::OnEveryNode => (REPLICAS, "the Pods of all nodes share it".to_owned()),
    };
    let Some(disk) = Disk::of(model, volume) else { return };
    let can_part = || !model.pod.keeps_to_one_node && disk.storage != Some(Storage::NodeDisk);
    let (access, outcome) = match disk.claim.access {
        Some(access @ Access::ReadWriteOncePod) => (access, "a second Pod waits for ever"),
        Some(access @ Access::ReadWriteOnce) if disk.may_be_disk() && can_part() && !disk.may_be_static(model) => {
            (access, "a Pod on another node waits for ever")
        }
        _ => return,
    };
    let message = format!("volume {:?}: claim {claim:?} is {access}, and {situation}, so {outcome}", volume.name);
    let help = if case == SURGE {
        "set strategy.type: Recreate, or maxSurge: 0 with maxUnavailable: 1"
    } else {
        "give each Pod a claim of its own, as a StatefulSet's volumeClaimTemplates do, or use a ReadWriteMany claim"
    };
    run.report(case, About::volume(volume), volume.source_pointer("/claimName"), message, help);
}

fn data_at_root(model: &Model<'_>, run: &mut Run<'_>, index: ContainerIndex) {
    let container = &model.pod.containers[index];
    let is_empty_disk = |at: &Mounting<'_>| {
        at.mount.is_whole()
            && Disk::of(model, at.volume).is_some_and(|disk| disk.seems_empty() && disk.may_have_lost_and_found())
    };
    if !model.pod.mounts_of(index).any(|at| is_empty_disk(&at)) {
        return;
    }
    for call in programs::calls(model, index, model.sight(index)).iter().filter(|call| call.refuses_lost_and_found()) {
        let Some(data) = call.data(model) else { continue };
        let Some(at) = model.pod.mounts_of(index).find(|at| *at.mount.path == *data.path) else { continue };
        if !is_empty_disk(&at) || removes_lost_and_found(model) || is_static(model, at.volume) {
            continue;
        }
        let message = format!(
            "container {:?}: {} keeps its data in {:?}, the root of disk {:?}, and refuses the lost+found of a new ext4 disk",
            container.name, call.program.name, at.mount.path, at.volume.name
        );
        let case = if data.is_sure { LOST_AND_FOUND } else { Case::advice(LOST_AND_FOUND.code) };
        run.report(case, About::mount(&at), at.pointer("/mountPath"), message, one_level_down(model, call, &at));
        return;
    }
}

fn is_static(model: &Model<'_>, volume: &Volume<'_>) -> bool {
    Disk::of(model, volume).is_some_and(|disk| disk.may_be_static(model))
}

fn removes_lost_and_found(model: &Model<'_>) -> bool {
    model.pod.containers.iter().flat_map(|container| container.arguments()).any(|word| word.contains("lost+found"))
}

fn one_level_down(model: &Model<'_>, call: &Call<'_>, at: &Mounting<'_>) -> String {
    let Some(data) = &call.program.data else { return String::new() };
    // The kubelet makes a subPath's folder as root, and only root can then give it away.
    let can_use_sub_path = !data.must_own || model.process(at.container_index).may_be_root();
    format!(
        "for a new claim, set {} to a folder one level down{}; on a disk that holds data, change nothing",
        data.setting,
        if can_use_sub_path { ", or mount with a subPath" } else { "" }
    )
}

fn rewrite(model: &Model<'_>, run: &mut Run<'_>, volume: &Volume<'_>) {
    let Some(security) = &model.pod.security else { return };
    if let Some(group) = security.fs_group
        && security.fs_group_change_policy != "OnRootMismatch"
    {
        let message = format!(
            "fsGroup {group} may make the kubelet change every file of volume {:?} at each start, which is slow on a large disk",
            volume.name
        );
        let help = "set fsGroupChangePolicy: OnRootMismatch";
        run.report(REWRITE, About::pod(), "/spec/securityContext/fsGroupChangePolicy".into(), message, help);
    }
}
