//! Reads and renders the revisions of a repository, and sorts their objects by cluster.

use std::path::Path;

use super::cluster_inputs::{ClusterInputs, Hooks, Simulation};
use super::error::{Reason, ScanError};
use super::options::ScanOptions;
use super::revision::Revision;
use super::{config_changes, removed_clusters, renames, scope_changes};
use crate::analysis::{Analysis, Deletion};
use crate::cache::interner::Interner;
use crate::cluster::SyncCache;
use crate::config::{Acceptance, BlockOn};
use crate::policy::is_definition;
use crate::problem::{self, Code};
use crate::remote::{Remote, Settings};
use crate::render::{RenderCache, Renderer};
use crate::repo::{Tree, find_root, merge_base};
use crate::report::Problem;
use crate::secrets::SecretMask;
use crate::value::{Str, Value};

/// The clusters of a repository, rendered and ready to be simulated. Whatever a scan keeps in
/// memory belongs to its workspace, and goes with it.
pub struct Workspace<'a> {
    pub(super) options: &'a ScanOptions,
    /// The clusters of this shard.
    pub(super) clusters: Vec<ClusterInputs>,
    /// Every cluster's name, across all shards.
    pub(super) all_cluster_names: Vec<Str>,
    pub(super) remote: Remote,
    /// There is a base or a second cluster, and the options allow reuse.
    pub(super) reuses_work: bool,
    /// Whether the head's `.preadmit.yaml` sets `allowEmpty`.
    pub(super) head_allows_empty: bool,
    /// Whether the base's does. Without a base, the head's answer stands for it.
    pub(super) base_allows_empty: bool,
    /// From the flags and from the `.preadmit.yaml` of both revisions, so that a change cannot turn one off.
    pub(super) block_on: Vec<BlockOn>,
    pub(super) acceptances: Vec<Acceptance>,
    /// Whether the flags leave out no folder and no cluster of the repository.
    pub(super) covers_repository: bool,
    /// Knows the Secrets of every cluster and both revisions, so that all shards mask alike.
    pub(super) mask: SecretMask,
    /// The head's file counts and problems from rendering, before any policy has run.
    pub(super) head: Analysis,
    /// The base's commit, and the same as `head` for it.
    pub(super) base: Option<(Str, Analysis)>,
}

