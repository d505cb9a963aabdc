//! One revision of the repository, rendered.

use std::sync::Arc;

use foldhash::HashSet;
use rayon::prelude::*;

use super::options::ScanOptions;
use crate::cache::interner::Interner;
use crate::cluster::ExtraSchemas;
use crate::config::Config;
use crate::kube::Object;
use crate::policy::{is_definition, is_policy};
use crate::problem::{Code, Problem, Severity};
use crate::render::{
    Manifest, RenderCache, RenderOptions, RenderState, RenderedCluster, RenderedRepository,
    read_in_tree, read_plain, render, schemas,
};
use crate::repo::Tree;
use crate::value::Value;

pub struct Revision {
    /// Its problems include those of the configuration and of `named`.
    pub rendering: RenderedRepository,
    /// The policies under the paths that `--policy` or `.preadmit.yaml` names.
    pub named: Vec<Manifest>,
    pub config: Config,
    pub extra_schemas: Arc<ExtraSchemas>,
}

impl Revision {
    pub fn read(tree: &Tree, options: &ScanOptions, cache: &RenderCache) -> Self {
        let (config, mut problems) = Config::load(tree);
        let paths = if options.policies.is_empty() { &config.policies } else { &options.policies };
        // Policies outside the repository are read from disk, whichever revision this is.
        let (inside, outside): (Vec<_>, Vec<_>) =
            paths.iter().cloned().partition(|path| tree.relative(path).is_some());
        let read_apart: Vec<_> =
            options.policies.iter().chain(&options.snapshot).cloned().collect();
        let scope = RenderOptions {
            read_apart: &read_apart,
            paths: &options.paths,
            cluster: options.cluster.as_deref(),
            online: options.online || options.fetches,
            cache,
        };
        let (mut rendering, read) = rayon::join(
            || render(tree, &config, &scope),
            || [read_in_tree(tree, &inside), read_plain(tree.root(), &outside)],
        );
        if options.has_one_cluster() && rendering.clusters.iter().any(has_rendered_entry_point) {
            rendering.clusters.retain(has_rendered_entry_point);
        }
        let extra_schemas = Arc::new(match options.as_written {
            true => ExtraSchemas::default(),
            false => schemas::load(tree, &config, &scope, &mut rendering),
        });
        let mut named = Vec::new();
        for (manifests, mut more) in read {
            named.extend(manifests.into_iter().filter(is_needed_by_policies));
            more.retain(|problem| !rendering.problems.iter().any(|it| it.is_same(problem)));
            // A path that cannot be read is the flag's fault, so it must not count as an old problem.
            let is_flag = |it: &Problem| it.code == Code::ReadFailed && it.location.is_none();
            problems.extend(more.into_iter().map(|it| if is_flag(&it) { it.of_run() } else { it }));
        }
        if paths.is_empty() && options.snapshot.is_none() {
            named = policies_on_disk(&rendering, &mut problems);
        }
        rendering.problems.splice(0..0, problems);
        Self { rendering, named, config, extra_schemas }
    }

    pub fn objects(&self) -> impl Iterator<Item = &Value> {
        self.rendering.objects()
    }

    /// Work is reused by the address of an object, so identical ones must be one node.
    pub fn intern_objects(&mut self, interner: &Interner) {
        let deployed = self.rendering.clusters.iter_mut().map(|it| &mut it.manifests);
        for manifests in deployed.chain([&mut self.named]) {
            manifests.par_iter_mut().for_each(|it| it.object = interner.intern(&it.object));
        }
    }

    /// Whether both give a cluster of this name the same things, apart from what they render for it.
    pub fn has_settings_of(&self, other: &Self, cluster: &str) -> bool {
        let version = |it: &Self| it.config.kubernetes_version_of(cluster);
        self.named == other.named
            && self.extra_schemas == other.extra_schemas
            && version(self) == version(other)
    }

    /// Removes and returns a cluster. It is empty if this revision has none of that name.
    pub fn take_cluster(&mut self, name: &str) -> RenderedCluster {
        let clusters = &mut self.rendering.clusters;
        let found = clusters.iter().position(|cluster| cluster.name == name);
        found.map(|at| clusters.remove(at)).unwrap_or_default()
    }

    /// The problems because of which deployed objects may be missing from `rendering`.
    pub fn unchecked(&self) -> impl Iterator<Item = &Problem> {
        let problems = self.rendering.problems.iter();
        problems.filter(|it| it.severity == Severity::Error || it.code == Code::NotChecked)
    }
}

/// False for a cluster that only gets other repositories' Applications, as nothing is known of it.
fn has_rendered_entry_point(cluster: &RenderedCluster) -> bool {
    cluster.entry_points.iter().any(|entry_point| entry_point.state != RenderState::Skipped)
}

/// If no cluster gets any policy, the policies that lie undeployed in the repository are used.
fn policies_on_disk(rendering: &RenderedRepository, problems: &mut Vec<Problem>) -> Vec<Manifest> {
    if !rendering.applied_by_hand.iter().any(|it| is_policy(&it.object)) {
        return Vec::new();
    }
    let message = "nothing deploys a policy, so every cluster is checked against those on disk";
    let help = "name them under `policies` in `.preadmit.yaml`, or with `--policy`";
    problems.push(Problem::notice(Code::DeploymentAssumed, message).with_help(help));
    let mut seen = HashSet::default();
    rendering.applied_by_hand.iter().filter(|it| seen.insert(it.object.key())).cloned().collect()
}

/// Whether policies need the object. Their folders also hold test resources, which no cluster has.
fn is_needed_by_policies(manifest: &Manifest) -> bool {
    let object = &manifest.object;
    is_definition(object)
        || object.is("", "ConfigMap")
        || object.is("apiextensions.k8s.io", "CustomResourceDefinition")
}
