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
            match as_octal(written) {
                Some(mode) if run.may_fix() && (run.permit().may_assume() || !written.is_valid()) => {
                    let message = format!("volume {name:?}: decimal {number} -> octal {mode}");
                    run.fix(
                        case,
                        about,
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
                    run.report(case, about, pointer, format!("volume {name:?}: mode {number} {effect}"), help)
                }
            };
        }
    }
}