impl<'a> Workspace<'a> {
    pub fn load(options: &'a ScanOptions) -> Result<Self, ScanError> {
        let root = find_root(&options.paths)?;
        let head_tree = match &options.head {
            Some(revision) => Tree::at_revision(&root, revision)?,
            None => Tree::work(&root),
        };
        let head_tree = head_tree.with_overlay(options.edits.iter().cloned())?;
        let base_commit = (options.base.as_deref())
            .map(|base| merge_base(&root, base, options.head.as_deref()))
            .transpose()?;
        let base_tree = base_commit.as_ref().map(|id| Tree::at_revision(&root, id)).transpose()?;
        let cache = match base_tree {
            Some(_) => RenderCache::for_comparison(),
            None => RenderCache::default(),
        };
        let cache = if options.forbids_reuse { cache.without_sharing() } else { cache };
        let mut head = Revision::read(&head_tree, options, &cache);
        let mut base = base_tree.map(|tree| Revision::read(&tree, options, &cache));
        drop(cache);
        crate::cache::trim(options.online);
        let reuses_work =
            !options.forbids_reuse && (base.is_some() || head.rendering.clusters.len() > 1);
        if reuses_work {
            let interner = Interner::default();
            base.iter_mut().chain([&mut head]).for_each(|it| it.intern_objects(&interner));
        }

        let settings = Settings { online: options.online, ..options.outside.clone() };
        let trusted = base.as_ref().map(|base| base.config.hosts.clone()).unwrap_or_default();
        let (remote, mut problems) = Remote::new(&settings, &trusted);
        head.rendering.problems.append(&mut problems);
        let mut deletions = Vec::new();
        if let Some(base) = &mut base {
            renames::adopt_names(&mut base.rendering, &head.rendering.clusters);
            scope_changes::report_excluded(&head_tree, &mut head, base);
            head.rendering.problems.extend(config_changes::weakenings(&head.config, &base.config));
            if options.shard.is_none_or(|shard| shard.takes(0)) {
                deletions = removed_clusters::deletions(&head, base);
            }
            head.rendering.problems.extend(deletions.iter().filter_map(Deletion::data_loss));
        } else if !options.block_on.is_empty() {
            let message = "`--block-on` has no effect, because there is no base to compare with";
            head.rendering.problems.push(problem::Problem::notice(Code::BaseMissing, message));
        }
        let configured = base.iter().chain([&head]).flat_map(|it| &it.config.block_on);
        let block_on = configured.chain(&options.block_on).copied().collect();
        let acceptances = std::mem::take(&mut head.config.acceptances);
        let is_root = |path: &Path| head_tree.relative(path).is_some_and(|it| it.is_empty());
        let covers_repository = options.cluster.is_none()
            && match &options.paths[..] {
                [] => is_root(Path::new(".")),
                paths => paths.iter().any(|path| is_root(path)),
            };
        let mask = options.secret_mask(base.iter().chain([&head]).flat_map(Revision::objects));

        let rendered = std::mem::take(&mut head.rendering.clusters);
        let all_cluster_names: Vec<_> = rendered.iter().map(|it| it.name.clone()).collect();
        if rendered.len() > 1 && options.has_one_cluster() {
            return Err(Reason::SeveralClusters(all_cluster_names).into());
        }
        let (mut clusters, mut of_other_shards) = (Vec::new(), Vec::new());
        for (index, cluster) in rendered.into_iter().enumerate() {
            if options.shard.is_some_and(|shard| !shard.takes(index)) {
                of_other_shards.push(cluster.name);
                continue;
            }
            let in_base = base.as_mut().map(|base| (base.take_cluster(&cluster.name), &*base));
            clusters.push(ClusterInputs::new(&root, options, (cluster, &head), in_base)?);
        }

        clusters.iter().for_each(|it| it.complete_consequences(&mut head.rendering.problems));

        let head_allows_empty = head.config.allows_empty;
        let base_allows_empty = base.as_ref().unwrap_or(&head).config.allows_empty;
        let begin_analysis = |Revision { rendering, .. }| {
            let mut problems = rendering.problems;
            problems
                .retain(|it| it.cluster.as_ref().is_none_or(|it| !of_other_shards.contains(it)));
            problems.extend(clusters.iter().flat_map(|cluster| cluster.problems.iter().cloned()));
            let (files, other_documents) = (rendering.files, rendering.other_documents);
            Analysis { files, other_documents, problems, ..Analysis::default() }
        };
        let head = Analysis { deletions, ..begin_analysis(head) };
        let base = base_commit.map(Str::from).zip(base.map(begin_analysis));
        Ok(Self {
            options,
            clusters,
            all_cluster_names,
            remote,
            reuses_work,
            head_allows_empty,
            base_allows_empty,
            block_on,
            acceptances,
            covers_repository,
            mask,
            head,
            base,
        })
    }

    /// The least number of times that a scan calls its progress callback.
    pub fn progress_total(&self) -> usize {
        self.clusters.iter().map(ClusterInputs::work).sum()
    }

    /// The policies, exceptions and bindings of every cluster.
    pub fn definitions(&self) -> Vec<Value> {
        let objects = self.clusters.iter().flat_map(|it| &it.head.inputs).map(|it| &it.object);
        objects.filter(|object| is_definition(object)).cloned().collect()
    }

    /// Whether the entry point is one of a cluster's several kustomizations or charts that no
    /// controller deploys. Those may be meant for different clusters.
    pub fn is_overlay(&self, cluster: &str, entry_point: &str) -> bool {
        let all =
            self.clusters.iter().filter(|it| it.name == cluster).flat_map(|it| &it.entry_points);
        let mut overlays =
            all.filter(|(it, _)| it.owner.is_null() && it.renderer != Renderer::Plain);
        overlays.clone().count() > 1 && overlays.any(|(it, _)| it.name == entry_point)
    }

    /// The problems of reading and rendering the head.
    pub fn problems(&self) -> Vec<Problem> {
        self.head.problems.iter().map(|problem| Problem::new(problem, &self.mask)).collect()
    }

    /// Syncs a cluster again and again until no lookup is pending. The observer sees only the last
    /// round, or it would count each rule several times.
    pub(super) fn simulate(
        &self,
        cluster: &ClusterInputs,
        hooks: Hooks<'_>,
        cache: Option<&SyncCache>,
    ) -> Simulation {
        let simulate = |hooks| cluster.simulate(self.options, &self.remote, hooks, cache);
        if self.options.online && hooks.observer.is_some() {
            self.remote.settle(|| simulate(Hooks { observer: None, ..hooks }));
        }
        self.remote.settle(|| simulate(hooks))
    }
}
