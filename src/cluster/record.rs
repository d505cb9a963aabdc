//! What happened in a sync.

use std::sync::Arc;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::deleted::Deleted;
use crate::admission::{AdmissionResult, AdmissionWarning, PluginResult, Verdict};
use crate::applier::ManifestId;
use crate::engine::{RuleResult, RuleResults};
use crate::kube::{Object, ObjectKey, Operation};
use crate::policy::{BoundRule, PolicySet};
use crate::problem::Problem;
use crate::value::{FieldPath, Value};

#[derive(Default)]
pub struct SyncResult {
    pub objects: Vec<ResourceResult>,
    pub deleted: Vec<Deleted>,
    pub effects: Vec<Effect>,
    pub declared: Vec<DeclaredPolicy>,
    /// The policies and exceptions that are stored, and that the installed Kyverno does not run.
    pub ignored: HashSet<ObjectKey>,
    pub problems: Vec<ManifestProblem>,
    pub policies: Arc<PolicySet>,
    /// The number of distinct deployed objects.
    pub deployed_count: usize,
}

/// One object, with its request if one was sent.
pub struct ResourceResult {
    /// The object after mutation. For a deletion, the object that is deleted.
    pub object: Value,
    /// The object's manifest, or else the manifest of its workload, trigger or policy.
    pub source: Option<ManifestId>,
    pub sender: Sender,
    pub request: Option<(Operation, Verdict)>,
    /// The change adds, edits or removes the object. An unchanged object is sent only if the
    /// snapshot lacks it. A Pod is changed if the change starts a rollout of its workload.
    pub is_changed: bool,
    /// Set for an object that is in the cluster, and that the change sends no request for.
    pub next_refusal: Option<NextRefusal>,
    pub created_by: Option<CreatedBy>,
    pub results: RuleResults,
    pub plugin_results: Vec<PluginResult>,
    pub warnings: Vec<AdmissionWarning>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sender {
    Repository,
    Policy,
    Controller,
}

/// The first request that the cluster will refuse for an object that it already holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NextRefusal {
    /// Flux sends a dry run of every object each time that it reconciles.
    DryRun,
    Edit,
    /// Edits of the workload are admitted, and its new Pods are not.
    Rollout,
    Creation,
}

/// What creates an object that has no manifest.
#[derive(Clone)]
pub enum CreatedBy {
    /// The object is a Pod of this workload.
    Controller(Value),
    /// A rule writes the object. The trigger is null if a change of the policy caused the write.
    Rule { bound_rule: Arc<BoundRule>, trigger: Value },
}

/// A change that a rule makes to an object.
pub struct Effect {
    pub kind: EffectKind,
    pub bound_rule: Arc<BoundRule>,
    /// Null if a schedule or a change of the policy causes the effect.
    pub trigger: Value,
    /// Null for a new object.
    pub before: Value,
    /// Null for a deletion.
    pub after: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EffectKind {
    Mutate,
    Generate,
    Update,
    Delete,
}

/// A policy, an exception, a binding or a global entry.
pub struct DeclaredPolicy {
    pub object: Value,
    pub source: Option<ManifestId>,
    pub is_loaded: bool,
}

/// A problem with its manifest and field, from which the caller finds its file and line.
pub struct ManifestProblem {
    pub problem: Problem,
    pub source: Option<ManifestId>,
    pub field: FieldPath,
}

impl SyncResult {
    /// Drops the predicted results of a generated object that the controller has then written.
    pub(super) fn drop_superseded_predictions(&mut self) {
        let generated = self.objects.iter().filter(|it| it.sender == Sender::Policy);
        let written = generated.filter(|it| it.request.is_some() && !it.results.is_empty());
        let written: HashSet<_> = written.map(|it| it.object.key()).collect();
        self.objects.retain(|it| {
            let is_prediction = it.sender == Sender::Policy && it.request.is_none();
            !(is_prediction && written.contains(&it.object.key()))
        });
    }
}

impl ManifestProblem {
    pub(super) fn about(subject: &ObjectKey, problem: Problem, source: Option<ManifestId>) -> Self {
        Self::new(Problem { subject: Some(subject.clone()), ..problem }, source)
    }

    pub(super) fn at(self, field: FieldPath) -> Self {
        Self { field, ..self }
    }

    pub fn new(problem: Problem, source: Option<ManifestId>) -> Self {
        Self { problem, source, field: FieldPath::new() }
    }
}

impl ResourceResult {
    pub fn new(object: Value, source: Option<ManifestId>, sender: Sender) -> Self {
        let (results, plugin_results, warnings) = Default::default();
        Self {
            object,
            source,
            sender,
            request: None,
            is_changed: false,
            next_refusal: None,
            created_by: None,
            results,
            plugin_results,
            warnings,
        }
    }

    pub(super) fn of_request(
        admission: AdmissionResult,
        source: Option<ManifestId>,
        sender: Sender,
    ) -> Self {
        let verdict = admission.verdict();
        let AdmissionResult { request, results, plugin_results, warnings, .. } = admission;
        Self {
            object: request.subject().clone(),
            source,
            sender,
            request: Some((request.operation, verdict)),
            is_changed: false,
            next_refusal: None,
            created_by: None,
            results,
            plugin_results,
            warnings,
        }
    }

    pub fn is_denied(&self) -> bool {
        matches!(self.request, Some((_, Verdict::Deny)))
    }

    /// Adds a result, replacing any earlier result of the same rule.
    pub fn record(&mut self, result: RuleResult) {
        let results = self.results.make_mut();
        match results.iter_mut().find(|own| Arc::ptr_eq(&own.bound_rule, &result.bound_rule)) {
            Some(own) => *own = result,
            None => results.push(result),
        }
    }
}
