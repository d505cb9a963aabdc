//! What admission can tell about a manifest that is only a patch to a live object.

use crate::admission::AdmissionResult;
use crate::applier::{Completeness, ONLY_A_PATCH, Step};
use crate::engine::{Outcome, Status};
use crate::problem::{Code, Problem};
use crate::value::{Undecided, Value};

/// A failure is certain only if it is about a value that the manifest writes. Any other may be
/// about a field that the live object has, and becomes unknown.
pub fn keep_certain_failures(step: &Step<'_>, admission: &mut AdmissionResult) {
    let weaken = |outcome: &mut Outcome| {
        let written = outcome.field.as_ref().and_then(|field| field.resolve(&step.input.object));
        let is_certain = outcome.status == Status::Fail
            && written
                .is_some_and(|it| !matches!(it, Value::Null | Value::List(_) | Value::Map(_)));
        if outcome.status > Status::Unknown && !is_certain {
            let reason = format!("{ONLY_A_PATCH}; `--snapshot` would tell");
            *outcome = Outcome::unknown(&Undecided::Unknown(reason.into()));
        }
    };
    if step.completeness != Completeness::Whole {
        admission.plugin_results.iter_mut().for_each(|result| weaken(&mut result.outcome));
    }
    if step.completeness == Completeness::Partial {
        admission.results.make_mut().iter_mut().for_each(|result| weaken(&mut result.outcome));
    }
}

/// A rule that passes has seen only the manifest's fields, which must not go unsaid.
pub fn problem(step: &Step<'_>) -> Option<Problem> {
    (step.completeness == Completeness::Partial).then(|| {
        let message = format!("only some fields of {} are checked: {ONLY_A_PATCH}", step.key);
        let help = "give the live object with `--snapshot`; if nothing else creates it, add the \
                    required fields to the manifest";
        Problem::warning(Code::NotChecked, message).with_help(help)
    })
}
