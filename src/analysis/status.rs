//! How a rule's result is graded.

use serde::{Deserialize, Serialize};

use crate::{engine, policy};

/// The result of one rule for one resource, from the mildest to the gravest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// A precondition or an exception kept the rule from running.
    Skip,
    /// The resource complies with the rule.
    Pass,
    /// The rule needs data that the scan does not have.
    Unknown,
    /// The rule failed, and its policy is not scored.
    Warn,
    /// The rule could not be evaluated.
    Error,
    /// The resource violates the rule.
    Fail,
}

impl Status {
    pub(super) fn of(outcome: &engine::Outcome) -> Self {
        match outcome.status {
            engine::Status::Skip => Self::Skip,
            engine::Status::Pass => Self::Pass,
            engine::Status::Unknown => Self::Unknown,
            engine::Status::Error => Self::Error,
            engine::Status::Fail => Self::Fail,
        }
    }
}

/// What the cluster does when a rule fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Action {
    /// The cluster denies the request.
    Enforce,
    /// The cluster admits the request, and reports the failure.
    Audit,
}

impl Action {
    pub(super) fn of(action: policy::Action) -> Self {
        match action {
            policy::Action::Enforce => Self::Enforce,
            policy::Action::Audit => Self::Audit,
        }
    }
}

/// How much a finding matters, gravest first. The comparison, the exit status and every writer
/// use this one grading, so they cannot disagree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FindingClass {
    /// The request is denied, or the object breaks an Enforce rule.
    Denied,
    Error,
    Audit,
    Warning,
    Unknown,
    Pass,
    Skip,
}

impl FindingClass {
    /// The class of a result for which the request is not denied.
    pub fn of(status: Status, action: Action) -> Self {
        match (status, action) {
            (Status::Fail, Action::Enforce) => Self::Denied,
            (Status::Fail, Action::Audit) => Self::Audit,
            (Status::Error, _) => Self::Error,
            (Status::Warn, _) => Self::Warning,
            (Status::Unknown, _) => Self::Unknown,
            (Status::Pass, _) => Self::Pass,
            (Status::Skip, _) => Self::Skip,
        }
    }

    pub fn is_violation(self) -> bool {
        self <= Self::Warning
    }

    pub fn is_pass_or_skip(self) -> bool {
        self >= Self::Pass
    }
}

/// The number of results with each status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub pass: usize,
    pub fail: usize,
    pub warn: usize,
    pub error: usize,
    pub skip: usize,
    pub unknown: usize,
}

impl Counts {
    pub fn add_all(&mut self, Self { pass, fail, warn, error, skip, unknown }: Self) {
        self.pass += pass;
        self.fail += fail;
        self.warn += warn;
        self.error += error;
        self.skip += skip;
        self.unknown += unknown;
    }

    pub fn add(&mut self, status: Status) {
        *match status {
            Status::Pass => &mut self.pass,
            Status::Fail => &mut self.fail,
            Status::Warn => &mut self.warn,
            Status::Error => &mut self.error,
            Status::Skip => &mut self.skip,
            Status::Unknown => &mut self.unknown,
        } += 1;
    }
}
