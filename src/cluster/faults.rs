//! Completes an object's failed results with all their faults. A rule itself stops at the first.

use std::sync::Arc;

use super::evaluator::Evaluator;
use crate::engine::{RuleResult, RuleResults, Status};
use crate::kube::Requester;
use crate::policy::Stage;
use crate::value::Value;

pub fn list(
    evaluator: &Evaluator<'_>,
    results: &mut RuleResults,
    object: &Value,
    requester: &Arc<Requester>,
) {
    let (evaluator, mut creation) = (evaluator.without_observer(), None);
    for RuleResult { bound_rule, outcome, .. } in results.make_mut() {
        let rule = bound_rule.rule();
        let is_check = matches!(rule.stage, Stage::Validate | Stage::VerifyImages);
        if outcome.status == Status::Fail && is_check && !rule.reads_old_object {
            let request = creation
                .get_or_insert_with(|| evaluator.request(Value::Null, object.clone(), requester));
            outcome.faults = evaluator.faults(bound_rule, request).into();
        }
    }
}
