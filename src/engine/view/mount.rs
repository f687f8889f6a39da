//! A volume as one container mounts it.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Checked, List, Slot, Text, VolumeIndex};
use crate::engine::path;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Checked<WrittenMount<'a>>", bound = "'de: 'a")]
pub struct Mount<'a> {
    /// The volume's name.
    pub name: Text<'a>,
    /// Absolute and clean.
    pub path: Text<'a>,
    pub written_path: Text<'a>,
    pub read_only: bool,
    /// The `subPath` or `subPathExpr`; empty where the whole volume is mounted.
    pub sub_path: Text<'a>,
    pub sub_path_is_expression: bool,
    /// Whether it has a `subPath` beside its `subPathExpr`.
    pub has_both_sub_paths: bool,
    pub propagation: Propagation,
    /// Whether it has a field that the view does not hold.
    pub has_unknown: bool,
    /// Whether it has `bindMountOptions`, such as `noexec`.
    pub has_options: bool,
    /// `None` where the Pod has no such volume.
    pub volume: Option<VolumeIndex>,
    /// `None` for a mount that Kubernetes has yet to add.
    pub slot: Option<Slot>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum Propagation {
    #[default]
    None,
    HostToContainer,
    Bidirectional,
    #[serde(other)]
    Unknown,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a volume mount")]
struct WrittenMount<'a> {
    name: Text<'a>,
    mount_path: Text<'a>,
    read_only: Option<bool>,
    sub_path: Text<'a>,
    sub_path_expr: Text<'a>,
    bind_mount_options: List<Text<'a>>,
    mount_propagation: Option<Propagation>,
    // Known, and of no effect on a volume of files, which holds no mounts of its own.
    #[serde(rename = "recursiveReadOnly")]
    _recursive: IgnoredAny,
}

impl<'a> From<Checked<WrittenMount<'a>>> for Mount<'a> {
    fn from(Checked { known: written, has_unknown }: Checked<WrittenMount<'a>>) -> Self {
        let sub_path_is_expression = !written.sub_path_expr.is_empty();
        Self {
            read_only: written.read_only == Some(true),
            has_both_sub_paths: sub_path_is_expression && !written.sub_path.is_empty(),
            propagation: written.mount_propagation.unwrap_or_default(),
            sub_path: if sub_path_is_expression { written.sub_path_expr } else { written.sub_path },
            sub_path_is_expression,
            has_unknown,
            has_options: !written.bind_mount_options.is_empty(),
            ..Self::new(written.name, written.mount_path)
        }
    }
}

impl<'a> Mount<'a> {
    pub(super) fn new(name: Text<'a>, written_path: Text<'a>) -> Self {
        let path = match path::absolute(&written_path) {
            Cow::Borrowed(_) => written_path.clone(),
            Cow::Owned(cleaned) => cleaned.into(),
        };
        Self { name, path, written_path, ..Self::default() }
    }

    /// The clean path in the volume that is mounted: empty for all of it, `None` where only the node can tell.
    pub fn inner_path(&self) -> Option<Cow<'_, str>> {
        // `..data` is the kubelet's own link to the current files.
        let is_kubelets = self.sub_path.starts_with("..");
        let has_variable = self.sub_path_is_expression && self.sub_path.contains("$(");
        if is_kubelets || has_variable { None } else { Some(path::relative(&self.sub_path)) }
    }

    /// The field that holds [`Self::sub_path`], as the end of a pointer.
    pub fn sub_path_field(&self) -> &'static str {
        if self.sub_path_is_expression { "/subPathExpr" } else { "/subPath" }
    }

    pub fn is_whole(&self) -> bool {
        self.inner_path().is_some_and(|inner| inner.is_empty())
    }
}
