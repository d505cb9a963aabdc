//! The stages of admission, and their order.
//!
//! A stage may change the request's object, and adds what it finds to the [`AdmissionResult`].
//! Later stages run even after a denial, so that one scan reports every fault of an object.

use std::sync::Arc;

use super::context::StageContext;
use super::mode::AdmissionMode;
use super::result::{API_SERVER, AdmissionResult, PluginResult};
use super::{api_server, managed, pod_security, server_fields};
use crate::engine::Outcome;
use crate::kube::{Operation, Request, defaults};
use crate::policy::{BoundRule, Family, Stage};

pub type AdmissionStage = fn(&StageContext<'_>, &mut AdmissionResult);

pub fn for_request(mode: AdmissionMode, request: &Request) -> &'static [AdmissionStage] {
    match (mode, request.operation) {
        (AdmissionMode::AsWritten, _) => &[mutate_once, verify_images, validate],
        (AdmissionMode::Cluster, Operation::Delete) => {
            &[protect_managed_resources, verify_images, validate]
        }
        // A subresource may change what is otherwise immutable, by rules that are not modelled.
        (AdmissionMode::Cluster, _) if !request.subresource.is_empty() => {
            &[mutate_once, set_server_fields, verify_images, validate]
        }
        (AdmissionMode::Cluster, _) => &[
            api_server::decode,
            run_defaulting_plugins,
            mutate_with_reinvocation,
            set_server_fields,
            api_server::check_references,
            api_server::validate,
            check_pod_security,
            protect_managed_resources,
            verify_images,
            validate,
            api_server::check_quotas,
        ],
    }
}

/// The API server's mutating plugins, which fill in fields of a new object or reject it.
fn run_defaulting_plugins(context: &StageContext<'_>, admission: &mut AdmissionResult) {
    let request = &mut admission.request;
    if request.operation == Operation::Create
        && let Err(rejection) = defaults::admit(&mut request.object, context.plugin_lookups)
    {
        let outcome = Outcome::fail(rejection.message, Some(rejection.field));
        admission.plugin_results.push(PluginResult::enforced(rejection.plugin, outcome));
    }
}

fn mutate_once(context: &StageContext<'_>, admission: &mut AdmissionResult) {
    admission.results = context.engine.mutate(&mut admission.request, context.is_called).into();
}

/// After a webhook has changed the object, the API server runs its plugins again. If they change
/// it in turn, it calls the webhooks a second time.
fn mutate_with_reinvocation(context: &StageContext<'_>, admission: &mut AdmissionResult) {
    let unmutated = admission.request.object.clone();
    mutate_once(context, admission);
    if admission.request.object.is_same_node(&unmutated) {
        return;
    }
    defaults::apply(&mut admission.request.object, context.engine.kinds);
    let mutated = admission.request.object.clone();
    // A mutation may have mended what a plugin rejected, so only the second run counts.
    admission.plugin_results.retain(|it| it.kind == API_SERVER);
    run_defaulting_plugins(context, admission);
    if admission.request.object != mutated {
        reinvoke(context, admission);
    }
}

fn reinvoke(context: &StageContext<'_>, admission: &mut AdmissionResult) {
    let AdmissionResult { request, results, .. } = admission;
    let results = results.make_mut();
    let is_reinvoked = |bound_rule: &BoundRule| {
        let policy = &bound_rule.policy;
        let setting = policy.document.text_at(&["spec", "reinvocationPolicy"]);
        (context.is_called)(bound_rule)
            && (policy.family == Family::Classic || setting == "IfNeeded")
    };
    for second in context.engine.mutate(request, &is_reinvoked) {
        match results.iter_mut().find(|first| Arc::ptr_eq(&first.bound_rule, &second.bound_rule)) {
            Some(first) => first.outcome = merge_outcomes(&first.outcome, second.outcome),
            None => results.push(second),
        }
    }
    defaults::apply(&mut request.object, context.engine.kinds);
}

/// An exception that matched only one of a rule's two calls still counts as used.
fn merge_outcomes(first: &Outcome, second: Outcome) -> Outcome {
    let matched = [&first.exceptions[..], &second.exceptions[..]].concat();
    let merged = first.clone().and(second);
    let mut exceptions = merged.exceptions.to_vec();
    for mut exception in matched {
        if exceptions.iter().all(|listed| listed.key != exception.key) {
            exception.exempts = false;
            exceptions.push(exception);
        }
    }
    Outcome { exceptions: exceptions.into(), ..merged }
}

fn set_server_fields(_: &StageContext<'_>, admission: &mut AdmissionResult) {
    let request = &mut admission.request;
    server_fields::assign_identity(&mut request.object);
    server_fields::update_generation(&request.old_object, &mut request.object);
}

fn check_pod_security(context: &StageContext<'_>, admission: &mut AdmissionResult) {
    let result = pod_security::check_request(&admission.request, context.engine.lookups);
    admission.plugin_results.extend(result);
}

fn protect_managed_resources(context: &StageContext<'_>, admission: &mut AdmissionResult) {
    if context.protects_managed_resources {
        let namespace = &context.engine.settings.namespace;
        admission.plugin_results.extend(managed::check_protection(&admission.request, namespace));
    }
}

fn verify_images(context: &StageContext<'_>, admission: &mut AdmissionResult) {
    let results = context.engine.verify_images(&mut admission.request, context.is_called);
    admission.results.append(results);
}

fn validate(context: &StageContext<'_>, admission: &mut AdmissionResult) {
    let is_evaluated = |bound_rule: &BoundRule| {
        (context.is_called)(bound_rule) && !(context.skips_validation)(bound_rule)
    };
    let results = context.engine.evaluate(&[Stage::Validate], &admission.request, &is_evaluated);
    admission.results.append(results);
}
