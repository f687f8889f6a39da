//! All that an image shows by itself, for a person. Unlike an admission answer, it names files.

use std::sync::Arc;

use serde::Serialize;

use super::contents::{Image, Layer, Mention};
use super::reference::Digest;
use super::registry::Recipe;
use super::{follow, reader};
use crate::engine::{Launch, Sight};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Description {
    pub digest: Digest,
    pub architecture: String,
    pub layers: usize,
    /// The bytes of its layers, as they are stored.
    pub size: u64,
    /// The config's `User`, as it is written.
    pub user: String,
    /// The config's `Entrypoint` and `Cmd`.
    pub command: Vec<String>,
    #[serde(flatten)]
    pub sight: Sight,
    /// The links that were followed.
    pub steps: Vec<String>,
    /// The first files that name the token's folder.
    pub token_files: Vec<String>,
    /// The first files of packed code that cannot be opened.
    pub packed_files: Vec<String>,
}

impl Description {
    /// For a Pod that sets nothing.
    pub(super) fn new(digest: Digest, recipe: Recipe, layers: Vec<Arc<Layer>>) -> Self {
        let launch = Launch { may_escalate: true, ..Launch::default() };
        let sight = reader::sight(&recipe, &layers, &launch);
        let Recipe { architecture, config, layers: listed, .. } = recipe;
        let image = Image::new(config.clone(), layers);
        let (named, packed): (Vec<_>, Vec<_>) =
            image.token_files().into_iter().partition(|(_, mention)| *mention == Mention::Names);
        let paths = |files: Vec<(String, Mention)>| files.into_iter().map(|(path, _)| path).collect();
        Self {
            digest,
            architecture,
            layers: listed.len(),
            size: listed.iter().map(|layer| layer.size).sum(),
            user: config.user,
            command: [config.entrypoint, config.cmd].concat(),
            sight,
            steps: follow::trace(&image, &launch),
            token_files: paths(named),
            packed_files: paths(packed),
        }
    }
}
