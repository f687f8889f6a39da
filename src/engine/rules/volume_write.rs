mod disks;
mod programs;

use crate::engine::access::Plan;
use crate::engine::model::Model;
use crate::engine::phases::Check;
use crate::engine::run::Run;

pub const CHECK: Check = Check::Access(check);

fn check(model: &Model<'_>, plan: &Plan<'_>, run: &mut Run<'_>) {
    if model.pod.on_windows {
        return;
    }
    disks::check(model, plan, run);
    programs::check(model, run);
}
