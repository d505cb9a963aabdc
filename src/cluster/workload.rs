//! Sends a workload's first Pod through admission, as the workload's controller would.

use std::sync::Arc;

use super::evaluator::Evaluator;
use super::record::{CreatedBy, ManifestProblem, NextRefusal, ResourceResult, Sender};
use super::reuse::Creation;
use super::{faults, pod};
use crate::admission::{API_SERVER, AdmissionResult, Purpose, Submission};
use crate::applier::{LiveState, Step};
use crate::engine::{RuleResult, Status};
use crate::kube::defaults;
use crate::policy::BoundRule;
use crate::problem::{Code, Problem};
use crate::value::Value;

pub struct CheckedPod {
    pub result: ResourceResult,
    /// Whether the Pod is denied, or would be if it were sent.
    pub is_denied: bool,
}

pub fn check_pod(
    evaluator: &Evaluator<'_>,
    step: &Step<'_>,
    workload: &ResourceResult,
) -> Option<CheckedPod> {
    let template = pod::running_template(&workload.object)?;
    let rolls_out = workload.request.is_some() && pod::rolls_out(&step.old, &workload.object);
    let purpose = match pod::added_count(&step.old, &workload.object) {
        _ if workload.request.is_none() => Purpose::Check,
        0 if !rolls_out => Purpose::Check,
        added => Purpose::Send { copies: added.max(1) },
    };
    let mut pod = admit_pod(evaluator, workload, template, purpose);
    let is_denied = pod.is_denied();
    pod.is_changed = rolls_out && step.is_changed && !workload.is_denied();
    // Kyverno lets an edit of a workload keep an old violation, but its new Pods have no such excuse.
    let stalls_rollout = |result: &RuleResult| pod.is_changed && result.denies();
    let is_reported_for_workload = |result: &RuleResult| {
        workload.results.iter().any(|own| {
            own.bound_rule.is_variant_of(&result.bound_rule)
                && own.outcome.status >= result.outcome.status
        })
    };
    pod.results.retain(|it| stalls_rollout(it) || !is_reported_for_workload(it));
    // The Pod of an invalid template would repeat the template's faults.
    if workload.plugin_results.iter().any(|it| it.kind == API_SERVER) {
        pod.plugin_results.retain(|it| it.kind != API_SERVER);
    }
    pod.warnings.retain(|it| it.problem.code != Code::FieldIgnored);
    if pod.results.is_empty() && pod.plugin_results.is_empty() {
        pod.object = pod::name_only(&pod.object);
    }
    pod.request = pod.request.filter(|_| workload.request.is_some() && !workload.is_denied());
    pod.next_refusal = workload.request.is_none().then_some(NextRefusal::Rollout);
    pod.created_by = Some(CreatedBy::Controller(workload.object.clone()));
    Some(CheckedPod { result: pod, is_denied })
}

/// Explains why the denial of a Pod concerns a change whose own request is admitted.
pub fn stalled_rollout(step: &Step<'_>, pod: &ResourceResult) -> Option<ManifestProblem> {
    (pod.is_changed && pod.is_denied()).then(|| {
        let key = &step.key;
        let message =
            format!("the cluster admits this edit of {key}, and denies the Pods that it brings");
        ManifestProblem::about(key, Problem::warning(Code::RolloutDenied, message), pod.source)
    })
}

/// The Pod's passes and skips are left out.
fn admit_pod(
    evaluator: &Evaluator<'_>,
    workload: &ResourceResult,
    template: &Value,
    purpose: Purpose,
) -> ResourceResult {
    // A rule that the workload fails has nothing to add, unless it decides the Pod's verdict.
    let failed: Vec<_> = (workload.results.iter())
        .filter(|it| it.outcome.status == Status::Fail && (!it.can_deny() || workload.is_denied()))
        .map(|it| Arc::clone(&it.bound_rule))
        .collect();
    let creation = Creation {
        object: &workload.object,
        requester: evaluator.context().pod_controller(&workload.object),
        submission: Submission { is_from_template: true, ..Submission::of_controller(purpose) },
        skipped_rules: &failed,
        lists_faults: evaluator.context().options().lists_faults,
    };
    let admission = evaluator.reuse_or(&creation, |evaluator| {
        let mut object = pod::from_template(&workload.object, template);
        defaults::apply(&mut object, evaluator.cluster().kinds());
        let request = evaluator.request(Value::Null, object, creation.requester);
        let has_failed = |rule: &BoundRule| failed.iter().any(|it| it.is_variant_of(rule));
        let mut admission = evaluator.submit(&request, creation.submission, &has_failed);
        let AdmissionResult { request, results, plugin_results, .. } = &mut admission;
        results.retain(|it| it.outcome.status > Status::Pass);
        if results.is_empty() && plugin_results.is_empty() {
            request.object = pod::name_only(&request.object);
        } else if creation.lists_faults {
            faults::list(evaluator, results, &request.object, creation.requester);
        }
        admission
    });
    ResourceResult::of_request(admission, workload.source, Sender::Controller)
}
