//! Renders the paths of a scan into its clusters.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::file_index::{FileIndex, Folder};
use super::index_inputs::all_inputs;
use super::model::{DEFAULT_CLUSTER, RenderOptions, RenderedCluster, RenderedRepository};
use super::scan_paths::ScanPaths;
use super::undeployed::Undeployed;
use super::{clusters, deployments, shared_objects};
use crate::config::{self, Config};
use crate::kube::Object;
use crate::policy::is_policy;
use crate::problem::{Code, Problem};
use crate::render::build::output::RenderOutput;
use crate::render::build::{kustomize, plain};
use crate::render::gitops::entry_point::{RenderedEntryPoint, Renderer};
use crate::render::gitops::root::InputRelation;
use crate::render::manifest::documents::ParsedFile;
use crate::render::source::file_set::FileSet;
use crate::render::source::input_digest;
use crate::repo::{Tree, path};
use crate::value::{Str, suggestion};

pub fn render(tree: &Tree, config: &Config, options: &RenderOptions<'_>) -> RenderedRepository {
    let ScanPaths { folders, outside_folders, files: named } =
        ScanPaths::classify(tree, options.paths);
    let repository = FileSet::of_repository(tree.clone(), options.cache.shared_files.clone());
    let (file_index, (named, mut problems)) = rayon::join(
        || FileIndex::new(tree, repository.clone(), &folders, config),
        || plain::read_paths(tree, &named, |_| true),
    );
    let outside = outside_folders.iter().map(|folder| {
        let (tree, shown) = (Tree::work(folder), path::from_native(folder));
        let source = FileSet::of_tree(shown.trim_end_matches('/'), tree.clone());
        FileIndex::new(
            &tree,
            source,
            &[Folder { path: Str::default(), is_named: true }],
            &Config::default(),
        )
    });
    let outside: Vec<_> = outside.collect();
    let indexes = || std::iter::once(&file_index).chain(&outside);
    problems.extend(indexes().flat_map(|file_index| file_index.problems.iter().cloned()));

    // A file that is named on the command line is not rendered, and every cluster gets it.
    let is_searched: HashSet<_> = named
        .first()
        .into_iter()
        .flat_map(|_| file_index.loose_files())
        .map(|file| &file.source.path)
        .collect();
    let named: Vec<_> =
        named.iter().filter(|file| !is_searched.contains(&file.source.path)).collect();
    let mut named_entry_points = Vec::new();
    if !named.is_empty() {
        named_entry_points.push(RenderedEntryPoint {
            output: RenderOutput::of_files(named.iter().copied()),
            ..RenderedEntryPoint::new(".", Renderer::Plain)
        });
    }
    let more = outside
        .iter()
        .flat_map(|file_index| all_inputs(file_index, &Config::default(), &[]))
        .collect();
    let (found, relation) = deployments::find(tree, config, options, &file_index, more);
    problems.extend(found.problems);

    let mut clusters = clusters::by_destination(found.deployments);
    let entry_points = || clusters.values().flatten();
    let remotes: BTreeSet<_> =
        entry_points().flat_map(|entry_point| entry_point.output.remotes.iter().cloned()).collect();
    let undeployed = Undeployed::new(&file_index, &entry_points().collect::<Vec<_>>());
    problems.extend(undeployed.notices(&found.dismissed, &configured_paths(tree, config, options)));
    let has_policy = |entry_point: &RenderedEntryPoint| {
        entry_point.output.objects.par_iter().any(|it| is_policy(&it.value))
    };
    let has_policies = config.clusters.iter().any(|cluster| cluster.snapshot.is_some())
        || entry_points().chain(&named_entry_points).any(has_policy);
    if let Some(wanted) = options.cluster {
        let names: Vec<_> = clusters.keys().map(Str::as_str).collect();
        if !names.contains(&wanted) {
            let problem =
                Problem::error(Code::ConfigInvalid, format!("there is no cluster `{wanted}`"));
            problems.push(problem.with_help(suggestion(wanted, &names)));
        }
        clusters.retain(|name, _| name == wanted);
    }
    let on_disk = file_index.files.iter().flat_map(|it| &it.manifests).map(|it| &it.object);
    let projects = on_disk.filter(|it| it.is("argoproj.io", "AppProject"));
    let projects_on_disk: Vec<_> = projects.map(|it| Str::from(it.name())).collect();
    let built = clusters.into_iter().map(|(name, mut entry_points)| {
        if relation == InputRelation::AppliedTogether {
            let warnings = shared_objects::warnings(&entry_points).into_iter();
            problems.extend(warnings.map(|it| it.in_cluster(name.clone())));
        }
        entry_points.extend(named_entry_points.iter().cloned());
        let is_rooted = relation == InputRelation::AppliedTogether && file_index.is_searched("");
        RenderedCluster {
            is_rooted,
            projects_on_disk: projects_on_disk.clone(),
            ..clusters::build_cluster(name, entry_points, config, &mut problems)
        }
    });
    let mut clusters: Vec<_> = built.collect();
    if clusters.is_empty() {
        clusters.push(RenderedCluster {
            name: options.cluster.unwrap_or(DEFAULT_CLUSTER).into(),
            ..RenderedCluster::default()
        });
    }
    let files = || indexes().flat_map(|file_index| &file_index.files).chain(named.iter().copied());
    RenderedRepository {
        clusters,
        problems: distinct(problems),
        undeployed: undeployed.definitions(),
        applied_by_hand: match has_policies {
            true => Vec::new(),
            false => undeployed.definitions_applied_by_hand(),
        },
        remotes: remotes.into_iter().collect(),
        files: files().count(),
        other_documents: files().filter(|it| !is_settings(it)).map(|it| it.other_documents).sum(),
    }
}

/// Merges problems that read the same, such as those of one release in several overlays.
fn distinct(problems: Vec<Problem>) -> Vec<Problem> {
    let (mut kept, mut indexes) = (Vec::<Problem>::new(), HashMap::default());
    for problem in problems {
        let path = problem.location.as_ref().map(|it| (it.file.path.clone(), it.span));
        let identity = (problem.code, problem.message.clone(), problem.cluster.clone(), path);
        let index = *indexes.entry(identity).or_insert(kept.len());
        match kept.get_mut(index) {
            Some(first) => {
                first.inputs = input_digest::joined(first.inputs, problem.inputs);
                first.holds_up = first.holds_up.take().or(problem.holds_up);
            }
            None => kept.push(problem),
        }
    }
    kept
}

/// The files and folders of the repository that the scan reads for their policies, or as a snapshot.
fn configured_paths(tree: &Tree, config: &Config, options: &RenderOptions<'_>) -> Vec<Str> {
    let snapshots = config.clusters.iter().flat_map(|cluster| &cluster.snapshot);
    let paths = config.policies.iter().chain(snapshots).chain(options.read_apart);
    paths.filter_map(|path| tree.relative(path)).chain(config.schemas.iter().cloned()).collect()
}

/// A kustomization is no Kubernetes object, but nobody needs to be told so.
fn is_settings(file: &ParsedFile) -> bool {
    let name = path::file_name(&file.source.path);
    name == config::FILE_NAME || kustomize::FILE_NAMES.contains(&name)
}
