//! One revision of one cluster: its entry points, its objects, and which object deploys which.

use foldhash::HashMap;

use crate::applier::ManifestId;
use crate::kube::{Kinds, Object, ObjectKey, Scope};
use crate::render::{EntryPoint, PruneSettings, RenderedCluster};
use crate::value::{Str, Value};

pub(super) const KUSTOMIZE_GROUP: &str = "kustomize.toolkit.fluxcd.io";
pub(super) const HELM_GROUP: &str = "helm.toolkit.fluxcd.io";
pub(super) const SOURCE_GROUP: &str = "source.toolkit.fluxcd.io";
pub(super) const ARGO_GROUP: &str = "argoproj.io";
pub(super) const CRD_GROUP: &str = "apiextensions.k8s.io";
pub(super) const CRD_KIND: &str = "CustomResourceDefinition";

/// An index into [`Graph::nodes`].
pub(super) type NodeId = usize;
/// An index into [`Graph::entry_points`].
pub(super) type EntryId = usize;

/// It is empty for a cluster to which neither Flux nor Argo CD deploys.
#[derive(Default)]
pub struct Graph {
    pub(super) entry_points: Vec<EntryPoint>,
    pub(super) nodes: Vec<Node>,
    pub(super) kinds: Kinds,
    /// Whether the scan started where the cluster's deployment starts, and not in a part of it.
    pub(super) is_rooted: bool,
    pub(super) has_configured_variables: bool,
    pub(super) projects_on_disk: Vec<Str>,
    /// For each entry point, the object that deploys it, if this cluster has that object.
    pub(super) owners: Vec<Option<NodeId>>,
    first_manifest: ManifestId,
    by_name: HashMap<(Str, Str), Vec<NodeId>>,
    by_owner: HashMap<ObjectKey, Vec<EntryId>>,
}

/// A deployed object.
pub(super) struct Node {
    /// The namespace is empty if the object has none, or if git does not show it.
    pub key: ObjectKey,
    pub object: Value,
    pub entry_point: EntryId,
    pub pruning: PruneSettings,
    /// The entry point that the object deploys to this cluster.
    pub deploys: Option<EntryId>,
}

/// The kinds that deploy other objects and can wait for something.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Deployer {
    Kustomization,
    HelmRelease,
    Application,
}

impl Deployer {
    pub fn of(object: &Value) -> Option<Self> {
        match (object.group(), object.kind()) {
            (KUSTOMIZE_GROUP, "Kustomization") => Some(Self::Kustomization),
            (HELM_GROUP, "HelmRelease") => Some(Self::HelmRelease),
            (ARGO_GROUP, "Application") => Some(Self::Application),
            _ => None,
        }
    }
}

impl Graph {
    /// `first_manifest` is the id of the cluster's first manifest. The others follow it in order.
    pub fn new(cluster: &RenderedCluster, first_manifest: ManifestId) -> Self {
        let objects = || cluster.manifests.iter().map(|it| &it.object);
        if cluster.entry_points.iter().all(|it| it.owner.is_null())
            && (!cluster.is_rooted || objects().all(|it| Deployer::of(it).is_none()))
        {
            return Self::default();
        }
        let mut graph = Self {
            entry_points: cluster.entry_points.clone(),
            has_configured_variables: cluster.has_configured_variables,
            projects_on_disk: cluster.projects_on_disk.clone(),
            first_manifest,
            nodes: Vec::with_capacity(cluster.manifests.len()),
            by_name: HashMap::with_capacity_and_hasher(cluster.manifests.len(), Default::default()),
            ..Self::default()
        };
        objects().filter(|it| it.is(CRD_GROUP, CRD_KIND)).for_each(|it| graph.kinds.add_crd(it));
        for (id, manifest) in cluster.manifests.iter().enumerate() {
            let (object, entry_point) = (manifest.object.clone(), manifest.entry_point);
            let key = graph.key_in(&object, entry_point);
            graph.by_name.entry((key.kind.clone(), key.name.clone())).or_default().push(id);
            let pruning = manifest.pruning;
            graph.nodes.push(Node { key, object, entry_point, pruning, deploys: None });
        }
        for (id, EntryPoint { owner, .. }) in cluster.entry_points.iter().enumerate() {
            let key = owner.key();
            let is_owner = |it: &NodeId| graph.nodes[*it].object.get("spec") == owner.get("spec");
            let node = graph.find(&key).find(is_owner).filter(|_| !owner.is_null());
            if let Some(node) = node {
                graph.nodes[node].deploys = Some(id);
            }
            graph.owners.push(node);
            graph.by_owner.entry(key).or_default().push(id);
        }
        graph.is_rooted =
            cluster.is_rooted || graph.nodes.iter().any(|it| it.deploys == Some(it.entry_point));
        graph
    }

    fn key_in(&self, object: &Value, entry_point: EntryId) -> ObjectKey {
        let mut key = object.key();
        if self.kinds.scope(&key.group, &key.kind) == Some(Scope::Cluster) {
            key.namespace = Str::default();
        } else if key.namespace.is_empty() && object.at(&["metadata", "namespace"]).known().is_ok()
        {
            key.namespace = self.entry_points[entry_point].namespace.clone().unwrap_or_default();
        }
        key
    }

    /// The objects that may have this key.
    pub(super) fn find(&self, key: &ObjectKey) -> impl Iterator<Item = NodeId> {
        let named = self.by_name.get(&(key.kind.clone(), key.name.clone()));
        named.into_iter().flatten().copied().filter(move |id| {
            let own = &self.nodes[*id].key;
            own.group == key.group && may_be_same_namespace(&own.namespace, &key.namespace)
        })
    }

    /// The entry point that the object with this key deploys, unless there are several.
    pub(super) fn deployed_by(&self, owner: &ObjectKey) -> Option<EntryId> {
        only(self.by_owner.get(owner)?.iter().copied())
    }

    pub(super) fn entry_point_named(&self, name: &str) -> Option<&EntryPoint> {
        self.entry_points.iter().find(|it| it.name == name)
    }

    /// Whether a node of the base leaves the cluster if this revision lacks it.
    pub(super) fn prunes(&self, base: &Graph, node: &Node) -> bool {
        self.is_rooted
            && match self.entry_point_named(&base.entry_points[node.entry_point].name) {
                Some(_) => node.pruning.when_removed,
                None => node.pruning.with_owner,
            }
    }

    pub(super) fn manifest_of(&self, node: NodeId) -> ManifestId {
        self.first_manifest + node
    }

    pub(super) fn node_of(&self, manifest: ManifestId) -> Option<&Node> {
        self.nodes.get(manifest.checked_sub(self.first_manifest)?)
    }
}

/// An empty namespace is one that git does not show, so it may be any.
pub(super) fn may_be_same_namespace(one: &str, other: &str) -> bool {
    one.is_empty() || other.is_empty() || one == other
}

/// Whether the kind is one with which Flux or Argo CD is told what to deploy.
pub(super) fn is_gitops_kind(key: &ObjectKey) -> bool {
    key.group.ends_with(".fluxcd.io")
        || key.group == "fluxcd.controlplane.io"
        || key.group == ARGO_GROUP
            && matches!(key.kind.as_str(), "Application" | "ApplicationSet" | "AppProject")
}

pub(super) fn object_key(group: &str, kind: &str, namespace: &str, name: &str) -> ObjectKey {
    let [group, kind, namespace, name] = [group, kind, namespace, name].map(Str::from);
    ObjectKey { group, kind, namespace, name }
}

/// The item, if there is exactly one.
pub(super) fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
