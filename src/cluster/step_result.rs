//! Evaluates one step of a plan: its request, its object's compliance, and its workload's Pod.

use std::sync::Arc;

use super::background::BACKGROUND_STAGES;
use super::evaluator::Evaluator;
use super::options::OnDenial;
use super::record::{CreatedBy, Effect, ManifestProblem, ResourceResult, Sender};
use super::{
    exception_gaps, faults, generate_labels, mutations, next_refusal, partial, submit, workload,
};
use crate::admission::{AdmissionMode, AdmissionResult, Purpose};
use crate::applier::{Completeness, LiveState, Step, with_namespace};
use crate::engine::{RuleOutput, RuleResult, Status};
use crate::kube::{Operation, Request, defaults};
use crate::value::Value;

pub struct StepResult {
    pub resource: ResourceResult,
    /// Results for the workload's Pod and for previously generated resources.
    pub dependents: Vec<ResourceResult>,
    /// The applier deletes the object, and tries to create it again.
    pub is_recreated: bool,
    /// The request that was sent, with the object as it is to be stored.
    pub request: Option<Request>,
    pub effects: Vec<Effect>,
    pub problems: Vec<ManifestProblem>,
}

pub fn evaluate(evaluator: &Evaluator<'_>, step: &Step<'_>) -> StepResult {
    let options = evaluator.context().options();
    let mut result = send(evaluator, step);
    check_as_creation(evaluator, step, &mut result);
    if options.on_denial == OnDenial::Store {
        // The base sends no UPDATE, so drop the rules that read `oldObject`.
        result.resource.results.retain(|it| !it.bound_rule.rule().reads_old_object);
    }
    if step.is_deletion() {
        return result;
    }
    if let Some(problem) = partial::problem(step) {
        result.problems.push(ManifestProblem::about(&step.key, problem, Some(step.input.source)));
    }
    if step.completeness == Completeness::Partial {
        return result;
    }
    let checks_pod = options.checks_pods && options.mode.has_controllers();
    let pod = checks_pod.then(|| workload::check_pod(evaluator, step, &result.resource));
    let (pod, are_pods_denied) = pod.flatten().map(|it| (it.result, it.is_denied)).unzip();
    if result.resource.request.is_none() {
        let are_pods_denied = are_pods_denied.unwrap_or_default();
        result.resource.next_refusal =
            next_refusal::of_unsent(evaluator, step, &result.resource, are_pods_denied);
    }
    // A creation's faults are listed already. Those of an update are the merged object's.
    let ResourceResult { object, request, results, .. } = &mut result.resource;
    if options.lists_faults && step.is_update() && request.is_some() {
        faults::list(evaluator, results, object, evaluator.context().user(&step.input.user));
    }
    if let Some(pod) = pod {
        result.problems.extend(workload::stalled_rollout(step, &pod));
        result.problems.extend(exception_gaps::find(evaluator, &result.resource, &pod));
        result.dependents.push(pod);
    }
    result
}

/// Sends the step's request, if it has one.
fn send(evaluator: &Evaluator<'_>, step: &Step<'_>) -> StepResult {
    let source = Some(step.input.source);
    let dry_run = if step.is_sent { None } else { submit::dry_run(evaluator, step) };
    let (merged, dry_run) = dry_run.unzip();
    let step = merged.as_ref().unwrap_or(step);
    // A dry run counts as a request only if a mutation makes it fail.
    let fails_dry_run = dry_run.as_ref().is_some_and(|admission| {
        admission.is_invalid && admission.plugin_results.iter().any(|it| it.caused_by.is_some())
    });
    let is_sent = step.is_sent || fails_dry_run;
    let (sent, recreation) = is_sent.then(|| submit::send(evaluator, step)).unzip();
    let request = sent.as_ref().map(|sent| sent.request.clone());
    let mut resource = match sent {
        Some(sent) => ResourceResult::of_request(sent, source, Sender::Repository),
        None => ResourceResult::new(Value::Null, source, Sender::Repository),
    };
    resource.is_changed = step.is_changed;
    resource.warnings.extend(dry_run.into_iter().flat_map(|it| it.warnings));
    let (mut effects, mut problems) = (Vec::new(), Vec::new());
    let recreation = recreation.flatten();
    let is_replaced = step.is_update() && step.input.apply_method.always_recreates(&step.new);
    let is_recreated = recreation.is_some() || is_sent && is_replaced && !resource.is_denied();
    problems.extend(recreation.map(|it| ManifestProblem::about(&step.key, it, source)));
    if !resource.is_denied() {
        effects.extend(mutations::effects(&resource.results));
        let conflicts = mutations::conflicts(&effects);
        problems.extend(conflicts.map(|it| ManifestProblem::about(&step.key, it, source)));
    }
    StepResult { resource, dependents: Vec::new(), is_recreated, request, effects, problems }
}

