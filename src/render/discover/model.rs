//! What a render of a repository is given, and what it returns.

use std::path::PathBuf;

use foldhash::{HashMap, HashSet};

use crate::admission::KyvernoRelease;
use crate::applier::{ApplyMethod, FluxInstall, Obstacle, PrunePolicy};
use crate::config::KyvernoConfig;
use crate::kube::ObjectKey;
use crate::problem::Problem;
use crate::render::build::context::RenderCache;
use crate::render::gitops::entry_point::{RenderState, Renderer};
use crate::render::manifest::Manifest;
use crate::value::{Str, Value};

pub(super) const DEFAULT_CLUSTER: &str = "default";

pub struct RenderOptions<'a> {
    /// The paths on the command line. An empty list means the current folder, and `-` is standard input.
    pub paths: &'a [PathBuf],
    /// The policies and the snapshot that flags name. They are not reported as undeployed.
    pub read_apart: &'a [PathBuf],
    pub cluster: Option<&'a str>,
    pub online: bool,
    pub cache: &'a RenderCache,
}

pub struct RenderedRepository {
    /// There is always at least one cluster.
    pub clusters: Vec<RenderedCluster>,
    pub problems: Vec<Problem>,
    /// Policies, exceptions and bindings on disk that no cluster gets.
    pub undeployed: Vec<Manifest>,
    /// Those of `undeployed` that may be applied from outside git. There are none if a policy is
    /// deployed or a snapshot configured, even in a cluster that `--cluster` leaves out.
    pub applied_by_hand: Vec<Manifest>,
    /// The remote charts and bases that were available, as a message names them.
    pub remotes: Vec<Str>,
    /// YAML and JSON files that were read.
    pub files: usize,
    /// Documents in those files that are not Kubernetes objects.
    pub other_documents: usize,
}

impl RenderedRepository {
    /// Every cluster's objects.
    pub fn objects(&self) -> impl Iterator<Item = &Value> {
        self.clusters.iter().flat_map(|it| &it.manifests).map(|it| &it.object)
    }
}

/// What one cluster gets.
#[derive(Default, PartialEq)]
pub struct RenderedCluster {
    pub name: Str,
    pub entry_points: Vec<EntryPoint>,
    /// Several entry points may give the same object.
    pub manifests: Vec<Manifest>,
    /// The files that the manifests were rendered from, including patches and values.
    pub files: Vec<Str>,
    pub snapshot: Option<PathBuf>,
    pub kyverno: KyvernoConfig,
    pub kyverno_release: Option<KyvernoRelease>,
    /// `None` if Flux applies nothing to the cluster.
    pub flux: Option<FluxInstall>,
    /// Whether the whole repository was searched, and the entry points are applied together.
    pub is_rooted: bool,
    /// The names of the AppProjects in the repository's files, whether they are deployed or not.
    pub projects_on_disk: Vec<Str>,
    /// Whether `.preadmit.yaml` stands in for the objects that hold Flux's variables.
    pub has_configured_variables: bool,
}

/// Objects that are rendered and applied together.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct EntryPoint {
    pub name: Str,
    pub renderer: Renderer,
    /// The GitOps controller's user, or the service account that it impersonates.
    pub requester: Option<Str>,
    /// The default for a missing `metadata.namespace`.
    pub namespace: Option<Str>,
    pub apply_method: ApplyMethod,
    pub state: RenderState,
    /// The objects that are in git, but that the controller neither applies nor deletes.
    pub skipped: Vec<ObjectKey>,
    /// Whether some of its objects may not have been rendered.
    pub hides_objects: bool,
    /// The Flux or Argo CD object that deploys the entry point. It is null for a root's input.
    pub owner: Value,
    /// `None` for the policies that only a flag names.
    pub pruning: Option<PrunePolicy>,
    /// Whether the controller deletes any of its objects when `owner` is deleted.
    pub is_deleted_with_owner: bool,
    /// The Namespace that the controller creates if it does not exist.
    pub created_namespace: Option<Str>,
    pub obstacles: HashMap<ObjectKey, Vec<Obstacle>>,
    /// The objects that helm-controller takes from a chart's `crds/` folder.
    pub chart_crds: HashSet<ObjectKey>,
    /// The immutable objects that a real upgrade may name or fill differently.
    pub varying: HashSet<ObjectKey>,
    pub is_kyverno_release: bool,
}
