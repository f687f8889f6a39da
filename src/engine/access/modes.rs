//! Which modes to write so that a volume's secret files narrow, and as few others as can be.

use crate::engine::Mode;
use crate::engine::view::{Change, Place, Projection, Source, SourceKind, Volume, VolumeIndex};

pub struct Narrowing {
    /// Of the first mode that changes.
    pub pointer: String,
    pub changes: Vec<Change>,
}

/// Narrows to `limit` each secret file whose mode `is_too_open`.
pub fn narrow(index: VolumeIndex, volume: &Volume<'_>, limit: Mode, is_too_open: fn(Mode) -> bool) -> Narrowing {
    let modes = volume.projection().map(|projection| new_modes(projection, limit, is_too_open)).unwrap_or_default();
    Narrowing {
        pointer: modes.first().map_or(Place::Default, |&(place, _)| place).pointer(volume),
        changes: modes.into_iter().map(|(place, mode)| Change::Mode { volume: index, place, mode }).collect(),
    }
}

fn new_modes(projection: &Projection<'_>, limit: Mode, is_too_open: fn(Mode) -> bool) -> Vec<(Place, Mode)> {
    let default = projection.default_mode;
    let is_secret = |source: &Source<'_>| source.kind == SourceKind::Secret;
    let must_use_default = projection.sources.iter().any(|source| is_secret(source) && source.is_unlisted());
    let may_use_default =
        projection.sources.iter().all(is_secret) && projection.items().any(|(.., item)| item.mode.is_none());
    let narrows_default = is_too_open(default) && (must_use_default || may_use_default);

    let mut modes = Vec::new();
    if narrows_default {
        modes.push((Place::Default, default.narrowed(limit)));
    }
    for (source, index, item) in projection.items() {
        let place = Place::Item { source, item: index };
        let mode = item.mode.unwrap_or(default);
        let takes_new_default = narrows_default && item.mode.is_none();
        match projection.sources[source].kind {
            SourceKind::Secret if is_too_open(mode) && !takes_new_default => modes.push((place, mode.narrowed(limit))),
            // These keep the mode that they had.
            SourceKind::ConfigMap | SourceKind::DownwardApi if takes_new_default => modes.push((place, mode)),
            _ => {}
        }
    }
    modes
}
