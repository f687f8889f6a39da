use super::Rule;
use crate::engine::model::Model;
use crate::engine::run::Run;
use crate::engine::view::{Change, Place};
use crate::engine::{Mode, Severity};

pub const RULE: Rule = Rule {
    id: "mode-typo",
    summary: "a mode written in decimal where octal was meant",
    at_safe: "fix or warn",
    at_strict: "fix or deny",
    what: "Finds a `defaultMode` or `mode` of 400, 404, 440, 444 or 500, and any that the API would refuse, such as 644 \
        or 755. The decimal forms of real modes, such as 256, 420 and 493, are not findings.",
    why: "Without its leading zero the number is decimal: 400 gives a file the mode 0620, which the group can write and \
        cannot read. Above 511 the API server refuses the object.",
    bad: "\
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  automountServiceAccountToken: false
  containers:
    - {name: web, image: web, volumeMounts: [{name: tls, mountPath: /certs}]}
  volumes:
    - {name: tls, secret: {secretName: tls, defaultMode: 400}}
",
    good: "\
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  automountServiceAccountToken: false
  containers:
    - {name: web, image: web, volumeMounts: [{name: tls, mountPath: /certs}]}
  volumes:
    - {name: tls, secret: {secretName: tls, defaultMode: 0400}}
",
    fix: "The digits are read as octal. `safe` does so only above 511, where the Pod could not have been created, \
        because a running Pod may depend on the mode that it really has. `strict` does so for all, and denies a number \
        that is no sensible mode in either base.",
    check,
};

/// The numbers that the API accepts although they are sensible only as octal.
/// 504 and 505 are missing on purpose: they are 0770 and 0771.
const ACCEPTED_TYPOS: [i64; 5] = [400, 404, 440, 444, 500];

fn is_typo(mode: Mode) -> bool {
    !mode.is_valid() || ACCEPTED_TYPOS.contains(&mode.0)
}

/// The mode that the number's decimal digits spell in octal, unless that is no more sensible.
fn as_octal(mode: Mode) -> Option<Mode> {
    i64::from_str_radix(&mode.0.to_string(), 8).ok().map(Mode).filter(|&meant| !is_typo(meant))
}

fn check(model: &Model<'_>, run: &mut Run) {
    for (index, volume, projection) in model.pod.projections() {
        let items = projection.items().filter_map(|(source, item, it)| Some((Place::Item { source, item }, it.mode?)));
        let modes = [(Place::Default, projection.default_mode)].into_iter().chain(items);
        for (place, written) in modes.filter(|&(_, mode)| is_typo(mode)) {
            let (pointer, name, number) = (place.pointer(volume), &volume.name, written.0);
            let finding = match as_octal(written) {
                Some(mode) if run.may_fix() && (run.is_strict() || !written.is_valid()) => {
                    let message = format!("volume {name:?}: decimal {number} -> octal {mode}");
                    run.fix(
                        pointer,
                        message,
                        "write it with a leading zero, or in JSON as its decimal value",
                        [Change::Mode { volume: index, place, mode }],
                    )
                }
                meant => {
                    let effect = if written.is_valid() {
                        format!("is decimal and means {written}")
                    } else {
                        "is outside 0 to 0777".into()
                    };
                    let help = meant.map_or_else(
                        || "write a mode such as 0640".into(),
                        |mode| format!("write {mode}, or {} in JSON", mode.0),
                    );
                    run.report(Severity::Fault, pointer, format!("volume {name:?}: mode {number} {effect}"), help)
                }
            };
            finding.api_refuses = !written.is_valid();
        }
    }
}
