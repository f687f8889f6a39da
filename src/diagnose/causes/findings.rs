//! The engine's findings that can make a Pod fail, as causes.

use super::output;
use crate::diagnose::cause::{Cause, Certainty, Code};
use crate::diagnose::scene::{Scene, Suspect, is_about};
use crate::diagnose::spec;
use crate::engine::explain::MountFiles;
use crate::engine::{Finding, Severity};

/// How the codes of such findings start, and what each would be as a cause. The first that fits counts.
const FAILURES: &[(&str, Code)] = &[
    ("fs-group/cannot-run", Code::CannotRun),
    ("fs-group/script", Code::CannotRun),
    ("fs-group/unreadable", Code::CannotRead),
    ("key-mode", Code::KeyRefused),
    ("volume-write/root-owned", Code::CannotWrite),
    ("volume-write/read-only-root", Code::ReadOnlyRoot),
    ("volume-write/no-tmp", Code::ReadOnlyRoot),
    ("volume-write/image-folder", Code::CannotWrite),
    ("volume-write/read-only-mount", Code::ReadOnlyMount),
    ("claim-use/lost-and-found", Code::DataFolder),
    ("volume-write/not-owner", Code::DataFolder),
    ("claim-use/twice", Code::MountFailed),
    ("claim-use/surge", Code::ClaimInUse),
    ("claim-use/replicas", Code::ClaimInUse),
    ("mount-spec/volume-mode", Code::MountFailed),
    ("sub-path/no-file", Code::SubPath),
    ("sub-path/unset-variable", Code::SubPath),
    ("hidden-directory", Code::HiddenFiles),
    ("path-collision/inside-read-only", Code::MountPoint),
    ("path-collision", Code::HiddenFiles),
    ("projected-merge/same-path", Code::HiddenFiles),
    ("projected-merge/hidden", Code::HiddenFiles),
    ("projected-merge/nested", Code::HiddenFiles),
    ("volume-type/removed", Code::MountFailed),
    ("empty-dir/tiny-size", Code::VolumeFull),
    ("empty-dir/medium", Code::MountFailed),
];

fn code_of(finding: &Finding) -> Option<Code> {
    FAILURES.iter().find(|(start, _)| finding.code.starts_with(start)).map(|(_, code)| *code)
}

fn as_cause(scene: &Scene<'_>, finding: &Finding, certainty: Certainty) -> Option<Cause> {
    let cause = Cause::new(code_of(finding)?, &finding.message, &*finding.help).at_most(certainty);
    let volume = spec::volumes(&scene.case.pod).find(|volume| is_about(finding, &volume.name));
    Some(Cause { volume: volume.map(|volume| volume.name.clone()), ..cause })
}

/// Those that are about this container, or about a volume that it mounts and no other container.
fn concerning<'a>(suspect: Suspect<'a>) -> impl Iterator<Item = &'a Finding> {
    suspect.scene.findings.iter().filter(move |finding| {
        let names_a_container = suspect.scene.files.iter().any(|container| is_about(finding, &container.name));
        if names_a_container {
            is_about(finding, &suspect.spec.name)
        } else {
            suspect.mounts().any(|mount| is_about(finding, &mount.volume))
        }
    })
}

/// The finding that foresaw this trouble with this mount. Its advice has been weighed against the whole Pod.
pub fn matching<'a>(suspect: Suspect<'a>, mount: &MountFiles, code: Code) -> Option<&'a Finding> {
    concerning(suspect).find(|finding| code_of(finding) == Some(code) && is_about(finding, &mount.volume))
}

/// For a container that fails and blames no file. One that says something else is believed, but for a sure fault.
pub fn unconfirmed(suspect: Suspect<'_>) -> Vec<Cause> {
    let weigh = |finding: &Finding| match finding.severity {
        Severity::Fault => as_cause(suspect.scene, finding, Certainty::Likely),
        Severity::Risk if !output::has_spoken(suspect) => as_cause(suspect.scene, finding, Certainty::Possible),
        Severity::Risk | Severity::Advice => None,
    };
    // These keep a container from starting, which this one has.
    let is_past = |cause: &Cause| matches!(cause.code, Code::ClaimInUse | Code::MountFailed | Code::MountPoint);
    concerning(suspect).filter_map(weigh).filter(|cause| !is_past(cause)).collect()
}

/// All of this severity or above.
pub fn from(scene: &Scene<'_>, least: Severity, certainty: Certainty) -> Vec<Cause> {
    let grave = scene.findings.iter().filter(|finding| finding.severity >= least);
    grave.filter_map(|finding| as_cause(scene, finding, certainty)).collect()
}

#[cfg(test)]
mod tests {
    use super::FAILURES;
    use crate::engine::RuleId;

    #[test]
    fn every_failure_is_a_code_on_its_rules_page() {
        for (start, _) in FAILURES {
            let rule = start.split('/').next().and_then(RuleId::named).unwrap();
            assert!(rule.rule().page.contains(&format!("| `{start}")), "{start}");
        }
    }
}
