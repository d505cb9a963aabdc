//! What admission made of one request.

use std::sync::Arc;

use crate::engine::{Outcome, RuleResult, RuleResults, Status};
use crate::kube::Request;
use crate::kube::remedy::FieldChange;
use crate::policy::{Action, BoundRule};
use crate::problem::Problem;
use crate::value::{FieldPath, Str};

/// The kind of the results of the API server's decoding and validation.
pub const API_SERVER: &str = "APIServer";
/// The kind of the results of Pod Security Admission.
pub const POD_SECURITY: &str = "PodSecurity";

#[derive(Clone)]
pub struct AdmissionResult {
    /// The request, with its object after defaulting and mutation.
    pub request: Request,
    pub results: RuleResults,
    pub plugin_results: Vec<PluginResult>,
    pub warnings: Vec<AdmissionWarning>,
    /// The API server's validation refuses the object, which it answers with status 422.
    pub is_invalid: bool,
    /// The cluster does not serve the object's kind, so there is nothing to validate it against.
    pub(super) is_kind_unserved: bool,
}

/// A setting that has no effect, or a refusal that is not certain.
#[derive(Clone)]
pub struct AdmissionWarning {
    pub problem: Problem,
    pub field: FieldPath,
    /// The change of the field that ends the warning, if the schema dictates one.
    pub change: Option<FieldChange>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Admit,
    Unknown,
    Deny,
}

/// The result of a built-in check, such as an admission plugin of the API server.
#[derive(Clone)]
pub struct PluginResult {
    pub kind: &'static str,
    pub name: &'static str,
    pub rule: Str,
    pub action: Action,
    pub outcome: Outcome,
    /// The mutating rule that wrote the fault.
    pub caused_by: Option<Arc<BoundRule>>,
}

impl PartialEq for PluginResult {
    fn eq(&self, other: &Self) -> bool {
        let Self { kind, name, rule, action, outcome, caused_by } = self;
        (kind, name, rule, action) == (&other.kind, &other.name, &other.rule, &other.action)
            && *outcome == other.outcome
            && caused_by.as_ref().map(Arc::as_ptr) == other.caused_by.as_ref().map(Arc::as_ptr)
    }
}

impl AdmissionResult {
    /// A request that no stage has seen.
    pub fn new(request: Request) -> Self {
        let (results, plugin_results, warnings) = Default::default();
        Self {
            request,
            results,
            plugin_results,
            warnings,
            is_invalid: false,
            is_kind_unserved: false,
        }
    }

    pub(super) fn warn(&mut self, problem: Problem, field: FieldPath) {
        let field = field.keyed(&self.request.object);
        self.warnings.push(AdmissionWarning { problem, field, change: None });
    }

    pub fn verdict(&self) -> Verdict {
        let enforced_plugin_has = |status| {
            let mut plugins = self.plugin_results.iter();
            plugins.any(|it| it.action == Action::Enforce && it.outcome.status == status)
        };
        let may_deny = |it: &RuleResult| it.can_deny() && it.outcome.status == Status::Unknown;
        if self.results.iter().any(RuleResult::denies) || enforced_plugin_has(Status::Fail) {
            Verdict::Deny
        } else if self.results.iter().any(may_deny) || enforced_plugin_has(Status::Unknown) {
            Verdict::Unknown
        } else {
            Verdict::Admit
        }
    }
}

impl PluginResult {
    /// The result of a plugin that has no rules and no audit mode.
    pub(super) fn enforced(name: &'static str, outcome: Outcome) -> Self {
        let (rule, action) = (Str::default(), Action::Enforce);
        Self { kind: "AdmissionPlugin", name, rule, action, outcome, caused_by: None }
    }
}