/// Adds the results of creating the object, where the sync itself will not produce them. The
/// background controller reports its rules only for a creation that really goes through.
fn check_as_creation(evaluator: &Evaluator<'_>, step: &Step<'_>, result: &mut StepResult) {
    let has_controllers = evaluator.context().options().mode.has_controllers();
    let predict_background_rules = |request: &Request| {
        let is_trigger = request.operation == Operation::Create
            && step.input.is_deployed
            && evaluator.has_rules_for(&BACKGROUND_STAGES, request)
            && !evaluator.kyverno_ignores(request);
        match is_trigger {
            true => evaluator.evaluate(&BACKGROUND_STAGES, request, &|_| true),
            false => Vec::new(),
        }
    };
    let StepResult { resource, dependents, request, .. } = result;
    if step.is_update() {
        let creation = submit::check_creation(evaluator, step);
        let predicted = predict_background_rules(&creation.request);
        if has_controllers {
            let trigger = &creation.request.object;
            dependents.extend(admit_generated(evaluator, step, trigger, &predicted));
        }
        add_compliance(resource, creation);
        resource.results.append(predicted);
    } else if let Some(request) =
        request.as_ref().filter(|_| !has_controllers || resource.is_denied())
    {
        resource.results.append(predict_background_rules(request));
    }
}

/// An update may be admitted, or never be sent, although creating the object would fail.
fn add_compliance(resource: &mut ResourceResult, mut creation: AdmissionResult) {
    creation.results.retain(|it| !it.bound_rule.rule().reads_old_object);
    if resource.results.is_empty() {
        resource.results = creation.results;
    } else {
        for result in &creation.results {
            let sent =
                resource.results.iter().find(|it| Arc::ptr_eq(&it.bound_rule, &result.bound_rule));
            let sent = sent.map(|sent| sent.outcome.status);
            if sent.is_none_or(|sent| sent <= Status::Pass && sent < result.outcome.status) {
                resource.record(result.clone());
            }
        }
    }
    for result in creation.plugin_results {
        let mut sent = resource.plugin_results.iter();
        if !sent.any(|it| (it.name, &it.rule) == (result.name, &result.rule)) {
            resource.plugin_results.push(result);
        }
    }
    resource.warnings.extend(creation.warnings);
    if resource.object.is_null() {
        resource.object = creation.request.object;
    }
}

/// Checks the objects that generate rules would have made for an existing trigger.
fn admit_generated(
    evaluator: &Evaluator<'_>,
    step: &Step<'_>,
    trigger: &Value,
    results: &[RuleResult],
) -> Vec<ResourceResult> {
    let (kinds, sender) =
        (evaluator.cluster().kinds(), evaluator.context().background_controller());
    let mut generated = Vec::new();
    for RuleResult { bound_rule, outcome, .. } in results {
        for output in &outcome.outputs {
            let RuleOutput::Generated { object, source } = output else { continue };
            let mut object = with_namespace(object, "default", kinds, AdmissionMode::Cluster);
            generate_labels::add(&mut object, bound_rule, trigger, source.as_ref());
            defaults::apply(&mut object, kinds);
            let admission =
                evaluator.admit(&evaluator.request(Value::Null, object, sender), Purpose::Check);
            let (bound_rule, trigger) = (Arc::clone(bound_rule), trigger.clone());
            generated.push(ResourceResult {
                request: None,
                created_by: Some(CreatedBy::Rule { bound_rule, trigger }),
                ..ResourceResult::of_request(admission, Some(step.input.source), Sender::Policy)
            });
        }
    }
    generated
}
