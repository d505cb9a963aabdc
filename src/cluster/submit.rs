//! Sends the object of a step as its applier would.

use super::evaluator::Evaluator;
use super::reuse::Creation;
use super::{classic_writes, faults, kyverno_permissions, partial};
use crate::admission::{AdmissionMode, AdmissionResult, OldObject, Purpose, Submission, Verdict};
use crate::applier::{
    Applier, ApplyMethod, Completeness, LiveState, Step, changes_release, obstacles, with_namespace,
};
use crate::kube::{Object, defaults};
use crate::policy::{BoundRule, Stage};
use crate::problem::{Code, Problem};
use crate::value::Value;

const SEND: Purpose = Purpose::Send { copies: 1 };

/// The step's request, and a warning if the applier has to delete the object and create it again.
pub fn send(evaluator: &Evaluator<'_>, step: &Step<'_>) -> (AdmissionResult, Option<Problem>) {
    let sent = submit(evaluator, step, (&step.old, &step.new), SEND);
    if !(sent.is_invalid && step.is_update() && step.input.apply_method.recreates(&step.new)) {
        return (sent, None);
    }
    let deletion = submit(evaluator, step, (&step.old, &Value::Null), SEND);
    if deletion.verdict() == Verdict::Deny {
        return (deletion, None);
    }
    let mut object = written(evaluator, step);
    defaults::apply(&mut object, evaluator.cluster().kinds());
    let creation = submit(evaluator, step, (&Value::Null, &object), Purpose::Check);
    let message = match creation.verdict() {
        Verdict::Deny => format!("{} is deleted, and then cannot be created again", step.key),
        _ => format!("{} cannot be updated, so it is deleted and created again", step.key),
    };
    (creation, Some(Problem::warning(Code::ObjectRecreated, message)))
}

/// Flux's dry run of an unchanged object. It is made only if a mutating rule of a changed policy
/// matches the object, since the check as a creation shows every other way in which it could fail.
/// It comes with the step as it is sent.
pub fn dry_run<'s>(
    evaluator: &Evaluator<'_>,
    step: &Step<'s>,
) -> Option<(Step<'s>, AdmissionResult)> {
    let (input, registry) = (step.input, evaluator.cluster().registry());
    if registry.changes().is_empty() || !input.apply_method.dry_runs_unchanged(&input.object) {
        return None;
    }
    let user = evaluator.context().user(&input.user);
    let request_of = |step: &Step<'_>| evaluator.request(step.old.clone(), step.new.clone(), user);
    let changed = || registry.changes().iter().filter_map(|change| change.new.as_ref());
    let is_new_mutation = |it: &BoundRule| {
        it.rule().stage == Stage::Mutate && changed().any(|policy| policy.key == it.policy.key)
    };
    let candidates = registry.policies().candidates(&request_of(step));
    let mut mutations = candidates.iter().filter(|it| is_new_mutation(it)).peekable();
    mutations.peek()?;
    let step = Applier::new(evaluator.cluster(), evaluator.context().options().mode).merged(step);
    let (request, unobserved) = (request_of(&step), evaluator.without_observer());
    mutations.any(|it| evaluator.matches(it, &request)).then(|| {
        let admission = submit(&unobserved, &step, (&step.old, &step.new), Purpose::Check);
        (step, admission)
    })
}

/// Admits an existing object as if it were new, to see whether it complies.
pub fn check_creation(evaluator: &Evaluator<'_>, step: &Step<'_>) -> AdmissionResult {
    let (object, purpose) = match &step.unmerged {
        Some(object) => (object, Purpose::Check),
        None => (&step.new, Purpose::CheckLive),
    };
    submit(evaluator, step, (&Value::Null, object), purpose)
}

fn written(evaluator: &Evaluator<'_>, step: &Step<'_>) -> Value {
    let (kinds, mode) = (evaluator.cluster().kinds(), evaluator.context().options().mode);
    with_namespace(&step.input.object, &step.input.namespace, kinds, mode)
}

fn submit(
    evaluator: &Evaluator<'_>,
    step: &Step<'_>,
    (old, new): (&Value, &Value),
    purpose: Purpose,
) -> AdmissionResult {
    let (input, cluster) = (step.input, evaluator.cluster());
    let request =
        || evaluator.request(old.clone(), new.clone(), evaluator.context().user(&input.user));
    if !input.is_deployed {
        return AdmissionResult::new(request());
    }
    // Kubernetes removes a finished Job that has a time to live, and a retry then creates it.
    let expires = old.is("batch", "Job") && !old.at(&["spec", "ttlSecondsAfterFinished"]).is_null();
    let may_be_absent = !old.is_null()
        && (cluster.is_stored_despite_denial(&step.key)
            || expires && input.apply_method != ApplyMethod::Kubectl
            || input.is_update_uncertain
            || changes_release(old, new));
    let submission = Submission {
        written: Some(&input.object),
        options: input.apply_method.request_options(&input.object, cluster.kinds()),
        is_from_template: false,
        is_known_to_be_applied: input.apply_method != ApplyMethod::Kubectl,
        old_object: match may_be_absent && !input.apply_method.recreates(new) {
            true => OldObject::MayBeAbsent,
            false => OldObject::Stored,
        },
        purpose,
    };
    let mut admission = match old.is_null() {
        true => create(evaluator, step, new, submission),
        false => evaluator.submit(&request(), submission, &|_| false),
    };
    partial::keep_certain_failures(step, &mut admission);
    if !new.is_null() && evaluator.context().options().mode == AdmissionMode::Cluster {
        let of_kyverno = match cluster.registry().ignores(&step.key) {
            // An existing object is also checked as a creation, which is no write.
            true if old.is_null() && step.is_update() => None,
            true => classic_writes::check(step, evaluator.context().options()),
            false => kyverno_permissions::check(new, cluster, evaluator.context()),
        };
        for obstacle in obstacles(step, cluster.kinds()).iter().chain(&of_kyverno) {
            obstacle.add_to(&mut admission);
        }
    }
    admission
}

/// Admits a new object, and lists the faults behind its failures.
fn create(
    evaluator: &Evaluator<'_>,
    step: &Step<'_>,
    object: &Value,
    submission: Submission<'_>,
) -> AdmissionResult {
    let context = evaluator.context();
    let requester = context.user(&step.input.user);
    // The faults of a patch may lie in fields that only the live object has.
    let lists_faults = context.options().lists_faults && step.completeness != Completeness::Partial;
    let creation = Creation { object, requester, submission, skipped_rules: &[], lists_faults };
    evaluator.reuse_or(&creation, |evaluator| {
        let request = evaluator.request(Value::Null, object.clone(), requester);
        let mut admission = evaluator.submit(&request, submission, &|_| false);
        let AdmissionResult { request, results, .. } = &mut admission;
        // Most objects are admitted as they were stored provisionally. Sharing that value saves a write.
        let stored = evaluator.cluster().get(&step.key);
        if let Some(stored) = stored.filter(|it| it.is_identical(&request.object)) {
            request.object = stored.clone();
        }
        if lists_faults {
            faults::list(evaluator, results, &request.object, requester);
        }
        admission
    })
}
