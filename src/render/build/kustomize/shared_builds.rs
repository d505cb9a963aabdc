//! The builds that one scan keeps, so that the clusters that deploy a folder share its objects.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::render::KustomizeOutput;
use crate::cache::object_memo::ObjectMemo;
use crate::render::source::file_set::SourcePath;
use crate::value::{ByContent, Str};

/// The folder, its kustomization, and the API versions that its charts are told of.
type BuildKey = (SourcePath, ByContent, BTreeSet<Str>);

pub struct SharedBuilds(Option<ObjectMemo<BuildKey, Arc<KustomizeOutput>>>);

impl Default for SharedBuilds {
    fn default() -> Self {
        Self(Some(ObjectMemo::default()))
    }
}

impl SharedBuilds {
    pub fn disabled() -> Self {
        Self(None)
    }

    /// `None` if builds are not shared.
    pub(super) fn get_or_build(
        &self,
        key: BuildKey,
        build: impl FnOnce() -> KustomizeOutput,
    ) -> Option<Arc<KustomizeOutput>> {
        Some(self.0.as_ref()?.get_or_make(key, |_| build().into()))
    }
}
