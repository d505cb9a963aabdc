//! What Kyverno does on a schedule: background scans, and the deletions of cleanup policies.

use std::sync::Arc;

use foldhash::HashSet;
use rayon::prelude::*;

use super::evaluator::Evaluator;
use super::record::{Effect, EffectKind, ResourceResult, Sender, SyncResult};
use crate::admission::is_managed_by_kyverno;
use crate::engine::Status;
use crate::kube::Object;
use crate::policy::{BoundRule, Stage};
use crate::value::Value;

pub fn run(evaluator: Evaluator<'_>, result: &mut SyncResult) {
    result.objects.extend(scan_snapshot(evaluator));
    predict_cleanups(evaluator, result);
}

/// Applies the new and changed policies to the objects that only the snapshot has.
fn scan_snapshot(evaluator: Evaluator<'_>) -> Vec<ResourceResult> {
    let (cluster, context) = (evaluator.cluster(), evaluator.context());
    let changed = cluster.registry().changes().iter().filter_map(|change| change.new.as_ref());
    let policies: HashSet<_> = changed
        .filter(|policy| policy.in_background && !policy.reads_user_info)
        .map(|policy| &policy.key)
        .collect();
    if policies.is_empty() || !cluster.has_snapshot() {
        return Vec::new();
    }
    let is_only_in_snapshot = |object: &&Value| {
        let key = object.key();
        cluster.snapshot_source(&key).is_some() && context.manifest_of(&key).is_none()
    };
    let is_wanted = |bound_rule: &BoundRule| {
        policies.contains(&bound_rule.policy.key) && !bound_rule.rule().reads_old_object
    };
    let objects = cluster.objects().filter(is_only_in_snapshot).collect();
    evaluate_each(evaluator, objects, &[Stage::VerifyImages, Stage::Validate], &is_wanted)
}

/// Reports what cleanup policies would delete. The objects stay in the store.
fn predict_cleanups(evaluator: Evaluator<'_>, result: &mut SyncResult) {
    let cluster = evaluator.cluster();
    if cluster.registry().policies().rules.iter().all(|it| it.rule().stage != Stage::Delete) {
        return;
    }
    let (install, no_user) = (evaluator.context().install(), Arc::default());
    let is_spared = |object: &Value| {
        (install.protects_managed_resources() && is_managed_by_kyverno(object))
            || install.filters_from_cleanup(&evaluator.request(
                Value::Null,
                object.clone(),
                &no_user,
            ))
    };
    let objects = cluster.objects().filter(|object| !is_spared(object)).collect();
    for mut resource in evaluate_each(evaluator, objects, &[Stage::Delete], &|_| true) {
        let deletions = resource.results.iter().filter(|it| it.outcome.status == Status::Pass);
        result.effects.extend(deletions.map(|deletion| Effect {
            kind: EffectKind::Delete,
            bound_rule: Arc::clone(&deletion.bound_rule),
            trigger: Value::Null,
            before: resource.object.clone(),
            after: Value::Null,
        }));
        resource.results.retain(|it| it.outcome.status > Status::Pass);
        if !resource.results.is_empty() {
            result.objects.push(resource);
        }
    }
}

/// Leaves out the objects that no rule matches.
fn evaluate_each(
    evaluator: Evaluator<'_>,
    objects: Vec<&Value>,
    stages: &[Stage],
    is_wanted: &(dyn Fn(&BoundRule) -> bool + Sync),
) -> Vec<ResourceResult> {
    let (context, no_user) = (evaluator.context(), Arc::default());
    let evaluate = |object: &&Value| {
        let request = evaluator.request(Value::Null, (*object).clone(), &no_user);
        let results = evaluator.evaluate(stages, &request, &is_wanted);
        (!results.is_empty()).then(|| {
            let source = context.source_of(evaluator.cluster(), &object.key());
            let resource = ResourceResult::new(request.object, source, Sender::Controller);
            ResourceResult { results: results.into(), ..resource }
        })
    };
    context.overruns().repeat_until_stable(|| objects.par_iter().filter_map(evaluate).collect())
}
