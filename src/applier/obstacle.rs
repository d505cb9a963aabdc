//! A reason for which an object is not applied, apart from the stages of admission.

use crate::admission::{AdmissionResult, AdmissionWarning, PluginResult};
use crate::engine::Outcome;
use crate::kube::Object;
use crate::policy::Action;
use crate::problem::{Code, Problem};
use crate::value::FieldPath;

#[derive(Clone, Debug, PartialEq)]
pub struct Obstacle {
    pub field: FieldPath,
    message: String,
    grade: Grade,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Grade {
    Refusal(ApplyCheck),
    Warning { code: Code, help: &'static str },
}

/// The check that a refusal's result names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ApplyCheck {
    FluxNamespace,
    FluxVariables,
    FluxRepeatedKey,
    HelmHook,
    HelmOwnership,
    HelmReleaseName,
    HelmReleaseSize,
    LastAppliedSize,
    KyvernoPermissions,
    KyvernoRemovedKind,
}

impl ApplyCheck {
    /// The policy kind, the policy and the rule of a result.
    fn names(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::FluxNamespace => ("Applier", "flux", "namespace"),
            Self::FluxVariables => ("Applier", "flux", "variables"),
            Self::FluxRepeatedKey => ("Applier", "flux", "repeated-key"),
            Self::HelmHook => ("Applier", "helm", "hook"),
            Self::HelmOwnership => ("Applier", "helm", "ownership"),
            Self::HelmReleaseName => ("Applier", "helm", "release-name"),
            Self::HelmReleaseSize => ("Applier", "helm", "release-size"),
            Self::LastAppliedSize => ("Applier", "client-side-apply", "annotation-size"),
            Self::KyvernoPermissions => ("Kyverno", "kyverno", "permissions"),
            Self::KyvernoRemovedKind => ("Kyverno", "kyverno", "removed-kind"),
        }
    }
}

impl Obstacle {
    pub fn refusal(check: ApplyCheck, field: FieldPath, message: impl Into<String>) -> Self {
        Self { field, message: message.into(), grade: Grade::Refusal(check) }
    }

    pub fn warning(code: Code, field: FieldPath, message: String, help: &'static str) -> Self {
        Self { field, message, grade: Grade::Warning { code, help } }
    }

    /// Turns a refusal into a warning. `help` says what could prevent the refusal.
    #[must_use]
    pub fn in_doubt(self, help: &'static str) -> Self {
        Self { grade: Grade::Warning { code: Code::RefusalLikely, help }, ..self }
    }

    pub fn add_to(&self, admission: &mut AdmissionResult) {
        let object = &admission.request.object;
        let field = self.field.clone().keyed(object);
        match self.grade {
            Grade::Refusal(check) => {
                let (kind, name, rule) = check.names();
                admission.plugin_results.push(PluginResult {
                    kind,
                    name,
                    rule: rule.into(),
                    action: Action::Enforce,
                    outcome: Outcome::fail(self.message.as_str(), Some(field)),
                    caused_by: None,
                });
            }
            Grade::Warning { code, help } => {
                let message = format!("{}: {}", object.key(), self.message);
                let problem = Problem::warning(code, message).with_help(help);
                admission.warnings.push(AdmissionWarning { problem, field, change: None });
            }
        }
    }
}
