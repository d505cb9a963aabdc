//! Turns what the roots deploy into what each cluster gets.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::kyverno;
use super::model::{EntryPoint, RenderedCluster};
use super::roots::Deployment;
use crate::applier::PrunePolicy;
use crate::config::Config;
use crate::kube::{Object, ObjectKey};
use crate::problem::{Code, Problem};
use crate::render::gitops::entry_point::{RenderState, RenderedEntryPoint, Renderer};
use crate::render::manifest::{Manifest, PruneSettings};
use crate::value::Str;

/// The entry points of each cluster, by the cluster's name.
pub fn by_destination(deployments: Vec<Deployment>) -> BTreeMap<Str, Vec<RenderedEntryPoint>> {
    let mut clusters: BTreeMap<Str, Vec<RenderedEntryPoint>> = BTreeMap::new();
    for (own, mut entry_points) in deployments {
        drop_redeployed_inputs(&mut entry_points);
        clusters.entry(own.clone()).or_default();
        for entry_point in entry_points {
            let known =
                clusters.entry(entry_point.destination.clone().unwrap_or(own.clone())).or_default();
            // Two Argo CDs may list the same cluster.
            let is_same = |it: &RenderedEntryPoint| {
                it.name == entry_point.name && it.output.used == entry_point.output.used
            };
            if entry_point.destination.is_none() || !known.iter().any(is_same) {
                known.push(entry_point);
            }
        }
    }
    clusters
}

/// Drops what a root's inputs have in common with the entry points that they lead to. A root often
/// deploys itself, and a chart that a release installs is no entry point of its own.
fn drop_redeployed_inputs(entry_points: &mut Vec<RenderedEntryPoint>) {
    let followed = || entry_points.iter().filter(|entry_point| !entry_point.is_root_input);
    let used: HashSet<Str> =
        followed().flat_map(|entry_point| entry_point.output.used.iter().cloned()).collect();
    if used.is_empty() {
        return;
    }
    let is_local = |entry_point: &&RenderedEntryPoint| entry_point.destination.is_none();
    let identity = |key: ObjectKey| (key.kind, key.name);
    let redeployed: HashSet<_> = followed()
        .filter(is_local)
        .flat_map(|it| &it.output.objects)
        .map(|it| identity(it.value.key()))
        .collect();
    entry_points.retain_mut(|entry_point| {
        if !entry_point.is_root_input
            || !entry_point.output.used.iter().any(|file| used.contains(file))
        {
            return true;
        }
        let is_repeated = entry_point.output.used.iter().all(|file| used.contains(file));
        entry_point.output.objects.retain(|object| {
            !redeployed.contains(&identity(object.value.key()))
                || !used.contains(&object.location().file.path)
        });
        !is_repeated
            || entry_point.renderer != Renderer::Helm && !entry_point.output.objects.is_empty()
    });
}

/// Makes one cluster of its entry points, and adds their problems to `problems`.
pub fn build_cluster(
    name: Str,
    entry_points: Vec<RenderedEntryPoint>,
    config: &Config,
    problems: &mut Vec<Problem>,
) -> RenderedCluster {
    let configured = config.cluster(&name);
    let mut cluster = RenderedCluster {
        snapshot: configured.and_then(|it| it.snapshot.clone()),
        kyverno: configured
            .map(|it| it.kyverno.clone())
            .unwrap_or_default()
            .or(config.kyverno.clone()),
        kyverno_release: kyverno::find_release(&entry_points),
        flux: entry_points.iter().find_map(|it| it.flux.clone()),
        has_configured_variables: !config.variables.is_empty()
            || configured.is_some_and(|it| !it.variables.is_empty()),
        name,
        ..RenderedCluster::default()
    };
    let (mut namespaces, mut labelled) = (HashSet::default(), HashSet::default());
    if entry_points.iter().any(|entry_point| entry_point.created_namespace.is_some()) {
        let objects = entry_points
            .iter()
            .flat_map(|entry_point| &entry_point.output.objects)
            .map(|it| &it.value);
        namespaces
            .extend(objects.filter(|it| it.is("", "Namespace")).map(|it| Str::from(it.name())));
        namespaces
            .extend(["default", "kube-system", "kube-public", "kube-node-lease"].map(Str::from));
        // If several entry points create one Namespace, one that labels it takes precedence.
        let created =
            entry_points.iter().filter_map(|entry_point| entry_point.created_namespace.as_ref());
        labelled.extend(
            created.filter(|it| !it.value.labels().is_null()).map(|it| Str::from(it.value.name())),
        );
    }
    cluster.manifests.reserve(entry_points.iter().map(|it| it.output.objects.len()).sum());
    for mut entry_point in entry_points {
        let (state, index) = (entry_point.state(), cluster.entry_points.len());
        let (hides_objects, owner) = (entry_point.hides_objects(), entry_point.owner.clone());
        let created_namespace =
            entry_point.created_namespace.as_ref().map(|it| it.value.name().into());
        entry_point.mark_failed_build();
        let created = entry_point.created_namespace.take().filter(|it| {
            let is_superseded = it.value.labels().is_null() && labelled.contains(it.value.name());
            !is_superseded && namespaces.insert(it.value.name().into())
        });
        cluster.manifests.extend(
            created.map(|it| Manifest::in_entry_point(it, index, PruneSettings::default())),
        );
        for object in std::mem::take(&mut entry_point.output.objects) {
            // Helm never deletes a CRD that came from `crds/`.
            let crds = &entry_point.output.chart_crds;
            let deletion = match !crds.is_empty() && crds.contains(&object.value.key()) {
                true => PruneSettings::default(),
                false => entry_point.prune_settings(&object.value),
            };
            cluster.manifests.push(Manifest::in_entry_point(object, index, deletion));
        }
        let (apply_method, pruning) = (entry_point.apply_method, Some(entry_point.pruning));
        let is_deleted_with_owner = entry_point.cascade != PrunePolicy::Never;
        let is_kyverno_release = entry_point.renderer == Renderer::Helm
            && kyverno::find_release(std::slice::from_ref(&entry_point))
                .is_some_and(|it| !it.is_rendered);
        let RenderedEntryPoint { name, renderer, requester, namespace, output, .. } = entry_point;
        cluster.files.extend(output.used);
        let is_general = |problem: &Problem| {
            problem.code == Code::ProgramMissing
                || config.clusters.is_empty() && cluster.name == super::model::DEFAULT_CLUSTER
        };
        problems.extend(
            output
                .problems
                .into_iter()
                .chain(output.assumptions)
                .map(|it| if is_general(&it) { it } else { it.in_cluster(cluster.name.clone()) }),
        );
        if state != RenderState::Complete {
            tracing::debug!("the entry point `{name}` is {}", state.name());
        }
        cluster.entry_points.push(EntryPoint {
            name,
            renderer,
            requester,
            namespace,
            apply_method,
            state,
            skipped: output.skipped,
            hides_objects,
            owner,
            pruning,
            is_deleted_with_owner,
            created_namespace,
            obstacles: output.obstacles,
            chart_crds: output.chart_crds,
            varying: output.varying,
            is_kyverno_release,
        });
    }
    cluster
}
