//! What every render of a scan is given: the configuration, the network setting and the caches.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::kustomize::SharedBuilds;
use super::random_values::RandomValues;
use super::stage::StageRunner;
use crate::cache::object_memo::ObjectMemo;
use crate::config::Config;
use crate::render::source::cache::SourceCache;
use crate::render::source::fetch::Fetcher;
use crate::render::source::shared_files::SharedFiles;
use crate::value::{ByAddress, Str, Value};

/// What one scan keeps in memory, so that its clusters, its base and its head share their work.
///
/// Make a new one for each scan: it remembers failed fetches, and what a branch or a version
/// range pointed at. Results that later scans can reuse are in the cache on disk.
#[derive(Default)]
pub struct RenderCache {
    pub(in crate::render) sources: SourceCache,
    /// Shared with a chart's objects, which run helm again when one of their fields is located.
    pub(super) runner: Arc<StageRunner>,
    /// Only a comparison needs them, and finding them takes another run of helm.
    pub(super) random_values: Option<RandomValues>,
    pub(in crate::render) shared_files: Option<Arc<SharedFiles>>,
    pub(in crate::render) shared_builds: SharedBuilds,
    /// Each object with the labels of a Flux Kustomization, by that one's namespace and name.
    pub(in crate::render) labelled: ObjectMemo<(ByAddress, Str, Str), Value>,
}

impl RenderCache {
    /// For rendering a head and its base, between which a chart's random values are no change.
    pub fn for_comparison() -> Self {
        let (random_values, shared_files) = (Some(RandomValues::default()), Some(Arc::default()));
        Self { random_values, shared_files, ..Self::default() }
    }

    /// Revisions and clusters then share only the runs of the renderers.
    #[must_use]
    pub fn without_sharing(self) -> Self {
        Self { shared_files: None, shared_builds: SharedBuilds::disabled(), ..self }
    }
}

#[derive(Clone, Copy)]
pub struct RenderContext<'a> {
    pub config: &'a Config,
    pub online: bool,
    pub cache: &'a RenderCache,
    /// What the cluster serves beyond Kubernetes' own APIs: `group/version` and `group/version/Kind`.
    pub api_versions: &'a BTreeSet<Str>,
}

impl<'a> RenderContext<'a> {
    pub fn fetcher(self) -> Fetcher<'a> {
        Fetcher { config: self.config, online: self.online, cache: &self.cache.sources }
    }
}
