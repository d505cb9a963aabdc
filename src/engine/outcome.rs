//! The outcome of one rule on one request.

use std::fmt::Display;

use super::fault::Fault;
use crate::expr::Error;
use crate::kube::remedy::Remedy;
use crate::kube::{Object, ObjectKey};
use crate::value::{FieldPath, Str, Undecided, Value};

/// Ordered from the least severe to the most severe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Skip,
    Pass,
    Unknown,
    Error,
    Fail,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub status: Status,
    /// A classic generate rule matched and met its preconditions, but could not make its objects.
    pub generation_failed: bool,
    pub message: Str,
    /// The author's own message, where Kyverno wraps more around it.
    pub brief: Option<Str>,
    /// The field to edit, which need not exist.
    pub field: Option<FieldPath>,
    /// The alternative ways to pass the rule, smallest first. A rule's are only looked for if the
    /// observer wants them.
    pub remedies: Box<[Remedy]>,
    /// Every fault behind a failure, if they were searched for.
    pub faults: Box<[Fault]>,
    pub outputs: Vec<RuleOutput>,
    /// The PolicyExceptions that match the request, or may match it.
    pub exceptions: Box<[MatchedException]>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MatchedException {
    pub key: ObjectKey,
    /// False if the rule ran all the same, as when the exception only allows some images.
    pub exempts: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RuleOutput {
    /// The request's object, or a target. A target may be written through a `subresource`.
    Patched { before: Value, after: Value, subresource: Str },
    /// Without Kyverno's labels. `source` is the object that was cloned.
    Generated { object: Value, source: Option<Value> },
}

impl RuleOutput {
    pub fn patched(before: &Value, after: Value) -> Self {
        Self::Patched { before: before.clone(), after, subresource: Str::default() }
    }
}

impl Outcome {
    /// Marks the patches as sent to a subresource of their targets, such as `status`.
    #[must_use]
    pub fn through_subresource(mut self, name: &str) -> Self {
        for output in &mut self.outputs {
            if let RuleOutput::Patched { subresource, .. } = output {
                *subresource = name.into();
            }
        }
        self
    }

    pub fn new(status: Status, message: impl Into<Str>) -> Self {
        let (brief, field, faults, outputs, exceptions) = Default::default();
        Self {
            status,
            generation_failed: false,
            message: message.into(),
            brief,
            field,
            remedies: Box::default(),
            faults,
            outputs,
            exceptions,
        }
    }

    pub fn pass(message: impl Into<Str>) -> Self {
        Self::new(Status::Pass, message)
    }

    pub fn skip(message: impl Into<Str>) -> Self {
        Self::new(Status::Skip, message)
    }

    pub fn fail(message: impl Into<Str>, field: Option<FieldPath>) -> Self {
        Self { field, ..Self::new(Status::Fail, message) }
    }

    pub fn unknown(undecided: &Undecided) -> Self {
        Self::new(Status::Unknown, undecided.to_string())
    }

    /// An error during `activity`, or unknown if a value that only the cluster has was needed.
    pub fn stopped(activity: impl Display, error: &Error) -> Self {
        match error {
            Error::Undecided(undecided) => Self::unknown(undecided),
            _ => Self::new(Status::Error, format!("{activity}: {error}")),
        }
    }

    pub fn generated(outputs: Vec<RuleOutput>) -> Self {
        Self::pass("the rule generates its objects").with(outputs)
    }

    #[must_use]
    pub fn with(self, outputs: Vec<RuleOutput>) -> Self {
        Self { outputs, ..self }
    }

    /// The faults that the evaluator has listed, or else the one at `field`.
    pub(super) fn listed_faults(&self) -> Vec<Fault> {
        match self.faults.is_empty() {
            true => vec![Fault::first_at(self.field.clone())],
            false => self.faults.to_vec(),
        }
    }

    /// Records that these exceptions exempted the request.
    #[must_use]
    pub(super) fn exempted_by<'a>(self, keys: impl Iterator<Item = &'a ObjectKey>) -> Self {
        let exceptions = keys.map(|key| MatchedException { key: key.clone(), exempts: true });
        Self { exceptions: exceptions.collect(), ..self }
    }

    /// Adds exceptions that match, or may match, without exempting the request.
    #[must_use]
    pub(super) fn with_matched(mut self, mut keys: Vec<&ObjectKey>) -> Self {
        keys.retain(|key| self.exceptions.iter().all(|listed| listed.key != **key));
        if !keys.is_empty() {
            let more =
                keys.into_iter().map(|key| MatchedException { key: key.clone(), exempts: false });
            self.exceptions = self.exceptions.into_iter().chain(more).collect();
        }
        self
    }

    /// The more severe of two outcomes, with the outputs of both.
    #[must_use]
    pub fn and(mut self, mut next: Self) -> Self {
        let mut outputs = std::mem::take(&mut self.outputs);
        outputs.append(&mut next.outputs);
        if next.status > self.status { next } else { self }.with(outputs)
    }
}

impl RuleOutput {
    /// A copy of `content` with a new name and namespace, and without the server's metadata.
    pub(super) fn generated_from(
        content: &Value,
        namespace: &str,
        name: &str,
        is_clone: bool,
    ) -> Self {
        let mut object = content.clone();
        let set_by_server = [
            "uid",
            "resourceVersion",
            "generation",
            "creationTimestamp",
            "managedFields",
            "selfLink",
            "namespace",
        ];
        // An owner must lie in the same namespace.
        let is_moved = !content.namespace().is_empty() && content.namespace() != namespace;
        for key in set_by_server.into_iter().chain(is_moved.then_some("ownerReferences")) {
            object.remove(&["metadata", key]);
        }
        for (key, text) in [("name", name), ("namespace", namespace)]
            .into_iter()
            .filter(|(_, text)| !text.is_empty())
        {
            object.set(&["metadata", key], text);
        }
        Self::Generated { object, source: is_clone.then(|| content.clone()) }
    }
}
