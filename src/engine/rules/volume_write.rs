mod disks;
mod programs;

use crate::engine::access::Plan;
use crate::engine::case::Case;
use crate::engine::model::Model;
use crate::engine::phases::Check;
use crate::engine::run::Run;

pub const CHECK: Check = Check::Access(check);

const ROOT_OWNED: Case = Case::fault("volume-write/root-owned");
const READ_ONLY_MOUNT: Case = Case::fault("volume-write/read-only-mount");
const READ_ONLY_ROOT: Case = Case::risk("volume-write/read-only-root");
const NO_TMP: Case = Case::advice("volume-write/no-tmp");
const IMAGE_FOLDER: Case = Case::risk("volume-write/image-folder");
const NOT_OWNER: Case = Case::risk("volume-write/not-owner");

fn check(model: &Model<'_>, plan: &Plan<'_>, run: &mut Run<'_>) {
    if model.pod.on_windows {
        return;
    }
    disks::check(model, plan, run);
    programs::check(model, run);
}
