//! The rules that stand alone.

mod config_data;
mod downward_api;
mod empty_dir;
mod hidden_directory;
mod host_path;
mod missing_reference;
mod mount_spec;
mod new_disk;
mod path_collision;
mod snapshots;
mod sub_path;
mod volume_type;
mod with_images;
mod world;

use crate::support::{Case, pod};

/// One container that mounts the volume `v`. `mount` holds the mount's path and maybe more fields.
fn mounted(volume: &str, mount: &str) -> Case {
    in_container(volume, &format!("volumeMounts: [{{name: v, mountPath: {mount}}}]"))
}

fn in_container(volume: &str, fields: &str) -> Case {
    pod(&format!("{{automountServiceAccountToken: false, containers: [{{name: app, {fields}}}], volumes: [{{name: v, {volume}}}]}}")).strict()
}

fn safe(case: Case) -> Case {
    case.at(volwarden::engine::policy::Level::Safe)
}

fn config_map(name: &str, fields: &str) -> String {
    format!("---\n{{kind: ConfigMap, metadata: {{name: {name}}}, {fields}}}\n")
}
