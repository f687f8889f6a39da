use crate::engine::Mode;
use crate::engine::case::{About, Case};
use crate::engine::model::Model;
use crate::engine::phases::Check;
use crate::engine::run::Run;
use crate::engine::view::{Change, Place};

pub const CHECK: Check = Check::Repair(check);

const DECIMAL: Case = Case::risk("mode-typo/decimal").denied_at_strict();
const INVALID: Case = Case::fault("mode-typo/invalid").denied_at_strict().refused_by_api();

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

fn check(model: &Model<'_>, run: &mut Run<'_>) {
    for (index, volume, projection) in model.pod.projections() {
        let items =
            projection.items().filter_map(|(source, item, entry)| Some((Place::Item { source, item }, entry.mode?)));
        let modes = [(Place::Default, projection.default_mode)].into_iter().chain(items);
        for (place, written) in modes.filter(|&(_, mode)| is_typo(mode)) {
            let (pointer, name, number) = (place.pointer(volume), &volume.name, written.0);
            let case = if written.is_valid() { DECIMAL } else { INVALID };
            let about = match place {
                Place::Default => About::name(name),
                Place::Item { source, item } => About::name(name).and(&projection.sources[source].items[item].path),
            };
            // A Pod with a mode that the API refuses never ran. With any other, it may depend on the mode that it has.
            let is_proved = !written.is_valid();
            match as_octal(written) {
                Some(mode) if run.may_fix() && (is_proved || run.permit().may_assume()) => {
                    let message = format!("volume {name:?}: decimal {number} -> octal {mode}");
                    let help = format!("write {mode}, or {} in JSON", mode.0);
                    let finding =
                        run.fix(case, about, pointer, message, help, [Change::Mode { volume: index, place, mode }]);
                    if !is_proved {
                        finding.assumes =
                            Some(format!("no reader of volume {name:?} relies on its real mode, {written}"));
                    }
                }
                meant => {
                    let effect = if written.is_valid() {
                        format!("is decimal and means {written}")
                    } else {
                        "is outside 0 to 0777".into()
                    };
                    run.report(
                        case,
                        about,
                        pointer,
                        format!("volume {name:?}: mode {number} {effect}"),
                        way_out(meant),
                    );
                }
            }
        }
    }
}

fn way_out(meant: Option<Mode>) -> String {
    match meant {
        Some(mode) if mode.others_read() => format!("write {mode}, or {} in JSON", mode.0),
        Some(mode) => {
            format!("write {mode}, or {} in JSON; a reader other than root then needs its group as fsGroup", mode.0)
        }
        None => "write a mode such as 0640".into(),
    }
}
