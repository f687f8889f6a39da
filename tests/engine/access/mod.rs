//! `secret-mode`, `fs-group` and `key-mode`, which report from one plan.

mod fs_group;
mod key_mode;
mod readers;
mod secret_mode;

use crate::support::{Case, pod, push, yaml};

const RULES: &[&str] = &["secret-mode", "fs-group", "key-mode"];
/// The mode and the fsGroup of a Pod that is left alone.
const OPEN: (i64, Option<i64>) = (0o644, None);
const NO_SUDO: &str = "allowPrivilegeEscalation: false";
const DISK: &str = "{name: data, persistentVolumeClaim: {claimName: data}}";

/// One container with this securityContext, which mounts one Secret with these fields.
fn reader(security: &str, secret: &str) -> Case {
    pod(&format!(
        "automountServiceAccountToken: false
containers: [{{name: app, image: app, securityContext: {{{security}}}, volumeMounts: [{{name: tls, mountPath: /certs}}]}}]
volumes: [{{name: tls, secret: {{secretName: tls, {secret}}}}}]"
    ))
}

/// A reader that the Pod proves to stay a user other than root.
fn non_root() -> Case {
    reader(&format!("runAsNonRoot: true, {NO_SUDO}"), "")
}

fn user(id: i64, secret: &str) -> Case {
    reader(&format!("runAsUser: {id}, runAsGroup: {id}, {NO_SUDO}"), secret)
}

/// A reader with no securityContext.
fn of_image(image: &str) -> Case {
    reader("", "").container(&format!("image: {image:?}"))
}

impl Case {
    /// Adds a volume, mounted in the first container with these extra fields.
    fn volume(mut self, volume: &str, mount: &str) -> Self {
        let volume = yaml(volume);
        let mut mount = yaml(&format!("{{{mount}}}"));
        mount["name"] = volume["name"].clone();
        mount["mountPath"] = format!("/{}", volume["name"].as_str().unwrap()).into();
        push(&mut self.object["spec"]["containers"][0]["volumeMounts"], mount);
        push(&mut self.object["spec"]["volumes"], volume);
        self
    }

    /// Adds a container with these fields, which mounts a volume.
    fn sidecar(mut self, fields: &str, volume: &str) -> Self {
        let sidecar = format!("{{name: side, volumeMounts: [{{name: {volume}, mountPath: /in}}], {fields}}}");
        push(&mut self.object["spec"]["containers"], yaml(&sidecar));
        self
    }

    fn fs_group(self, group: i64) -> Self {
        self.with(&format!("spec: {{securityContext: {{fsGroup: {group}}}}}"))
    }

    fn keeping_token(self) -> Self {
        self.with("spec: {automountServiceAccountToken: true}").with_token()
    }

    /// The mode of the first volume, and the fsGroup, after admission.
    fn outcome(&self) -> (i64, Option<i64>) {
        let admitted = self.admit();
        (admitted.get("/volumes/0/secret/defaultMode").as_i64().unwrap_or(0o644), admitted.fs_group())
    }

    fn is_denied(&self) -> bool {
        self.admit().denial.is_some()
    }
}
