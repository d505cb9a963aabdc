//! Loads policies and other definitions from objects, and reports the mistakes in them.

use std::sync::Arc;

use rayon::prelude::*;

use super::context::SyncContext;
use super::options::{PolicySelection, SyncOptions};
use super::record::{DeclaredPolicy, ManifestProblem, SyncResult};
use super::state::Cluster;
use crate::admission::AdmissionMode;
use crate::applier::{LiveState, ManifestId, Step};
use crate::kube::Object;
use crate::policy::{self, KyvernoVersion, LoadContext, Loaded, is_definition, is_policy};
use crate::problem::{Code, Problem};
use crate::value::{ByContent, Value};

/// Whether a deployed or live object is a definition that this sync puts in force.
pub fn is_selected(object: &Value, options: &SyncOptions<'_>) -> bool {
    is_definition(object) && (options.policies == PolicySelection::All || !is_policy(object))
}

pub fn load(
    object: &Value,
    previous: Option<&Value>,
    cluster: &Cluster,
    context: &SyncContext<'_>,
) -> Arc<Loaded> {
    let (install, is_cluster) =
        (context.install(), context.options().mode == AdmissionMode::Cluster);
    // A cluster whose snapshot shows no Kyverno would get the current version.
    let is_current = !is_cluster || cluster.snapshot_covers("apps", "Deployment");
    let target = LoadContext {
        version: install.version().or(is_current.then(KyvernoVersion::default)),
        cluster_kinds: is_cluster.then(|| cluster.kinds()),
        forces_failure_policy_ignore: is_cluster && install.forces_failure_policy_ignore(),
    };
    // No rule reads these, and without them the base and the head have the same document.
    let mut document = object.clone();
    for key in ["uid", "generation"] {
        document.remove(&["metadata", key]);
    }
    let load = |document: &Value| Arc::new(policy::load(document, previous, target));
    match context.cache().filter(|_| previous.is_none()) {
        Some(cache) => {
            let key = (ByContent(document), target.version, target.forces_failure_policy_ignore);
            cache.definitions.get_or_make(key, |(document, ..)| load(&document.0))
        }
        None => load(&document),
    }
}

/// The warning for a valid policy whose update Kyverno refuses, if the applier then recreates it.
pub fn recreation(
    step: &Step<'_>,
    cluster: &Cluster,
    context: &SyncContext<'_>,
) -> Option<ManifestProblem> {
    let is_recreated = step.is_sent
        && step.is_update()
        && step.input.apply_method.recreates(&step.new)
        && load(&step.new, Some(&step.old), cluster, context).definition.is_none();
    is_recreated.then(|| {
        let message = format!("{} cannot be updated, so it is deleted and created again", step.key);
        let problem = Problem::warning(Code::ObjectRecreated, message).with_help(
            "Kyverno deletes what the policy's synchronized rules have generated from `data`, \
             unless they set `orphanDownstreamOnPolicyDelete`",
        );
        ManifestProblem::about(&step.key, problem, Some(step.input.source))
    })
}

/// The snapshot's definitions that are not in force yet.
pub fn snapshot_definitions(cluster: &Cluster, options: &SyncOptions<'_>) -> Vec<Value> {
    let needs_loading = |object: &&Value| {
        is_selected(object, options) && {
            let key = object.key();
            cluster.snapshot_source(&key).is_some()
                && !cluster.registry().definitions().contains_key(&key)
        }
    };
    cluster.objects().filter(needs_loading).cloned().collect()
}

/// Puts the snapshot's definitions in force. The cluster has accepted them, so one that does not
/// load is reported as not checked rather than as invalid.
pub fn load_snapshot(
    cluster: &mut Cluster,
    objects: &[Value],
    context: &SyncContext<'_>,
) -> Vec<ManifestProblem> {
    // An older Kyverno may have accepted them, so the version is left open.
    let context = LoadContext {
        forces_failure_policy_ignore: context.install().forces_failure_policy_ignore(),
        ..LoadContext::default()
    };
    let loaded: Vec<_> =
        objects.par_iter().map(|it| (it.key(), policy::load(it, None, context))).collect();
    let mut problems = Vec::new();
    for (key, Loaded { definition, mistakes, .. }) in loaded {
        for mistake in mistakes.into_iter().filter(|mistake| mistake.is_fatal) {
            let message = format!("{key} of the snapshot: {}", mistake.message);
            let problem = Problem::warning(Code::NotChecked, message);
            let source = cluster.snapshot_source(&key);
            problems.push(ManifestProblem::about(&key, problem, source).at(mistake.field));
        }
        cluster.registry_mut().replace(&key, definition);
    }
    problems
}

pub fn report_mistakes(
    object: &Value,
    loaded: &Loaded,
    source: Option<ManifestId>,
    result: &mut SyncResult,
) {
    let key = object.key();
    for mistake in &loaded.mistakes {
        let message = format!("{key}: {}", mistake.message);
        let problem = match mistake.is_fatal {
            true => Problem::error(Code::PolicyInvalid, message),
            false => Problem::warning(Code::PolicySuspect, message),
        };
        let problem = Problem { help: mistake.help.clone(), ..problem };
        result
            .problems
            .push(ManifestProblem::about(&key, problem, source).at(mistake.field.clone()));
    }
    if let Some(unknown) = loaded.unknown_fields.first() {
        let message = format!("{key} has a value that is not known: {}", unknown.reason);
        let problem = Problem::warning(Code::NotChecked, message);
        result
            .problems
            .push(ManifestProblem::about(&key, problem, source).at(unknown.field.clone()));
    }
    if loaded.definition.is_none() {
        result.declared.push(DeclaredPolicy { object: object.clone(), source, is_loaded: false });
    }
}

/// The definitions that are in force.
pub fn declared(cluster: &Cluster, context: &SyncContext<'_>) -> Vec<DeclaredPolicy> {
    let declare = |key| DeclaredPolicy {
        object: cluster.get(key).cloned().unwrap_or_default(),
        source: context.source_of(cluster, key),
        is_loaded: true,
    };
    cluster.registry().definitions().keys().map(declare).collect()
}
